"""Copilot CLI: a file of Decisis's own in its hooks folder."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from service.agents.common import json_text
from service.agents.common.connector import SHORT, Remark, Wiring, dig, read_text
from service.agents.common.hook_table import HookTable
from service.agents.common.launcher import WINDOWS
from service.hook.rules import rules_of


class Copilot(HookTable):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    variable = "COPILOT_HOME"
    usual_folder = ".copilot"
    file_name = "hooks/decisis.json"
    reach = "Decisis can approve, skip and stop at its prompts, and learn from its terminal."
    grouped = False
    version = 1
    command_key = "powershell" if WINDOWS else "bash"
    timeout_key = "timeoutSec"

    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        return {"permissionRequest": wiring.patience, "postToolUse": SHORT, "agentStop": SHORT}

    def handler(self, event: str, seconds: int, wiring: Wiring) -> dict[str, Any]:
        write = wiring.launcher.for_powershell if WINDOWS else wiring.launcher.for_sh
        return {"type": "command", self.command_key: write(self.name, seconds, event), "timeoutSec": seconds}

    def without_hooks(self, text: str) -> str | None:
        rest = super().without_hooks(text)
        return None if rest != text and self.settings(rest).keys() <= {"version"} else rest

    def remarks(self, text: str | None) -> Iterator[Remark]:
        for path in (self.file, self.folder / "settings.json", self.folder / "config.json"):
            with suppress(ValueError):
                if dig(json_text.parse(read_text(path) or "{}", comments=True), "disableAllHooks"):
                    yield Remark("Its hooks are switched off.", f'Remove "disableAllHooks" from {path}.', is_fault=True)
        yield Remark("Decisis is asked before Copilot's own rules, so it also sees calls that those would settle.")
        yield Remark(
            "An approval would override Copilot's denials, so a call that one may cover is handed back. "
            f"Decisis cannot see {'--deny-tool, --deny-url or ' if WINDOWS else ''}rules from a server or from MDM.",
            "If you have such denials, repeat them as rules in Decisis's config.",
        )
        rules = rules_of(self.name, str(Path.cwd()))
        if "*" in rules.deny:
            yield Remark(
                "Another permissionRequest hook is installed. An approval could override it, "
                "so Decisis hands every call back.",
                "Move that hook to preToolUse.",
            )
        for source in rules.unreadable:
            yield Remark(f"Decisis hands every call back, because it cannot read {source}.", "Mend that file.")
