"""Rotating copies of the ledger."""

import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from ledger.errors import LedgerError

_STAMP = "%Y%m%dT%H%M%SZ"
# Setting a clock right by this much does not change the order of the backups.
_SKEW = 3600


def copy_database(source: Path, destination: Path) -> None:
    """A consistent copy, even while the source is being written. It gets its name only once it is whole and sound."""
    partial = destination.with_suffix(".partial")
    try:
        destination.parent.mkdir(mode=0o700, exist_ok=True)
        # What a crash left behind.
        for stale in destination.parent.glob(f"{partial.name.partition('-')[0]}-*.partial*"):
            stale.unlink()
        partial.touch(mode=0o600)
        with closing(open_to_read(source)) as original, closing(sqlite3.connect(partial)) as copy:
            # On a locked source this gives up, where `backup` would wait for ever.
            original.execute("BEGIN").execute("SELECT count(*) FROM sqlite_master").fetchone()
            original.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if copy.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
        partial.replace(destination)
    except (OSError, sqlite3.Error) as error:
        with suppress(OSError):
            partial.unlink()
        # SQLite's subclasses are for faults of the disk or of locking. The base class means damage.
        advice = " `decisis restore` brings back a backup." if type(error) is sqlite3.DatabaseError else ""
        raise LedgerError(f"{source} could not be copied to {destination.parent}: {error}.{advice}") from error


def open_to_read(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)


def unused_name(folder: Path, kind: str, now: float) -> Path:
    while (path := folder / f"{kind}-{datetime.fromtimestamp(now, UTC):{_STAMP}}.db").exists():
        now += 1
    return path


def backups_in(folder: Path, now: float, kind: str = "ledger") -> dict[Path, float]:
    """When each was made, oldest first. One dated after `now` was made before the clock was set back, so it is old."""
    found = {}
    for path in folder.glob(f"{kind}-*.db"):
        with suppress(ValueError):
            found[path] = datetime.strptime(path.stem.rpartition("-")[2], _STAMP).replace(tzinfo=UTC).timestamp()
    return dict(sorted(found.items(), key=lambda pair: (pair[1] <= now + _SKEW, pair[1])))


def back_up_if_due(ledger: Path, folder: Path, *, every: float, keep: int, now: float) -> Path | None:
    existing = backups_in(folder, now)
    if any(-_SKEW <= now - at < every for at in existing.values()):
        return None
    made = unused_name(folder, "ledger", now)
    copy_database(ledger, made)
    for path in list(existing)[: max(len(existing) - keep + 1, 0)]:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise LedgerError(f"The old backup {path} cannot be removed: {error.strerror}.") from error
    return made
