"""What a reader finds, and the ways of reading that the readers share."""

from __future__ import annotations

import json
import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ABSENT = (FileNotFoundError, NotADirectoryError)
_UNREADABLE: tuple[type[Exception], ...] = (
    OSError,
    ValueError,
    SyntaxError,
    TypeError,
    LookupError,
    AttributeError,
    RecursionError,
    re.error,
)
# Python's own parser reports deep nesting as the first, and a huge repeat in a pattern as the second.
_UNREADABLE += (MemoryError, OverflowError)
# Of one file, and of all of an agent's rules.
_LARGEST = 1 << 20
MOST_RULES = 5000
TOO_MANY = "there are over 5,000 rules, or 1 MiB of them"


class Listed:
    """One entry of an agent's lists, with the file that holds it."""

    def __init__(self, verdict: str, rule: str, source: str, rank: int = 0, doubt: str = "") -> None:
        self.verdict, self.rule, self.source = verdict, rule, source
        # Of two entries that match, the higher decides. Between equals, deny beats ask, and ask beats allow.
        self.rank = rank
        # Why it cannot be taken to hold as `rule` says, if it cannot.
        self.doubt = doubt


class AgentRules:
    """Rules in Claude Code's `Tool(pattern)` form, and the sources that may hold more but could not be read."""

    def __init__(self) -> None:
        self.allow: list[str] = []
        self.ask: list[str] = []
        self.deny: list[str] = []
        self.unreadable: list[str] = []
        # What the person wrote, for importing. The lists above also hold what a reader only suspects.
        self.listed: list[Listed] = []
        # What is being read.
        self.source = ""
        self._size = 0

    def add(self, verdict: str, rule: str, rank: int = 0, doubt: str = "") -> None:
        self._size += len(rule)
        if len(self.listed) >= MOST_RULES or self._size > _LARGEST:
            raise ValueError(TOO_MANY)
        {"allow": self.allow, "ask": self.ask, "deny": self.deny}[verdict].append(rule)
        self.listed.append(Listed(verdict, rule, self.source, rank, doubt))

    def add_permissions(self, text: str) -> None:
        """Adds the `permissions` lists of a settings file."""
        permissions = parse_json(text).get("permissions") or {}
        for verdict in ("allow", "ask", "deny"):
            for rule in strings(permissions.get(verdict)):
                self.add(verdict, rule)

    def read(self, path: str, take: Callable[[str], object]) -> None:
        """Gives `take` the text of the file, if there is one."""

        def load() -> None:
            # Opening a pipe could block for ever. A link to /dev/null is how people blank a file.
            if os.path.getsize(path) > _LARGEST or not (os.path.isfile(path) or os.path.realpath(path) == os.devnull):
                raise ValueError("it is not a plain file of at most 1 MiB")
            with open(path, encoding="utf-8-sig") as file:
                take(file.read())

        self.attempt(path, load)

    def files(self, folder: str, ending: str, *, deep: bool = False) -> list[str]:
        found: list[str] = []
        # Links may lead in a circle.
        waiting, seen = [folder], set()
        while waiting:
            paths = self._paths_in(waiting.pop())
            found += [path for path in paths if path.endswith(ending)]
            for path in reversed(paths) if deep else ():
                if os.path.isdir(path) and os.path.realpath(path) not in seen:
                    seen.add(os.path.realpath(path))
                    waiting.append(path)
        return found

    def _paths_in(self, folder: str) -> list[str]:
        names: list[str] = []
        self.attempt(folder, lambda: names.extend(sorted(os.listdir(folder))))
        return [os.path.join(folder, name) for name in names]

    def attempt(self, source: str, action: Callable[[], object]) -> None:
        self.source = source
        try:
            action()
        except _ABSENT:
            pass
        except _UNREADABLE as error:
            self.unreadable.append(f"{source} ({type(error).__name__}: {error})")


def strings(value: Any) -> list[str]:
    """A setting that is one string, a list of them, or absent."""
    items = [value] if isinstance(value, str) else value or []
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise TypeError("a list of strings was expected")
    return items


def parse_json(text: str) -> Any:
    """Comments and trailing commas are allowed."""
    try:
        return json.loads(text.strip() or "{}")
    except ValueError:
        # An open string or comment runs to the end, so that it is scanned once.
        for noise in (r"//[^\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*[}\]])"):
            text = re.sub(rf'("[^"\\]*(?:\\.[^"\\]*)*"?)|{noise}', r"\1", text, flags=re.S)
        return json.loads(text.strip() or "{}")


def parse_toml(text: str) -> Any:
    try:
        import tomllib
    except ImportError:
        raise ValueError("reading TOML needs Python 3.11") from None
    # Its time and memory grow with the square of a dotted key's length.
    if any(line.count(".") > 200 for line in text.split("\n")):
        raise ValueError("a line has over 200 dots")
    return tomllib.loads(text)


def folders_between(project: str, cwd: str) -> list[str]:
    """From the working folder up to the project's root, or to the disk's if it is outside the project."""
    folders = [cwd]
    while folders[-1] not in (project, os.path.dirname(folders[-1])):
        folders.append(os.path.dirname(folders[-1]))
    return folders if folders[-1] == project else [*folders, project]


def system_folder(linux: str, macos: str, windows: str) -> str:
    """Where an administrator keeps an agent's settings."""
    return os.path.expandvars({"darwin": macos, "win32": windows}.get(sys.platform, linux))
