"""Judges a patch by what it does to each file."""

import re
from dataclasses import dataclass, field

from resolver.assess.code.written import written_actions
from resolver.assess.edits import on_disk, replacing
from resolver.assess.embedded import embedded_actions
from resolver.assess.files import file_action, move_actions
from resolver.assess.scope import ReadShell, Scope
from resolver.types.action import Action

_ENVELOPE = re.compile(r"\s*\*\*\* (Add File|Update File|Delete File|Move to): *(.+?)\s*$")
_GIT_HEADER = re.compile(r'diff --git ("?a/.+?"?) ("?b/.+)$')
_NOWHERE = "/dev/null"


@dataclass(slots=True)
class _Change:
    # None when the file is new, or deleted.
    before: str | None
    after: str | None
    added: list[str] = field(default_factory=list)
    is_link: bool = False


def patch_actions(patch: str, scope: Scope, shell: ReadShell) -> list[Action]:
    """The actions of an `apply_patch` envelope or a unified diff. A patch that names no file is opaque."""
    lines = patch.replace("\r\n", "\n").split("\n")
    actions: list[Action] = []
    for change in _envelope_changes(lines) + _diff_changes(lines):
        text = f"patch {change.after or change.before}"
        if change.after is None:
            actions.append(file_action("delete", change.before, scope, text))
            continue
        body = "\n".join(change.added)
        if change.before is None:
            write = file_action("write", change.after, scope, text)
            actions.append(replacing(write, on_disk(change.after, scope), body or None))
        elif change.before == change.after:
            actions.append(file_action("write", change.after, scope, text))
        elif change.before:
            actions += move_actions(change.before, change.after, scope, text)
        if change.is_link:
            reason = f"makes {change.after} a link to {body}"
            actions.append(Action(text, f"link {change.after} to {body}", 0.5, "edit", "patch.link", reason))
        actions += written_actions(change.after, body, scope, text, shell, whole=change.before is None)
        actions += embedded_actions(change.after, body, scope, shell)
    reason = "applies a patch that could not be read"
    return actions or [
        Action(patch[:200], "apply an unreadable patch", 0.5, "edit", "patch.unreadable", reason, opaque=True)
    ]


def _envelope_changes(lines: list[str]) -> list[_Change]:
    changes: list[_Change] = []
    for line in lines:
        if header := _ENVELOPE.match(line):
            kind, path = header.groups()
            if kind == "Move to" and changes:
                changes[-1].after = path
            else:
                changes.append(_Change(None if kind == "Add File" else path, None if kind == "Delete File" else path))
        elif changes and line.startswith("+"):
            changes[-1].added.append(line[1:])
    return changes


def _diff_changes(lines: list[str]) -> list[_Change]:
    changes: list[_Change] = []
    in_git_header = False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        # Alone, `--- x` may be a removed line. Hunks' line counts are often wrong, so they are not relied on.
        is_header = line.startswith("--- ") and following.startswith("+++ ")
        if header := _GIT_HEADER.match(line):
            changes.append(_Change(_path(header[1]), _path(header[2])))
            in_git_header = True
        elif is_header:
            before, after = _path(line[4:]), _path(following[4:])
            named = _Change(before, after, is_link=in_git_header and changes[-1].is_link)
            if in_git_header and {before, after} <= {None, changes[-1].before, changes[-1].after}:
                changes.pop()
            changes.append(named)
            in_git_header = False
        elif not changes:
            continue
        elif line.startswith("@@"):
            in_git_header = False
        elif in_git_header:
            _read_git_header(line, changes[-1])
        elif line.startswith("+") and not line.startswith("+++ "):
            changes[-1].added.append(line[1:])
    return changes


def _read_git_header(line: str, change: _Change) -> None:
    if line.startswith("deleted file"):
        change.after = None
    elif line.startswith(("new file", "copy from")):
        change.before = None
    elif line.startswith("rename from "):
        change.before = line.removeprefix("rename from ").strip('"')
    elif line.startswith(("rename to ", "copy to ")):
        change.after = line.split(" ", 2)[2].strip('"')
    change.is_link |= line.endswith("mode 120000")


def _path(header: str) -> str | None:
    path = header.partition("\t")[0].strip()
    if path.startswith('"'):
        path = re.sub(r"\\([0-3][0-7]{2})", lambda octal: chr(int(octal[1], 8)), path.strip('"'))
    return None if path == _NOWHERE else re.sub(r"^[ab]/", "", path)
