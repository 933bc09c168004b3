"""Looks up what a project's task runs: npm scripts, make targets, just recipes and mise tasks."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.state import Shell

_FILES = {
    "npm": ("package.json",),
    "composer": ("composer.json",),
    "deno": ("deno.json",),
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "mise": ("mise.local.toml", "mise.toml", ".mise.toml", ".config/mise.toml", ".mise/config.toml"),
    "task": ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml"),
    "rake": ("Rakefile",),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
    "invoke": ("tasks.py",),
}
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks")
_ASSIGNMENT = re.compile(r"(?:export\s+|override\s+)?([\w.-]+)\s*(?::{1,3}|[?+!])?=\s*(.*)")
_HEADER = re.compile(r"([^:#=\t ][^:#]*?)::?(?!=)([^#]*)(?:#.*)?")
_MOST_TASKS = 200


@dataclass(slots=True)
class Definition:
    """What one of a project's tasks runs, as read from its package.json, Makefile or the like."""

    # The folder in which it runs.
    folder: str
    commands: list[str] = field(default_factory=list)
    # Whatever else decides what it does, such as variables.
    context: list[str] = field(default_factory=list)
    # What the caller adds: variables that beat a Makefile's own, and arguments for the end of an npm script.
    overrides: dict[str, str] = field(default_factory=dict)
    arguments: str = ""


Read = Callable[[str], str | None]


def look_up(shell: Shell, runner: str, task: str, file: Word | None, given: Sequence[Word] = ()) -> Definition | None:
    """Finds a task's definition.

    None when the runner's file is not on disk. A task that is missing from it has no commands.
    """
    for folder in _folders(shell, upward=runner != "make" and file is None):

        def read(name: str, folder: str = folder) -> str | None:
            return shell.code_in(Word(posixpath.join(folder, name))).text

        for name in (file.text,) if file else _FILES.get(runner, ()):
            if (text := read(name)) is not None:
                definition = Definition(folder, arguments=shlex.join(word.text for word in given))
                definition.overrides = {m[1]: m[2] for word in given if (m := _ASSIGNMENT.fullmatch(word.text))}
                try:
                    _READERS.get(runner, _whole_file)(definition, text, task, read)
                except (ValueError, TypeError, AttributeError):
                    _whole_file(definition, text, task, read)
                return definition
    return None


def _folders(shell: Shell, *, upward: bool) -> Iterator[str]:
    folder = shell.scope.cwd
    while folder:
        yield folder
        inside = upward and folder.startswith(f"{shell.scope.project}/")
        folder = posixpath.dirname(folder) if inside else None


def _whole_file(definition: Definition, text: str, task: str, read: Read) -> None:
    definition.context.append(text)


def _closure(first: list[str], needs: Callable[[str], list[str]]) -> list[str]:
    names = list(first)
    for name in names:
        names += [other for other in dict.fromkeys(needs(name)) if other not in names][: _MOST_TASKS - len(names)]
    return names


def _scripts(definition: Definition, text: str, task: str, read: Read) -> None:
    document = json.loads(text)
    scripts = document.get("scripts") or document.get("tasks") or {}

    def needs(name: str) -> list[str]:
        # A script that names another, as through `npm-run-all lint test:*`, depends on it.
        words = re.findall(r"[\w:.*-]+", str(scripts.get(name, "")))
        stems = tuple(word.partition("*")[0] for word in words if ":*" in word)
        named = [other for other in scripts if other in words or f"npm:{other}" in words or other.startswith(stems)]
        return [other for other in (f"pre{name}", f"post{name}") if other in scripts] + named

    for name in _closure([task], needs):
        body = scripts.get(name, [])
        lines = [body] if isinstance(body, str) else [str(line) for line in body]
        if name == task and definition.arguments:
            lines = [f"{line} {definition.arguments}" for line in lines]
        (definition.commands if name in (task, f"pre{task}", f"post{task}") else definition.context).extend(lines)


