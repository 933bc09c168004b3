"""Where to find an agent, for the person who takes over from it."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

_RESUME = {
    "claude-code": "claude --resume",
    "codex": "codex resume",
    "opencode": "opencode --session",
    "copilot": "copilot --resume",
    "gemini": "gemini --resume",
    "cursor": "cursor-agent --resume",
    "hermes": "hermes --resume",
}


def whereabouts(blocker: Mapping[str, Any]) -> dict[str, str]:
    """By label. The person may paste these commands, so whatever the agent sent is quoted."""
    folder, session, pane = (
        blocker.get("project") or blocker.get("cwd"),
        blocker.get("session"),
        blocker.get("terminal"),
    )
    if tmux := re.fullmatch(r"tmux (%\d+) ?(.*)", pane or ""):
        server = ["-S", tmux[2]] if tmux[2] and not tmux[2].endswith("/default") else []
        pane = shlex.join(["tmux", *server, "attach", "-t", tmux[1]])
    resume = _RESUME.get(blocker.get("agent") or "") if re.match(r"\w", session or "") else None
    if resume:
        resume = (f"cd {shlex.quote(folder)} && " if folder else "") + f"{resume} {shlex.quote(session or '')}"
    found = {"Host": blocker.get("host"), "Worktree": folder, "Terminal": pane, "Resume": resume}
    return {label: value for label, value in found.items() if value}
