"""Rotating copies of the ledger. All daily ones but the latest are compressed."""

import gzip
import math
import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from ledger.errors import LedgerError

_STAMP = "%Y%m%dT%H%M%SZ"
# Setting a clock right by this much does not change the order of the backups.
_SKEW = 3600
PACKED = ".gz"
# By default: how many daily copies there are, and the bytes that the compressed ones may take together.
_FEWEST, _MOST, ROOM = 3, 7, 120_000_000
_PLAIN_SECONDS = 30 * 86_400


def copy_database(source: Path, destination: Path, make_room: Callable[[], None] | None = None) -> None:
    """A consistent copy, even while the source is being written. It gets its name only once it is whole and sound.

    `make_room` is called before the copying, and only if the source is sound.
    """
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
            if make_room:
                _require_sound(original)
                make_room()
            original.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            _require_sound(copy)
        partial.replace(destination)
    except (OSError, sqlite3.Error) as error:
        with suppress(OSError):
            partial.unlink()
        # SQLite's subclasses are for faults of the disk or of locking. The base class means damage.
        advice = " `decisis restore` brings back a backup." if type(error) is sqlite3.DatabaseError else ""
        raise LedgerError(f"{source} could not be copied to {destination.parent}: {error}.{advice}") from error


def _require_sound(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("it is damaged")


def open_to_read(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)


def unused_name(folder: Path, kind: str, now: float) -> Path:
    while (path := folder / f"{kind}-{datetime.fromtimestamp(now, UTC):{_STAMP}}.db").exists():
        now += 1
    return path


def backups_in(folder: Path, now: float, kind: str = "ledger") -> dict[Path, float]:
    """When each was made, oldest first. One dated after `now` was made before the clock was set back, so it is old."""
    found = {}
    for path in (*folder.glob(f"{kind}-*.db{PACKED}"), *folder.glob(f"{kind}-*.db")):
        with suppress(ValueError):
            stamp = path.name.removesuffix(PACKED).removesuffix(".db").rpartition("-")[2]
            found[path] = datetime.strptime(stamp, _STAMP).replace(tzinfo=UTC).timestamp()
    return dict(sorted(found.items(), key=lambda pair: (pair[1] <= now + _SKEW, pair[1])))


def back_up_if_due(ledger: Path, folder: Path, *, every: float, keep: int | None, now: float) -> Path | None:
    """With no number to `keep`, large ones are kept in smaller number."""
    if any(-_SKEW <= now - at < every for at in backups_in(folder, now).values()):
        return None
    with changing(folder):
        count, made = keep or _fitting(folder, now), unused_name(folder, "ledger", now)

        def make_room() -> None:
            """The home is at its largest during the copy. Two earlier ones stay, even if that fails."""
            if keep is None and count < _MOST:
                _keep_latest(folder, count - 1, now)
            _pack_earlier(folder, now)

        copy_database(ledger, made, make_room)
        _keep_latest(folder, count, now, made)
    return made


def _fitting(folder: Path, now: float) -> int:
    """How many there is room for. Those from before an upgrade go no sooner than they would have."""
    daily = backups_in(folder, now)
    upgraded = max(backups_in(folder, now, "before-format-*").values(), default=-math.inf)
    packed = [path for path in daily if path.suffix == PACKED]
    if not packed or min(daily.values()) <= upgraded:
        return _MOST
    return min(max(1 + ROOM // max(packed[-1].stat().st_size, 1), _FEWEST), _MOST)


def _keep_latest(folder: Path, count: int, now: float, made: Path | None = None) -> None:
    # A crash while one was compressed leaves it twice, and it counts once.
    names = dict.fromkeys(path.name.removesuffix(PACKED) for path in backups_in(folder, now))
    for name in sorted(names, key=lambda name: folder / name == made)[:-count]:
        for ending in ("", PACKED):
            (folder / f"{name}{ending}").unlink(missing_ok=True)


def _pack_earlier(folder: Path, now: float) -> None:
    """Those from before an upgrade or a restore stay plain for a while, as an earlier release can read them so."""
    for stale in folder.glob(f"*{PACKED}.partial*"):
        stale.unlink()
    for path, at in backups_in(folder, now, kind="*").items():
        is_due = path.name.startswith("ledger-") or now - at > _PLAIN_SECONDS
        # A replaced ledger may need the -wal file beside it.
        if path.suffix != PACKED and is_due and not any(folder.glob(f"{path.name}-*")):
            # If the disk is too full for this, the copy will say so.
            with suppress(OSError):
                pack(path, Path(f"{path}{PACKED}"))
                path.unlink()


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """One at a time, or a copy that is under way would keep what `forget` erases."""
    try:
        with FileLock(folder.with_suffix(".lock"), mode=0o600):
            yield
    except OSError as error:
        raise LedgerError(f"The backups in {folder} cannot be changed: {error.strerror or error}.") from error


def pack(plain: Path, packed: Path) -> None:
    """It gets its name only once it is on disk."""
    with _scratch_beside(packed) as partial:
        with plain.open("rb") as source, partial.open("wb") as file:
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file) as compressed:
                shutil.copyfileobj(source, compressed)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(packed)


@contextmanager
def unpacked(backup: Path) -> Iterator[Path]:
    """The backup itself, or if it is compressed, a plain copy that lasts for the block."""
    if backup.suffix != PACKED:
        yield backup
        return
    try:
        with _scratch_beside(backup) as plain:
            with gzip.open(backup) as source, plain.open("wb") as file:
                shutil.copyfileobj(source, file)
            yield plain
    except (OSError, EOFError, zlib.error) as error:
        raise LedgerError(f"{backup} could not be unpacked: {error}.") from error


@contextmanager
def _scratch_beside(backup: Path) -> Iterator[Path]:
    """A private file, named so that the next backup removes it after a crash."""
    descriptor, name = tempfile.mkstemp(prefix=f"{backup.name}.partial", dir=backup.parent)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