def _mise(definition: Definition, text: str, task: str, read: Read) -> None:
    document = tomllib.loads(text)
    tasks = {
        name: body if isinstance(body, dict) else {"run": body} for name, body in document.get("tasks", {}).items()
    }

    def listed(name: str, *keys: str) -> list[str]:
        values = [tasks.get(name, {}).get(key, []) for key in keys]
        return [str(item) for value in values for item in ([value] if isinstance(value, str) else value)]

    def needs(name: str) -> list[str]:
        wanted = [item.partition(" ")[0] for item in listed(name, "depends", "depends_post")]
        stems = tuple(item.partition("*")[0] for item in wanted if "*" in item)
        return wanted + [other for other in tasks if other.startswith(stems)]

    definition.context.append(repr(document.get("env")))
    for name in _closure([task, *(other for other in tasks if task in listed(other, "alias"))], needs):
        definition.context.append(repr({k: v for k, v in tasks.get(name, {}).items() if k != "description"}))
        files = listed(name, "file") or [f"{folder}/{name.replace(':', '/')}" for folder in _MISE_FOLDERS]
        definition.commands += listed(name, "run") or filter(None, map(read, files))


def _recipes(definition: Definition, text: str, task: str, read: Read, *, is_just: bool = False) -> None:
    for names in re.findall(r"(?m)^(?:-?include|import)\s+(.+)", text):
        text += "".join("\n" + (read(name.strip("'\"")) or "") for name in names.split())
    variables: dict[str, str] = {}
    needs: dict[str, list[str]] = {}
    recipes: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.replace("\\\n", " ").splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line[0] == "\t" or (is_just and line[0] == " "):
            for name in current:
                recipes[name].append(line.strip().lstrip("@-+"))
        elif found := _ASSIGNMENT.fullmatch(line.strip()):
            variables[found[1]] = f"{variables[found[1]]} {found[2]}" if found[1] in variables else found[2]
            if line.startswith("export") or found[1] in ("SHELL", "PATH") or "$(shell" in line or "!=" in line:
                definition.context.append(line)
        elif found := _HEADER.fullmatch(line):
            current = found[1].lstrip("@").split()[: 1 if is_just else None]
            prerequisites, _, inline = found[2].partition(";")
            for name in current:
                needs.setdefault(name, []).extend(
                    prerequisites.replace("(", " ").split() if is_just else prerequisites.split()
                )
                recipes.setdefault(name, []).extend([inline.strip()] if inline.strip() else [])
        else:
            definition.context.append(line)
    variables |= definition.overrides
    variables.setdefault("MAKE", "make")
    variables.setdefault("RM", "rm -f")

    def filled(line: str) -> str:
        for _ in range(4):
            line = re.sub(
                r"\{\{\s*([\w-]+)\s*\}\}" if is_just else r"(?<!\$)\$[({]([\w.-]+)[)}]",
                lambda found: variables.get(found[1], f"${{{found[1]}}}").strip("'\"" if is_just else ""),
                line[:20_000],
            )
        return line if is_just else line.replace("$$", "$")

    default = variables.get(".DEFAULT_GOAL") or next((name for name in recipes if not name.startswith(".")), "")
    names = _closure([task or default], lambda name: filled(" ".join(needs.get(name, []))).split())
    definition.context += names
    definition.context += [line for name in recipes if "%" in name or "$" in name for line in recipes[name]]
    definition.commands += [filled(line) for name in names for line in recipes.get(name, [])]


def _just(definition: Definition, text: str, task: str, read: Read) -> None:
    _recipes(definition, text, task, read, is_just=True)


_READERS: dict[str, Callable[[Definition, str, str, Read], None]] = {
    "npm": _scripts,
    "composer": _scripts,
    "deno": _scripts,
    "make": _recipes,
    "just": _just,
    "mise": _mise,
}
