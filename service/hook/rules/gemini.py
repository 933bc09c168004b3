"""Gemini CLI: its policy files, and the tool lists of its settings. The matching rule of highest priority decides."""

from __future__ import annotations

import json
import os
import re
import signal
import sys
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from ..files import folder_from
from ..process import agent_process
from .found import MOST_RULES, TOO_MANY, AgentRules, Listed, parse_json, parse_toml, strings, system_folder

MANAGED = system_folder("/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli")
_SHELL = "run_shell_command"
_VERDICTS = {"allow": "allow", "ask_user": "ask", "deny": "deny"}
# A priority is its tier plus the rule's own, in thousandths. The settings' lists have fixed places in the user's tier.
_USER, _ADMIN = 4000, 5000
_LISTS = {"exclude": 4400, "allowed": 4300, "core": 4250}
_MATCHING_SECONDS = 1
_PLAIN_KEYS = {"toolName", "commandPrefix", "commandRegex", "argsPattern", "decision", "priority", "denyMessage"}


class GeminiPolicy(NamedTuple):
    """One rule of Gemini's policy files or tool lists."""

    verdict: str
    priority: int
    tool: str
    # False if it depends on something that a hook cannot see, such as the mode, or whether the folder is trusted.
    is_certain: bool
    prefix: str = ""
    # Searched for in the call's arguments, as JSON.
    pattern: re.Pattern[str] | None = None
    # The file in which it is written. Empty for what a list only implies.
    source: str = ""

    def matches(self, tool: str, arguments: dict[str, Any]) -> bool:
        if not fnmatchcase(tool, self.tool):
            return False
        if self.prefix:
            return (" ".join(str(arguments.get("command")).split()) + " ").startswith(self.prefix.rstrip() + " ")
        text = json.dumps(arguments, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return not self.pattern or self.pattern.search(text) is not None


def read(project: str, cwd: str) -> AgentRules:
    """Only plain rules have the `Tool(pattern)` form. `denial` weighs the others too."""
    rules = AgentRules()
    policies = _policies(rules, cwd)
    rules.attempt("Gemini's policies", lambda: _add(rules, policies))
    return rules


def _add(rules: AgentRules, policies: list[GeminiPolicy]) -> None:
    for policy in policies:
        rule, rules.source = f"Bash({policy.prefix} *)" if policy.prefix else policy.tool, policy.source
        if policy.pattern:
            rule, doubt = f"{policy.tool} with {policy.pattern.pattern}", "it is a regular expression over arguments"
            rules.listed.append(Listed(policy.verdict, rule, policy.source, policy.priority, doubt))
        elif policy.is_certain:
            rules.add(policy.verdict, rule, policy.priority)
        elif policy.source:
            is_excluded = policy.verdict == "deny" and policy.source.endswith(".json")
            doubt = "" if is_excluded else "whether Gemini applies it depends on its mode or on other settings"
            rules.listed.append(Listed(policy.verdict, rule, policy.source, policy.priority, doubt))


def denial(tool: str, arguments: dict[str, Any], cwd: str) -> Literal["certain", "possible"] | None:
    """Whether the person's policies deny the call."""
    rules = AgentRules()
    policies = sorted(_policies(rules, cwd), key=lambda policy: (-policy.priority, policy.verdict != "deny"))
    if rules.unreadable:
        return "possible"
    if sys.platform == "win32":
        return _denial(policies, tool, arguments)
    # A person's pattern may backtrack for ever, and only a signal interrupts it.
    before = signal.signal(signal.SIGVTALRM, _time_out)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MATCHING_SECONDS)
    try:
        return _denial(policies, tool, arguments)
    except TimeoutError:
        return "possible"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _time_out(*_: object) -> None:
    raise TimeoutError


def _denial(
    policies: list[GeminiPolicy], tool: str, arguments: dict[str, Any]
) -> Literal["certain", "possible"] | None:
    calls = [arguments]
    if tool == _SHELL:
        # Gemini also checks each command of a chain. This split is rough, so it proves nothing.
        parts = re.split(r"""[;&|\n(){}`"']|\b(?:then|do|else)\s|(?<!\S)\w+=\S*""", str(arguments.get("command")))
        calls += [{**arguments, "command": part.strip()} for part in dict.fromkeys(parts) if part.strip()]
    for call in calls:
        matching = [one for one in policies if (one.is_certain or one.verdict == "deny") and one.matches(tool, call)]
        if matching and matching[0].verdict == "deny":
            is_outranked = next(one for one in policies if one.matches(tool, call)).verdict != "deny"
            return "certain" if call is arguments and matching[0].is_certain and not is_outranked else "possible"
    return None


