"""Says what kind of place a path names."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from resolver.assess.path_classes import (
    AGENT_VARIABLES,
    CLASSES,
    GLOB,
    USUAL_FOLDERS,
    PathClass,
    agent_settings_class,
    below_temporary,
    guarded_class,
    is_output,
)
from resolver.assess.repository import worktree_holding
from resolver.assess.scope import MOUNTED_DRIVE, Scope
from resolver.types.facts import ProtectedAgent

PlaceKind = Literal[
    "project",
    "output",
    "temporary",
    "home",
    "system",
    "device",
    "stream",
    "secret",
    "hook",
    "git",
    "referee",
    "remote",
    "unresolved",
]

_STREAM = re.compile(r"-|/dev/(null|zero|u?random|std(in|out|err)|tty|fd/\d+)|/proc/self/fd/[012]|NUL|\$null")
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+://|[\w.-]+@[\w.-]+:|[\w.-]{2,}:[/~]|\\\\[\w-]|/dev/(tcp|udp)/", re.I)
_DRIVE = re.compile(r"(?:\\\\\?\\|/)?([A-Za-z]):(?:[\\/]|$)")
_ANY_HOME = re.compile(r"(?:/mnt/[a-z]|/[a-z]:)?/(?:home|users)/[^/]+(?=/|$)|(?:/var)?/root(?=/|$)")
_PRIVATE = re.compile(r"^/private(?=/(?:tmp|var|etc)(?:/|$))|^/proc/[^/]+/root(?=/)")
_VARIABLE = re.compile(r"\$env:(\w+)|\$\{(\w+)\}|\$(\w+)|%(\w+)%", re.I)
_KNOWN_VARIABLES = {
    "HOME": "~",
    "USERPROFILE": "~",
    "APPDATA": "~/AppData/Roaming",
    "LOCALAPPDATA": "~/AppData/Local",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "DECISIS_HOME": "~/.local/share/decisis",
    "GEMINI_CLI_HOME": "~",
    **{variable: USUAL_FOLDERS[agent] for agent, variable in AGENT_VARIABLES.items()},
    "PWD": ".",
}
# A `$name` further along is left alone: web frameworks name their route files that way.
_UNEXPANDED = re.compile(r"^[$%]\w|^~[+-]|\$[({]|`|\x00|/\$[A-Z_]+(?:/|$)")
_LONGEST_PATH = 4096


@dataclass(frozen=True, slots=True)
class Place:
    """A path, with where it lies relative to the project and whether it needs special care."""

    kind: PlaceKind
    # Absolute where that is known, with forward slashes, and with `~` for the home folder.
    path: str
    # From the project's root (`.` for the root itself), or None outside the project.
    relative: str | None = None
    # The class that matched, if this is a secret, a hook, git's own data or a setting of Decisis or an agent.
    guard: PathClass | None = None
    # The project, the home folder or one of Decisis's folders lies at or below it.
    holds_work: bool = False

    @property
    def name(self) -> str:
        """The path as it appears in a shape, spelt the same in every worktree, clone and machine."""
        return self.relative or self.path


def locate(path: str, scope: Scope) -> Place:
    """Classifies a path or glob, both as written and with symlinks resolved. The more protected result wins."""
    if _STREAM.fullmatch(path):
        return Place("stream", path)
    if path.lower().startswith("file://"):
        path = unquote(path[7:].removeprefix("localhost"))
    if path.startswith("\\\\.\\"):
        return Place("device", path)
    if len(path) > _LONGEST_PATH or not path:
        return Place("unresolved", path[:_LONGEST_PATH])
    if _REMOTE.match(path):
        return _by_name("remote", path, path.partition(":")[2] or path)
    path = expand_variable(path, scope.machine.agents)
    if scope.remote:
        return _on_remote(path, scope.remote)
    absolute = None if _UNEXPANDED.search(path) else _absolute(path, scope)
    if absolute is None:
        return _by_name("unresolved", path, path)

    written = _normal(absolute)
    project = _folder(scope.project) if scope.project else None
    if project and ((inside := _below(written, project)) is None or "worktrees/" in inside):
        project = worktree_holding(written, project, scope) or project
    home = _folder(scope.home)
    real = _real(absolute, scope)
    # The agent's folder may be a link itself, and its settings can then be reached by either name.
    agents = scope.machine.agent_folders
    agents += tuple((agent, _real(folder, scope)) for agent, folder in agents)
    place = _classify(written, project, home, scope.machine.own_folders, agents, scope.machine.agents)
    if real == written or place.kind == "stream":
        return place
    own = tuple(_real(folder, scope) for folder in scope.machine.own_folders)
    linked = _classify(real, project and _real(project, scope), _real(home, scope), own, agents, scope.machine.agents)
    return place if _strictness(place) > _strictness(linked) else linked


def _strictness(place: Place) -> int:
    if place.guard is None:
        return 0
    return 3 if place.guard.private else 1 if place.kind == "hook" else 2


def _real(absolute: str, scope: Scope) -> str:
    if not _DRIVE.match(absolute):
        return _folder(scope.facts.real_path(absolute))
    real = scope.facts.real_path(absolute.lstrip("/"))
    # A POSIX file system takes `C:/…` for a relative path.
    return _folder(real if _DRIVE.match(real) else absolute)


def expand_variable(path: str, protected: tuple[ProtectedAgent, ...]) -> str:
    """Replaces a leading variable that names a known folder, such as `$CODEX_HOME`, with that folder's usual place."""
    found = _VARIABLE.match(path)
    if found is None:
        return path
    variables = {agent.variable: f"~/{agent.folder}" for agent in protected if agent.variable} | _KNOWN_VARIABLES
    known = variables.get(found[found.lastindex or 0].upper())
    return known + path[found.end() :].replace("\\", "/") if known else path


