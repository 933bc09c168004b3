"""Whether the person's ask or deny rules in an agent's own settings cover a call.

The agents' patterns differ in small ways, and the widest reading is used: a doubtful match only withholds an approval.
"""

import logging
import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from typing import Any

from resolver.types.action import Assessment
from resolver.types.blocker import Blocker

log = logging.getLogger(__name__)

_SHELLS = ("bash", "shell", "monitor", "powershell")
_EDITS = ("edit", "write", "multiedit", "notebookedit", "apply_patch", "create", "str_replace_editor")
_READS = ("read", "grep", "glob", "view", "lsp")
_FAMILIES = {"bash": _SHELLS, "shell": _SHELLS, "edit": _EDITS, "write": _EDITS, "read": _READS, "task": ("agent",)}
# PowerShell rules hold for a cmdlet under any of its names.
_CMDLETS = {
    "remove-item": "rm ri del erase rd rmdir",
    "get-childitem": "ls dir gci",
    "get-content": "cat gc type",
    "copy-item": "cp copy cpi",
    "move-item": "mv move mi",
    "rename-item": "ren rni",
    "new-item": "ni",
    "add-content": "ac",
    "set-location": "cd chdir sl",
    "start-process": "start saps",
    "stop-process": "kill spps",
    "invoke-expression": "iex",
    "invoke-webrequest": "iwr",
    "invoke-restmethod": "irm",
}
_ALIASES = {alias: cmdlet for cmdlet, aliases in _CMDLETS.items() for alias in aliases.split()}
# The words of such actions are subcommands and task names more often than files.
_NOT_ON_FILES = ("run", "git", "install")
_MOST_GLOBSTARS = 4
_MOST_FOLDERS = 16
_LONGEST_PATTERN = 1000
# Other agents wait while rules are matched. Work is counted in characters searched, each about a nanosecond.
_MOST_WORK = 500_000_000
_WORK_TO_PREPARE, _WORK_TO_COMPILE, _WORK_TO_MATCH = 5000, 5000, 500


class _TooMuchWork(Exception):
    """The rules times the call's parts are over the limit."""


def covers(rules: Iterable[str], blocker: Blocker, assessment: Assessment, arguments: object = None) -> bool:
    """`arguments` are the call's own, of which a blocker may keep only the command."""
    call = _Call(blocker, assessment, arguments if isinstance(arguments, dict) else blocker.input or {})
    try:
        return any(call.is_covered(*_parsed(rule)) for rule in rules)
    except _TooMuchWork:
        log.warning("A call is too long to compare with so many of the agent's rules, so one is taken to cover it.")
        return True


def _parsed(rule: str) -> tuple[str, str]:
    """The tool and the pattern, also if the closing bracket is missing or has words after it."""
    name, _, rest = rule.lower().partition("(")
    return _start_of(name.strip()), _start_of(rest.rpartition(")")[0] if ")" in rest else rest.strip())


def _start_of(pattern: str) -> str:
    return pattern if len(pattern) <= _LONGEST_PATTERN else pattern[:_LONGEST_PATTERN].partition("[")[0] + "*"


class _Texts(set[str]):
    """What patterns are compared with."""

    @cached_property
    def joined(self) -> str:
        return "\n".join(self)


