"""The profile's files. profile.md has the wording of what is accepted; claims.jsonl has proposals and evidence."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from profiles import markdown
from profiles.claims import Claim, claim_id
from profiles.errors import ProfileError
from profiles.written import rules_in
from resolver.faults import describe
from resolver.masking import mask

Claims = dict[str, Claim]
_BOUNDARY = re.compile(
    r"(?i)(?:my |hard )?(?:boundar(?:y|ies)|hard stops?|never without me|always ask(?: me)?)[^:]*: *"
)


@dataclass(frozen=True)
class Store:
    page: Path

    @property
    def folder(self) -> Path:
        return self.page.with_suffix("")

    @property
    def claims_file(self) -> Path:
        return self.folder / "claims.jsonl"

    @property
    def private(self) -> Path:
        return self.folder / "private"

    @property
    def version(self) -> tuple[tuple[int, int, int], ...]:
        """Changes whenever the rules may have."""
        return tuple(_stamp(path) for path in (self.page, self.claims_file))

    def load(self) -> Claims:
        """Every claim, and each line that the person wrote by hand as a stated one."""
        claims, text = self._claims(), mask(read(self.page))
        for line in rules_in(markdown.without_sections(text)):
            is_boundary = _BOUNDARY.match(line)
            do = line[is_boundary.end() :] if is_boundary else line
            claim = Claim(id=claim_id("line", line), do=do, boundary=bool(is_boundary))
            claims[claim.id] = claim
        return claims

    def _claims(self) -> Claims:
        claims: Claims = {}
        for number, line in enumerate(read(self.claims_file).split("\n"), 1):
            try:
                claim = Claim.model_validate_json(line) if line.strip() else None
            except ValidationError as error:
                fault = "not valid JSON" if error.errors()[0]["type"] == "json_invalid" else describe(error.errors())
                raise ProfileError(f"{self.claims_file}, line {number}: {fault}.") from error
            if claim:
                if claim.status == "accepted" and claim.origin != "hand":
                    # Until its section is found below: deleting that is rejecting it.
                    claim.status = "rejected"
                claim.id, claim.do = claim.id or claim_id("hand", claim.do), mask(claim.do)
                claims[claim.id] = claim
        for section in markdown.sections(mask(read(self.page))):
            claims[section.id] = section.onto(claims.get(section.id))
        return claims

    @contextmanager
    def changing(self) -> Iterator[Claims]:
        """The claims, to change in place. The lines written by hand are not among them, and are never touched."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(timeout=30)
        except Timeout as error:
            raise ProfileError("Another command is changing the profile. Try again when it has finished.") from error
        with lock:
            before = self._claims()
            after = {id: claim.model_copy(deep=True) for id, claim in before.items()}
            yield after
            if after == before and self.claims_file.exists():
                return
            text = read(self.page)
            on_page = {section.id for section in markdown.sections(text)}
            rewritten = markdown.with_sections(text, before, after)
            # A section written by hand lives on the page alone.
            kept = [
                one
                for one in after.values()
                if one.origin != "hand" or not (one.id in on_page or one.status == "accepted")
            ]
            write(self.page, rewritten) if rewritten != text else None
            write(self.claims_file, "".join(one.model_dump_json(exclude_defaults=True) + "\n" for one in kept))

    def note(self, name: str, default: Any) -> Any:
        """A small JSON file of the profile's own."""
        path = self.folder / f"{name}.json"
        try:
            return json.loads(read(path) or json.dumps(default))
        except ValueError as error:
            raise ProfileError(f"{path} is not valid JSON ({error}). Mend it, or delete it.") from error

    def set_note(self, name: str, value: Any) -> None:
        write(self.folder / f"{name}.json", json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def find(claims: Claims, id: str) -> Claim:
    found = [claim for claim in claims.values() if claim.id == id] or [
        c for c in claims.values() if c.id.startswith(id)
    ]
    if len(found) != 1 or not id:
        raise ProfileError(f"No single rule has the id {id!r}. Edit what you wrote by hand in profile.md itself.")
    return found[0]


def _stamp(path: Path) -> tuple[int, int, int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0, 0
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise ProfileError(f"{path} cannot be read: {getattr(error, 'strerror', 'it is not UTF-8')}.") from error


def write(path: Path, text: str, mode: int = 0o600) -> None:
    """In one step. An existing file keeps its mode, and a symlink stays a symlink."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.touch(mode=path.stat().st_mode & 0o777 if path.exists() else mode)
        with partial.open("wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ProfileError(f"{path} cannot be written: {error.strerror}.") from error
