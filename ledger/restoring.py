"""Putting a backup in the ledger's place. The caller sees to it that no daemon runs."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from ledger.backups import copy_database, open_to_read, unpacked, unused_name
from ledger.blocks import stamp_changes
from ledger.database import FORMATS
from ledger.errors import LedgerError

# A backup's pending blockers were settled after it was made, and their agents have gone.
WITHDRAW_PENDING = "UPDATE escalations SET status = 'withdrawn', closed_at = :now WHERE status = 'pending'"


class Restored(NamedTuple):
    """The result of restoring a backup."""

    precedents: int
    # Where the replaced ledger now is, if there was one.
    kept: Path | None


def precedents_in(backup: Path) -> int:
    """Raises unless it is a ledger that this release can open."""
    if not backup.is_file():
        raise LedgerError(f"There is no file {backup}.")
    try:
        with unpacked(backup) as plain, closing(open_to_read(plain)) as connection:
            (found,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
            if found not in FORMATS:
                raise LedgerError(f"{backup} has format {found}, from a newer Decisis. Upgrade to restore it.")
            return int(connection.execute("SELECT count(*) FROM precedents WHERE NOT retracted").fetchone()[0])
    except sqlite3.Error as error:
        raise LedgerError(f"{backup} is not a sound ledger: {error}.") from error


def restore(backup: Path, ledger: Path, folder: Path, now: float) -> Restored:
    """The ledger is not touched until a checked copy of the backup lies beside it. It is then moved to `folder`."""
    count = precedents_in(backup)
    if ledger.exists() and backup.samefile(ledger):
        raise LedgerError(f"{backup} is the ledger itself. Name a backup.")
    ledger = ledger.resolve()
    staged, kept = unused_name(ledger.parent, "restoring", now), unused_name(folder, "replaced", now)
    with unpacked(backup) as plain:
        copy_database(plain, staged)
    moved: list[tuple[Path, Path]] = []
    try:
        with closing(sqlite3.connect(staged)) as connection, connection:
            stamp_changes(connection)
            connection.execute(WITHDRAW_PENDING, {"now": now})
        folder.mkdir(mode=0o700, exist_ok=True)
        # Moved as they are, since they may be damaged. Left here, the old log would be played into the new ledger.
        for ending in ("", "-wal", "-shm", "-journal"):
            if (old := Path(f"{ledger}{ending}")).exists():
                moved.append((old, Path(shutil.move(old, f"{kept}{ending}"))))
        staged.replace(ledger)
    except (OSError, sqlite3.Error) as error:
        for old, new in moved:
            shutil.move(new, old)
        with suppress(OSError):
            staged.unlink()
        raise LedgerError(f"{backup} could not be restored, and the ledger is as it was: {error}.") from error
    return Restored(count, kept if kept.exists() else None)
