"""The harvest's view of the ledger: what it holds already, and which answers Decisis itself gave."""

import json
import math
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from ledger.compaction import Recognised, compacted_answers
from ledger.database import Database
from ledger.derive import Rules
from ledger.history import ReplayRow
from ledger.precedents import Precedents
from profiles.calls import EDITOR_KEY
from profiles.harvest.answers import Locate, subject_of
from profiles.harvest.events import storable
from profiles.harvest.evidence import CallTally
from profiles.harvest.refusals import Aftermath, Habits, meant_by
from profiles.harvest.runs import Ran, assessed
from profiles.harvest.session import LoggedCall
from resolver.masking import mask, mask_blocker, without_digests
from resolver.types.blocker import Blocker
from resolver.types.case import Case
from resolver.types.features import Features, project_of

_SLACK = 2
# For logs that time the call, and not its answer.
_UNTIMED_WAIT = 120
_DAY = 86_400
_GIVEN = """
    SELECT json_extract(blocker, '$.agent'), json_extract(blocker, '$.session'), blocker, closed_at,
           coalesce(json_extract(verdict, '$.forecast.answer'), ''), status, json_extract(reply, '$.answer')
    FROM escalations
    WHERE closed_at >= ? AND status IN ('auto', 'answered') AND json_extract(blocker, '$.session') NOT NULL"""
_IN_AN_EDITOR = f"""
    SELECT DISTINCT json_extract(blocker, '$.session')
    FROM escalations WHERE attempt NOT NULL AND json_extract(blocker, '$.key') GLOB '{EDITOR_KEY}*'
    UNION SELECT session FROM compacted_answers WHERE in_editor"""
_HARVESTED = "FROM precedents WHERE source LIKE 'harvest:%' AND version = 1 AND NOT retracted AND answer"
_REFUSALS = f"SELECT id, blocker, iif(rules = ?, request, NULL), reason, meant {_HARVESTED} != 'approve'"
_APPROVALS_IN_RUNS = f"""
    SELECT request {_HARVESTED} = 'approve' AND json_extract(request, '$[{Features._fields.index("run")}]')
    IN (SELECT value FROM json_each(?))"""
_KNOWN = "SELECT id FROM precedents WHERE id IN (SELECT value FROM json_each(?))"


class Given(NamedTuple):
    """The answers that one session got from Decisis: a checksum of the subject, whether it approved, and the time."""

    answers: Sequence[tuple[int, bool, float]] = ()

    def holds(self, call: LoggedCall, at: float, *, is_approval: bool) -> bool:
        """Whether this call's answer, logged at this time, is one of them."""
        if not self.answers:
            return False
        since, until = call.at - _SLACK, at + (_SLACK if at > call.at else _UNTIMED_WAIT)
        near = {
            subject for subject, approves, when in self.answers if approves == is_approval and since <= when <= until
        }
        return bool(near) and any(_checksum(mask(storable(text))) in near for text in _subjects(call))


def recognise(blocker: str) -> Recognised:
    """Of a stored blocker. Compaction keeps the result for good, so it must stay the same in later releases."""
    fields = json.loads(without_digests(blocker))
    return Recognised(_checksum(subject_of(fields)), (fields.get("key") or "").startswith(EDITOR_KEY))


def _checksum(subject: str) -> int:
    # Two subjects with one checksum, in the same seconds of a session, only lose the person's answer.
    return zlib.crc32(subject.encode(errors="surrogatepass"))


