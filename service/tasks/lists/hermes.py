"""Hermes's lists, in config.yaml. The other agents' readers are in the hook, which has no YAML parser."""

from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from service.hook.files import folder_from
from service.hook.rules.found import AgentRules, strings


def read(project: str, cwd: str) -> AgentRules:
    rules = AgentRules()
    rules.read(str(Path(folder_from("HERMES_HOME", "~/.hermes"), "config.yaml")), lambda text: _add(rules, text))
    return rules


def _add(rules: AgentRules, text: str) -> None:
    try:
        settings = YAML(typ="safe").load(text) or {}
    except YAMLError as error:
        raise ValueError(getattr(error, "problem", error)) from error
    for glob in strings((settings.get("approvals") or {}).get("deny")):
        doubt = "only `*` can be imported as a wildcard" if {"?", "["} & set(glob) else ""
        rules.add("deny", f"Bash({glob})", doubt=doubt)
    for entry in strings(settings.get("command_allowlist")):
        # An "always" in Hermes saves the name of a danger, such as "recursive delete".
        doubt = "" if "*" in entry else "it may name one of Hermes's kinds of danger, and not a command"
        rules.add("allow", f"Bash({entry})", doubt=doubt)
