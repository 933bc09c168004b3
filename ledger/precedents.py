"""The person's answers in the ledger: reading, merging and correcting them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import insert, text
from sqlmodel import Session, col, func, select

from ledger.database import Database
from ledger.derive import Rules, definitions_of, json_or_none, with_definitions
from ledger.errors import Conflict, HistoryError
from ledger.history import HistoryRow, ReplayRow
from ledger.lookup import by_id, require_fit
from ledger.reading import NOTES, circumstances_in, meant_in, notes_in, reach_in
from ledger.tables import CORRECTED, PrecedentRow
from resolver.conversation.history import HistoryConversations
from resolver.masking import mask, mask_answer, without_digests
from resolver.types.blocker import Answer, Blocker
from resolver.types.case import Case
from resolver.types.context import Circumstances
from resolver.types.features import Features
from resolver.types.precedent import TakenBack

# The source of a precedent whose text was erased.
FORGOTTEN = "forgotten"
_CLOCK_SKEW = 86_400
_TICK = 1e-6
_BATCH = 2000
_LAST_CHANGE = select(func.max(PrecedentRow.change))
_AMONG = "SELECT id FROM precedents WHERE id IN (SELECT value FROM json_each(?))"
_IN_ORDER = (col(PrecedentRow.at), col(PrecedentRow.number))


@dataclass
class Merged:
    """What an import did with its rows."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    # Left out, because no person gave them.
    automatic: int = 0


