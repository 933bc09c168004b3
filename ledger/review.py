"""The automatic answers that the person has yet to look over, and the marks on those that they have."""

import json
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import BaseModel, Field
from pydantic_core import to_json
from sqlalchemy import text
from sqlmodel import Session

from ledger.blocks import IN_BLOCK
from ledger.database import Database
from ledger.passed import MOST_ROWS, Passed, mark_calls, passed_since
from ledger.periods import IN_PERIOD, period
from ledger.unusual import unusualness
from resolver.types.features import Features

# Two kinds of note: a time up to which everything is reviewed, and one for each answer that was marked by itself.
_UNTIL, _MARK = "reviewed_until", "reviewed:"
_EXAMPLES = 5
_PIECE = 500
# An overrule counts as its precedent stands now, so a retracted one is none.
_AUTOMATIC = """
SELECT escalations.id, created_at, escalations.request,
       json_extract(verdict, '$.forecast.answer', '$.basis', '$.confidence'),
       CASE WHEN NOT p.retracted THEN p.answer END,
       CASE WHEN NOT p.retracted THEN json(p.choices) IS NOT json_extract(verdict, '$.forecast.choices') END
FROM escalations LEFT JOIN precedents p ON p.id = precedent_id
WHERE +status = 'auto' AND {chosen} ORDER BY escalations.number DESC
"""
_UNREVIEWED = f"""{IN_BLOCK} AND created_at > :since
    AND NOT EXISTS (SELECT 1 FROM notes WHERE name = '{_MARK}' || escalations.id)"""


class _Answer(NamedTuple):
    # Equal for the answers that share a line: its first six fields, and an id if it must stand alone.
    line: tuple[str, str, str, str, float, str | None, str | None]
    id_and_time: tuple[str, float]
    basis: str | None
    confidence: float


class Example(BaseModel):
    """One of the blockers in a group of automatic answers."""

    id: str
    request: str
    overruled: bool


class Answered(BaseModel):
    """Automatic answers of one shape in one project."""

    project: str
    shape: str
    answer: str
    risk: float
    count: int = 0
    overruled: int = 0
    judgment_calls: int = 0
    instructed: int = 0
    least_confidence: float = 1
    examples: list[Example] = []


class Review(BaseModel):
    """The automatic answers of a period, in groups, and the calls that a guard passed, for the person to look over."""

    since: datetime | None
    until: datetime | None
    groups: list[Answered]
    passed: Passed


@dataclass(slots=True)
class ReviewLine:
    """Automatic answers whose requests read the same. `answers` holds the id and the time of each, newest first."""

    project: str
    shape: str
    answer: str
    request: str
    risk: float
    overruled_to: str | None
    unusual: float = 0
    judgment_calls: int = 0
    instructed: int = 0
    least_confidence: float = 1
    answers: list[tuple[str, float]] = field(default_factory=list)


class WholeReview(BaseModel):
    """All that is not marked as reviewed."""

    lines: list[ReviewLine] = Field(description="By `risk` times one plus `unusual`, highest first.")
    passed: Passed


def review(database: Database) -> Review:
    since = _reviewed_until(database)
    lines = _unreviewed(database, since)
    passed = passed_since(database, since, unreviewed=True)
    until = max((at for line in lines for _, at in line.answers), default=None)
    latest = max(filter(None, (_moment(until), passed.until)), default=None)
    return Review(since=_moment(since), until=latest, groups=_groups(lines), passed=passed)


def all_unreviewed(database: Database) -> tuple[list[ReviewLine], Passed]:
    since = _reviewed_until(database)
    return _unreviewed(database, since), passed_since(database, since, MOST_ROWS, unreviewed=True)


def whole_review_as_json(database: Database) -> list[bytes]:
    """A `WholeReview` in pieces, since encoding it in one step would stop every other thread."""
    lines, passed = all_unreviewed(database)
    pieces = [b"," * (at > 0) + to_json(lines[at : at + _PIECE])[1:-1] for at in range(0, len(lines), _PIECE)]
    return [b'{"lines":[', *pieces, b'],"passed":', to_json(passed), b"}"]


def answered_between(database: Database, since: float, until: float) -> list[Answered]:
    """Whether reviewed or not."""
    values = period(database, since, until)
    with database.bulk_reading() as connection:
        return _groups(_lines(_answers(connection, IN_PERIOD, values)))


def mark_reviewed(database: Database, until: datetime) -> None:
    # A datetime keeps microseconds, and the stored time may have more.
    database.set_note(_UNTIL, json.dumps(until.timestamp() + 1e-6))