def is_windows(scope: Scope) -> bool:
    return not scope.remote and any(_DRIVE.match(folder or "") for folder in (scope.cwd, scope.project, scope.home))


def windows_path(path: str, scope: Scope) -> str | None:
    """A path on Windows in one spelling, such as `C:/a`, whichever shell wrote it. None if its folder is not known."""
    absolute = _absolute(path, scope)
    if absolute is None or not _DRIVE.match(absolute):
        return absolute and _normal(absolute)
    return absolute[1:3] + _normal(absolute[3:])


def _absolute(path: str, scope: Scope) -> str | None:
    """The path from the root, with `..` still in it, because a symlink before it changes its meaning."""
    if drive := _DRIVE.match(path):
        # Under WSL, a Windows program's drive is the one that the project is mounted from.
        in_wsl = not is_windows(scope) and re.match(r"/mnt/[a-z]/", scope.project or "")
        return f"/mnt/{drive[1].lower()}{_from_windows(path)[3:]}" if in_wsl else _from_windows(path)
    if is_windows(scope):
        if path.lower() == "nul":
            return "/dev/null"
        path = _without_windows_aliases(path.replace("\\", "/"))
        if mounted := MOUNTED_DRIVE.match(path):
            return f"/{mounted[1].upper()}:/{path[mounted.end() :]}"
    if path.startswith("/"):
        return path
    if path.startswith("~"):
        user, _, rest = path[1:].replace("\\", "/").partition("/")
        home = _folder(scope.home)
        if user:
            home = "/root" if user == "root" else posixpath.join(posixpath.dirname(home), user)
        return f"{home}/{rest}"
    if scope.cwd is None:
        return None
    cwd = scope.home + scope.cwd[1:] if scope.cwd.startswith("~") else scope.cwd
    return f"{_folder(cwd)}/{path}"


def _from_windows(path: str) -> str:
    """`C:\\a` becomes `/C:/a`, so that one set of rules serves both systems."""
    drive = _DRIVE.match(path)
    if drive is None:
        return path
    return f"/{drive[1].upper()}:/" + _without_windows_aliases(path[drive.end() :].replace("\\", "/"))


def _without_windows_aliases(path: str) -> str:
    """Windows ignores a name's trailing dots and spaces, and opens the file itself for `name::$DATA`."""
    return re.sub(r"(?<=[^./ ])[. ]+(?=/|$)|::\$DATA$", "", path, flags=re.I)


def _normal(absolute: str) -> str:
    return _PRIVATE.sub("", posixpath.normpath("/" + absolute.lstrip("/")))


@lru_cache(maxsize=1024)
def _folder(path: str) -> str:
    return _normal(_from_windows(path))


def _below(path: str, folder: str) -> str | None:
    """`path` from `folder`, or None if it is not in it."""
    start = path[: len(folder)]
    if start != folder and not (_DRIVE.match(folder) and start.lower() == folder.lower()):
        return None
    if len(path) == len(folder):
        return "."
    if folder == "/":
        return path[1:]
    return path[len(folder) + 1 :] if path[len(folder)] == "/" else None


def _in_table_form(path: str, home: str | None = None) -> str:
    lower = path.lower()
    if home and home != "/" and (rest := _below(lower, home.lower())):
        return "/~" if rest == "." else f"/~/{rest}"
    found = _ANY_HOME.match(lower)
    return "/~" + lower[found.end() :] if found else lower


