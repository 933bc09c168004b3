"""The types with which an agent's file says where its logs and instructions are."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from profiles.harvest.logs import Log, Places, Row
from profiles.harvest.session import Session


@dataclass(frozen=True)
class Folder:
    """An agent's own folder: `usual`, under the home folder, unless the environment `variable` moves it."""

    variable: str | None
    usual: str
    # For a variable that names the folder's parent: the folder's name there.
    below: str = ""

    def moved(self, environment: Mapping[str, str] = os.environ) -> Path | None:
        """Where the variable puts the folder, if it is set."""
        chosen = environment.get(self.variable) if self.variable else None
        return Path(chosen).expanduser().absolute() / self.below if chosen else None

    def path(self) -> Path:
        """Where the folder is for this process."""
        return self.moved() or Path.home() / self.usual

    def to_harvest(self, agent: str, places: Places) -> list[Path]:
        """Where the folder is now, and where the agent was connected."""
        own = self.moved(places.environment) or places.home / self.usual
        return list(dict.fromkeys([own, places.connected.get(agent, own)]))


@dataclass(frozen=True)
class LogReader:
    """Finds one agent's session logs, and reads them. `read` raises `Unreadable` for a format that it does not know."""

    name: str
    find: Callable[[Places], Iterable[Path]]
    read: Callable[[Log], Iterable[Session]]


class LogPosition(BaseModel):
    """How far a running session's log has been read, and what its rows so far say of the session."""

    path: str = ""
    offset: int = 0
    # Whether a person began the session, and the turn under way. None until a row says.
    is_interactive: bool | None = None
    is_persons_turn: bool = True
    planning: bool = False
    # The session that this one was forked from.
    parent: str | None = None


class LoggedPrompt(NamedTuple):
    """A message to the agent's main thread."""

    text: str
    # Whether the log shows that a person sent it.
    by_a_person: bool


@dataclass(frozen=True)
class PromptReader:
    """Reads a running session's log, row by row, for the messages that it was sent."""

    # Given a path in the agent's folder, and the session. The referee rule must cover each path that it accepts.
    is_log_of: Callable[[Path, str], bool]
    # Given a row, the session, and the position, which it may update.
    take: Callable[[Row, str, LogPosition], LoggedPrompt | None]
    # Whether the log can show that a person sent a message.
    proves: bool = True


@dataclass(frozen=True, kw_only=True)
class AgentFiles:
    """What one agent keeps on disk. Every part is optional."""

    logs: LogReader | None = None
    prompts: PromptReader | None = None
    # The file that the agent reads in every session, where `decisis profile install` writes.
    instructions: tuple[Folder, str] | None = None
    # The name of that file in a project.
    project_instructions: str = "AGENTS.md"
    # Finds the files in which the person has written rules for all projects.
    memory: Callable[[Places], Iterable[Path]] | None = None
    # Globs for such files in a project.
    project_memory: tuple[str, ...] = ()
    # Its own names for the tool that runs a command, each with the argument that names the folder to run in.
    shell_tools: Mapping[str, str | None] = field(default_factory=dict)