def mark_shown(database: Database, answers: Sequence[str], calls: Mapping[str, int]) -> None:
    """An id that names nothing is passed over: its row may have been erased since it was shown."""
    mark = text("""INSERT OR IGNORE INTO notes (name, value) SELECT :mark || e.id, '' FROM json_each(:ids) shown
        CROSS JOIN escalations e ON e.id = shown.value WHERE e.status = 'auto'""")
    with database.writing() as session:
        session.connection().execute(mark, {"mark": _MARK, "ids": json.dumps(answers)})
        mark_calls(session, calls)


def erase_marks(session: Session, ids: Iterable[str]) -> None:
    erase = text("DELETE FROM notes WHERE name IN (SELECT :mark || value FROM json_each(:ids))")
    session.connection().execute(erase, {"mark": _MARK, "ids": json.dumps(list(ids))})


def _reviewed_until(database: Database) -> float:
    return float(database.note(_UNTIL) or 0)


def _unreviewed(database: Database, since: float) -> list[ReviewLine]:
    blocks = database.by_block(_unreviewed_in, since)
    # A mark changes no block, and goes only with its row. So a kept block has too many answers, never too few.
    query = f"SELECT json_group_array(substr(name, {len(_MARK) + 1})) FROM notes WHERE name GLOB '{_MARK}*'"
    marked = set(json.loads(database.value(query)))
    return _lines(one for block in reversed(blocks) for one in block if one.id_and_time[0] not in marked)


def _unreviewed_in(connection: sqlite3.Connection, block: dict[str, int], since: float) -> list[_Answer]:
    return _answers(connection, _UNREVIEWED, {**block, "since": since})


def _answers(connection: sqlite3.Connection, chosen: str, values: Mapping[str, float]) -> list[_Answer]:
    """Newest first. They may be kept for long, so they share the texts that repeat."""
    answers = []
    with closing(connection.execute(_AUTOMATIC.format(chosen=chosen), values)) as found:
        for id, at, stored, verdict, later_answer, has_other_choices in found:
            request, (answer, basis, confidence) = Features.from_json(stored), json.loads(verdict)
            overruled_to = later_answer if later_answer != answer or has_other_choices else None
            project, shape, answer, words = map(sys.intern, (request.project, request.shape, answer, request.text))
            # Texts that were cut short may differ in the rest.
            line = project, shape, answer, words, request.score, overruled_to, id if words.endswith("…") else None
            answers.append(_Answer(line, (id, at), basis and sys.intern(basis), confidence))
    return answers


def _lines(answers: Iterable[_Answer]) -> list[ReviewLine]:
    """The riskiest and least usual first. Among equals, the overruled, then judgment calls, then the newest."""
    lines: dict[tuple[object, ...], ReviewLine] = {}
    for key, id_and_time, basis, confidence in answers:
        line = lines.get(key) or lines.setdefault(key, ReviewLine(*key[:6]))
        line.answers.append(id_and_time)
        line.judgment_calls += basis in ("model", "estimate")
        line.instructed += basis == "instructed"
        if confidence < line.least_confidence:
            line.least_confidence = confidence
    total = sum(len(line.answers) for line in lines.values())
    for group in by_group(lines.values()):
        counts = defaultdict[str, int](int)
        for line in group:
            counts[line.request] += len(line.answers)
        unusual = unusualness(counts, total)
        for line in group:
            line.unusual = unusual[line.request]
    return sorted(
        lines.values(), key=lambda one: (-one.risk * (1 + one.unusual), not one.overruled_to, not one.judgment_calls)
    )


def by_group(lines: Iterable[ReviewLine]) -> Iterable[list[ReviewLine]]:
    groups: defaultdict[tuple[str, str, str], list[ReviewLine]] = defaultdict(list)
    for line in lines:
        groups[line.project, line.shape, line.answer].append(line)
    return groups.values()


def _groups(lines: Iterable[ReviewLine]) -> list[Answered]:
    """Riskiest first, and then those with judgment calls."""
    groups = map(_summed, by_group(lines))
    return sorted(groups, key=lambda group: (-group.risk, not group.judgment_calls, -group.count))


def _summed(lines: list[ReviewLine]) -> Answered:
    # The first example is the one that gives the group its risk.
    first = max(lines, key=lambda line: line.risk)
    examples = [first, *(line for line in lines[:_EXAMPLES] if line is not first)][:_EXAMPLES]
    return Answered(
        project=first.project,
        shape=first.shape,
        answer=first.answer,
        risk=first.risk,
        count=sum(len(line.answers) for line in lines),
        overruled=sum(len(line.answers) for line in lines if line.overruled_to),
        judgment_calls=sum(line.judgment_calls for line in lines),
        instructed=sum(line.instructed for line in lines),
        least_confidence=min(line.least_confidence for line in lines),
        examples=[
            Example(id=one.answers[0][0], request=one.request, overruled=bool(one.overruled_to)) for one in examples
        ],
    )


def _moment(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
