"""evidence.db: the judgment events, the calls that merely ran, and how far each log has been read."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ledger.errors import LedgerError
from profiles.harvest.bookmarks import Bookmark
from profiles.harvest.events import Event
from profiles.harvest.logs import is_within

FORMAT = 3
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (source TEXT PRIMARY KEY, kind TEXT, agent TEXT, stamp TEXT, fault TEXT);
CREATE TABLE IF NOT EXISTS sessions (
    source TEXT, session TEXT, agent TEXT, project TEXT, stamp TEXT, PRIMARY KEY (source, session));
CREATE TABLE IF NOT EXISTS events (
    id TEXT, kind TEXT, agent TEXT, session TEXT, project TEXT, at REAL, source TEXT, proposed TEXT, said TEXT,
    signals TEXT, score INTEGER, UNIQUE (source, session, id));
CREATE INDEX IF NOT EXISTS events_by_id ON events (id);
CREATE TABLE IF NOT EXISTS commands (
    source TEXT, session TEXT, agent TEXT, project TEXT, command TEXT, ran INTEGER, refused INTEGER);
CREATE TABLE IF NOT EXISTS calls (
    source TEXT, session TEXT, agent TEXT, project TEXT, request TEXT, ran INTEGER, refused INTEGER, at REAL);
CREATE INDEX IF NOT EXISTS calls_by_session ON calls (source, session);
-- Format 1 counted only shell commands, without their time.
INSERT INTO calls
    SELECT source, session, agent, project, json_object('command', command), ran, refused, 0 FROM commands;
DROP TABLE commands;
-- Digests: of the answers taken, which a forked session repeats, and of the offers turned down.
CREATE TABLE IF NOT EXISTS settled (digest TEXT PRIMARY KEY, precedent TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS forgotten (kind TEXT, name TEXT, PRIMARY KEY (kind, name));
CREATE TABLE IF NOT EXISTS bookmarks (source TEXT PRIMARY KEY, bookmark BLOB);
-- What an earlier release counted is never dropped.
CREATE TABLE IF NOT EXISTS earlier_calls AS SELECT coalesce(max(at), 0) AS until FROM calls;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_BUSY_SECONDS = 10
_LONGEST_WAIT = 300
# Each takes about a millisecond to assess.
_CALLS_WEIGHED = 10_000
# Each takes about 500 bytes.
MOST_CALLS = 50_000
# An agent does not say the same thing twice at this length.
_UNREPEATABLE = 120
_Row = TypeVar("_Row")


class CallTally(NamedTuple):
    """How often one call ran, or was refused with no proof of a person, in one project."""

    project: str
    # A blocker's fields, in JSON.
    request: str
    ran: int
    refused: int
    # The last time.
    at: float


class EvidenceStore:
    """Reads and writes evidence.db. Changes are saved only by `commit`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def commit(self) -> None:
        self._db.commit()

    def files(self) -> dict[str, tuple[str, str | None]]:
        """The stamp of each file when it was last read, and what was wrong with it."""
        return {row[0]: row[1:] for row in self._db.execute("SELECT source, stamp, fault FROM files")}

    def note_file(self, source: str, kind: str, agent: str, stamp: str, fault: str | None) -> None:
        self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (source, kind, agent, stamp, fault))

    def note_barred(self, source: str, stamp: str) -> None:
        """Notes that a forgotten project's log was seen. Only a digest is kept, since its path names the project."""
        self._db.execute("DELETE FROM files WHERE source = ?", (source,))
        self.note_file(unnamed(source), "barred", "", stamp, None)

    def session_stamps(self, source: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT session, stamp FROM sessions WHERE source = ?", (source,)))

    def projects(self) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT DISTINCT project FROM sessions WHERE project NOT NULL")]

    def note_session(
        self, source: str, session: str, agent: str, project: str | None, stamp: str, calls: Iterable[CallTally]
    ) -> None:
        self._db.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)", (source, session, agent, project, stamp))
        self._db.execute("DELETE FROM calls WHERE source = ? AND session = ?", (source, session))
        rows = ((source, session, agent, *tally) for tally in calls)
        self._db.executemany("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def drop_old_calls(self) -> None:
        """Keeps the latest tallies, and every refusal, which weighs against offering a call as routine."""
        self._db.execute(
            """DELETE FROM calls WHERE NOT refused AND at > (SELECT until FROM earlier_calls)
            AND at < (SELECT at FROM calls ORDER BY at DESC LIMIT 1 OFFSET ?)""",
            (MOST_CALLS - 1,),
        )

    def calls_of(self, source: str, session: str) -> list[CallTally]:
        query = "SELECT project, request, ran, refused, at FROM calls WHERE source = ? AND session = ?"
        return [CallTally(*row) for row in self._db.execute(query, (source, session))]

    def event_ids(self, source: str, session: str) -> list[str]:
        query = "SELECT id FROM events WHERE source = ? AND session = ?"
        return [row[0] for row in self._db.execute(query, (source, session))]

    def note_bookmark(self, source: str, bookmark: Bookmark) -> None:
        self._db.execute("REPLACE INTO bookmarks VALUES (?, ?)", (source, bookmark.to_bytes()))

    def take_bookmark(self, source: str) -> Bookmark | None:
        """Removes it, since it holds only for the calls as they are counted now. A damaged one is as none."""
        query = "SELECT CAST(bookmark AS BLOB) FROM bookmarks WHERE source = ? AND bookmark NOT NULL"
        found = self._db.execute(query, (source,)).fetchone()
        self._db.execute("DELETE FROM bookmarks WHERE source = ?", (source,))
        return Bookmark.from_bytes(found[0]) if found else None

    def add_event(self, event: Event) -> bool | None:
        """True if it is new, False if it is a copy, and None if it was taken from this place before."""
        alike = self._db.execute("SELECT * FROM events WHERE id = ?", (event.id,))
        is_new = all(_marks(event).isdisjoint(_marks(_event(row))) for row in alike.fetchall())
        row = [",".join(event.signals) if name == "signals" else getattr(event, name) for name in Event.__slots__]
        is_added = self._db.execute(f"INSERT OR IGNORE INTO events VALUES ({','.join('?' * len(row))})", row).rowcount
        return is_new if is_added else None

    def keep_only(self, source: str, said: Mapping[str, str]) -> None:
        """Drops the events that a memory file no longer holds. `said` is its text by event id."""
        stored = self._db.execute("SELECT id, said FROM events WHERE source = ?", (source,)).fetchall()
        gone = [(source, id) for id, text in stored if said.get(id) != text]
        self._db.executemany("DELETE FROM events WHERE source = ? AND id = ?", gone)

    def drop_missing_memory(self) -> None:
        """Drops the events of memory files that were deleted. Those of deleted logs are kept."""
        for (source,) in self._db.execute("SELECT source FROM files WHERE kind = 'memory'").fetchall():
            if not Path(source).exists():
                self.keep_only(source, {})
                self._db.execute("DELETE FROM files WHERE source = ?", (source,))

    def events(self) -> list[Event]:
        """Oldest first, without copies. The same words in another session are an event of their own."""
        found: dict[str, Event] = {}
        seen: set[tuple[object, ...]] = set()
        for event in map(_event, self._db.execute("SELECT * FROM events ORDER BY at, rowid")):
            if seen.isdisjoint(marks := _marks(event)):
                id = f"{event.id}-{unnamed(event.agent + event.session)[:8]}" if event.id in found else event.id
                found[id] = replace(event, id=id)
            seen |= marks
        return list(found.values())

    def commonest(self, until: float | None = None) -> list[CallTally]:
        """The commonest calls before this time, and of equally common ones the latest."""
        # A session that was moved or copied is in two files.
        query = """
            SELECT project, request, sum(ran), sum(refused), max(at) FROM (
                SELECT project, request, max(ran) ran, max(refused) refused, at FROM calls
                WHERE ?1 IS NULL OR at < ?1 GROUP BY project, request, agent, session, at)
            GROUP BY project, request ORDER BY sum(ran + refused) DESC, max(at) DESC LIMIT ?2"""
        return [CallTally(*row) for row in self._db.execute(query, (until, _CALLS_WEIGHED))]

    def is_settled(self, digest: str) -> bool:
        return self._db.execute("SELECT 1 FROM settled WHERE digest = ?", (digest,)).fetchone() is not None

    def precedent_for(self, digest: str) -> str | None:
        found = self._db.execute("SELECT precedent FROM settled WHERE digest = ?", (digest,)).fetchone()
        return found[0] if found else None

    def settle(self, digest: str, precedent: str | None) -> None:
        self._db.execute("REPLACE INTO settled VALUES (?, ?)", (digest, precedent))

    def forgotten(self, kind: str) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT name FROM forgotten WHERE kind = ?", (kind,))]

    def forget(self, *, source: str | None = None, project: str | None = None) -> int:
        """Erases all from one source or project, and bars it. Returns the number of events."""
        name = source or project
        self._db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", ("source" if source else "project", name))
        self._db.create_function("within", 2, is_within)
        where = "agent = :name" if source else "within(project, :name)"
        for table in ("sessions", "calls"):
            self._db.execute(f"DELETE FROM {table} WHERE {where}", {"name": name})
        where = "(agent = :name OR kind = :name)" if source else "within(source, :name) OR within(project, :name)"
        erased = self._db.execute(f"DELETE FROM events WHERE {where}", {"name": name}).rowcount
        self._db.execute("DELETE FROM bookmarks")
        # A log's own path can name its project. One that is left with no session is merely read again.
        self._db.execute(
            "DELETE FROM files WHERE source NOT IN (SELECT source FROM sessions UNION SELECT source FROM events)"
        )
        return erased


def _event(row: tuple[Any, ...]) -> Event:
    return Event(*row[:9], tuple(filter(None, row[9].split(","))), row[10])  # type: ignore[call-arg]


def _marks(event: Event) -> set[tuple[object, ...]]:
    """What a copy shares with its original. A resumed or forked log repeats the time, or else what was answered."""
    marks: set[tuple[object, ...]] = {(event.id, event.session), (event.id, event.at)}
    return marks | {(event.id, event.proposed)} if len(event.proposed) >= _UNREPEATABLE else marks


def unnamed(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()


@contextmanager
def open_evidence(path: Path, *, scratch: bool = False) -> Iterator[EvidenceStore]:
    """One writer at a time. With `scratch`, changes go to a copy that is thrown away."""
    with _explained(path), closing(sqlite3.connect("")) as lock:
        if not scratch:
            path.touch(mode=0o600)
            # SQLite's own lock works on every system, and ends with the process.
            path.with_suffix(".lock").touch(mode=0o600)
            lock.execute(f"PRAGMA busy_timeout = {_LONGEST_WAIT * 1000}")
            lock.execute("ATTACH ? AS lock", (str(path.with_suffix(".lock")),))
            lock.execute("BEGIN EXCLUSIVE")
        with closing(sqlite3.connect("" if scratch else path, timeout=_BUSY_SECONDS)) as connection:
            if scratch and path.exists():
                with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as original:
                    original.backup(connection)
            connection.execute("PRAGMA secure_delete = ON")
            if _format_of(connection, path) < FORMAT:
                connection.executescript(_SCHEMA)
            yield EvidenceStore(connection)


def read_events(path: Path) -> list[Event]:
    """The events in the evidence.db at this path, oldest first; none if it is missing."""
    return _read(path, EvidenceStore.events)


def read_calls(path: Path, until: float | None = None) -> list[CallTally]:
    """The commonest calls in the evidence.db at this path; none if it is missing."""
    return _read(path, lambda store: store.commonest(until), since_format=2)


def _read(path: Path, rows: Callable[[EvidenceStore], list[_Row]], since_format: int = 1) -> list[_Row]:
    if not path.exists():
        return []
    with _explained(path), closing(sqlite3.connect(path, timeout=_LONGEST_WAIT)) as connection:
        return rows(EvidenceStore(connection)) if _format_of(connection, path) >= since_format else []


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise LedgerError(f"{path} has format {found}, from a newer Decisis. Upgrade to open it.")
    return found


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        advice = {
            "SQLITE_BUSY": "Another harvest is still running; try again when it ends.",
            "SQLITE_CORRUPT": "Move it away, and harvest again.",
            "SQLITE_NOTADB": "Move it away, and harvest again.",
        }.get(getattr(error, "sqlite_errorname", ""), "")
        raise LedgerError(f"{path} cannot be used: {error}. {advice}".strip()) from error
    except PermissionError as error:
        raise LedgerError(f"{error.filename or path} cannot be used: {error.strerror}.") from error
