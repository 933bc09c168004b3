"""Codex: the prefix rules of its `.rules` files, and of an administrator's `requirements.toml`."""

from __future__ import annotations

import os
from itertools import product

from ..files import folder_from
from .found import AgentRules, folders_between, parse_toml, strings, system_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MANAGED = system_folder("/etc/codex", "/etc/codex", r"%ProgramData%\OpenAI\Codex")
_VERDICTS = {"allow": "allow", "prompt": "ask", "prompt-user": "ask", "forbidden": "deny"}


def read(project: str, cwd: str) -> AgentRules:
    rules, folders = AgentRules(), [MANAGED, folder_from("CODEX_HOME", "~/.codex")]
    folders += [os.path.join(folder, ".codex") for folder in folders_between(project, cwd)]
    for folder in dict.fromkeys(folders):
        for path in rules.files(os.path.join(folder, "rules"), ".rules"):
            rules.read(path, lambda text: _add_starlark(rules, text))
    rules.read(os.path.join(MANAGED, "requirements.toml"), lambda text: _add_requirements(rules, text))
    return rules


def _add_starlark(rules: AgentRules, text: str) -> None:
    """Starlark has Python's syntax. The file is never run, so a rule that it computes cannot be read."""
    import ast

    for call in ast.walk(ast.parse(text)):
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) == "prefix_rule":
            given: dict[str | None, ast.expr] = dict(zip(("pattern", "decision"), call.args))  # noqa: B905 (Python 3.8)
            given.update((keyword.arg, keyword.value) for keyword in call.keywords)
            decision = ast.literal_eval(given["decision"]) if "decision" in given else "allow"
            _add(rules, decision, ast.literal_eval(given["pattern"]))


def _add_requirements(rules: AgentRules, text: str) -> None:
    if "prefix_rules" in text:
        for rule in parse_toml(text).get("rules", {}).get("prefix_rules", ()):
            _add(rules, rule["decision"], [word.get("token") or word["any_of"] for word in rule["pattern"]])


def _add(rules: AgentRules, decision: str, pattern: list[Any]) -> None:
    """Each place in the pattern is a word, or a choice of words."""
    for words in product(*map(strings, pattern)):
        rules.add(_VERDICTS[decision], f"Bash({' '.join(words)} *)")
