"""Whether a shape in the person's config is a wider name for an action. Shapes get finer from release to release."""

import posixpath
import re

from resolver.types.action import Action


def is_form_of(action: Action, named: str) -> bool:
    """Whether the action's shape, or a plainer name for it, has all the named shape's words in their order."""
    wanted = _words(named.removeprefix("run "))
    return bool(wanted) and any(_has_in_order(_words(name), wanted) for name in names_of(action))


def names_of(action: Action) -> list[str]:
    if action.rule == "tool.read":
        return [action.shape, action.detail]
    if not (action.rule.startswith("files.") and action.category in ("edit", "system")):
        return [action.shape]
    folder = posixpath.dirname(action.detail)
    where = f"{folder}/" if folder else "the project's root"
    return [action.shape, f"write {action.detail}", f"edit files in {where}"]


def _words(shape: str) -> list[str]:
    """A number in an address stands for any."""
    return re.sub(r"(?<=/)\d+\b", "N", shape).split()


def _has_in_order(words: list[str], wanted: list[str]) -> bool:
    rest = iter(words)
    return all(word in rest for word in wanted)
