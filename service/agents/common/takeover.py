"""Where to find an agent, for the person who takes over from it."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from service.agents import agent_named, agent_names


def whereabouts(blocker: Mapping[str, Any]) -> dict[str, str]:
    """Its host, folder, terminal and resume command, by label. What the agent sent is quoted, for safe pasting."""
    folder, session, pane = (
        blocker.get("project") or blocker.get("cwd"),
        blocker.get("session"),
        blocker.get("terminal"),
    )
    if tmux := re.fullmatch(r"tmux (%\d+) ?(.*)", pane or ""):
        server = ["-S", tmux[2]] if tmux[2] and not tmux[2].endswith("/default") else []
        pane = shlex.join(["tmux", *server, "attach", "-t", tmux[1]])
    agent, resume = blocker.get("agent") or "", None
    if agent in agent_names() and session and re.match(r"\w", session):
        enter = f"cd {shlex.quote(folder)} && " if folder else ""
        resume = f"{enter}{agent_named(agent).resume} {shlex.quote(session)}"
    found = {"Host": blocker.get("host"), "Worktree": folder, "Terminal": pane, "Resume": resume}
    return {label: value for label, value in found.items() if value}
