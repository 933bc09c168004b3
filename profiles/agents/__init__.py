"""What each agent keeps on disk: one file per agent, which exports `FILES` and is found by itself."""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from profiles.agents.common import AgentFiles, LogReader

# Only the order in which agents are listed. Any other agent follows, by name.
_LISTED_FIRST = ("claude-code", "codex", "opencode", "copilot", "gemini", "cursor", "hermes")


def names_in(package_path: Iterable[str]) -> list[str]:
    """The agents that have a file in a package, without importing any. `claude_code.py` is `claude-code`."""
    found = {module.name.replace("_", "-") for module in pkgutil.iter_modules(package_path)} - {"common"}
    return [name for name in _LISTED_FIRST if name in found] + sorted(found.difference(_LISTED_FIRST))


@cache
def agent_files() -> dict[str, "AgentFiles"]:
    """By the agent's name."""
    return {name: import_module(f"{__name__}.{name.replace('-', '_')}").FILES for name in names_in(__path__)}


def readers() -> dict[str, "LogReader"]:
    """By the agent's name, for each agent whose logs can be harvested."""
    return {name: files.logs for name, files in sorted(agent_files().items()) if files.logs}
