"""Summaries of the blockers, kept in memory a block of rows at a time, so that a view rereads only what has changed.

A summary may rest on its block's rows and on the precedents that they name. Each way for those to change is seen:
a new row takes the highest number, a changed or deleted row gives its block a new stamp in the same transaction,
whichever process writes, and a write to a precedent's answer raises its `change`.
"""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

Summary = TypeVar("Summary")

BLOCK = 1024
# For a summary's query.
IN_BLOCK = "escalations.number BETWEEN :first AND :last"
EVERY_ROW = {"first": 0, "last": 2**63 - 1}
_STAMP = "block:"


def stamp_changes(connection: sqlite3.Connection) -> None:
    """The triggers last as long as the connection, so they are no part of the ledger's format."""
    for event in ("UPDATE", "DELETE"):
        connection.execute(
            f"""CREATE TEMP TRIGGER IF NOT EXISTS stamp_{event} AFTER {event} ON main.escalations BEGIN
                INSERT INTO notes (name, value) VALUES ('{_STAMP}' || (OLD.number / {BLOCK}), 1)
                ON CONFLICT (name) DO UPDATE SET value = value + 1;
            END"""
        )


class _Block(NamedTuple):
    # Its stamp, its last number, and the summary's other arguments.
    state: tuple[object, ...]
    precedents: frozenset[str]
    summary: Any


@dataclass
class _Kept:
    lock: threading.Lock = field(default_factory=threading.Lock)
    blocks: dict[int, _Block] = field(default_factory=dict)
    change: int = 0


class Blocks:
    """What one process has worked out from one ledger. Any thread may use it."""

    def __init__(self) -> None:
        self._kept = defaultdict[object, _Kept](_Kept)

    def summaries(
        self, connection: sqlite3.Connection, summarise: Callable[..., Summary], *arguments: Hashable
    ) -> list[Summary]:
        """`summarise(connection, {"first": …, "last": …}, *arguments)` of each block, oldest first. Change none."""
        kept = self._kept[summarise]
        with kept.lock:
            # One snapshot for the stamps and the rows.
            connection.execute("BEGIN")
            try:
                _drop_corrected(connection, kept)
                stamps = dict(connection.execute(f"SELECT name, value FROM notes WHERE name GLOB '{_STAMP}*'"))
                [(highest,)] = connection.execute("SELECT coalesce(max(number), 0) FROM escalations")
                blocks = {}
                for place in range(highest // BLOCK + 1):
                    span = {"first": place * BLOCK, "last": min((place + 1) * BLOCK - 1, highest)}
                    state = stamps.get(f"{_STAMP}{place}"), span["last"], arguments
                    if (block := kept.blocks.get(place)) is None or block.state != state:
                        block = _Block(state, _named(connection, span), summarise(connection, span, *arguments))
                    blocks[place] = block
                kept.blocks = blocks
            finally:
                connection.rollback()
        return [block.summary for block in blocks.values()]


def _drop_corrected(connection: sqlite3.Connection, kept: _Kept) -> None:
    [(latest,)] = connection.execute("SELECT coalesce(max(change), 0) FROM precedents")
    if kept.blocks:
        changed = {id for (id,) in connection.execute("SELECT id FROM precedents WHERE change > ?", (kept.change,))}
        kept.blocks = {place: one for place, one in kept.blocks.items() if changed.isdisjoint(one.precedents)}
    kept.change = latest


def _named(connection: sqlite3.Connection, span: dict[str, int]) -> frozenset[str]:
    query = f"SELECT precedent_id FROM escalations WHERE {IN_BLOCK} AND precedent_id IS NOT NULL"
    return frozenset(id for (id,) in connection.execute(query, span))
