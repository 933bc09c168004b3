"""Copilot CLI: its managed lists, denied URLs and denying flags, and other hooks that may deny."""

from __future__ import annotations

import json
import os
import re

from ..files import folder_from
from ..process import agent_process
from .found import AgentRules, parse_json, strings, system_folder

MANAGED = system_folder(
    "/etc/github-copilot", "/Library/Application Support/GitHubCopilot", r"%ProgramFiles%\GitHubCopilot"
)
POLICIES = system_folder("/etc/github-copilot", "/etc/github-copilot", r"%ProgramData%\GitHub\Copilot")
_URL_LISTS = (("deny", "deniedUrls"), ("deny", "denied_urls"), ("allow", "allowedUrls"), ("allow", "allowed_urls"))
_OWN_HOOK = (
    r"""decisis(-hook)?(\.py|\.exe)?[\\'"]* (hook )?(copilot|claude-code)\b| copilot --event permissionRequest"""
)


def read(project: str, cwd: str) -> AgentRules:
    rules = AgentRules()
    rules.read(os.path.join(MANAGED, "managed-settings.json"), rules.add_permissions)
    for path in _settings_files(rules, project, cwd):
        rules.read(path, lambda text: _add_denials(rules, text))
    process = agent_process("copilot")
    if process:
        rules.deny += [f"Domain({url})" for url in re.findall(r"[^\s,]+", " ".join(process.values("--deny-url")))]
        for kind, argument in re.findall(r"([^\s,(]+)(?:\(([^)]*)\))?", " ".join(process.values("--deny-tool"))):
            rules.deny.append(_denied_tool(kind, argument))
    return rules


def _settings_files(rules: AgentRules, project: str, cwd: str) -> list[str]:
    user = folder_from("COPILOT_HOME", "~/.copilot")
    paths = [os.path.join(MANAGED, "managed-settings.json"), *rules.files(os.path.join(POLICIES, "policy.d"), ".json")]
    paths += [os.path.join(user, name) for name in ("settings.json", "config.json")]
    paths += rules.files(os.path.join(user, "hooks"), ".json", deep=True)
    paths += rules.files(os.path.join(user, "installed-plugins"), os.sep + "hooks.json", deep=True)
    for root in (project, cwd):
        paths += rules.files(os.path.join(root, ".github", "hooks"), ".json", deep=True)
        for folder in (".github/copilot", ".claude"):
            paths += [os.path.join(root, folder, name) for name in ("settings.json", "settings.local.json")]
    return list(dict.fromkeys(paths))


def _add_denials(rules: AgentRules, text: str) -> None:
    settings = parse_json(text)
    for verdict, key in _URL_LISTS:
        for url in strings(settings.get(key)):
            rules.add(verdict, f"Domain({url})")
    if "limitTo" in (settings.get("permissions") or {}):
        rules.deny.append("Domain(*)")
    # The last hook's output wins, in no order that can be relied on, and what another hook will say is unknown.
    hooks = settings.get("hooks") or {}
    for entry in (*hooks.get("permissionRequest", ()), *hooks.get("PermissionRequest", ())):
        if not all(re.search(_OWN_HOOK, json.dumps(handler)) for handler in entry.get("hooks", [entry])):
            rules.deny.append("*")


def _denied_tool(kind: str, argument: str) -> str:
    if kind == "shell":
        return f"Shell({re.sub(r'[: ][*]$', '', argument)} *)" if argument else "Shell"
    if kind in ("write", "read"):
        return f"{kind.title()}({argument or '*'})"
    if kind == "url":
        return f"Domain({argument or '*'})"
    # Any other kind names an MCP server, and the argument one of its tools.
    return f"*{kind}*{argument}"
