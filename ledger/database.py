"""Opening the ledger, migrating it, and transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, create_engine

from ledger.backups import copy_database
from ledger.errors import LedgerError
from ledger.tables import NoteRow

MIGRATIONS = Path(__file__).parent / "migrations"
FORMATS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
_BUSY_SECONDS = 5

_ADVICE = {
    "SQLITE_BUSY": "another program has it locked. Close that program, and try again",
    "SQLITE_FULL": "the disk is full. Free some space, and try again",
    "SQLITE_READONLY": "it is read-only. Check the permissions of the file and its folder",
    "SQLITE_CANTOPEN": "it cannot be opened. Check the permissions of the file and its folder",
    "SQLITE_CORRUPT": "it is damaged. Put a copy from the backups folder in its place",
    "SQLITE_NOTADB": "it is not a SQLite database. Put a copy from the backups folder in its place",
}


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise LedgerError(f"The ledger {path} cannot be made: {error.strerror}.") from error
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "check_same_thread": False},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._explained(), Session(self._engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, on disk when the block ends. It takes the write lock first, so what it reads holds."""
        with self.reading() as session:
            session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session
            session.commit()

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
            name = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            raise LedgerError(f"The ledger {self.path} cannot be used: {_ADVICE.get(name, cause)}.") from error

    def _migrate(self) -> None:
        with self.reading() as session:
            found = _format_of(session.connection())
        if found == FORMATS[-1]:
            return
        if found and found not in FORMATS:
            raise LedgerError(f"The ledger {self.path} has format {found}, from a newer Decisis. Upgrade to open it.")
        if found:
            copy_database(self.path, self.path.parent / "backups" / f"before-format-{FORMATS[-1]}.db")
        from alembic import command, config  # a third of a second to import, and seldom needed

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.writing() as session:
            settings.attributes["connection"] = session.connection()
            command.upgrade(settings, "head")


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # `writing` begins its own transactions
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")


def _format_of(connection: Connection) -> str | None:
    if not connection.exec_driver_sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").first():
        return None
    found: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return found
