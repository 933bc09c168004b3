"""Gemini CLI: a hook in settings.json. No policy is installed, as one that allows runs the call on a time-out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from service.agents.common.connector import SHORT, Remark, Wiring, dig, folder_from
from service.agents.common.hook_table import HookTable
from service.agents.common.launcher import WINDOWS
from service.hook.rules import rules_of


class Gemini(HookTable):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    variable = "GEMINI_CLI_HOME"
    usual_folder = ".gemini"
    file_name = "settings.json"
    reach = "Decisis can block what you have refused and force a prompt for hard-rule calls. It cannot approve."
    comments = True
    ticks_per_second = 1000

    def find_folder(self) -> Path:
        # Its variable stands in for the home folder, not for .gemini.
        return (folder_from(self.variable) or Path.home()) / self.usual_folder

    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        return {"BeforeTool": SHORT}

    def handler(self, event: str, seconds: int, wiring: Wiring) -> dict[str, Any]:
        command = wiring.launcher.never_failing(self.name, seconds)
        return {"name": "decisis", "type": "command", "command": command, "timeout": seconds * self.ticks_per_second}

    def remarks(self, text: str | None) -> Iterator[Remark]:
        switches = dig(self.settings(text), "hooksConfig")
        if dig(switches, "enabled") is False:
            yield Remark(
                "Its hooks are switched off.", f'Remove "hooksConfig.enabled" from {self.file}.', is_fault=True
            )
        if isinstance(disabled := dig(switches, "disabled"), list) and "decisis" in disabled:
            yield Remark("Decisis's hook is switched off.", "Run `/hooks enable decisis` in Gemini.", is_fault=True)
        yield Remark("A forced prompt would lift a denial, so a call that your policies may deny is blocked instead.")
        if WINDOWS:
            yield Remark(
                "Decisis cannot see --policy, nor that a run is headless, where a forced prompt waits for ever.",
                "Set DECISIS_UNATTENDED=1 for `gemini -p`.",
            )
        for source in rules_of(self.name, str(Path.cwd())).unreadable:
            yield Remark(f"Hard-rule calls are blocked, because Decisis cannot read {source}.", "Mend that file.")
