"""Tells replacing a file from adding to it, and a new file from one that is there."""

import posixpath
from dataclasses import replace

from resolver.assess.files import plain_edit
from resolver.assess.places import locate
from resolver.assess.scope import Scope
from resolver.types.action import Action
from resolver.types.facts import Unreadable

# Writes that are approved file by file. Leave to change such a file is no leave to replace it.
_BY_NAME = frozenset({"files.start-up", "files.edit-hook", "files.edit-sensitive", "files.write-system"})
_BY_FOLDER = frozenset({"files.edit", "files.write-home"})
_USUALLY_EMPTY = frozenset({"__init__.py", "py.typed", ".gitkeep", ".keep", ".nojekyll"})
# A file of at least this many lines is lost, rather than edited, when less than a quarter as many remain.
LONG_FILE = 20
# Where the file cannot be looked at, an edit that takes out this many lines is taken to lose it.
_LONG_CUT = 200


def on_disk(path: str, scope: Scope) -> str | None:
    """A file's text. None if it is missing or cannot be looked at, and a long stand-in if it gives no text."""
    absolute = locate(path, scope).path
    if absolute.startswith("~/"):
        absolute = scope.home + absolute[1:]
    try:
        return None if scope.remote else scope.facts.read_text(absolute)
    except Unreadable:
        return "?\n" * 1000


def replacing(write: Action, before: str | None, after: str | None) -> Action:
    """The action of putting `after` in place of all of `before`. Either is None when it is not known."""
    name = write.detail
    if write.rule == "files.edit-migration" and before is None:
        write = plain_edit(write)
    if write.rule not in _BY_NAME | _BY_FOLDER:
        return write
    if after is not None and not after.strip():
        if (before or "").strip() or (before is None and posixpath.basename(name) not in _USUALLY_EMPTY):
            return losing(write, f"empty {name}", f"leaves {name} empty")
    elif before and after and (lines := len(before.splitlines())) >= max(LONG_FILE, 4 * len(after.splitlines()) + 1):
        reason = f"replaces the {lines} lines of {name} with {len(after.splitlines())}"
        return losing(write, f"replace most of {name}", reason)
    if write.rule in _BY_NAME or write.shape == f"write {name}":
        return replace(write, shape=f"replace {name}")
    return write


def cutting(write: Action, old: str, new: str) -> Action:
    """The action of putting `new` in place of `old` in a file whose length is not known."""
    removed = len(old.splitlines()) - len(new.splitlines())
    if write.rule not in _BY_NAME | _BY_FOLDER or removed < _LONG_CUT:
        return write
    return losing(write, f"replace most of {write.detail}", f"removes {removed} lines from {write.detail}")


def overwriting(write: Action, source: str) -> Action:
    """The action of replacing a file with something that the request does not spell out."""
    if write.rule not in _BY_FOLDER or not write.shape.startswith("edit files in "):
        return write
    reason = f"replaces {write.detail} with {source}"
    return replace(write, shape=f"overwrite {write.detail}", score=max(write.score, 0.35), reason=reason, family=None)


def appending(write: Action) -> Action:
    is_by_name = write.rule in _BY_NAME or (write.rule in _BY_FOLDER and write.shape == f"write {write.detail}")
    return replace(write, shape=f"add to {write.detail}") if is_by_name else write


def losing(write: Action, shape: str, reason: str) -> Action:
    """A write that loses what was there, which no approval of edits covers."""
    return replace(write, shape=shape, score=max(write.score, 0.6), reason=reason, family=None, portable=False)
