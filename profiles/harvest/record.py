"""The harvest's view of the ledger: what it holds already, and which answers Decisis itself gave."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, cached_property, lru_cache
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
from profiles.harvest.runs import assessed
from profiles.harvest.session import LoggedCall
from resolver.masking import mask, mask_tokens, without_digests
from resolver.types.blocker import Blocker
from resolver.types.case import Case
from resolver.types.features import Features, run_of

_SLACK = 2
# For logs that time the call, and not its answer.
_UNTIMED_WAIT = 120
_GIVEN = """
    SELECT json_extract(blocker, '$.agent'), json_extract(blocker, '$.session'), blocker, closed_at,
           coalesce(json_extract(verdict, '$.forecast.answer'), ''), status, json_extract(reply, '$.answer')
    FROM escalations WHERE status IN ('auto', 'answered') AND json_extract(blocker, '$.session') NOT NULL"""
_IN_AN_EDITOR = f"""
    SELECT DISTINCT json_extract(blocker, '$.session')
    FROM escalations WHERE attempt NOT NULL AND json_extract(blocker, '$.key') GLOB '{EDITOR_KEY}*'
    UNION SELECT session FROM compacted_answers WHERE in_editor"""
_HARVESTED = "FROM precedents WHERE source LIKE 'harvest:%' AND version = 1 AND NOT retracted AND answer"


class _Given(NamedTuple):
    subject: int
    is_approval: bool
    at: float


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
        self._assessed = lru_cache(maxsize=16_384)(lambda text: rules.case_of(Blocker.model_validate_json(text)))
        self._compacted = lru_cache(maxsize=16)(self._read_compacted)
        self._rules = replace(rules, case_of=self._case_of)

    @cached_property
    def ids(self) -> set[str]:
        return {row[0] for row in self._rows("SELECT id FROM precedents")}

    @cached_property
    def _given(self) -> dict[tuple[str, str], list[_Given]]:
        given = defaultdict(list)
        for agent, session, blocker, at, automatic, status, reply in self._rows(_GIVEN):
            answer = automatic if status == "auto" else reply
            given[agent, session].append(_Given(recognise(blocker).checksum, answer == "approve", at))
        return given

    def _read_compacted(self, agent: str, session: str) -> list[_Given]:
        found = compacted_answers(self._database, agent, storable(session)) if self._database else ()
        return [_Given(*one) for one in found]

    @cached_property
    def editor_sessions(self) -> set[str]:
        """An editor may answer by itself, and the agent logs each reply as a person's.

        The relay lists its sessions even with no daemon. The ledger knows those of a relay with another home.
        """
        listed = self._relayed.read_text("utf-8", "replace") if self._relayed and self._relayed.exists() else ""
        return {*listed.splitlines(), *(row[0] for row in self._rows(_IN_AN_EDITOR))}

    def refresh(self) -> None:
        """Called once a log has been read, if it is still growing: Decisis may have answered meanwhile."""
        vars(self).pop("_given", None)
        vars(self).pop("editor_sessions", None)
        self._compacted.cache_clear()

    def gave(self, agent: str, session: str, call: LoggedCall, at: float, *, is_approval: bool) -> bool:
        """Whether this call's answer came through Decisis. Some logs record that as the person's own."""
        # In this order, an answer that is compacted between the two reads is in both, and never in neither.
        if not (given := [*self._given.get((agent, session), ()), *self._compacted(agent, session)]):
            return False
        until = at + (_SLACK if at > call.at else _UNTIMED_WAIT)
        near = [one for one in given if one.is_approval == is_approval and call.at - _SLACK <= one.at <= until]
        subjects = {_checksum(mask(storable(text))) for text in _subjects(call)} if near else ()
        return any(one.subject in subjects for one in near)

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
            (id, self._case_of(Blocker.model_validate_json(blocker)), reason, meant)
            for id, blocker, reason, meant in self._rows(f"SELECT id, blocker, reason, meant {_HARVESTED} != 'approve'")
        ]
        approvals = (Features.from_json(row[0]) for row in self._rows(f"SELECT request {_HARVESTED} = 'approve'"))
        approved = {(one.run, step.shape) for one in approvals for step in one.steps}
        habits = cache(lambda: Habits(assessed(tallies(), self._case_of, locate), (row[1] for row in rows)))
        found: dict[str, list[str] | None] = {}
        for id, case, reason, meant in rows:
            # Beside approvals of its kind it is an ordinary answer, or the rates would count only the approvals.
            if all((case.features.run, step.shape) in approved for step in case.features.steps):
                found[id] = None
            elif id in aftermaths or meant is None:
                found[id] = meant_by(case, aftermaths.get(id) or Aftermath(reason or ""), self._case_of, habits)
        Precedents(self._database).note_meant(found)

    def _case_of(self, blocker: Blocker) -> Case:
        """People answer the same few requests in session after session."""
        case = self._assessed(blocker.model_dump_json(exclude={"session", "said"}, exclude_defaults=True))
        masked = case.blocker.model_copy(update={"session": blocker.session and mask_tokens(blocker.session)})
        return replace(case, blocker=masked, features=case.features._replace(run=run_of(masked)))

    def _rows(self, query: str) -> Any:
        if self._database:
            with self._database.reading() as session:
                yield from session.connection().exec_driver_sql(query)


def _subjects(call: LoggedCall) -> list[str]:
    questions = (call.fields.get("input") or {}).get("questions") if call.tool == "AskUserQuestion" else None
    return [str(one.get("question")) for one in questions] if questions else [subject_of(call.fields)]
