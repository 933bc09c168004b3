"""The index of a large ledger, kept in a file so that a start need not learn every precedent again.

The ledger holds the file's digest. A file that is damaged, edited or another ledger's is therefore never loaded.
"""

import hashlib
import json
import os
import pickle
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pydantic

import ledger
import resolver
from ledger.database import Database
from ledger.reading import Cursor
from resolver.evidence.index import PrecedentIndex

_NOTE = "saved index"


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
                saved: Saved = pickle.load(file)
        except OSError:
            return None
        return saved

    def write(self, saved: Saved) -> str | None:
        """Any thread may call it. Returns the digest to `keep` the file by, or None if it could not be written."""
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            for abandoned in self._path.parent.glob("index.*.partial"):
                abandoned.unlink()
            self._partial.touch(mode=0o600)
            with self._partial.open("r+b") as file:
                pickle.dump(saved, file, pickle.HIGHEST_PROTOCOL)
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


@cache
def _code() -> str:
    """Of all that the index is made of and by, but for the risk rules. Every command pays, so nothing is parsed."""
    steps = (Path(resolver.__file__).parent / name for name in ("types", "conversation", "evidence"))
    folders = (*steps, Path(ledger.__file__).parent, Path(__file__).parent)
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".toml"))
    versions = f"{sys.version} {pydantic.VERSION}".encode()
    return hashlib.sha256(b"\0".join([versions, *map(Path.read_bytes, files)])).hexdigest()
