"""Cursor: the `permissions` of its command line, and the editor's lists of what may run."""

from __future__ import annotations

import os
import re

from ..files import folder_from
from .found import AgentRules, parse_json, strings


def read(project: str, cwd: str) -> AgentRules:
    rules, user, own = AgentRules(), folder_from("CURSOR_CONFIG_DIR", "~/.cursor"), os.path.join(project, ".cursor")
    for path in (os.path.join(user, "cli-config.json"), os.path.join(own, "cli.json")):
        rules.read(path, lambda text: _add_permissions(rules, text))
    for folder in dict.fromkeys((user, own)):
        rules.read(os.path.join(folder, "permissions.json"), lambda text: _add_allowlists(rules, text))
    return rules


def _add_permissions(rules: AgentRules, text: str) -> None:
    permissions = parse_json(text).get("permissions") or {}
    for verdict in ("allow", "deny"):
        for entry in strings(permissions.get(verdict)):
            found = re.fullmatch(r"(Shell|Mcp)\((.*)\)", entry.strip())
            rules.add(verdict, entry if not found else _shell(found[2]) if found[1] == "Shell" else _mcp(found[2]))


def _add_allowlists(rules: AgentRules, text: str) -> None:
    settings = parse_json(text)
    for key, rule_for in (("terminalAllowlist", _shell), ("mcpAllowlist", _mcp)):
        for entry in strings(settings.get(key)):
            rules.add("allow", rule_for(entry))


def _shell(entry: str) -> str:
    """`git` is that program with any arguments, and `git:push*` gives a glob for them."""
    command, colon, arguments = entry.partition(":")
    return f"Shell({command} {arguments})" if colon and " " not in command else f"Shell({entry} *)"


def _mcp(entry: str) -> str:
    server, _, tool = entry.partition(":")
    return f"mcp__{server}__{tool or '*'}"
