"""OpenCode: the `permission` tables of its config files and of every agent, since an event does not name its agent."""

from __future__ import annotations

import os
import re

from ..files import folder_from
from .found import AgentRules, Listed, folders_between, parse_json, system_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MANAGED = system_folder("/etc/opencode", "/Library/Application Support/opencode", r"%ProgramData%\opencode")
_ONE_AGENT = "it is for one of OpenCode's agents only"
_LONGEST_LINE = 500
_YAML_ENTRY = r"""(\s+)(?:"([^"\\]*)"|'([^']*)'|([^\s"'{].*?))\s*:(?:\s+["']?(allow|ask|deny)["']?)?\s*(?:\s#.*)?"""


def read(project: str, cwd: str) -> AgentRules:
    rules, nearby = AgentRules(), folders_between(project, cwd)
    user = os.path.join(folder_from("XDG_CONFIG_HOME", "~/.config"), "opencode")
    own = [user, *(os.path.join(folder, ".opencode") for folder in (*nearby, os.path.expanduser("~")))]
    own += filter(None, [os.environ.get("OPENCODE_CONFIG_DIR")])
    paths = [os.path.join(user, "config.json"), os.environ.get("OPENCODE_CONFIG", "")]
    paths += [
        os.path.join(folder, f"opencode.{kind}") for folder in (*own, *nearby, MANAGED) for kind in ("json", "jsonc")
    ]
    for path in dict.fromkeys(paths):
        rules.read(path, lambda text: _add_config(rules, text))
    for folder in dict.fromkeys(own):
        for name in ("agent", "agents", "mode", "modes"):
            for path in rules.files(os.path.join(folder, name), ".md", deep=True):
                rules.read(path, lambda text: _add(rules, _front_matter_permission(text), _ONE_AGENT))
    config, permission = (os.environ.get(name, "") for name in ("OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION"))
    rules.attempt("OPENCODE_CONFIG_CONTENT", lambda: _add_config(rules, config))
    rules.attempt("OPENCODE_PERMISSION", lambda: _add(rules, parse_json(permission)))
    return rules


def _add_config(rules: AgentRules, text: str) -> None:
    config = parse_json(text)
    _add(rules, config.get("permission"))
    for holder in (*config.get("agent", {}).values(), *config.get("mode", {}).values()):
        _add(rules, holder.get("permission"), _ONE_AGENT)


def _add(rules: AgentRules, permission: Any, doubt: str = "") -> None:
    """A verdict for a whole tool is a default, and no rule: `"*": "ask"` is how prompts are switched on at all."""
    for tool, patterns in () if isinstance(permission, str) else (permission or {}).items():
        for pattern, verdict in [("*", patterns)] if isinstance(patterns, str) else (patterns or {}).items():
            if pattern != "*":
                # The last match wins.
                rules.add(verdict, f"{tool}({_expanded(pattern)})", len(rules.listed), doubt)
            elif verdict == "deny":
                rules.listed.append(Listed(verdict, tool, rules.source, len(rules.listed), doubt))


def _expanded(pattern: str) -> str:
    pattern = re.sub(r"\{env:(\w+)\}", lambda found: os.environ.get(found[1], ""), pattern)
    return re.sub(r"^(~|\$HOME)(?=/|$)", lambda _: os.path.expanduser("~"), pattern)


def _front_matter_permission(text: str) -> dict[str, dict[str, str]]:
    """The patterns under `permission:`. YAML other than plain nested keys raises."""
    front = re.match(r"\s*---.*\n((?:.*\n)*?)---", text)
    block = front and re.search(r"""^["']?permission["']?\s*:(.*\n(?:(?:[ \t#].*)?\n)*)""", front[1], re.M)
    permission: dict[str, dict[str, str]] = {}
    tool, tool_indent = "", None
    for line in block[1].splitlines() if block else ():
        if line.partition("#")[0].strip() in ("", "allow", "ask", "deny", "{}"):
            continue
        entry = len(line) <= _LONGEST_LINE and re.fullmatch(_YAML_ENTRY, line)
        if not entry:
            raise ValueError(f"{line.strip()[:80]!r} is not a plain key and verdict")
        key, tool_indent = entry[2] or entry[3] or entry[4], tool_indent or entry[1]
        if entry[1] == tool_indent:
            tool = key
        else:
            permission.setdefault(tool, {})[key] = entry[5]
    return permission
