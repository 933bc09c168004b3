"""Rotating copies of the ledger."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from ledger.errors import LedgerError

_STAMP = "ledger-%Y%m%dT%H%M%SZ.db"


def copy_database(source: Path, destination: Path) -> None:
    """A consistent copy, even while the source is being written. It gets its name only once it is whole and sound."""
    partial = destination.with_suffix(".partial")
    try:
        destination.parent.mkdir(mode=0o700, exist_ok=True)
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(partial)) as copy:
            original.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("the ledger is damaged")
        partial.replace(destination)
    except (OSError, sqlite3.Error) as error:
        if partial.exists():
            partial.unlink()
        raise LedgerError(f"{source} could not be copied to {destination}: {error}.") from error


def backups_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("ledger-????????T??????Z.db"))


def back_up_if_due(ledger: Path, folder: Path, *, every: float, keep: int, now: float) -> Path | None:
    existing = backups_in(folder)
    if existing and 0 <= now - datetime.strptime(existing[-1].name, _STAMP).replace(tzinfo=UTC).timestamp() < every:
        return None
    made = folder / datetime.fromtimestamp(now, UTC).strftime(_STAMP)
    copy_database(ledger, made)
    older = [path for path in existing if path != made]
    for path in older[: max(len(older) - keep + 1, 0)]:
        path.unlink()
    return made
