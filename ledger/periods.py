"""Finding the blockers of a period, which no index does."""

import sqlite3

from ledger.blocks import IN_BLOCK
from ledger.database import Database

# For a query that is given `period(…)`.
IN_PERIOD = f"{IN_BLOCK} AND created_at BETWEEN :since AND :until"


def period(database: Database, since: float, until: float) -> dict[str, float]:
    """The times, and the numbers between which all blockers that came then lie."""
    blocks = [one for one in database.by_block(_extent) if one and one[2] <= until and one[3] >= since]
    first, last = (blocks[0][0], blocks[-1][1]) if blocks else (0, 0)
    return {"first": first, "last": last, "since": since, "until": until}


def _extent(connection: sqlite3.Connection, block: dict[str, int]) -> tuple[int, int, float, float] | None:
    query = f"SELECT min(created_at), max(created_at) FROM escalations WHERE {IN_BLOCK}"
    [(earliest, latest)] = connection.execute(query, block)
    return None if earliest is None else (block["first"], block["last"], earliest, latest)
