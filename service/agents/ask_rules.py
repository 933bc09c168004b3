"""The person's "always ask" rules in an agent's own settings. A doubtful match counts, since it only asks."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from resolver.action import Assessment
from resolver.blocker import Blocker

_RULE = re.compile(r"([^(]+)(?:\((.*)\))?", re.DOTALL)
_FAMILIES = {"edit": ("write", "multiedit", "notebookedit", "apply_patch"), "read": ("grep", "glob")}


def must_ask(rules: Iterable[str], blocker: Blocker, assessment: Assessment) -> bool:
    tool = (blocker.tool or "").lower()
    for rule in filter(None, map(_RULE.fullmatch, rules)):
        name, pattern = rule[1].strip().lower(), rule[2]
        is_named = fnmatchcase(tool, name) or tool.startswith(f"{name}__") or tool in _FAMILIES.get(name, ())
        if is_named and (not pattern or _fits(pattern, blocker, assessment)):
            return True
    return False


def _fits(pattern: str, blocker: Blocker, assessment: Assessment) -> bool:
    if blocker.command:
        # The rule may name any command of a chain, with or without wrappers before it.
        body = re.escape(re.sub(r"(:| )\*$", "*", pattern)).replace(r"\*", ".*")
        texts = (blocker.command, *(action.text for action in assessment.actions))
        return any(re.search(rf"(?:^|[\s;&|(]){body}$", " ".join(text[:4000].split())) for text in texts)
    glob = re.sub(r"^(domain:|~/|\./|/+)|\*\*/", "", pattern).rstrip("/")
    return not blocker.targets or any(fnmatchcase(target, f"*{glob}*") for target in blocker.targets)
