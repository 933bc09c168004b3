"""What a shell knows as it goes through a command, and what has been found so far."""

import copy
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from resolver.assess.files import Verb, file_action
from resolver.assess.places import expand_variable, is_windows, windows_path
from resolver.assess.rulebook.arguments import Word
from resolver.assess.rulebook.book import ProgramCall
from resolver.assess.scope import Scope
from resolver.assess.shell.nodes import Script
from resolver.assess.shell.signs import is_production
from resolver.types.action import DANGEROUS, READ_POOL, Action
from resolver.types.facts import Unreadable

_NOT_FILES = {f"/dev/{name}" for name in ("null", "stdin", "stdout", "stderr", "tty", "zero", "random", "urandom")}
# `${NAME:-default}` and its relatives. The default may hold a `${VARIABLE}` of its own.
_WITH_DEFAULT = re.compile(r"^\$\{(\w+):?[-=?](?:[^{}]|\{[^{}]*\})*\}")
ELEVATED_SCORE = 0.6


@dataclass(frozen=True, slots=True)
class Stream:
    """What is known of a command's output."""

    text: str | None = None
    # It is this file's content.
    file: Word | None = None
    # It is a list of names that these patterns cover.
    paths: tuple[Word, ...] = ()
    fetched: bool = False
    secret: bool = False
    local: bool = False
    # False when `text` has parts that are only known at run time.
    exact: bool = True
    # Why a file that is on disk gives no text.
    unreadable: Unreadable | None = None

    @property
    def altered(self) -> "Stream":
        """This output after it has passed through a program that changes it."""
        return Stream(fetched=self.fetched, secret=self.secret, local=self.local)


UNKNOWN = Stream()
SILENT = Stream(text="")


@dataclass(slots=True)
class Reading:
    """Everything found in one command."""

    actions: list[Action] = field(default_factory=list)
    # The calls that led to each action, outermost first.
    calls: dict[Action, tuple[ProgramCall, ...]] = field(default_factory=dict)
    # The ids of the rules that applied, even those that left no action of their own.
    rules: set[str] = field(default_factory=set)
    # Files and folders that the command itself writes, by absolute path.
    written: dict[str, Stream] = field(default_factory=dict)
    # The branch that the command itself has switched to.
    branch: str | None = None
    new_worktrees: tuple[str, ...] = ()
    steps: int = 0
    # What loops and variables have made of PowerShell and cmd, counted in characters.
    expanded: int = 0


def _heeds_options(action: Action) -> bool:
    if action.family or action.rule == "shell.setting":
        return False
    # A variable may say which folder a tool's own clean-up empties.
    is_clean_up = action.category == "delete" and not action.rule.startswith("files.")
    return is_clean_up or action.category in ("run", "unknown", "database", "infrastructure")