class _Call:
    """Everything is compared in lower case, as PowerShell and some file systems do."""

    def __init__(self, blocker: Blocker, assessment: Assessment, arguments: dict[str, Any]) -> None:
        self._blocker, self._actions, self._tool = blocker, assessment.actions, (blocker.tool or "").lower()
        self._arguments = {name.lower(): str(value).lower() for name, value in arguments.items()}
        self._command = (blocker.command or "").lower()
        if self._tool in _SHELLS and not self._command:
            self._command = self._arguments.get("command", "")
        self._targets = _Texts(target.lower() for target in blocker.targets)
        self._work = 0

    def is_covered(self, name: str, pattern: str) -> bool:
        if name == "domain":
            return self._reaches(pattern or "*")
        if pattern and self._command and name in ("edit", "write", "read"):
            return self._has_path(pattern, self._places_read if name == "read" else self._places_written)
        tool = self._tool
        if not (self._matches(_Texts([tool]), name) or tool.startswith(f"{name}__") or tool in _FAMILIES.get(name, ())):
            return False
        if not pattern:
            return True
        parameter, colon, value = (part.strip() for part in pattern.partition(":"))
        if colon and parameter in self._arguments and self._fits(_Texts([self._arguments[parameter]]), value):
            return True
        if self._command:
            return self._runs(pattern)
        if not self._targets:
            return True
        if parameter == "domain":
            return self._reaches(value)
        return self._fits(self._targets, pattern) or self._has_path(pattern, self._places_targeted)

    def _matches(self, texts: _Texts, glob: str) -> bool:
        """Most globs are ruled out by their plain parts, without being compiled."""
        for part in re.split(r"[*?]", glob.partition("[")[0]):
            self._spend(_WORK_TO_PREPARE + len(texts.joined))
            if part not in texts.joined:
                return False
        self._spend(len(glob) * (_WORK_TO_COMPILE + len(texts.joined)) + _WORK_TO_MATCH * len(texts))
        return any(fnmatchcase(text, glob) for text in texts)

    def _fits(self, texts: _Texts, pattern: str) -> bool:
        """`*` and `?` are the only wildcards."""
        return self._matches(texts, pattern.replace("[", "[[]"))

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise _TooMuchWork

    def _runs(self, pattern: str) -> bool:
        """The rule may name any command of a chain, with or without wrappers before it."""
        body = re.sub(r":\*$", " *", self._plain(pattern))
        globs = {f"*{before}{one}" for one in (body, body.removesuffix(" *")) for before in " /"}
        return any(self._fits(self._commands, glob) for glob in globs)

    @cached_property
    def _commands(self) -> _Texts:
        texts = (self._command, *re.split(r"[;&|\n(){}`]|\d?[<>]", self._command), *(one.text for one in self._actions))
        return _Texts(f" {self._plain(text.lower())}" for text in set(texts))

    def _plain(self, text: str) -> str:
        words = re.sub(r"""["']|\\\n""", "", text).split()
        if self._tool == "powershell":
            words = [_ALIASES.get(word, word).removesuffix(".exe") for word in words]
        return " ".join(words)

    @cached_property
    def _places_read(self) -> _Texts | None:
        texts = (action.text for action in self._actions if not action.inert and action.category not in _NOT_ON_FILES)
        return self._places(self._redirected("<") + _words(texts))

    @cached_property
    def _places_written(self) -> _Texts | None:
        paths, texts = self._redirected(">"), []
        for action in self._actions:
            if action.category == "edit" and action.detail:
                paths.append(action.detail)
            elif not action.inert and action.category not in ("read", *_NOT_ON_FILES):
                texts.append(action.text)
        return self._places(paths + _words(texts))

    @cached_property
    def _places_targeted(self) -> _Texts | None:
        return self._places([*self._targets])

    def _redirected(self, sign: str) -> list[str]:
        found = re.findall(rf"""{sign}\|?\s*((?:"[^"]*"|'[^']*'|[^\s;&|<>()])+)""", self._command)
        return [path for path in (re.sub("[\"']", "", word) for word in found) if path != "/dev/null"]

    def _has_path(self, pattern: str, places: _Texts | None) -> bool:
        """A pattern may start in any folder, since its root depends on the file that holds it."""
        return places is None or any(
            self._matches(places, one) or self._fits(places, one) for one in _path_globs(pattern)
        )

    def _places(self, paths: list[str]) -> _Texts | None:
        """Where the paths may be. None if that is anywhere."""
        entered = re.findall(r"""\b(?:cd|pushd)\s+["']?([^\s;&|"']+)""", self._command)
        if len(entered) > _MOST_FOLDERS:
            return None if paths else _Texts()
        folders = [self._blocker.cwd or self._blocker.project or "/"]
        for folder in entered:
            folders += [posixpath.join(folders[0], folder), posixpath.join(folders[-1], folder)]
        paths = [*set(paths)]
        self._spend(len(folders) * len(paths) * _WORK_TO_PREPARE + 50 * len(paths) * sum(map(len, folders)))
        whole = {posixpath.join(folder, path).replace("\\", "/").lower() for folder in folders for path in paths}
        # The closing slash lets a folder match the rule for what is in it.
        return _Texts("/" + re.sub(r"\b([a-z]):/", r"\1/", posixpath.normpath(path)) + "/" for path in whole)

    def _reaches(self, pattern: str) -> bool:
        """Whether the call names the pattern's host, or one below it."""
        host = re.split(r"[/:]", pattern.rpartition("://")[2])[0].removeprefix("*.").rstrip(".")
        return self._fits(self._hosts, f"*.{host}")

    @cached_property
    def _hosts(self) -> _Texts:
        text = " ".join((self._command, *self._targets))
        # `curl example.com` needs no scheme, but not every word with a dot is a host.
        is_fetching = any(action.category in ("network", "outbound") for action in self._actions)
        words = re.findall(r"[\w.-]+", text if is_fetching else " ".join(re.findall(r"://([^\s/]+)", text)))
        return _Texts(f".{word.rstrip('.')}" for word in words)


def _words(texts: Iterable[str]) -> list[str]:
    found = (re.findall(r""""([^"]*)"|'([^']*)'|([^\s"'<>=]+)""", text) for text in set(texts))
    return ["".join(groups) for words in found for groups in words]


def _path_globs(pattern: str) -> Iterator[str]:
    """As in gitignore, `/**/` is any number of folders or none, and a rule for a folder covers what is in it."""
    parts = re.sub(r"^(?:~/|\.{1,2}/|/|\*\*/|[a-z]:/)+|(?:/\*\*?|/)$", "", pattern).split("/**/")
    for joints in product(("/", "/*/") if len(parts) <= _MOST_GLOBSTARS + 1 else ("*",), repeat=len(parts) - 1):
        yield "*/" + "".join(part + joint for part, joint in zip(parts, (*joints, "/*"), strict=True))
