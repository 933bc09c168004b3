"""Claude Code: the `permissions` lists of its user, project and managed settings."""

from __future__ import annotations

import os

from ..files import folder_from
from ..place import main_checkout
from .found import AgentRules, system_folder

MANAGED = system_folder("/etc/claude-code", "/Library/Application Support/ClaudeCode", r"%ProgramFiles%\ClaudeCode")


def read(project: str, cwd: str) -> AgentRules:
    rules, user = AgentRules(), folder_from("CLAUDE_CONFIG_DIR", "~/.claude")
    roots = (os.environ.get("CLAUDE_PROJECT_DIR") or cwd, project)
    paths = [os.path.join(user, "settings.json")]
    paths += [os.path.join(root, ".claude", "settings.json") for root in roots]
    # A worktree uses the main checkout's local settings.
    paths += [os.path.join(root, ".claude", "settings.local.json") for root in (*roots, main_checkout(project))]
    paths += [os.path.join(MANAGED, "managed-settings.json")]
    paths += rules.files(os.path.join(MANAGED, "managed-settings.d"), ".json")
    for path in dict.fromkeys(paths):
        rules.read(path, rules.add_permissions)
    return rules
