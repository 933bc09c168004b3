"""The person's own rules in each agent's settings."""

from __future__ import annotations

import json
import os
import re

from ..files import folder_from, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def ask_rules_of(agent: str, project: str) -> list[str]:
    """What the person has told this agent always to ask about, in Claude Code's `Tool(pattern)` form."""
    rules: list[str] = []
    if agent == "claude-code":
        root = os.environ.get("CLAUDE_PROJECT_DIR") or project
        managed = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
        files = [(folder_from("CLAUDE_CONFIG_DIR", "~/.claude"), "settings.json")]
        files += [(folder, f".claude/settings{kind}.json") for folder in {root, project} for kind in ("", ".local")]
        for path in (*files, *((folder, "managed-settings.json") for folder in managed)):
            rules += section(read_text(*path), "permissions").get("ask") or []
    elif agent == "codex":
        for folder in (
            os.path.join(folder_from("CODEX_HOME", "~/.codex"), "rules"),
            os.path.join(project, ".codex/rules"),
        ):
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                for rule in read_text(folder, name).split("prefix_rule(")[1:]:
                    # The words before the first choice of several are enough: asking too often is the safe side.
                    words = re.search(r"""pattern\s*=\s*\[((?:\s*["'][^"']*["']\s*,?)*)""", rule)
                    if words and re.search(r"""decision\s*=\s*["']prompt""", rule):
                        rules.append("Bash({}*)".format(" ".join(re.findall(r"""["']([^"']*)["']""", words[1]))))
    elif agent == "opencode":
        for folder in (os.path.join(folder_from("XDG_CONFIG_HOME", "~/.config"), "opencode"), project):
            text = read_text(folder, "opencode.json") or read_text(folder, "opencode.jsonc")
            for tool, patterns in section(text, "permission").items():
                # `"*": "ask"` is how prompts are switched on at all.
                pairs = patterns.items() if isinstance(patterns, dict) else ()
                rules += [f"{tool}({pattern})" for pattern, verdict in pairs if verdict == "ask" and pattern != "*"]
    return rules


def section(text: str, key: str) -> dict[str, Any]:
    """Raises if the file cannot be parsed, because it might hold a rule."""
    try:
        settings = json.loads(text.strip() or "{}")
    except ValueError:
        for noise in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
            text = re.sub(rf'("(?:\\.|[^"\\])*")|{noise}', r"\1", text, flags=re.S)
        settings = json.loads(text)
    value = settings.get(key)
    return value if isinstance(value, dict) else {}
