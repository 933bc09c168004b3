"""What `connect`, `disconnect` and `doctor` need to know of an agent."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from service.agents.common.agent import Agent
from service.agents.common.launcher import WINDOWS, Launcher
from service.agents.common.shells import PowerShell, Sh, Shell
from service.base.errors import UserError

# The time-out of a hook that never waits for the person.
SHORT = 10
# The time-out at a session's start, when the daemon may be reading the profile for the first time.
_AT_START = 30


@dataclass(frozen=True)
class Wiring:
    """How the hooks are to be installed."""

    launcher: Launcher
    # The time-out, in seconds, of a hook that may wait for the person.
    patience: int
    guard: bool = False
    # Whether the agent is offered the person's rules at the start of a session.
    offer: bool = False


@dataclass(frozen=True)
class Installed:
    """One of Decisis's hooks, as an agent's config has it."""

    event: str
    words: list[str]
    seconds: float | None
    # What the agent gives its shell. None if it starts `words` itself.
    command: str | None = None


@dataclass(frozen=True)
class Remark:
    """Something in the agent's own settings that bears on Decisis. A fault keeps the hooks from running."""

    text: str
    mend: str | None = None
    is_fault: bool = False


class Connector(ABC):
    """Reads and edits the text of one agent's config file. `change.py` does the writing."""

    # The file in the agent's folder that holds the hooks.
    file_name: ClassVar[str]
    # What Decisis can do in this agent, and what the person must do once it is connected.
    reach: ClassVar[str]
    next_step: ClassVar[str] = "Sessions that are already open need a restart."
    # The event that `connect --guard` also hooks, to see calls that the agent would make without asking.
    guard_event: ClassVar[str | None] = None
    # The event that `profile install --at-start` also hooks. None if a hook that is there anyway serves.
    start_event: ClassVar[str | None] = None

    def __init__(self, agent: Agent, folder: Path | None = None) -> None:
        self.agent, self.name, self.title = agent, agent.name, agent.title
        self.folder = folder or self.find_folder()
        self.file = self.folder / self.file_name

    def find_folder(self) -> Path:
        return self.agent.folder.path()

    def in_folder(self, folder: Path) -> Self:
        """A connector for the same agent in another folder."""
        return type(self)(self.agent, folder)

    @property
    def is_present(self) -> bool:
        return self.folder.is_dir() or shutil.which(self.agent.program) is not None

    @property
    def shell(self) -> Shell:
        """What the agent runs a hook's command in."""
        return PowerShell() if WINDOWS else Sh()

    def has_guard(self, text: str | None) -> bool:
        return any(hook.event == self.guard_event for hook in self.installed(text))

    def has_start_hook(self, text: str | None) -> bool:
        return any(hook.event == self.start_event for hook in self.installed(text))

    def events(self, wiring: Wiring) -> dict[str, int]:
        """`timeouts`, with the start of a session if the person has opted in."""
        return self.timeouts(wiring) | ({self.start_event: _AT_START} if wiring.offer and self.start_event else {})

    def refusal(self, cause: str) -> UserError:
        """The error for a config file that cannot be edited safely."""
        return UserError(f"{self.file} {cause}. It was left as it is; fix it, and try again.")

    @abstractmethod
    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        """The events to hook for blockers and messages, with the seconds that each may take."""

    @abstractmethod
    def installed(self, text: str | None) -> list[Installed]:
        """Decisis's hooks in the file's text, which is None if there is no file."""

    @abstractmethod
    def with_hooks(self, text: str | None, wiring: Wiring) -> str:
        """The text with exactly the hooks that `wiring` calls for."""

    @abstractmethod
    def without_hooks(self, text: str) -> str | None:
        """The text with none of Decisis's hooks, or None if the file should go."""

    def has_older_code(self, text: str | None) -> bool:
        """Whether the file holds code of Decisis's own, as an earlier release wrote it."""
        return False

    def remarks(self, text: str | None) -> Iterator[Remark]:
        """What `connect` and `doctor` tell the person about the agent's own settings."""
        return iter(())

    def parting_note(self, text: str) -> str | None:
        """What the person must know when the hooks are taken out of this text."""
        return None


def folder_from(variable: str | None) -> Path | None:
    chosen = os.environ.get(variable) if variable else None
    return Path(chosen).expanduser().absolute() if chosen else None


def read_text(path: Path) -> str | None:
    """Exactly as it is on disk, line endings included. None if there is no such file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(f"{path} cannot be read: {getattr(error, 'strerror', 'it is not UTF-8')}.") from error


def dig(table: object, *keys: str) -> object:
    """A nested setting, or None, whatever shape the settings have."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table
