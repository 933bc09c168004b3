"""Cursor: hooks in hooks.json."""

from typing import Any

from service.agents.common.connector import SHORT, Wiring
from service.agents.common.hook_table import HookTable
from service.agents.common.launcher import WINDOWS
from service.agents.common.shells import PowerShell, Shell


class Cursor(HookTable):
    name = "cursor"
    title = "Cursor"
    program = "cursor-agent"
    # CURSOR_CONFIG_DIR is documented for its command line's cli-config.json only, so it is not followed.
    usual_folder = ".cursor"
    file_name = "hooks.json"
    reach = (
        "For commands and MCP calls, Decisis can block what you have refused and force a prompt for hard-rule calls. "
        "It does not approve, and sees no edits."
    )
    grouped = False
    version = 1

    @property
    def shell(self) -> Shell:
        # Where this has an empty string, Cursor reads the payload from a file.
        return PowerShell("'' | & { $input | ", " }") if WINDOWS else super().shell

    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        return {"beforeShellExecution": SHORT, "beforeMCPExecution": SHORT}

    def handler(self, event: str, seconds: int, wiring: Wiring) -> dict[str, Any]:
        command = wiring.launcher.never_failing(self.name, seconds, is_piped=True)
        # Without failClosed, Cursor goes ahead when a hook times out.
        return {"command": command, "timeout": seconds, "failClosed": True}
