"""Puts the secrets that an action works with into its shape, so that approving one account approves no other."""

import json
import re
from dataclasses import replace

from resolver.masking import ANY_MASK, without_digests
from resolver.types.action import Action, Assessment
from resolver.types.blocker import Blocker

# In these a secret is only text, or signs in to a place that the shape names anyway.
_NOT_ACTING = frozenset({"edit", "git", "failure", "question", "request"})
# The highest score at which an action of the category only reads.
_READING = {"read": 1.0, "tool": 0.25, "network": 0.25, "database": 0.2}
_WITH = " using the secret "
_VARIABLE = re.compile(r"\$\{?(\w+)")
_SETTINGS = re.compile(r"[,;][\w.-]+=")
# Set for this shell alone, so that only the commands which name it receive it.
_LOCAL = re.compile(rf"(?:^|[;&\n]) {{0,8}}(\w+)=[\"']?({ANY_MASK.pattern})[\"']? {{0,8}}(?=[;&\n])")


def with_credentials(assessment: Assessment, blocker: Blocker) -> Assessment:
    """Adds each masked secret to the shapes of the actions that receive it."""
    command = blocker.command or ""
    # Beside a command, the input holds only the agent's account of it.
    request = command or json.dumps([blocker.target, blocker.input])
    if not (secrets := _secrets_in(request)):
        return assessment
    weighty = [action for action in assessment.actions if not action.inert]
    named = {name for action in weighty for name in _VARIABLE.findall(action.text)}
    variables = {found[1]: found[2] for found in _LOCAL.finditer(command) if found[1] in named}
    # What no action shows was exported, piped or put in a script, and could reach any of them.
    shared = secrets.difference(variables.values(), *(_secrets_in(action.text) for action in weighty))

    def received_by(action: Action) -> set[str]:
        expanded = {variables[name] for name in _VARIABLE.findall(action.text) if name in variables}
        # A list of settings that holds a secret says where it is used: `password=…,env=eu1`.
        lists = {word.strip("'\"") for word in action.text.split() if _secrets_in(word) and _SETTINGS.search(word)}
        return shared | expanded | _secrets_in(action.text) | lists

    return Assessment(tuple(_with(action, received_by(action)) for action in assessment.actions))


def without_secrets(action: Action) -> Action:
    """The action as the person's own words would name it, in which every secret has the same mask."""
    shape = without_digests(action.shape.partition(_WITH)[0])
    return replace(action, text=without_digests(action.text), shape=shape) if shape != action.shape else action


def _secrets_in(text: str) -> set[str]:
    return {found[0] for found in ANY_MASK.finditer(text) if found["digest"]}


def _with(action: Action, secrets: set[str]) -> Action:
    # An exemption is matched before this, so a hard shape stays as the config would name it.
    if not secrets or action.inert or action.hard_rule or action.category in _NOT_ACTING:
        return action
    shape = action.shape
    if action.score <= _READING.get(action.category, -1) or (action.category == "network" and "fetch from " in shape):
        # Tokens rotate, and a read does no more with the new one. Reading live data is still another request.
        is_live = action.category != "read" and any("-live-" in secret for secret in secrets)
        shape, secrets = without_digests(shape), {"of a live account"} if is_live else set()
    if not secrets:
        return replace(action, shape=shape)
    shape = f"{shape}{_WITH}{', '.join(sorted(secrets))}"
    return replace(action, shape=shape, family=None, marks=action.marks | secrets)
