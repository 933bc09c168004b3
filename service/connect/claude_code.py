"""Claude Code: hooks in settings.json."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from service.agents.common.connector import SHORT, Remark, Wiring, dig
from service.agents.common.hook_table import HookTable
from service.agents.common.launcher import WINDOWS
from service.agents.common.shells import PowerShell, Sh, Shell

# What goes unseen in each mode that does not ask.
_UNSEEN = {
    "auto": "what Claude Code allows by itself never reaches Decisis",
    "acceptEdits": "edits are made without reaching Decisis",
    "bypassPermissions": "calls run without reaching Decisis",
    "dontAsk": "calls that no rule allows are denied without reaching Decisis",
}


class ClaudeCode(HookTable):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    variable = "CLAUDE_CONFIG_DIR"
    usual_folder = ".claude"
    file_name = "settings.json"
    reach = "Decisis can approve, skip and stop at its prompts, answer its questions, and learn from its terminal."
    guard_event = "PreToolUse"

    @property
    def shell(self) -> Shell:
        if not WINDOWS:
            return Sh()
        bash = _git_bash()
        return Sh(bash) if bash else PowerShell()

    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        return {
            "PermissionRequest": wiring.patience,
            "PostToolUseFailure": wiring.patience,
            **dict.fromkeys(("PostToolUse", "UserPromptSubmit", "Stop", "SessionEnd"), SHORT),
            **({self.guard_event: SHORT} if wiring.guard else {}),
        }

    def handler(self, event: str, seconds: int, wiring: Wiring) -> dict[str, Any]:
        if WINDOWS:  # without a shell, since no command suits both of those that it may use
            program, *arguments = wiring.launcher.words(self.name, seconds)
            return {"type": "command", "command": program, "args": arguments, "timeout": seconds}
        return {"type": "command", "command": wiring.launcher.for_sh(self.name, seconds), "timeout": seconds}

    def remarks(self, text: str | None) -> Iterator[Remark]:
        settings = self.settings(text)
        if settings.get("disableAllHooks"):
            yield Remark("Its hooks are switched off.", f'Remove "disableAllHooks" from {self.file}.', is_fault=True)
        chosen = dig(settings, "permissions", "defaultMode")
        mode = str(chosen or "auto")
        if mode not in _UNSEEN:
            yield Remark(f"In {mode} mode Decisis sees every prompt, but no call that your own rules allow.")
            return
        unseen = f"In {mode} mode{'' if chosen else ', its default'}, {_UNSEEN[mode]}"
        if self.has_guard(text):
            yield Remark(f"{unseen}, except that the guard stops hard-rule calls for you.")
        else:
            yield Remark(
                f"{unseen}, not even a call that breaks a hard rule.",
                "Run `decisis connect claude-code --guard`, or start it with `claude --permission-mode manual`.",
            )


def _git_bash() -> str | None:
    git = shutil.which("git")
    beside_git = git and shutil.which(Path(git).parent.parent / "bin" / "bash.exe")
    return os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or (str(beside_git) if beside_git else None)