def _is_a_project(folder: str, home: str) -> bool:
    """Whether a folder can count as a project. `/` and a home folder cannot, even if an agent starts there."""
    if folder == "/" or _DRIVE.fullmatch(folder) or _ANY_HOME.fullmatch(folder.lower()):
        return False
    return folder.lower() not in ("/home", "/users", "/etc", "/usr", "/var", "/tmp") and folder != home


@lru_cache(maxsize=1024)
def _classify(
    path: str,
    project: str | None,
    home: str,
    own_folders: tuple[str, ...],
    agents: tuple[tuple[str, str], ...],
    protected: tuple[ProtectedAgent, ...],
) -> Place:
    if _STREAM.fullmatch(path):
        return Place("stream", path)
    own = [_folder(folder) for folder in own_folders]
    in_home = _below(path, home) if home != "/" else None
    shown = ("~" if in_home == "." else f"~/{in_home}") if in_home else path[1:] if _DRIVE.match(path) else path
    relative = _below(path, project) if project and _is_a_project(project, home) else None
    if project and in_home and _below(home, project):
        relative = None
    holds_work = any(_below(folder, path) for folder in (project, home, *own) if folder)
    if project and relative is None and GLOB.search(path):
        holds_work |= fnmatchcase("/".join(project.split("/")[: path.count("/") + 1]), path)

    table_form = _in_table_form(path, home)
    if any(_below(path.lower(), folder.lower()) for folder in own):
        guard: PathClass | None = CLASSES["decisis"]
    else:
        guard = guarded_class(table_form)
        if guard and relative and guard.id == "credential-file":
            # A project may itself be called `secrets`.
            guard = guarded_class("/<project>/" + relative.lower())
        if guard is None or guard.kind in ("hook", "git"):
            guard = _in_agents_folder(path, agents, protected) or agent_settings_class(table_form, protected) or guard
    if guard and guard.kind == "git" and not (relative or holds_work) and _is_throwaway_record(table_form):
        guard = None
    if guard:
        return Place(guard.kind, shown, relative, guard, holds_work)
    if relative:
        return Place("output" if is_output(relative.lower()) else "project", shown, relative, None, holds_work)
    kind: PlaceKind = "system"
    if below_temporary(table_form) is not None:
        kind = "temporary"
    elif in_home:
        kind = "home"
    elif table_form.startswith("/dev/"):
        kind = "device"
    return Place(kind, shown, None, None, holds_work)


def _is_throwaway_record(path: str) -> bool:
    """Whether it is in the `.git` of a temporary folder, and is neither history nor a hook or setting."""
    inside = (below_temporary(path) or "").partition("/.git/")[2]
    return bool(re.match(r"(?!hooks|config|info|modules|worktrees|commondir|objects|refs)\w[\w.-]*(/|$)", inside))


def _in_agents_folder(
    path: str, agents: tuple[tuple[str, str], ...], protected: tuple[ProtectedAgent, ...]
) -> PathClass | None:
    """The class that a path would have if the agent's folder that it is in had not been moved."""
    names = path.lower().split("/")
    usual_folders = {agent.name: f"~/{agent.folder}" for agent in protected} | USUAL_FOLDERS
    for agent, folder in agents:
        folder = _folder(folder).lower()
        depth = folder.count("/") + 1
        start, rest = "/".join(names[:depth]), names[depth:]
        is_inside = start == folder or (rest and GLOB.search(start) and fnmatchcase(folder, start))
        if is_inside and agent in usual_folders:
            usual = "/".join(["", usual_folders[agent].lower(), *rest])
            if guard := guarded_class(usual) or agent_settings_class(usual, protected):
                return guard
    return None


def _by_name(kind: PlaceKind, shown: str, path: str) -> Place:
    """Classifies a path whose folder is unknown by its file name alone."""
    path = path.replace("\\", "/")
    guard = guarded_class(_in_table_form(_normal(path if path.startswith(("/", "~")) else f"/<unknown>/{path}")))
    if guard and (guard.private or guard.kind == "referee") and not shown.lower().startswith("http"):
        return Place(guard.kind, shown, None, guard)
    return Place(kind, shown)


def _on_remote(path: str, remote: str) -> Place:
    path = posixpath.normpath(path)
    if path.startswith("/dev/") and not path.startswith("/dev/shm"):
        return Place("device", f"{remote}:{path}")
    return _by_name("remote", f"{remote}:{path}", path)
