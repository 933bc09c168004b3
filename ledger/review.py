"""The automatic answers that the person has yet to look over, and the marks on those that they have."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, Field
from pydantic_core import to_json
from sqlalchemy import text
from sqlmodel import Session

from ledger.answer_groups import Answered, AnswerGroups, ReviewLine, answers_in, overruled_in
from ledger.database import Database
from ledger.passed import MOST_ROWS, Passed, mark_calls, passed_since
from ledger.tables import NoteRow
from ledger.unseen import Unseen, acknowledge_unseen, compacted_unseen

# Two kinds of note: a time up to which everything is reviewed, and one for each answer that was marked by itself.
_UNTIL, _MARK = "reviewed_until", "reviewed:"
_PIECE = 500


class Review(BaseModel):
    """The automatic answers of a period, in groups, and the calls that a guard passed, for the person to look over."""

    since: datetime | None
    until: datetime | None
    groups: list[Answered]
    passed: Passed
    compacted: Unseen | None = None


class WholeReview(BaseModel):
    """All that is not marked as reviewed."""

    lines: list[ReviewLine] = Field(description="By `risk` times one plus `unusual`, highest first.")
    passed: Passed
    compacted: Unseen | None = None


def review(database: Database) -> Review:
    since = _reviewed_until(database)
    answers = _unreviewed(database, since)
    passed = passed_since(database, since, unreviewed=True)
    unseen = compacted_unseen(database)
    latest = max(filter(None, (_moment(answers.latest), passed.until, unseen.until if unseen else None)), default=None)
    return Review(since=_moment(since), until=latest, groups=answers.summed(), passed=passed, compacted=unseen)


def all_unreviewed(database: Database) -> tuple[AnswerGroups, Passed]:
    since = _reviewed_until(database)
    return _unreviewed(database, since), passed_since(database, since, MOST_ROWS, unreviewed=True)


def unreviewed_lines(database: Database) -> list[ReviewLine]:
    return _unreviewed(database, _reviewed_until(database)).lines()


def whole_review_as_json(database: Database) -> list[bytes]:
    """A `WholeReview` in pieces, since encoding it in one step would stop every other thread."""
    answers, passed = all_unreviewed(database)
    lines = answers.lines()
    pieces = [b"," * (at > 0) + to_json(lines[at : at + _PIECE])[1:-1] for at in range(0, len(lines), _PIECE)]
    rest = to_json({"passed": passed, "compacted": compacted_unseen(database)})
    return [b'{"lines":[', *pieces, b"]," + rest[1:]]


def answered_between(database: Database, since: float, until: float) -> AnswerGroups:
    """Whether reviewed or not."""
    return AnswerGroups(database.by_block(answers_in, since, until))


def count_overruled(database: Database, since: float, until: float) -> int:
    return sum(database.by_block(overruled_in, since, until))


def mark_reviewed(database: Database, until: datetime) -> None:
    # A datetime keeps microseconds, and the stored time may have more.
    seconds = until.timestamp() + 1e-6
    with database.writing() as session:
        session.merge(NoteRow(name=_UNTIL, value=json.dumps(seconds)))
        acknowledge_unseen(session, until=seconds)


def mark_shown(database: Database, answers: Sequence[str], calls: Mapping[str, int], compacted: int = 0) -> None:
    """An id that names nothing is passed over: its row may have been erased since it was shown."""
    mark = text("""INSERT OR IGNORE INTO notes (name, value) SELECT :mark || e.id, '' FROM json_each(:ids) shown
        CROSS JOIN escalations e ON e.id = shown.value WHERE e.status = 'auto'""")
    with database.writing() as session:
        session.connection().execute(mark, {"mark": _MARK, "ids": json.dumps(answers)})
        mark_calls(session, calls)
        acknowledge_unseen(session, count=compacted)


def unreviewed_times(session: Session, times: Mapping[str, float]) -> list[float]:
    """Given the times of automatic answers by id, those of the ones that the review still lists."""
    query = "SELECT name, value FROM notes WHERE name IN (SELECT value FROM json_each(?))"
    names = json.dumps([_UNTIL, *(_MARK + id for id in times)])
    notes: dict[str, str] = dict(session.connection().exec_driver_sql(query, (names,)).all())
    return [at for id, at in times.items() if at > float(notes.get(_UNTIL, 0)) and _MARK + id not in notes]


def erase_marks(session: Session, ids: Iterable[str]) -> None:
    erase = text("DELETE FROM notes WHERE name IN (SELECT :mark || value FROM json_each(:ids))")
    session.connection().execute(erase, {"mark": _MARK, "ids": json.dumps(list(ids))})


def _reviewed_until(database: Database) -> float:
    return float(database.note(_UNTIL) or 0)


def _unreviewed(database: Database, since: float) -> AnswerGroups:
    query = f"SELECT json_group_array(substr(name, {len(_MARK) + 1})) FROM notes WHERE name GLOB '{_MARK}*'"
    return AnswerGroups(database.by_block(answers_in, since), without=set(json.loads(database.value(query))))


def _moment(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
