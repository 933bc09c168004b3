"""The person's own rules in each agent's settings. Each agent has a module here, with a `read(project, cwd)`."""

from __future__ import annotations

import os

from .found import AgentRules

_READERS = ("claude-code", "codex", "copilot", "gemini", "opencode")


def rules_of(agent: str, project: str, cwd: str | None = None) -> AgentRules:
    if agent not in _READERS:
        return AgentRules()
    # Only this agent's reader is imported, to keep the hook quick.
    reader = __import__(agent.replace("-", "_"), globals(), level=1)
    rules: AgentRules = reader.read(os.path.normpath(project), os.path.normpath(cwd or project))
    return rules


def rules_to_report(agent: str, project: str, cwd: str | None = None) -> dict[str, list[str]]:
    """A report's fields for the rules that an approval must not get past. What cannot be read may cover anything."""
    rules = rules_of(agent, project, cwd)
    unknown = ["*"] if rules.unreadable else []
    if agent == "copilot":
        # It alone asks the hook before it applies its own denials.
        return {"ask_rules": rules.ask, "deny_rules": rules.deny + unknown, "unreadable_rules": rules.unreadable}
    return {"ask_rules": rules.ask + rules.deny + unknown, "unreadable_rules": rules.unreadable}
