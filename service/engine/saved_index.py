"""The index of a large ledger, kept in a file so that a start need not learn every precedent again.

The ledger holds the file's digest. A file that is damaged, edited or another ledger's is therefore never loaded.
"""

import hashlib
import io
import json
import os
import pickle
import sys
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pydantic

import ledger
import resolver
from ledger.database import Database
from ledger.reading import Cursor
from resolver.evidence.index import PrecedentIndex
from resolver.types.precedent import Precedent

_NOTE = "saved index"
_PRECEDENTS_AT_ONCE = 5000


class Saved(NamedTuple):
    """An index, how far it has read the ledger, and the fingerprint of the rules that shaped it."""

    learned: PrecedentIndex
    cursor: Cursor
    rules: str


class SavedIndex:
    """Loads and saves the file."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._path = database, folder / "index"
        self._partial = folder / f"index.{os.getpid()}.partial"
        # Now, since an upgrade may replace the files while a daemon runs.
        self._code = _code()

    def load(self) -> Saved | None:
        try:
            with self._path.open("rb") as file:
                if self._database.note(_NOTE) != self._note(hashlib.file_digest(file, "sha256").hexdigest()):
                    return None
                file.seek(0)
                return _load(file)
        except OSError:
            return None

    def write(self, saved: Saved) -> str | None:
        """Any thread may call it. Returns the digest to `keep` the file by, or None if it could not be written."""
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            for abandoned in self._path.parent.glob("index.*.partial"):
                abandoned.unlink()
            self._partial.touch(mode=0o600)
            with self._partial.open("r+b") as file:
                _dump(saved, file)
                file.seek(0)
                return hashlib.file_digest(file, "sha256").hexdigest()
        except (OSError, RuntimeError):  # the second, if the index grew meanwhile
            return None

    def keep(self, digest: str) -> None:
        self._partial.replace(self._path)
        self._database.set_note(_NOTE, self._note(digest))

    def discard(self) -> None:
        self._partial.unlink(missing_ok=True)

    def _note(self, digest: str) -> str:
        return json.dumps([digest, self._code])


class _Pickler(pickle.Pickler):
    """Leaves the precedents out, and lists them."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.precedents: list[Precedent] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, value: object) -> int | None:
        if type(value) is not Precedent:
            return None
        if (place := self._places.setdefault(id(value), len(self.precedents))) == len(self.precedents):
            self.precedents.append(value)
        return place


class _Unpickler(pickle.Unpickler):
    precedents: list[Precedent]

    def persistent_load(self, place: int) -> Precedent:
        return self.precedents[place]


def _dump(saved: Saved, file: BinaryIO) -> None:
    """The precedents come first, some at a time. One pickle of the whole would need half the index's memory again."""
    pickler = _Pickler(rest := io.BytesIO())
    pickler.dump(saved)
    for start in range(0, len(pickler.precedents), _PRECEDENTS_AT_ONCE):
        pickle.dump(pickler.precedents[start : start + _PRECEDENTS_AT_ONCE], file)
    pickle.dump([], file)
    file.write(rest.getbuffer())


def _load(file: BinaryIO) -> Saved:
    precedents: list[Precedent] = []
    while some := pickle.load(file):
        precedents += some
    unpickler = _Unpickler(file)
    unpickler.precedents = precedents
    saved: Saved = unpickler.load()
    return saved


@cache
def _code() -> str:
    """Of all that the index is made of and by, but for the risk rules. Every command pays, so nothing is parsed."""
    steps = (Path(resolver.__file__).parent / name for name in ("types", "conversation", "evidence"))
    folders = (*steps, Path(ledger.__file__).parent, Path(__file__).parent)
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".toml"))
    versions = f"{sys.version} {pydantic.VERSION}".encode()
    return hashlib.sha256(b"\0".join([versions, *map(Path.read_bytes, files)])).hexdigest()
