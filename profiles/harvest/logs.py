"""Finding and opening the agents' files, only ever to read them."""

import codecs
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json

from profiles.harvest.bookmarks import Bookmark
from profiles.harvest.session import Session

Row = dict[str, Any]
# What reading a row of an unexpected form raises.
MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
_LONGEST_LINE = 24 * 1024 * 1024
_LARGEST_DOCUMENT = 64 * 1024 * 1024
_BUSY_SECONDS = 1
_BUFFER = 256 * 1024


class UnreadableFile(Exception):
    """A file cannot be read, and is skipped. The message says why."""

    def __init__(self, reason: str, *, may_pass: bool = False) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


class UnknownFormat(UnreadableFile):
    """A file is not in the format that its reader knows."""

    def __init__(self) -> None:
        super().__init__("its format is unknown")


@dataclass(frozen=True)
class Places:
    """Where to look for agents' logs on this machine."""

    home: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    # The folder in which each agent was connected.
    connected: Mapping[str, Path] = field(default_factory=dict)
    # Generic logs that the person has named.
    files: Sequence[Path] = ()
    # The projects that the logs read so far have named.
    projects: Sequence[Path] = ()

    def application(self, name: str) -> list[Path]:
        """A desktop application's folder on Linux, macOS and Windows."""
        return [
            Path(self.environment.get("XDG_CONFIG_HOME") or self.home / ".config", name),
            self.home / "Library/Application Support" / name,
            Path(self.environment.get("APPDATA") or self.home / "AppData/Roaming", name),
        ]


def is_within(path: str | None, folder: str) -> bool:
    folder = folder.replace("\\", "/").rstrip("/")
    return bool(path) and f"{path}/".replace("\\", "/").startswith(f"{folder}/")


def files_in(folders: Sequence[Path], *patterns: str) -> Iterator[Path]:
    for folder in folders:
        for pattern in patterns:
            yield from folder.glob(pattern)


def part(row: Any, *names: str) -> Row:
    """The object under these keys; empty if any is missing, null or something else."""
    for name in names:
        row = row.get(name) if isinstance(row, dict) else None
    return row if isinstance(row, dict) else {}


def objects(value: Any) -> list[Row]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def text_of(content: Any) -> str:
    """A message's content is a string, or a list of blocks."""
    if isinstance(content, list):
        return "\n".join([b["text"] for b in content if isinstance(b, dict) and isinstance(b.get("text"), str)])
    return content if isinstance(content, str) else ""


def parsed(text: Any) -> Row:
    """The JSON object in a text; empty if there is none."""
    try:
        return part(from_json(text, cache_strings="keys"))
    except (ValueError, TypeError):
        pass  # `json` is slower, and takes more: a broken character, half of a surrogate pair, deep nesting.
    try:
        return part(json.loads(text.decode(errors="replace") if isinstance(text, bytes) else text))
    except (ValueError, TypeError, RecursionError):
        return {}


def small_file(path: Path) -> str:
    """A file that only adds detail to a log; empty if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with open_text(path) as file:
                return file.read(_LONGEST_LINE)
    return ""


def _is_wide(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-16" if _is_wide(path) else "utf-8-sig", errors="replace", newline="\n")


@dataclass
class Log:
    """One log file, with the ways to read it: as JSON lines, a JSON document or a SQLite database."""

    path: Path
    # The stamps of its sessions when they were last read.
    seen: Mapping[str, str] = field(default_factory=dict)
    # Read only this session of a store that holds many.
    only: str | None = None
    # Read on from here.
    bookmark: Bookmark | None = None
    bad_rows: int = 0
    # The bytes at which the latest line starts and ends. In UTF-16 they are not known.
    offset: int | None = None
    end: int = 0

    def session(self, id: Any = None, stamp: str = "") -> Session:
        return Session(str(id or self.path.stem), self.path.stat().st_mtime, stamp=stamp)

    def wants(self, id: str, stamp: str) -> bool:
        return self.only in (None, id) and self.seen.get(id) != stamp

    def rows(self, *keys: str) -> Iterator[Row]:
        """The JSON lines that have one of the keys. A file with lines, and none such, is of another format."""
        is_known = is_other = False
        for line in self._lines():
            if row := parsed(line):
                if row.keys().isdisjoint(keys):
                    is_other = True
                else:
                    is_known = True
                    yield row
            # A last line with no end is still being written.
            elif line.endswith(b"\n") and not line.isspace():
                self.bad_rows += 1
        if not is_known and (is_other or self.bad_rows):
            raise UnknownFormat

    def earlier_rows(self) -> Iterator[Row]:
        """The rows before the bookmark that its reader needs again."""
        with self.path.open("rb") as file:
            for offset in self.bookmark.pause.earlier if self.bookmark else ():
                self.offset = file.seek(offset)
                yield parsed(file.readline(_LONGEST_LINE).removeprefix(codecs.BOM_UTF8))

    def _lines(self) -> Iterator[bytes]:
        if _is_wide(self.path):
            with open_text(self.path) as text:
                yield from map(str.encode, iter(lambda: text.readline(_LONGEST_LINE), ""))
            return
        with self.path.open("rb", buffering=_BUFFER) as file:
            self.end = file.seek(self.bookmark.pause.offset if self.bookmark else 0)
            while line := file.readline(_LONGEST_LINE):
                self.offset, self.end = self.end, self.end + len(line)
                yield line if self.offset else line.removeprefix(codecs.BOM_UTF8)

    def document(self) -> Any:
        if self.path.stat().st_size > _LARGEST_DOCUMENT:
            raise UnreadableFile("it is one JSON document of over 64 MB")
        with open_text(self.path) as file:
            try:
                return json.load(file)
            except (ValueError, RecursionError) as error:
                raise UnreadableFile("it is not valid JSON") from error

    def row(self) -> "_SkipsMalformed":
        """Wraps the reading of one row, so that a malformed row is skipped and the rest of the file is still read."""
        return _SkipsMalformed(self)

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode=ro"
        with self.path.open("rb") as file:
            uses_wal = file.read(19)[18:] == b"\2"
        # Nobody has it open, and SQLite would leave two files of its own beside it.
        is_closed, before = uses_wal and not Path(f"{self.path}-wal").exists(), stamp_of(self.path)
        try:
            address += "&immutable=1" * is_closed
            with closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)) as connection:
                connection.text_factory = lambda text: text.decode(errors="replace")
                yield connection
        except sqlite3.Error as error:
            if "locked" in str(error) or stamp_of(self.path) != before:
                raise UnreadableFile("it is locked or in use, and will be tried again", may_pass=True) from error
            raise UnreadableFile(f"its format is unknown ({error})") from error


@dataclass(slots=True)
class _SkipsMalformed:
    """A class, since `contextmanager` costs about as much as reading a row."""

    log: Log

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, MALFORMED):
            self.log.bad_rows += 1
            return True
        return False


def stamp_of(path: Path) -> str:
    """Changes whenever the file does. A database's changes go to its write-ahead log first."""
    paths = [str(path), f"{path}-wal"] if path.suffix in (".db", ".vscdb") else [str(path)]
    found = []
    for one in paths:
        with suppress(OSError):
            status = os.stat(one)  # noqa: PTH116
            found.append(f"{status.st_size}:{status.st_mtime_ns}")
    return " ".join(found)
