"""Replacing old automatic answers with their totals, and with what a harvest needs to know them again."""

import json
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

from sqlmodel import Session, col, select

from ledger.answer_groups import ReviewLine
from ledger.database import Database
from ledger.facts import FACTS
from ledger.review import erase_marks, unreviewed_lines, unreviewed_times
from ledger.tables import CompactedAnswersRow, EscalationRow, NoteRow
from ledger.unseen import add_unseen
from ledger.unusual import UNUSUAL
from resolver.types.policy import RISKY

# Whatever their age: the preview of a bar and a model's record read this many, and a light user loses nothing.
LATEST_KEPT = 10_000
# Rows for one transaction, so that no blocker waits long for the write lock.
BATCH = 100
# Of the unreviewed answers that stand out, so many outlive the routine ones.
MOST_NOTABLE = 2000
# Notes, each the number of a blocker. Trimming starts afresh once it may include the earlier ones.
_EARLIER_NOTE, _TRIMMED, _TRIMMED_EARLIER = "last_blocker_before_compaction", "trimmed_until", "all_trimmed_until"
_LAST_EARLIER = f"coalesce((SELECT CAST(value AS INTEGER) FROM notes WHERE name = '{_EARLIER_NOTE}'), 0)"
# A subject's checksum, and the time of the answer.
_ANSWER = struct.Struct("<Id")
# An automatic answer that the person replied to holds their answer too.
_UNTOUCHED = "status = 'auto' AND reply IS NULL AND precedent_id IS NULL"
_BEFORE_THE_LATEST = "number <= (SELECT max(number) FROM escalations) - :latest"
_NEXT_OLD = f"""{_BEFORE_THE_LATEST} AND closed_at < :before
    AND number > max(:after, CASE WHEN :include_earlier THEN 0 ELSE {_LAST_EARLIER} END) ORDER BY number LIMIT :batch"""
_DUE = f"SELECT number FROM escalations WHERE {_UNTOUCHED} AND {_NEXT_OLD}"
_TO_TRIM = f"SELECT number FROM escalations WHERE status IN ('answered', 'expired', 'withdrawn') AND {_NEXT_OLD}"
_COLUMNS = list(EscalationRow.model_fields)
_WITHOUT_MATCHES = {"verdict": "json_set(verdict, '$.matches', json_array())"}
_TAKE_OUT = f"""DELETE FROM escalations WHERE number IN (SELECT value FROM json_each(?))
    RETURNING {", ".join(_WITHOUT_MATCHES.get(name, name) for name in _COLUMNS)}"""
_PUT_BACK = f"INSERT INTO escalations ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_EARLIER = f"""SELECT count(*) FROM escalations
    WHERE {_UNTOUCHED} AND {_BEFORE_THE_LATEST} AND number <= {_LAST_EARLIER}"""
# All that the scorecard reads of an automatic answer without a reply. None of it is anybody's text.
_KEPT_FACTS = (
    *("status", "week", "category_then", "forecast", "basis", "bar"),
    *("model", "model_answer", "model_effect", "embedding", "embedding_effect"),
)
_READ = f"""SELECT id, created_at, closed_at, blocker, json_extract(blocker, '$.agent'),
        json_extract(blocker, '$.session'), date(created_at, 'unixepoch', 'localtime'),
        json_object({", ".join(f"'{name}', {FACTS[name]}" for name in _KEPT_FACTS)}),
        {FACTS["forecast"]} = 'approve', {FACTS["model_wait"]}
    FROM escalations WHERE number IN (SELECT value FROM json_each(?))"""
# It looks again, since the person may have overruled one by now.
_DELETE = f"DELETE FROM escalations WHERE id IN (SELECT value FROM json_each(?)) AND +{_UNTOUCHED} RETURNING id"
_ADD_TOTAL = """INSERT INTO compacted_totals (day, facts, last_at, number, waits, seconds_waited)
    VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET last_at = max(last_at, excluded.last_at), number = number + excluded.number,
        waits = waits + excluded.waits, seconds_waited = seconds_waited + excluded.seconds_waited"""
_ADD_ANSWERS = "INSERT INTO compacted_answers (agent, session, is_approval, in_editor, answers) VALUES (?, ?, ?, ?, ?)"
# Only a few of a session's are due at a time, and a row of their own would be larger than they are.
_APPEND_ANSWERS = """UPDATE compacted_answers SET answers = CAST(answers || ?5 AS BLOB)
    WHERE length(answers) < 2000 AND number = (SELECT max(number) FROM compacted_answers
        WHERE agent IS ?1 AND session = ?2 AND is_approval = ?3 AND in_editor = ?4)"""


class _Old(NamedTuple):
    id: str
    created_at: float
    closed_at: float
    blocker: str
    agent: str | None
    session: str | None
    day: str
    facts: str
    is_approval: bool
    model_wait: float | None


class Recognised(NamedTuple):
    """How a harvest knows a blocker again."""

    # 32 bits, of what was asked for.
    checksum: int
    in_editor: bool


class Schedule(NamedTuple):
    """What is due: the answers given before these times."""

    routine: float
    notable: float
    # Also what was stored before the upgrade that brought compaction.
    include_earlier: bool = False


def compaction_steps(database: Database, recognise: Callable[[str], Recognised], due: Schedule) -> Iterator[int]:
    """Each step is one transaction, and gives the number of its last row. The caller may stop after any."""
    numbers = _next(database, _DUE, due, 0)
    spared = _notable(database, due) if numbers else set()
    while numbers:
        if routine := [number for number in numbers if number not in spared]:
            _compact(database, recognise, routine)
            yield routine[-1]
        numbers = _next(database, _DUE, due, numbers[-1])
    while last := _trim_batch(database, due):
        yield last


def _next(database: Database, query: str, due: Schedule, after: int) -> list[int]:
    values = {"latest": LATEST_KEPT, "batch": BATCH, "before": due.routine, "include_earlier": due.include_earlier}
    with database.bulk_reading() as connection:
        return [number for (number,) in connection.execute(query, values | {"after": after})]


def _notable(database: Database, due: Schedule) -> set[int]:
    """The numbers of the old, unreviewed answers that stand out in the review. No line's repeats crowd out another."""
    lines = [line for line in unreviewed_lines(database) if _is_flagged(line) or line.judgment_calls]
    ranked = [
        ((repeat > 0, not _is_flagged(line)), id)
        for line in lines
        for repeat, (id, at) in enumerate(line.answers)
        if due.notable <= at < due.routine
    ]
    ids = [id for _, id in sorted(ranked, key=itemgetter(0))[:MOST_NOTABLE]]
    query = "SELECT json_group_array(number) FROM escalations WHERE id IN (SELECT value FROM json_each(?))"
    return set(json.loads(database.value(query, json.dumps(ids))))