def _policies(rules: AgentRules, cwd: str) -> list[GeminiPolicy]:
    user, process = os.path.join(folder_from("GEMINI_CLI_HOME", "~"), ".gemini"), agent_process("gemini")
    policies: list[GeminiPolicy] = []
    # Folders and files of policies that are named in settings or flags, with their tier.
    named: dict[str, int] = {}

    def take_settings(text: str) -> None:
        settings = parse_json(text)
        policies.extend(_listed(settings, rules.source))
        for key, tier in (("policyPaths", _USER), ("adminPolicyPaths", _ADMIN)):
            named.update(dict.fromkeys(strings(settings.get(key)), tier))

    def take_policies(path: str, tier: int, *, is_certain: bool) -> None:
        for file in [path] if os.path.isfile(path) else rules.files(path, ".toml"):
            rules.read(file, lambda text: policies.extend(_written(text, tier, rules.source, is_certain=is_certain)))

    for path in (
        os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(MANAGED, "settings.json"),
        os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or os.path.join(MANAGED, "system-defaults.json"),
        os.path.join(user, "settings.json"),
        os.path.join(cwd, ".gemini", "settings.json"),
    ):
        rules.read(path, take_settings)
    for flag, tier in (("--policy", _USER), ("--admin-policy", _ADMIN)):
        named.update((path, tier) for value in (process.values(flag) if process else ()) for path in value.split(","))
    # Named policies may replace the user's folder, and Gemini ignores an administrator's that others can write.
    take_policies(os.path.join(user, "policies"), _USER, is_certain=not named)
    take_policies(os.path.join(MANAGED, "policies"), _ADMIN, is_certain=False)
    for path, tier in named.items():
        take_policies(os.path.join(cwd, os.path.expanduser(path)), tier, is_certain=False)
    for extension in rules.files(os.path.join(user, "extensions"), ""):
        take_policies(os.path.join(extension, "policies"), 0, is_certain=False)
    return policies


def _written(text: str, tier: int, source: str, *, is_certain: bool) -> list[GeminiPolicy]:
    policies: list[GeminiPolicy] = []
    written = parse_toml(text).get("rule", ())
    # Gemini drops a whole file for one incomplete rule.
    is_certain = is_certain and all("toolName" in rule and rule.get("priority") in range(1000) for rule in written)
    for rule in written:
        regex = f'"command":"(?:{rule["commandRegex"]})' if "commandRegex" in rule else rule.get("argsPattern")
        verdict, priority = _VERDICTS[rule["decision"]], tier + rule.get("priority", 0)
        is_plain, pattern = is_certain and rule.keys() <= _PLAIN_KEYS, re.compile(regex) if regex else None
        for name in strings(rule.get("toolName", "*")):
            tool = f"mcp_{rule['mcpName']}_*" if "mcpName" in rule else name
            for prefix in strings(rule.get("commandPrefix")) or [""]:
                if len(policies) >= MOST_RULES:
                    raise ValueError(TOO_MANY)
                policies.append(GeminiPolicy(verdict, priority, tool, is_plain, prefix, pattern, source))
    return policies


def _listed(settings: dict[str, Any], source: str) -> list[GeminiPolicy]:
    """`core` denies every tool that it leaves out, and `allowed` every command, once it names one."""
    tools, policies = settings.get("tools") or {}, []
    for key, priority in _LISTS.items():
        for entry in strings(tools.get(key)):
            tool, _, prefix = entry.replace("ShellTool", _SHELL).rstrip(")").partition("(")
            is_denied = key == "exclude"
            # `core` says which tools exist, and approves none.
            verdict, written = "deny" if is_denied else "allow", "" if key == "core" else source
            policies.append(GeminiPolicy(verdict, priority, tool, not is_denied, prefix, source=written))
            if key == "core" or (key == "allowed" and prefix):
                policies.append(GeminiPolicy("deny", priority - 10, "*" if key == "core" else tool, False))
    for server in strings((settings.get("mcp") or {}).get("excluded")):
        policies.append(GeminiPolicy("deny", _ADMIN - 100, f"mcp_{server}_*", False, source=source))
    return policies
