"""Opening the ledger, migrating it, and transactions on it."""

import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, create_engine

from ledger.backups import copy_database, unused_name
from ledger.blocks import Blocks, Summarise, Summary, stamp_changes
from ledger.errors import DamagedRow, LedgerError
from ledger.former_default import MADE_WITH_DEFAULTS
from ledger.standing import automatic_standing, precedent_standing
from ledger.tables import NoteRow

MIGRATIONS = Path(__file__).parent / "migrations"
FORMATS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
_BUSY_SECONDS = 5
# Once a write has failed, the next ones do not each wait that long in turn.
_BUSY_AGAIN_SECONDS = 0.05

_ADVICE = {
    "SQLITE_BUSY": "another program has it locked. Close that program, and try again",
    "SQLITE_FULL": "the disk is full. Free some space, and try again",
    "SQLITE_IOERR": "the disk is full or failing, or a quota is reached. Free some space, and try again",
    "SQLITE_READONLY": "it is read-only. Check the permissions of its folder, the file, and its -wal and -shm files",
    "SQLITE_CANTOPEN": "it cannot be opened. Check the permissions of the file and its folder",
    "SQLITE_CORRUPT": "it is damaged. Stop the daemon, and run `decisis restore`",
    "SQLITE_NOTADB": "it is not a SQLite database. Stop the daemon, and run `decisis restore`",
}


class Database:
    """The ledger's SQLite file. It gives out sessions, and turns SQLite's errors into advice for the person."""

    def __init__(self, path: Path, *, migrate: bool = True) -> None:
        self.path = path
        # Why the last write failed, until one succeeds.
        self.fault: str | None = None
        self._must_reopen = False
        self._blocks, self._is_migrated = Blocks(path.parent / "cache" / "views"), False
        try:
            if not path.exists():
                path.touch(mode=0o600)
            self._inode = path.stat().st_ino
        except OSError as error:
            raise LedgerError(f"The ledger {path} cannot be made: {error.strerror}.") from error
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "check_same_thread": False},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        try:
            if self._is_outdated() and migrate:
                self._migrate()
        except LedgerError:
            self.close()
            raise
        self._is_migrated = True

    def close(self) -> None:
        """Closes every idle connection. The next use opens a new one."""
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._explained(), Session(self._engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, on disk when the block ends. It takes the write lock first, so what it reads holds."""
        if self._must_reopen:  # a connection that was opened read-only stays so
            self._must_reopen = False
            self.close()
        try:
            with self.reading() as session:
                self._begin(session.connection())
                yield session
                session.commit()
        except LedgerError as error:
            self.fault = str(error)
            raise
        self.fault = None

    def _begin(self, connection: Connection) -> None:
        # SQLite would go on writing to a file that has lost its name, and every answer would vanish with it.
        if not self._is_in_place():
            raise LedgerError(
                f"The ledger {self.path} was removed or replaced while in use. Start Decisis again; "
                "`decisis restore` brings back a backup."
            )
        if self._is_migrated and not connection.info.get("stamps"):
            assert isinstance(connection.connection.driver_connection, sqlite3.Connection)
            stamp_changes(connection.connection.driver_connection)
            connection.info["stamps"] = True
        if not self.fault:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_AGAIN_SECONDS * 1000:.0f}")
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def _is_in_place(self) -> bool:
        try:
            return self.path.stat().st_ino == self._inode
        except OSError:
            return False

    @contextmanager
    def bulk_reading(self) -> Iterator[sqlite3.Connection]:
        """SQLite's own connection, for reading every row: the ORM's work on each would multiply the time."""
        with self._explained(), closing(self._engine.raw_connection()) as pooled:
            assert isinstance(pooled.driver_connection, sqlite3.Connection)
            yield pooled.driver_connection

    def by_block(
        self, summarise: Summarise[Summary], since: float = -math.inf, until: float = math.inf
    ) -> list[Summary]:
        """A summary of each block of a period's blockers, made anew only where the block has changed."""
        with self.bulk_reading() as connection:
            return self._blocks.summaries(connection, summarise, since, until)

    def summarise_a_block(self, kinds: Sequence[Summarise[Any]]) -> bool:
        """Ahead of `by_block`. False once there is no more to do."""
        with self.bulk_reading() as connection:
            return self._blocks.fill_one(connection, kinds)

    def drop_outdated_summaries(self) -> None:
        try:
            with self.bulk_reading() as connection:
                self._blocks.drop_outdated(connection)
        except OSError as error:
            raise LedgerError(f"{error.filename} may still hold the text: {error.strerror}. Delete it.") from error

    def value(self, query: str, *parameters: object) -> Any:
        """One value, or None, for the reads that every blocker makes: a session costs many times the query."""
        with self.bulk_reading() as connection:
            rows = connection.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def note(self, name: str) -> str | None:
        with self.reading() as session:
            row = session.get(NoteRow, name)
            return row.value if row else None

    def set_note(self, name: str, value: str) -> None:
        with self.writing() as session:
            session.merge(NoteRow(name=name, value=value))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if str(cause) == "malformed JSON":  # SQLite gives this no code of its own
                raise DamagedRow(self.path) from error
            name = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            self._must_reopen |= name == "SQLITE_READONLY"
            raise LedgerError(f"The ledger {self.path} cannot be used: {_ADVICE.get(name, cause)}.") from error

    def _is_outdated(self) -> bool:
        with self.reading() as session:
            found = _format_of(session.connection())
        if found and found not in FORMATS:
            raise LedgerError(f"The ledger {self.path} has format {found}, from a newer Decisis. Upgrade to open it.")
        return found != FORMATS[-1]

    def _migrate(self) -> None:
        from alembic import command, config  # a third of a second to import, and seldom needed

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.writing() as session:
            # Under the write lock, so that the copy misses nothing and only one process migrates.
            if (found := _format_of(session.connection())) == FORMATS[-1]:
                return
            if found:
                name = f"before-format-{FORMATS[-1]}"
                copy_database(self.path, unused_name(self.path.parent / "backups", name, time.time()))
            settings.attributes["connection"] = session.connection()
            command.upgrade(settings, "head")
            if not found:
                session.add(NoteRow(name=MADE_WITH_DEFAULTS, value="2"))


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # `writing` begins its own transactions
    # It counts only for a new ledger. A blocker takes about 2.7 KB, so pages of 4 KB would be a third empty.
    connection.execute("PRAGMA page_size = 16384")
    connection.execute("PRAGMA journal_mode = WAL")
    # Or the log would keep the size that it reached during a large import or a long read.
    connection.execute(f"PRAGMA journal_size_limit = {16 * 2**20}")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    for function in (automatic_standing, precedent_standing):
        connection.create_function(function.__name__, 4, function, deterministic=True)


def _format_of(connection: Connection) -> str | None:
    if not connection.exec_driver_sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").first():
        return None
    found: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return found
