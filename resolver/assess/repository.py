"""What a git repository's files on disk say: its worktrees, its branch and its settings."""

import posixpath
import re
from collections.abc import Iterator

from resolver.assess.scope import Scope
from resolver.types.facts import Unreadable

_SECTION = re.compile(r'\s*\[([\w.-]+)(?:\s+"(.*?)")?\]')
_SETTING = re.compile(r'\s*([\w-]+)\s*(?:=((?:"(?:\\.|[^"\\])*"|\\.|[^#;"\\])*))?')
_MOST_FILES = 12

# Each key, as `git config --list` spells it, with its values. The last one wins where only one counts.
GitSettings = dict[str, list[str]]


def _text(scope: Scope, folder: str, name: str) -> str:
    try:
        return (scope.facts.read_text(posixpath.join(folder, name)) or "").strip()
    except Unreadable:
        return ""


def _upwards(path: str) -> Iterator[str]:
    while path != (parent := posixpath.dirname(path)):
        yield path
        path = parent


def _git_folder(scope: Scope, root: str) -> str:
    """A checkout's own records. In a worktree, `.git` is a file that names them."""
    named = _text(scope, root, ".git").partition("gitdir:")[2].strip()
    return posixpath.normpath(posixpath.join(root, named or ".git"))


def worktree_holding(path: str, project: str, scope: Scope) -> str | None:
    """The root of the worktree that holds `path`, if `project` is its main checkout and both sides say so."""
    for root in scope.new_worktrees:
        if f"{path}/".startswith(f"{root}/"):
            return root
    records, real_path = f"{project}/.git/worktrees", scope.facts.real_path
    if not scope.facts.exists(records):
        return None
    root = next((folder for folder in _upwards(path) if scope.facts.exists(f"{folder}/.git")), "")
    if not root or posixpath.dirname(own := real_path(_git_folder(scope, root))) != real_path(records):
        return None
    return root if real_path(posixpath.join(own, _text(scope, own, "gitdir"))) == real_path(f"{root}/.git") else None


def _current_git_folder(scope: Scope) -> str | None:
    folders = _upwards(scope.cwd) if scope.cwd and not scope.remote else ()
    return next((_git_folder(scope, folder) for folder in folders if scope.facts.exists(f"{folder}/.git")), None)


def current_branch(scope: Scope) -> str | None:
    """The branch in the working folder, which after a `cd` may not be the one that the agent reported."""
    if any(f"{scope.cwd}/".startswith(f"{root}/") for root in scope.new_worktrees):
        return None
    own = _current_git_folder(scope)
    if own is None or (scope.branch and own == _git_folder(scope, scope.project or "")):
        return scope.branch
    return _text(scope, own, "HEAD").partition("ref: refs/heads/")[2] or None


def git_settings(scope: Scope) -> GitSettings:
    """The person's settings and the repository's. An include counts whatever its condition."""
    files = [] if scope.remote else [f"{scope.home}/.config/git/config", f"{scope.home}/.gitconfig"]
    if own := _current_git_folder(scope):
        files += [posixpath.join(own, _text(scope, own, "commondir"), "config"), f"{own}/config.worktree"]
    settings: GitSettings = {}
    for _ in range(_MOST_FILES):
        if not files:
            break
        folder, name = posixpath.split(files.pop(0))
        for key, value in _entries(_text(scope, folder, name)):
            settings.setdefault(key, []).append(value)
            if key.startswith("include") and key.endswith(".path"):
                files.insert(0, scope.home + value[1:] if value[:2] == "~/" else posixpath.join(folder, value))
    return settings


def _entries(text: str) -> Iterator[tuple[str, str]]:
    section = ""
    for line in text.replace("\\\n", "").splitlines():
        if header := _SECTION.match(line):
            section = header[1].lower() + (f".{header[2]}" if header[2] else "")
        if found := _SETTING.match(line, header.end() if header else 0):
            value = "true" if found[2] is None else re.sub(r'\\(.)|"', lambda mark: mark[1] or "", found[2].strip())
            yield f"{section}.{found[1].lower()}", value
