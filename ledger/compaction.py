"""Replacing old automatic answers with their totals, and with what a harvest needs to know them again."""

import json
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import text
from sqlmodel import Session, col, select

from ledger.database import Database
from ledger.facts import COUNTED, FACTS, selected
from ledger.review import erase_marks
from ledger.tables import CompactedAnswersRow

# Whatever their age: the preview of a bar and a model's record read this many, and a light user loses nothing.
LATEST_KEPT = 10_000
# Rows for one transaction, so that no blocker waits long for the write lock.
BATCH = 100
_LAST_EARLIER = "coalesce((SELECT CAST(value AS INTEGER) FROM notes WHERE name = 'last_blocker_before_compaction'), 0)"
# A subject's checksum, and the time of the answer.
_ANSWER = struct.Struct("<Id")
# An automatic answer that the person replied to holds their answer too.
_UNTOUCHED = "status = 'auto' AND reply IS NULL AND precedent_id IS NULL"
_BEFORE_THE_LATEST = "number <= (SELECT max(number) FROM escalations) - :latest"
_DUE = f"""SELECT number FROM escalations WHERE {_UNTOUCHED} AND {_BEFORE_THE_LATEST} AND closed_at < :before
    AND number > max(:after, CASE WHEN :include_earlier THEN 0 ELSE {_LAST_EARLIER} END) ORDER BY number LIMIT :batch"""
_EARLIER = f"""SELECT count(*) FROM escalations
    WHERE {_UNTOUCHED} AND {_BEFORE_THE_LATEST} AND number <= {_LAST_EARLIER}"""
_CHOSEN = f"escalations.number IN (SELECT value FROM json_each(:numbers)) AND {_UNTOUCHED}"
# All that the scorecard reads of an automatic answer without a reply. None of it is anybody's text.
_KEPT_FACTS = (
    *("status", "week", "category_then", "forecast", "basis", "bar"),
    *("model", "model_answer", "model_effect", "embedding", "embedding_effect"),
)
_ADD_TOTALS = f"""INSERT INTO compacted_totals (day, facts, last_at, number, waits, seconds_waited)
    SELECT date(created_at, 'unixepoch', 'localtime'), json_object({", ".join(f"'{n}', {n}" for n in _KEPT_FACTS)}),
        max(created_at), count(*), count(nullif(model_wait, 0)), total(model_wait)
    FROM (SELECT created_at, {selected(*_KEPT_FACTS, "model_wait")} FROM {COUNTED} AND {_CHOSEN})
    WHERE true GROUP BY 1, 2
    ON CONFLICT DO UPDATE SET last_at = max(last_at, excluded.last_at), number = number + excluded.number,
        waits = waits + excluded.waits, seconds_waited = seconds_waited + excluded.seconds_waited"""


class Recognised(NamedTuple):
    """How a harvest knows a blocker again."""

    # 32 bits, of what was asked for.
    checksum: int
    in_editor: bool


def compact_batch(
    database: Database,
    recognise: Callable[[str], Recognised],
    before: float,
    *,
    after: int = 0,
    include_earlier: bool = False,
) -> int | None:
    """Compacts some that closed `before`, in one transaction. Returns the next call's `after`; None if none is due."""
    limits = {"latest": LATEST_KEPT, "batch": BATCH, "before": before, "after": after}
    with database.reading() as session:
        numbers = (
            session.connection().execute(text(_DUE), limits | {"include_earlier": include_earlier}).scalars().all()
        )
    if not numbers:
        return None
    chosen = {"numbers": json.dumps(numbers)}
    # Each statement looks again, since the person may have overruled one by now.
    with database.writing() as session:
        run = session.connection().execute
        query = f"SELECT id, blocker, closed_at, {FACTS['forecast']} FROM escalations WHERE {_CHOSEN}"
        rows = run(text(query), chosen).all()
        run(text(_ADD_TOTALS), chosen)
        _keep_for_harvest(session, (tuple(row[1:]) for row in rows), recognise)
        erase_marks(session, (row.id for row in rows))
        run(text(f"DELETE FROM escalations WHERE {_CHOSEN}"), chosen)
    return int(numbers[-1])


def _keep_for_harvest(
    session: Session, rows: Iterator[tuple[Any, ...]], recognise: Callable[[str], Recognised]
) -> None:
    packed = defaultdict[tuple[str | None, str, bool, bool], bytes](bytes)
    for stored, at, answer in rows:
        if (blocker := json.loads(stored)).get("session") is not None:
            checksum, in_editor = recognise(stored)
            key = blocker.get("agent"), blocker["session"], answer == "approve", in_editor
            packed[key] += _ANSWER.pack(checksum, at)
    session.add_all(
        CompactedAnswersRow(agent=agent, session=name, is_approval=is_approval, in_editor=in_editor, answers=answers)
        for (agent, name, is_approval, in_editor), answers in packed.items()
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
