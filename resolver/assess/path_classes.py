"""The tables of `places.toml`, compiled. Every path given here is absolute, normalised and in lower case."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice, product
from typing import Literal

from resolver.assess.tables import load
from resolver.types.facts import ProtectedAgent

GuardedKind = Literal["referee", "secret", "git", "hook"]

TABLES = load("places.toml")
AGENT_VARIABLES: dict[str, str] = {agent: row["variable"] for agent, row in TABLES["agents"].items()}
USUAL_FOLDERS: dict[str, str] = {agent: row["usual"] for agent, row in TABLES["agents"].items()}
GLOB = re.compile(r"[*?\[]")
_WILDCARDS = re.compile(r"[*?]|\[[^\]]*\]")
_ORDINARY_ENDING = re.compile(r"\.(json|ya?ml|toml)$")
_MAX_EXPANSIONS = 64


def _compile(below: Iterable[str] = (), exactly: Iterable[str] = ()) -> re.Pattern[str]:
    """Patterns to `search` a path with. A home folder is spelt `/~`."""
    rooted: list[str] = []
    floating: list[str] = []
    for patterns, ending in ((below, "(?:/|$)"), (exactly, "$")):
        for pattern in patterns:
            body = re.escape(pattern.lower().lstrip("/")).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
            body = body.replace(r"\|", "[-_.]")
            (rooted if pattern[0] in "/~" else floating).append(body + ending)
    return re.compile(f"^/(?:{'|'.join(rooted) or '(?!)'})|/(?:{'|'.join(floating) or '(?!)'})")


@dataclass(frozen=True, slots=True)
class PathClass:
    """A kind of path that needs special care, such as credentials, with the pattern that finds it."""

    id: str
    kind: GuardedKind
    what: str
    # Even reading it is the person's decision.
    private: bool
    pattern: re.Pattern[str]
    unless: re.Pattern[str]


CLASSES = {
    row["id"]: PathClass(
        row["id"],
        row["kind"],
        row["what"],
        row.get("private", row["kind"] == "secret"),
        _compile(row.get("paths", ()), row.get("exactly", ())),
        _compile(exactly=row.get("unless", ())),
    )
    for row in TABLES["class"]
}
_OUTPUT = _compile(TABLES["output"]["anywhere"])
_OUTPUT_OUTSIDE_SOURCES = frozenset(TABLES["output"]["outside_sources"])
_SOURCES = frozenset(TABLES["output"]["sources"])
_TEMPORARY = _compile(TABLES["temporary"]["paths"])
_SENSITIVE = [
    (row["id"], row["what"], _compile(exactly=row["paths"]), _compile(row.get("settings", ())))
    for row in TABLES["sensitive"]
]
_NOT_SENSITIVE = _compile(TABLES["sensitive-files"]["unless"])
_RUNNING = {form: _compile(patterns) for form, patterns in TABLES["running"].items()}
_SOURCE_FOLDER_NAMES = ("/secrets", "/credentials")


@lru_cache(maxsize=1024)
def guarded_class(path: str) -> PathClass | None:
    """The class that makes a path, or what a glob may expand to, more than an ordinary file."""
    spellings = _expansions(path) if GLOB.search(path) else [path]
    found = [
        path_class
        for path_class in CLASSES.values()
        if any(path_class.pattern.search(one) and not path_class.unless.search(one) for one in spellings)
    ]
    if path.endswith(_SOURCE_FOLDER_NAMES) and not _SOURCES.isdisjoint(path.split("/")):
        found = [path_class for path_class in found if path_class.id != "credential-file"]
    return min(found, key=lambda path_class: not path_class.private, default=None)


def agent_settings_class(path: str, agents: tuple[ProtectedAgent, ...]) -> PathClass | None:
    """The class of agents' settings, if the path is one of these agents' usual folders or a protected file in it."""
    return CLASSES["agent-settings"] if _settings_pattern(agents).search(path) else None


@lru_cache(maxsize=8)
def _settings_pattern(agents: tuple[ProtectedAgent, ...]) -> re.Pattern[str]:
    # A folder such as `.codex` counts at any depth, because a project can have one too.
    folders = {agent: f"~/{agent.folder}" if "/" in agent.folder else agent.folder for agent in agents}
    return _compile([f"{folders[agent]}/{name}" for agent in agents for name in agent.settings], folders.values())


def _expansions(path: str) -> list[str]:
    choices = [[name, *_guarded_names_matching(name)] for name in path.split("/")]
    return ["/".join(names) for names in islice(product(*choices), _MAX_EXPANSIONS)]


def _guarded_names_matching(glob: str) -> list[str]:
    """`.e*` and `id_*` aim at a secret. `*` and `*.json` could match one, but say nothing of it."""
    if not GLOB.search(glob):
        return []
    if not glob.startswith(".") and len(_WILDCARDS.sub("", _ORDINARY_ENDING.sub("", glob))) < 3:
        return []
    return [name for name in TABLES["globs"]["names"] if fnmatchcase(name, glob) or name == GLOB.split(glob)[0]]


@lru_cache(maxsize=1024)
def is_output(relative: str) -> bool:
    """Whether a path inside the project is something that a build or a test run makes again."""
    if _OUTPUT.search("/" + relative):
        return True
    for name in relative.split("/"):
        # `**` stands for any folders, source folders among them.
        if name in _SOURCES or name == "**":
            return False
        if name in _OUTPUT_OUTSIDE_SOURCES:
            return True
    return False


@lru_cache(maxsize=1024)
def sensitive_class(relative: str) -> tuple[str, str] | None:
    """The id and description of a project's file that is more than source, such as a deployment or a migration."""
    path = "/" + relative
    is_settings = path.rpartition(".")[2] in TABLES["sensitive-files"]["endings"]
    for name, what, paths, settings in _SENSITIVE:
        if paths.search(path) or (is_settings and settings.search(path)):
            return None if _NOT_SENSITIVE.search(path) else (name, what)
    return None


def running_format(path: str) -> str | None:
    """How commands are written in a file that something else runs. None for any other file."""
    if path.endswith((".md", ".py", ".js", ".ts")):
        return None
    return next((form for form, pattern in _RUNNING.items() if pattern.search("/" + path)), None)


def below_temporary(path: str) -> str | None:
    """The part of a path below a folder for temporary files: empty for the folder itself, None if it is elsewhere."""
    found = _TEMPORARY.match(path)
    return path[found.end() :] if found else None