class Shell(ABC):
    """A simulated shell: its folder, variables and functions at one point in a command. It runs nothing."""

    def __init__(self, scope: Scope, reading: Reading) -> None:
        self.scope = scope
        self.reading = reading
        # Where actions are collected. A script's are kept separate, so that they can be filtered first.
        self.found = reading.actions
        self.variables: dict[str, tuple[Word, ...]] = {}
        self.functions: dict[str, Script] = {}
        # Settings that point a command at another target, such as AWS_PROFILE. They come first in its shape.
        self.settings: dict[str, str] = {}
        # Other exported variables. They are in the shape only where no rule can say what the program makes of them.
        self.options: dict[str, str] = {}
        self.elevated = False
        self.calls: tuple[ProgramCall, ...] = ()
        # The functions, scripts and tasks being read, so that one that calls itself ends.
        self.inside: tuple[str, ...] = ()
        self.folders: tuple[str | None, ...] = ()
        # Where the shell probably is when its folder is not known, as after `cd "$CODEX_HOME"`.
        self.likely_folder: str | None = None
        # What a `>(...)` substitution would be fed.
        self.feeding: Stream | None = None

    @abstractmethod
    def run_script(self, script: Script, stdin: Stream | None = None) -> Stream: ...

    @abstractmethod
    def run_text(self, text: str, stdin: Stream | None = None) -> Stream: ...

    @abstractmethod
    def run_in(self, language: str, text: str) -> Stream:
        """Like `run_text`, for `powershell` or `batch`. Any other language is taken for a POSIX shell."""

    @abstractmethod
    def run_words(self, words: Sequence[Word], stdin: Stream | None = None, text: str | None = None) -> Stream: ...

    def fork(self) -> Self:
        child = copy.copy(self)
        child.variables, child.functions = dict(self.variables), dict(self.functions)
        child.settings, child.options = dict(self.settings), dict(self.options)
        return child

    def apart(self) -> Self:
        """A copy of this shell that collects its actions separately, for the caller to add to the `Reading`."""
        child = self.fork()
        child.found, child.settings, child.options, child.elevated = [], {}, {}, False
        return child

    def elsewhere(self, remote: str) -> Self:
        child = self.fork()
        child.variables = {}
        child.scope = replace(self.scope, remote=f"{self.scope.remote}, {remote}" if self.scope.remote else remote)
        return child

    def variable(self, name: str) -> tuple[Word, ...] | None:
        if name in self.variables:
            return self.variables[name]
        scope = self.scope
        usual = {"HOME": "~" if scope.remote else scope.home, "PWD": scope.cwd, "TMPDIR": "/tmp"}
        usual |= {"USER": posixpath.basename(scope.home), "CLAUDE_PROJECT_DIR": scope.project}
        return (Word(value),) if (value := usual.get(name)) else None

    def forget_setting(self, name: str) -> None:
        self.settings.pop(name, None)
        self.options.pop(name, None)

    def set_arguments(self, words: Sequence[Word]) -> None:
        """`$1`, `$2` and so on, and `$@`."""
        self.variables |= {str(at): (word,) for at, word in enumerate(words, start=1)}
        self.variables["@"] = self.variables["*"] = tuple(words)

    def forget_arguments(self) -> None:
        self.variables = {name: value for name, value in self.variables.items() if name not in "123456789@*"}

    def absolute(self, word: Word) -> str | None:
        path = word.text
        if path == "~" or path.startswith("~/"):
            path = self.scope.home + path[1:]
        elif path.startswith("~"):
            path = posixpath.join(posixpath.dirname(self.scope.home), path[1:])
        if word.known and is_windows(self.scope):
            return windows_path(path, self.scope)
        if not word.known or (self.scope.cwd is None and not path.startswith("/")):
            return None
        return posixpath.normpath(posixpath.join(self.scope.cwd or "/", path))

    def move_to(self, folder: Word) -> None:
        self.likely_folder = self._likely_path(folder)
        self.scope = replace(self.scope, cwd=self.absolute(folder), new_worktrees=self.reading.new_worktrees)

    def _likely_path(self, word: Word) -> str | None:
        """The path that a word names if a folder's variable, such as `$CODEX_HOME`, has its usual value."""
        if not word.known:
            written = _WITH_DEFAULT.sub(r"${\1}", word.text)
            if (usual := expand_variable(written, self.scope.machine.agents)) != written:
                return usual
        if self.scope.cwd is None and self.likely_folder and not word.text.startswith(("/", "~", "$")):
            return posixpath.join(self.likely_folder, word.text)
        return None

    def content_of(self, word: Word) -> Stream:
        """What reading a file would give: what this command put there, or else what is on disk."""
        if word.text == "/dev/fd/63":
            return Stream(word.content, fetched=word.fetched)
        if (path := self.absolute(word)) is None:
            return Stream(fetched=word.fetched)
        if path in self.reading.written:
            return self.reading.written[path]
        if any(stream.fetched and path.startswith(f"{folder}/") for folder, stream in self.reading.written.items()):
            return Stream(fetched=True)
        try:
            return UNKNOWN if self.scope.remote else Stream(self.scope.facts.read_text(path), local=True)
        except Unreadable as error:
            return Stream(local=True, unreadable=error)

    def code_in(self, file: Word) -> Stream:
        """The content of a file whose text is about to be run. One that cannot be read goes to the person."""
        content = self.content_of(file)
        if content.unreadable:
            self.cannot_see(file.text, f"runs {file.text}, which cannot be read: {content.unreadable}")
        return content

    def note_written(self, word: Word, content: Stream) -> None:
        if path := self.absolute(word):
            self.reading.written[path] = content

    def file_action(self, verb: Verb, word: Word, text: str, *, recursive: bool = False) -> Action | None:
        if word.text in _NOT_FILES or word.text in ("-", "") or word.text.startswith("/dev/fd/"):
            return None
        guesses = [self._likely_path(word)]
        if not word.known and (ending := word.text.partition("/")[2]):
            # `"$DIR"/.env` is a secret wherever it is.
            guesses.append(f"~/{ending}")
        # A guess can put a path under a hard rule, but never makes it look safe.
        for guess in filter(None, guesses):
            if (action := file_action(verb, guess, self.scope, text)).hard_rule in ("secrets", "referee"):
                return action
        return file_action(verb, word.text if word.known else None, self.scope, text, recursive=recursive)

    def touch(self, verb: Verb, words: Iterable[Word], text: str, *, recursive: bool = False) -> None:
        for word in words:
            if action := self.file_action(verb, word, text, recursive=recursive):
                self.add(action)

    def add(self, action: Action) -> None:
        calls = self.reading.calls.get(action, self.calls)
        action = self._in_context(action)
        self.reading.calls.setdefault(action, calls)
        self.reading.rules.add(action.rule)
        self.found.append(action)

    def add_all(self, actions: Iterable[Action]) -> None:
        for action in actions:
            self.add(action)

    def cannot_see(self, text: str, why: str, score: float = 0.6) -> None:
        self.add(Action(text, f"unreadable: {why}", score, "unknown", "shell.opaque", why, opaque=True))

    def _in_context(self, action: Action) -> Action:
        remote = self.scope.remote
        settings = self.options | self.settings if self.options and _heeds_options(action) else self.settings
        if not (self.elevated or remote or settings) or (action.inert and not (self.elevated or remote)):
            return action
        shape, score = action.shape, action.score
        if settings and shape != READ_POOL:
            shape = " ".join([*(f"{name}={value}" for name, value in sorted(settings.items())), shape])
        if remote and remote not in shape:
            shape = f"on {remote}: {shape}"
        if self.elevated:
            shape, score = f"sudo {shape}", max(score, ELEVATED_SCORE if score < 0.5 else DANGEROUS)
        if shape == action.shape:
            return action
        if remote:
            score = max(score, 0.3)
        if any(map(is_production, (remote or "", *self.settings.values()))):
            score = max(score, 0.5 if score < 0.35 else DANGEROUS)
        return replace(action, shape=shape, score=score, inert=False, family=None)
