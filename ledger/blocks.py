"""Summaries of the blockers, kept on disk a block of rows at a time, so that a view rereads only what has changed.

A summary may rest on its block's rows and on the answers of the precedents that they became. Its file is named by the
block's state, so an outdated one is never found: a new row takes the highest number and a random id, and any other
change gives its block a random stamp in the same transaction, whichever process writes. Being random, neither comes
round again after a backup is restored.
"""

import gzip
import hashlib
import marshal
import math
import sqlite3
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Summary = TypeVar("Summary")
# Given the values for `IN_BLOCK` and `IN_PERIOD`. It returns built-in types only, and is known by its name.
Summarise = Callable[[sqlite3.Connection, dict[str, float]], Summary]

BLOCK = 1024
IN_BLOCK = "escalations.number BETWEEN :first AND :last"
IN_PERIOD = "BETWEEN :since AND :until"
_STAMP = "block:"
_LAST_ID = f"SELECT id FROM escalations WHERE {IN_BLOCK} ORDER BY number DESC LIMIT 1"


def stamp_changes(connection: sqlite3.Connection) -> None:
    """The triggers last as long as the connection, so they are no part of the ledger's format."""
    for name, event, numbers in (
        ("changed", "UPDATE ON main.escalations", "SELECT OLD.number AS number"),
        ("deleted", "DELETE ON main.escalations", "SELECT OLD.number AS number"),
        (
            "corrected",
            "UPDATE OF answer, choices, retracted ON main.precedents",
            "SELECT number FROM escalations WHERE id = OLD.escalation_id",
        ),
    ):
        connection.execute(
            f"""CREATE TEMP TRIGGER IF NOT EXISTS stamp_{name} AFTER {event} BEGIN
                INSERT INTO notes (name, value) SELECT '{_STAMP}' || (number / {BLOCK}), random() FROM ({numbers})
                WHERE true ON CONFLICT (name) DO UPDATE SET value = excluded.value;
            END"""
        )


class _Block(NamedTuple):
    first: int
    # None for the last block while rows still join it. Its summaries are not kept.
    state: str | None

    def values(self, since: float = -math.inf, until: float = math.inf) -> dict[str, float]:
        return {"first": self.first, "last": self.first + BLOCK - 1, "since": since, "until": until}


class Blocks:
    """The summaries in one folder. Any thread or process may use it, and losing a file costs only time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def summaries(
        self, connection: sqlite3.Connection, summarise: Summarise[Summary], since: float, until: float
    ) -> list[Summary]:
        """Of each block in which a blocker came, or was replied to, in the period. Oldest first."""
        found = []
        with self._snapshot(connection) as blocks:
            for block in blocks:
                earliest, latest = self._summary(connection, block, _times)
                if since <= earliest and latest <= until:
                    found.append(self._summary(connection, block, summarise))
                elif since <= latest and earliest <= until:
                    found.append(summarise(connection, block.values(since, until)))
        return found

    def fill_one(self, connection: sqlite3.Connection, kinds: Sequence[Summarise[Any]]) -> bool:
        """Makes one block's missing summaries. False if none is missing, or they cannot be stored."""
        with self._snapshot(connection) as blocks, suppress(OSError):
            stored = {file.name for file in self._folder.glob("*")}
            for block in blocks:
                missing = [kind for kind in (_times, *kinds) if block.state and _name(block, kind) not in stored]
                for kind in missing:
                    self._store(_name(block, kind), kind(connection, block.values()))
                if missing:
                    return True
        return False

    def drop_outdated(self, connection: sqlite3.Connection) -> None:
        """They may quote what has been erased."""
        if files := list(self._folder.glob("*")):
            states = {block.state for block in _blocks(connection)}
            for file in files:
                if file.name.partition(".")[0] not in states:
                    file.unlink(missing_ok=True)

    @contextmanager
    def _snapshot(self, connection: sqlite3.Connection) -> Iterator[list[_Block]]:
        connection.execute("BEGIN")
        try:
            yield _blocks(connection)
        finally:
            connection.rollback()
            # Afterwards, since another process may have erased rows while they were being summarised.
            with suppress(OSError):
                self.drop_outdated(connection)

    def _summary(self, connection: sqlite3.Connection, block: _Block, summarise: Summarise[Summary]) -> Summary:
        summary: Summary
        if block.state:
            # gzip's checksum finds damage, and a file that is only half written.
            with suppress(OSError, EOFError, zlib.error):
                summary = marshal.loads(gzip.decompress((self._folder / _name(block, summarise)).read_bytes()))
                return summary
        summary = summarise(connection, block.values())
        if block.state:
            with suppress(OSError):
                self._store(_name(block, summarise), summary)
        return summary

    def _store(self, name: str, summary: Any) -> None:
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        file = self._folder / name
        try:
            file.touch(mode=0o600)
            file.write_bytes(gzip.compress(marshal.dumps(summary), compresslevel=1))
        except OSError:
            file.unlink(missing_ok=True)
            raise


def _blocks(connection: sqlite3.Connection) -> list[_Block]:
    """Those that have rows."""
    stamps = dict(connection.execute(f"SELECT name, value FROM notes WHERE name GLOB '{_STAMP}*'"))
    [(highest,)] = connection.execute("SELECT coalesce(max(number), 0) FROM escalations")
    # The scorecard's weeks are local.
    shared = _code_digest(), sys.version, time.tzname, time.timezone, BLOCK
    blocks = []
    for first in range(0, highest + 1, BLOCK):
        for (last_id,) in connection.execute(_LAST_ID, {"first": first, "last": first + BLOCK - 1}).fetchall():
            state = repr((shared, first, last_id, stamps.get(f"{_STAMP}{first // BLOCK}")))
            is_full = first + BLOCK - 1 <= highest
            blocks.append(_Block(first, hashlib.sha256(state.encode()).hexdigest()[:24] if is_full else None))
    return blocks


@cache
def _code_digest() -> str:
    """Another release may summarise otherwise."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()


def _name(block: _Block, summarise: Summarise[Any]) -> str:
    return f"{block.state}.{summarise.__name__}"


def _times(connection: sqlite3.Connection, block: dict[str, float]) -> tuple[float, float]:
    """The earliest and the latest. No index finds the blockers of a period."""
    both = "created_at, coalesce(replied_at, created_at)"
    query = f"SELECT min(min({both})), max(max({both})) FROM escalations WHERE {IN_BLOCK}"
    [(earliest, latest)] = connection.execute(query, block)
    return earliest, latest