class LedgerView:
    """What the harvest needs to know from the ledger. Without a database, it is empty."""

    def __init__(
        self, database: Database | None, rules: Rules, *, dry_run: bool = False, relayed: Path | None = None
    ) -> None:
        self._database, self._is_dry, self._relayed = database, dry_run, relayed
        self._rules, self._case_of = rules, rules.case_of
        # Decisis's answers since a time, by agent and session.
        self._given: dict[tuple[str, str], list[tuple[int, bool, float]]] = {}
        self._given_since = math.inf

    def known(self, ids: Sequence[str]) -> set[str]:
        """Those that name a precedent."""
        return {row[0] for row in self._rows(_KNOWN, json.dumps(ids))} if ids else set()

    def given_in(self, agent: str, session: str, calls: Sequence[LoggedCall]) -> Given:
        """Decisis's answers in the session, at least all that could be to these calls."""
        if not (calls and self._database):
            return Given()
        if (since := min(call.at for call in calls) - _SLACK) < self._given_since:
            # With room to spare, so that few of the logs that follow need another pass over the table.
            self._read_given(since - max(time.time() - since, _DAY))
        # In this order, an answer that is compacted between the two reads is in both, and never in neither.
        given = self._given.get((agent, session), [])
        if self._database.value("SELECT 1 FROM compacted_answers WHERE session = ? LIMIT 1", storable(session)):
            return Given(given + compacted_answers(self._database, agent, storable(session)))
        return Given(given)

    def _read_given(self, since: float) -> None:
        given = defaultdict(list)
        for agent, session, blocker, at, automatic, status, reply in self._rows(_GIVEN, since):
            answer = automatic if status == "auto" else reply
            given[agent, session].append((recognise(blocker).checksum, answer == "approve", at))
        self._given, self._given_since = given, since

    @cached_property
    def editor_sessions(self) -> set[str]:
        """An editor may answer by itself, and the agent logs each reply as a person's.

        The relay lists its sessions even with no daemon. The ledger knows those of a relay with another home.
        """
        listed = self._relayed.read_text("utf-8", "replace") if self._relayed and self._relayed.exists() else ""
        return {*listed.splitlines(), *(row[0] for row in self._rows(_IN_AN_EDITOR))}

    def refresh(self) -> None:
        """Called once a log has been read, if it is still growing: Decisis may have answered meanwhile."""
        self._given_since = math.inf
        vars(self).pop("editor_sessions", None)

    def add(self, rows: list[ReplayRow], now: float) -> None:
        if self._database and rows and not self._is_dry:
            Precedents(self._database).merge(list(enumerate(rows, 1)), "The harvest", self._rules, now)

    def read_refusals(
        self, aftermaths: Mapping[str, Aftermath], tallies: Callable[[], Iterable[CallTally]], locate: Locate
    ) -> None:
        """Notes what each harvested refusal was meant for. One whose log is gone is read by its reason alone."""
        if not self._database or self._is_dry:
            return
        rows = [
            (id, blocker, Features.from_json(request) if request else self._case(blocker).features, reason, meant)
            for id, blocker, request, reason, meant in self._rows(_REFUSALS, self._rules.fingerprint)
        ]
        runs = json.dumps(list({row[2].run for row in rows}))
        approvals = (Features.from_json(row[0]) for row in self._rows(_APPROVALS_IN_RUNS, runs))
        approved = {(one.run, step.shape) for one in approvals for step in one.steps}
        habits = Habits(partial(self._runs_in, cache(tallies), locate), (row[2] for row in rows))
        found: dict[str, list[str] | None] = {}
        for id, blocker, features, reason, meant in rows:
            # Beside approvals of its kind it is an ordinary answer, or the rates would count only the approvals.
            if all((features.run, step.shape) in approved for step in features.steps):
                found |= {} if meant is None else {id: None}
            elif id in aftermaths or meant is None:
                after = aftermaths.get(id) or Aftermath(reason or "")
                found[id] = meant_by(self._case(blocker), after, self._case_of, habits)
        if found:
            Precedents(self._database).note_meant(found)

    def _runs_in(self, tallies: Callable[[], Iterable[CallTally]], locate: Locate, project: str) -> Iterator[Ran]:
        @cache
        def is_its_folder(folder: str) -> bool:
            place = Blocker.model_construct(project=folder, repo=locate(folder).get("repo"))
            return project_of(mask_blocker(place)) == project

        return assessed((one for one in tallies() if is_its_folder(one.project)), self._case_of, locate)

    def _case(self, stored: str) -> Case:
        return self._case_of(Blocker.model_validate_json(stored))

    def _rows(self, query: str, *parameters: object) -> Iterator[Any]:
        if self._database:
            with self._database.bulk_reading() as connection, closing(connection.execute(query, parameters)) as rows:
                yield from rows


def _subjects(call: LoggedCall) -> list[str]:
    questions = (call.fields.get("input") or {}).get("questions") if call.tool == "AskUserQuestion" else None
    return [str(one.get("question")) for one in questions] if questions else [subject_of(call.fields)]