def _is_flagged(line: ReviewLine) -> bool:
    return line.risk >= RISKY or line.unusual >= UNUSUAL


def _trim_batch(database: Database, due: Schedule) -> int | None:
    """Of the old blockers that went to the person, drops the list of similar precedents, which is a third of each."""
    name = _TRIMMED_EARLIER if due.include_earlier else _TRIMMED
    if not (numbers := _next(database, _TO_TRIM, due, int(database.note(name) or 0))):
        return None
    with database.writing() as session:
        run = session.connection().exec_driver_sql
        # Updated in place, they would stay spread over the pages that their compacted neighbours left half empty.
        if rows := sorted(map(tuple, run(_TAKE_OUT, (json.dumps(numbers),)))):
            run(_PUT_BACK, rows)
        session.merge(NoteRow(name=name, value=str(numbers[-1])))
    return numbers[-1]


def _compact(database: Database, recognise: Callable[[str], Recognised], numbers: list[int]) -> None:
    # Most of the work comes before the write lock is taken.
    with database.bulk_reading() as connection:
        read = {row[0]: _Old(*row) for row in connection.execute(_READ, [json.dumps(numbers)])}
    known = {row.id: recognise(row.blocker) for row in read.values() if row.session is not None}
    with database.writing() as session:
        run = session.connection().exec_driver_sql
        if not (rows := [read[id] for id in run(_DELETE, (json.dumps([*read]),)).scalars().all()]):
            return
        run(_ADD_TOTAL, _totals(rows))
        for answers in _for_harvest(rows, known):
            if not run(_APPEND_ANSWERS, answers).rowcount:
                run(_ADD_ANSWERS, answers)
        add_unseen(session, unreviewed_times(session, {row.id: row.created_at for row in rows}))
        erase_marks(session, (row.id for row in rows))


def _totals(rows: list[_Old]) -> list[tuple[object, ...]]:
    alike = defaultdict[tuple[str, str], list[_Old]](list)
    for row in rows:
        alike[row.day, row.facts].append(row)
    totals: list[tuple[object, ...]] = []
    for key, some in alike.items():
        waits = [row.model_wait for row in some if row.model_wait]
        totals.append((*key, max(row.created_at for row in some), len(some), len(waits), sum(waits)))
    return totals


def _for_harvest(rows: list[_Old], known: dict[str, Recognised]) -> list[tuple[object, ...]]:
    packed = defaultdict[tuple[object, ...], bytes](bytes)
    for row in rows:
        if one := known.get(row.id):
            packed[row.agent, row.session, row.is_approval, one.in_editor] += _ANSWER.pack(one.checksum, row.closed_at)
    return [(*key, answers) for key, answers in packed.items()]


def rewind(session: Session) -> None:
    """After the newest blockers are erased their numbers are used again, and must not count as passed."""
    highest = "(SELECT coalesce(max(number), 0) FROM escalations)"
    session.connection().exec_driver_sql(
        f"UPDATE notes SET value = {highest} WHERE name IN (?, ?, ?) AND CAST(value AS INTEGER) > {highest}",
        (_EARLIER_NOTE, _TRIMMED, _TRIMMED_EARLIER),
    )


def count_earlier(ledger: sqlite3.Connection) -> int:
    """How many would be compacted in time, had they not been stored before the upgrade that brought compaction."""
    return int(ledger.execute(_EARLIER, {"latest": LATEST_KEPT}).fetchone()[0])


def compacted_answers(database: Database, agent: str, session: str) -> list[tuple[int, bool, float]]:
    """Of one agent's session: the checksum of each, whether it was an approval, and when it was given."""
    table = CompactedAnswersRow
    query = select(table.is_approval, table.answers).where(col(table.session) == session, col(table.agent) == agent)
    with database.reading() as reading:
        rows = reading.exec(query).all()
    return [(checksum, is_approval, at) for is_approval, all in rows for checksum, at in _ANSWER.iter_unpack(all)]