class Precedents:
    """Reads and writes the table of the person's answers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def has(self, id: str) -> bool:
        with self._database.reading() as session:
            return session.exec(select(PrecedentRow.number).where(PrecedentRow.id == id)).first() is not None

    def count(self) -> int:
        """Without the retracted, which the partial index counts with no scan of the table."""
        rows = select(func.count()).select_from(PrecedentRow)
        retracted = rows.where(text(f"({CORRECTED})"), col(PrecedentRow.retracted))
        with self._database.reading() as session:
            return int(session.exec(select(rows.scalar_subquery() - retracted.scalar_subquery())).one())

    def last_revision(self) -> int:
        """The latest change that retracted a precedent, or amended its answer."""
        # The plus keeps SQLite to the partial index.
        query = f"SELECT max(+change) FROM precedents WHERE ({CORRECTED}) AND (retracted OR version > 1)"
        return self._database.value(query) or 0

    def get(self, id: str) -> HistoryRow:
        with self._database.reading() as session:
            return history_row(by_id(session, PrecedentRow, id, by_prefix=True))

    def page(self, limit: int, offset: int = 0) -> list[HistoryRow]:
        """Newest first, without the retracted."""
        query = select(PrecedentRow).where(~col(PrecedentRow.retracted)).order_by(*(c.desc() for c in _IN_ORDER))
        with self._database.reading() as session:
            return [history_row(row) for row in session.exec(query.limit(limit).offset(offset))]

    def export(self) -> Iterator[HistoryRow]:
        """Oldest first. Retractions are included, so that they travel."""
        with self._database.reading() as session:
            for row in session.exec(select(PrecedentRow).order_by(*_IN_ORDER).execution_options(yield_per=_BATCH)):
                yield history_row(row)

    def corrections(self) -> list[HistoryRow]:
        query = select(PrecedentRow).where(text(f"({CORRECTED})"))
        query = query.where(PrecedentRow.source != FORGOTTEN)
        with self._database.reading() as session:
            return [history_row(row) for row in session.exec(query.order_by(*_IN_ORDER))]

    def merge(self, rows: Sequence[tuple[int, ReplayRow]], name: str, rules: Rules, now: float) -> Merged:
        """Imports history rows, all of them or none."""
        _check(rows, name, now)
        merged, seen = Merged(automatic=sum(row.is_automatic for _, row in rows)), Counter[str]()
        # Assessing is slow, so it comes before the write lock.
        heard = HistoryConversations(rules.assessor)
        cases = ((row, heard.listen(rules.case_of(row.blocker), row.messages)) for _, row in rows)
        incoming = [_imported(row, case, rules, seen) for row, case in cases if not row.is_automatic]
        with self._database.writing() as session:
            change, latest = last_change(session) + 1, next_moment(session, now - len(incoming) * _TICK)
            ids = json.dumps([fields["id"] for fields in incoming])
            stored = set(session.connection().exec_driver_sql(_AMONG, (ids,)).scalars())
            new: dict[str, dict[str, Any]] = {}
            for place, fields in enumerate(incoming):
                fields |= {"change": change, "at": fields["at"] or round(latest + place * _TICK, 6)}
                if fields["id"] in stored:
                    row = by_id(session, PrecedentRow, fields["id"])
                    update = _merged(row.model_dump(), fields)
                    row.sqlmodel_update(update)
                elif fields["id"] in new:
                    update = _merged(new[fields["id"]], fields)
                    new[fields["id"]] |= update
                else:
                    new[fields["id"]] = fields
                    continue
                merged.updated += bool(update)
                merged.unchanged += not update
            if new:
                session.connection().execute(insert(PrecedentRow), list(new.values()))
            merged.added = len(new)
        return merged

    def note_meant(self, meant: Mapping[str, Sequence[str] | None]) -> None:
        """Sets what these refusals were meant for, by id. An amended or retracted one is left alone."""
        with self._database.writing() as session:
            change = last_change(session) + 1
            for id, details in meant.items():
                row, stored = by_id(session, PrecedentRow, id), _meant_json(details)
                if row.version == 1 and not row.retracted and row.meant != stored:
                    row.sqlmodel_update({"meant": stored, "change": change})

    def retract(self, id: str) -> HistoryRow:
        with self._database.writing() as session:
            row = by_id(session, PrecedentRow, id, by_prefix=True)
            row.sqlmodel_update({"retracted": True, "change": last_change(session) + 1})
            return history_row(row)

    def amend(self, id: str, answer: Answer, now: float, *, keep: bool = False) -> HistoryRow:
        """A changed answer is the person's latest word on the matter, so it moves to the present.

        With `keep`, what `answer` does not name stays as it was.
        """
        with self._database.writing() as session:
            row = by_id(session, PrecedentRow, id, by_prefix=True)
            if row.retracted:
                raise Conflict(f"Precedent {row.id} was retracted, and cannot be amended.")
            says_always, features = answer.always, Features.from_json(row.request)
            answer = _with_kept(answer, history_row(row), features) if keep else answer
            require_fit(Blocker.model_validate_json(row.blocker), features, answer)
            update = answer_fields(mask_answer(answer)) | {"version": row.version + 1, "meant": None}
            if (update["answer"], update["choices"]) != (row.answer, row.choices):
                update |= {"corrects": row.answer, "at": next_moment(session, now)}
            elif says_always and (not row.always or row.reach != update["reach"] or row.taken_back or answer.reach):
                # An hour counts from now, and so does an "always" that had been taken back.
                update["at"] = next_moment(session, now)
            row.sqlmodel_update(update | {"change": last_change(session) + 1})
            return history_row(row)

    def take_back(self, notes: Mapping[str, TakenBack]) -> None:
        """Adds each note to the precedent with that id, dated after every answer so far."""
        with self._database.writing() as session:
            for id, note in notes.items():
                row = by_id(session, PrecedentRow, id)
                dated = note.model_copy(update={"at": next_moment(session, note.at)})
                _set_taken_back(session, row, (*notes_in(row.taken_back), dated))

    def give_back(self, notes: Mapping[str, TakenBack]) -> None:
        """Undoes `take_back`."""
        with self._database.writing() as session:
            for id, note in notes.items():
                row = by_id(session, PrecedentRow, id)
                _set_taken_back(session, row, tuple(one for one in notes_in(row.taken_back) if one != note))


def _with_kept(answer: Answer, before: HistoryRow, features: Features) -> Answer:
    kept: dict[str, Any] = {"reason": before.reason}
    if answer.answer == before.answer:
        kept["choices"] = before.choices
    is_same = answer.answer == before.answer and (answer.choices or before.choices) == before.choices
    # A changed answer counts from now, which would bring back an "always" that was taken back.
    can_stand = is_same or not (before.taken_back or answer.answer == "takeover" or before.answer == "takeover")
    if before.always and can_stand and "always" not in answer.model_fields_set:
        reach = before.reach if features.answerable else None
        if reach and reach.what == "family" and answer.answer != "approve":
            reach = reach.model_copy(update={"what": "kind"})
        kept |= {"always": True, "reach": reach}
    return answer.model_copy(update={name: kept[name] for name in kept.keys() - answer.model_fields_set})


def _set_taken_back(session: Session, row: PrecedentRow, notes: tuple[TakenBack, ...]) -> None:
    """It makes a new version, so that it wins a merge on another machine."""
    change = last_change(session) + 1
    row.sqlmodel_update({"taken_back": _taken_back_json(notes), "version": row.version + 1, "change": change})


def add_answer(session: Session, now: float, answer: Answer, **fields: Any) -> None:
    """Adds a live answer, within the transaction that records it on its escalation."""
    moment, change = next_moment(session, now), last_change(session) + 1
    session.add(PrecedentRow(at=moment, change=change, **answer_fields(answer), **fields))


def answer_fields(answer: Answer) -> dict[str, Any]:
    reach = answer.reach.model_dump_json() if answer.reach else None
    return answer.model_dump() | {"choices": json_or_none(answer.choices), "reach": reach}


def next_moment(session: Session, now: float) -> float:
    """A new answer comes after every stored one, even if the clock was set back."""
    newest = session.exec(select(func.max(PrecedentRow.at))).one()
    return round(max(now, (newest or 0) + _TICK), 6)


def last_change(session: Session) -> int:
    return session.exec(_LAST_CHANGE).one() or 0


def _taken_back_json(notes: tuple[TakenBack, ...]) -> str | None:
    masked = tuple(one.model_copy(update={"part": one.part and mask(one.part)}) for one in notes)
    return NOTES.dump_json(masked).decode() if notes else None


def _meant_json(details: Sequence[str] | None) -> str | None:
    return None if details is None else json.dumps([*map(mask, details)])


def circumstances_json(turn: Circumstances | None) -> str | None:
    return turn.model_dump_json(exclude_defaults=True) if turn else None


def _check(rows: Sequence[tuple[int, ReplayRow]], name: str, now: float) -> None:
    for line, row in rows:
        if row.answer is None:
            raise HistoryError(f"{name}, line {line}: `answer` is required.")
        if row.person != rows[0][1].person:
            raise HistoryError(f"{name}, line {line}: a second `person` begins. A ledger holds one person's answers.")
        if row.at and row.at.timestamp() > now + _CLOCK_SKEW:
            raise HistoryError(f"{name}, line {line}: `at` is in the future.")


def _imported(row: ReplayRow, case: Case, rules: Rules, seen: Counter[str]) -> dict[str, Any]:
    assert row.reply is not None
    blocker, request = case.blocker, case.features
    if row.definitions is not None:
        request = with_definitions(request, row.definitions)
    fields = answer_fields(mask_answer(row.reply)) | {
        "blocker": blocker.model_dump_json(exclude_defaults=True),
        "at": row.at and round(row.at.timestamp(), 6),
        "source": mask(row.source or "import"),
    }
    # A row without an id is named by its content and by how often that has come before in the file.
    # Digests are left out, so that it has one name in every home.
    content = without_digests(json.dumps({k: v for k, v in fields.items() if v or k != "reach"}, sort_keys=True))
    seen[content] += not row.id
    return fields | {
        "id": row.id or hashlib.sha256(f"{seen[content]} {content}".encode()).hexdigest()[:16],
        "version": row.version,
        "retracted": row.retracted,
        "corrects": row.corrects,
        "definitions": json_or_none(definitions_of(request) if row.definitions is None else row.definitions),
        "request": request.to_json(),
        "rules": rules.fingerprint,
        "taken_back": _taken_back_json(row.taken_back),
        "meant": _meant_json(row.meant),
        "circumstances": circumstances_json(row.circumstances or case.context.proved_circumstances),
    }


def _merged(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """The changes that bring two copies of a row to one, the same whichever came first. A retraction is for good."""

    def rank(row: dict[str, Any]) -> tuple[Any, ...]:
        # Two machines amended it apart: the more cautious answer stands.
        caution = ("approve", "skip", "takeover").index(row["answer"])
        texts = (row[name] or "" for name in ("reason", "choices", "reach", "meant"))
        return row["version"], caution, row["taken_back"] or "", not row["always"], *texts

    update = dict(theirs) if rank(theirs) > rank(ours) else {}
    if update or (theirs["retracted"] and not ours["retracted"]):
        update |= {"retracted": ours["retracted"] or theirs["retracted"], "change": theirs["change"]}
    return update


def history_row(row: PrecedentRow) -> HistoryRow:
    stored = row.model_dump(include={"id", "answer", "reason", "always", "source", "version", "retracted", "corrects"})
    parsed = {"choices": json.loads(row.choices or "null"), "definitions": json.loads(row.definitions or "null")}
    parsed |= {
        "circumstances": circumstances_in(row.circumstances),
        "reach": reach_in(row.reach),
        "meant": meant_in(row.meant),
        "taken_back": notes_in(row.taken_back),
    }
    return HistoryRow(**json.loads(row.blocker), **stored, **parsed, at=datetime.fromtimestamp(row.at, UTC))
