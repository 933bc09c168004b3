"""Hermes's lists, in config.yaml. The other agents' readers are in the hook, which has no YAML parser."""

from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from service.hook.files import folder_from
from service.hook.rules.found import AgentRules, strings

_MOST_PARTS, _DEEPEST, _MOST_MERGED = 10_000, 100, 20


def read(project: str, cwd: str) -> AgentRules:
    rules = AgentRules()
    rules.read(str(Path(folder_from("HERMES_HOME", "~/.hermes"), "config.yaml")), lambda text: _add(rules, text))
    return rules


def _require_small(text: str) -> None:
    """The parser is slow, and each merge of an alias can multiply what it builds."""
    depth, aliases, has_merges = 0, 0, "<<" in text
    for at, event in enumerate(YAML(typ="safe").parse(text)):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        aliases += has_merges and isinstance(event, AliasEvent)
        if at > _MOST_PARTS or depth > _DEEPEST or aliases > _MOST_MERGED:
            raise ValueError(f"it has over {_MOST_PARTS:,} parts, {_DEEPEST} levels or {_MOST_MERGED} merged aliases")


def _add(rules: AgentRules, text: str) -> None:
    try:
        _require_small(text)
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
