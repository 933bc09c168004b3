"""The one value that an agent's file exports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from profiles.agents.common import Folder
from resolver.types.facts import ProtectedAgent

if TYPE_CHECKING:
    from service.agents.common.adapter import Adapter
    from service.agents.common.connector import Connector


@dataclass(frozen=True, kw_only=True)
class Agent:
    """A coding agent. The hook route, `connect`, `doctor`, `uninstall` and the referee rule all work from this."""

    # What the person types, which is also its file's name with `-` for `_`; and what they are shown.
    name: str
    title: str
    # The command that starts it. Using it to change its settings, or to skip its prompts, always goes to the person.
    program: str
    folder: Folder
    # Globs for the files and folders in `folder` that hold its permissions and hooks. So does any change to them.
    protected: tuple[str, ...]
    # The command that reopens a session, given the session's id after it.
    resume: str
    adapter: type["Adapter"]
    connector: type["Connector"]

    @property
    def protection(self) -> ProtectedAgent:
        """What the resolver needs in order to put this agent under the referee rule."""
        variable = None if self.folder.below else self.folder.variable
        return ProtectedAgent(self.name, self.program, variable, self.folder.usual, self.protected)
