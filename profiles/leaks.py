"""Finds private names, secrets and private files in what is about to be shared."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from profiles.errors import ProfileError
from profiles.private import Private
from profiles.store import write
from resolver.masking import mask

_FORBIDDEN = re.compile(
    r"(?:^|/)(?:(?:profile|decisis)/private/.*|private/(?:permanent|slow|current)\.md|denylist\.txt|claims\.jsonl"
    r"|(?:evidence|ledger)\.db(?:-wal)?|(?:owner|agent)\.token)$"
)
_EMAIL = re.compile(r"\b(?!git@|no-?reply@)[\w.+-]{1,64}@(?!example\.|users\.noreply\.)[a-z][\w-]*(?:\.[a-z]{2,})+\b")
_SUBMODULE = "160000"
# A shorter fact, such as "A client.", turns up by chance.
_SHORT_FACT = 20
_MARK = "# Decisis's leak scanner"


class Leak(NamedTuple):
    """Something private that was found, and where."""

    where: str
    what: str


def leaks_in(text: str, private: Private) -> list[str]:
    """What is wrong with sharing this text. A secret is never repeated."""
    found = [f"the private name {term!r}" for term in private.named_in(text)]
    if any(len(fact.text) > _SHORT_FACT and fact.text.lower() in text.lower() for fact in private.facts):
        found.append("a private fact")
    if mask(text) != text:
        found.append("a secret")
    if "@" in text and _EMAIL.search(text):
        found.append("an email address")
    return found


def scan(name: str, content: bytes, private: Private) -> Iterator[Leak]:
    if _FORBIDDEN.search(name):
        yield Leak(name, "one of Decisis's private files")
    yield from (Leak(name, f"the private name {term!r} in its path") for term in private.named_in(name))
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")
    left = set(leaks_in(text, private))
    for number, line in enumerate(text.split("\n") if left else (), 1):
        for what in leaks_in(line, private):
            left.discard(what)
            yield Leak(f"{name}:{number}", what)
    # What spans several lines.
    yield from (Leak(name, what) for what in sorted(left))


def _git(*arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except OSError as error:
        raise ProfileError(f"git cannot be run: {error.strerror}.") from error
    if done.returncode:
        raise ProfileError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def staged_files() -> Iterator[tuple[str, bytes]]:
    """As the index has them. If the commit adds nothing, as when it only deletes, every file in the index."""
    names = _git("diff", "--cached", "--name-only", "--no-relative", "--diff-filter=d", "-z")
    changed = set(filter(None, names.split(b"\0")))
    for entry in filter(None, _git("ls-files", "--stage", "--full-name", "-z", ":/").split(b"\0")):
        details, _, name = entry.partition(b"\t")
        mode, blob, _ = details.decode().split()
        if mode != _SUBMODULE and (name in changed or not changed):
            yield name.decode(errors="replace"), _git("cat-file", "blob", blob)


def files_under(paths: Sequence[Path]) -> Iterator[tuple[str, bytes]]:
    """Without paths, the files that git tracks here."""
    tracked = [] if paths else [Path(os.fsdecode(name)) for name in _git("ls-files", "-z").split(b"\0") if name]
    for path in (*paths, *filter(Path.is_file, tracked)):
        inside = sorted(file for file in path.rglob("*") if file.is_file() and ".git" not in file.parts)
        for file in inside if path.is_dir() else [path]:
            try:
                yield file.as_posix(), file.read_bytes()
            except OSError as error:
                raise ProfileError(f"{file} cannot be read: {error.strerror}.") from error


def install_hook(command: Sequence[str]) -> Path:
    """A hook that is there already keeps running, first: it may still change what is staged."""
    hook = Path(_git("rev-parse", "--git-path", "hooks").decode().strip()) / "pre-commit"
    earlier = hook.with_name("pre-commit.before-decisis")
    if hook.exists() and _MARK.encode() not in hook.read_bytes():
        if earlier.exists():
            raise ProfileError(f"Both {hook} and {earlier} exist. Merge them into the second, and delete the first.")
        hook.rename(earlier)
    lines = [
        "#!/bin/sh",
        _MARK,
        f'earlier="$(dirname "$0")/{earlier.name}"',
        'if [ -x "$earlier" ]; then "$earlier" "$@" || exit; fi',
        f"exec {shlex.join(command)}",
    ]
    write(hook, "\n".join(lines) + "\n", 0o755)
    return hook
