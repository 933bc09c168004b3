"""What the resolver may know about a file system. It is handed in, so the resolver does no I/O."""

from dataclasses import dataclass, field
from typing import Protocol


class Unreadable(Exception):
    """A file that is there, and gives no text. The message says why."""

    def __init__(self, cause: str, version: str = "", *, is_too_large: bool = False) -> None:
        super().__init__(cause)
        # Changes when the file does.
        self.version = version
        self.is_too_large = is_too_large


class Facts(Protocol):
    """The questions that the resolver may ask about a file system."""

    def real_path(self, path: str) -> str:
        """The absolute `path` with symlinks resolved as far as it exists."""

    def read_text(self, path: str) -> str | None:
        """A regular file's text, or None if there is none. Raises `Unreadable`."""

    def earlier_texts(self, path: str, text: str | None) -> tuple[str | None, ...]:
        """What a file of rules held before `text`, while an editor may still be saving it."""

    def exists(self, path: str) -> bool: ...


class NoFacts:
    """A file system that cannot be looked at, such as another host's."""

    def real_path(self, path: str) -> str:
        return path

    def read_text(self, path: str) -> str | None:
        return None

    def earlier_texts(self, path: str, text: str | None) -> tuple[str | None, ...]:
        return ()

    def exists(self, path: str) -> bool:
        return False


@dataclass(frozen=True, slots=True)
class ProtectedAgent:
    """An agent whose program and settings are under the referee rule, beside those that the rule tables name."""

    name: str
    program: str
    # The variable that names its folder, and the folder's usual place under the home folder.
    variable: str | None
    folder: str
    # Globs in that folder.
    settings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Machine:
    """The machine that Decisis runs on."""

    home: str
    facts: Facts
    # The names under which a blocker's `host` means this machine, in lower case.
    names: frozenset[str] = frozenset({"localhost"})
    # Decisis's own folders, when they are not in the usual places.
    own_folders: tuple[str, ...] = ()
    # The daemon's port: a request to it from an agent's shell is steering the referee.
    port: int = 7347
    # Each agent's name with a folder that holds its settings, which a variable may have moved anywhere.
    agent_folders: tuple[tuple[str, str], ...] = ()
    agents: tuple[ProtectedAgent, ...] = ()
    # Keys the digests that tell masked secrets apart.
    mask_key: bytes = field(default=b"", repr=False)

    def facts_for(self, host: str | None) -> Facts:
        return self.facts if not host or host.lower() in self.names else NoFacts()
