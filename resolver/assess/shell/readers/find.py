"""`find` and `fd`: a search, and what is done to each file found."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from resolver.assess.path_classes import is_output
from resolver.assess.rulebook.arguments import Arguments, Word
from resolver.assess.shell.ruled import everything_in, list_names
from resolver.assess.shell.state import Shell, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.types.action import Action

_RUNS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_WRITES = frozenset({"-fprint", "-fprint0", "-fprintf", "-fls"})
_NAMES = frozenset({"-name", "-iname"})
_PATHS = frozenset({"-path", "-ipath", "-wholename"})
_TAKES_A_VALUE = _NAMES | _PATHS | {
    "-regex", "-iregex", "-printf", "-type", "-maxdepth", "-mindepth", "-mtime", "-mmin", "-atime", "-amin", "-ctime",
    "-cmin", "-size", "-perm", "-user", "-group", "-lname", "-samefile", "-inum", "-links",
}  # fmt: skip
_IN_FOLDER = re.compile(r"\*/([\w.-]+)(/\*)?")


def substituted(words: Sequence[Word], mark: str, item: Word) -> list[Word]:
    def filled(word: Word) -> Word:
        text = word.text.replace(mark, item.text)
        return replace(word, text=text, known=word.known and item.known, fetched=item.fetched)

    return [item if word.text == mark else filled(word) if mark in word.text else word for word in words]


# The names that a file must have one of to get this far in an expression. Empty when it may have any.
Names = tuple[str, ...]


class _Expression:
    """Reads find's tests and actions, and works out which names each action is limited to."""

    def __init__(self, step: MatchedCommand, words: Sequence[Word]) -> None:
        self.step, self.words = step, deque(words)
        self.commands: list[tuple[str, list[Word], Names]] = []
        self.deleted: list[Names] = []
        self.printed: list[Names] = []
        self.has_listed_roots = False
        self.matched = self._alternatives(())
        while self.words:  # After a stray `)`.
            self.words.popleft()
            self.matched = _either([self.matched, self._alternatives(())])

    def _next_is(self, *texts: str) -> bool:
        return bool(self.words) and self.words[0].text in texts

    def _take(self) -> Word:
        return self.words.popleft() if self.words else Word("")

    def _alternatives(self, names: Names) -> Names:
        outcomes = [names]
        while self.words and not self._next_is(")"):
            if self._next_is("-o", "-or", ","):
                self._take()
                outcomes.append(names)
            else:
                outcomes[-1] = self._term(outcomes[-1])
        return _either(outcomes)

    def _term(self, names: Names) -> Names:
        word = self._take()
        if word.text in ("!", "-not"):
            self._term(names)
        elif word.text == "(":
            names = self._alternatives(names)
            self._take()
        elif word.text in _RUNS:
            command: list[Word] = []
            while self.words and not self._next_is(";") and not (self._next_is("+") and Word("{}") in command[-1:]):
                command.append(self._take())
            self._take()
            self.commands.append((word.text, command, names))
        elif word.text == "-delete":
            self.deleted.append(names)
        elif word.text in ("-print", "-print0"):
            self.printed.append(names)
        elif word.text in _WRITES:
            self.step.shell.touch("write", [self._take()], self.step.text)
        elif word.text == "-files0-from":
            self.step.shell.touch("read", [self._take()], self.step.text)
            self.has_listed_roots = True
        elif word.text in _TAKES_A_VALUE or word.text.startswith("-newer"):
            value = self._take()
            folder = _IN_FOLDER.fullmatch(value.text) if word.text in _PATHS else None
            if value.known and (folder or word.text in _NAMES):
                return (*names, folder[1] if folder else value.text)
        elif not word.known:
            self.step.shell.cannot_see(self.step.text, "searches with tests or actions that are only known at run time")
        return names


def _either(outcomes: list[Names]) -> Names:
    """A name narrows what is found only if every alternative has one."""
    return tuple(dict.fromkeys(name for names in outcomes for name in names)) if all(outcomes) else ()


def _found(roots: list[Word], names: Names) -> list[Word]:
    # `build` is output at the top of a project and may be code further down, where a search finds it too.
    patterns = [f"**/{name}" if is_output(name) and not is_output(f"**/{name}") else name for name in names]
    return [everything_in(root, pattern) for root in roots for pattern in patterns or ("*",)]


def _follow_links(step: MatchedCommand, programs: list[str]) -> None:
    """A link may lead out of the folders searched, so what is done to the files found is a request of its own."""
    shape = " ".join([f"{step.call.program} through links", *programs])
    reason = "follows symbolic links, which may lead out of the project"
    step.shell.add(
        Action(step.text, shape, 0.5 if programs else 0.2, "run" if programs else "read", "files.follow-links", reason)
    )


def find(step: MatchedCommand) -> Stream:
    shell, words = step.shell, list(step.call.words)
    while words and re.fullmatch(r"-[HLPEXdsx]|-O\d", words[0].text):
        words.pop(0)
    count = next((at for at, word in enumerate(words) if word.text[:1] in ("-", "(", "!")), len(words))
    expression = _Expression(step, words[count:])
    roots = [Word("$INPUT", known=False)] if expression.has_listed_roots else words[:count] or [Word(".")]
    list_names(shell, roots, step.text)
    if Word("-L") in step.call.words[: len(step.call.words) - len(words)] or Word("-follow") in words:
        programs = [word.text for _, command, _ in expression.commands for word in command[:1]]
        _follow_links(step, programs + ["-delete"] * bool(expression.deleted))
    for names in expression.deleted:
        shell.touch("delete", _found(roots, names), step.text, recursive=True)
    for action, command, names in expression.commands:
        for root in roots:
            inner, start = shell.fork(), root
            if action.endswith("dir"):
                # It runs in the folder of each file found.
                start = replace(root, text=shell.absolute(root) or root.text)
                inner.move_to(replace(root, text=f"{root.text}/*"))
            _run_on(inner, command, _found([start], names))
    step.add()
    listing = [names for _, command, names in expression.commands if _prints_names(command)]
    if len(listing) < len(expression.commands) or Word("-printf") in words or Word("-ls") in words:
        return Stream(local=True)
    return Stream(paths=tuple(_found(roots, _either(expression.printed + listing or [expression.matched]))), local=True)


def fd(step: MatchedCommand) -> Stream:
    shell, words = step.shell.fork(), list(step.call.words)
    flags = step.arguments.find("-x|--exec|-X|--exec-batch")
    start = min((flag.position for flag in flags), default=len(words))
    arguments = step.arguments.before(start)
    for folder in arguments.values("-C|--base-directory"):
        shell.move_to(folder)
    roots = arguments.operands[1:] + arguments.values("--search-path") or [Word(".")]
    list_names(shell, roots, step.text)
    # A file's folder, or its name without the extension, may be anything.
    is_cut = any(re.search(r"\{//\}|\{/?\.\}(?!\.\w)", word.text) for word in words)
    found = _found(roots, () if is_cut else _fd_names(arguments))
    commands: list[list[Word]] = []
    for before, word in pairwise([Word(";"), *words[start:]]):
        if before.text == ";":
            commands.append([])
        elif word.text != ";":
            commands[-1].append(replace(word, text=re.sub(r"\{[/.]*\}", "{}", word.text)))
    if arguments.has("-L|--follow"):
        _follow_links(step, [word.text for command in commands for word in command[:1]])
    for command in commands:
        _run_on(shell, command if any("{}" in word.text for word in command) else [*command, Word("{}")], found)
    step.add()
    is_listing = all(map(_prints_names, commands)) and not arguments.has("--format|-C|--base-directory")
    return Stream(paths=tuple(found) if is_listing else (), local=True)


def _fd_names(arguments: Arguments) -> Names:
    if extensions := arguments.values("-e|--extension"):
        return tuple(f"*.{word.text}" for word in extensions)
    if not arguments.operands or not arguments.operands[0].known or arguments.has("-p|--full-path|--or"):
        return ()
    pattern = arguments.operands[0].text
    if arguments.has("-g|--glob"):
        return () if "{" in pattern else (pattern,)
    if not (plain := re.fullmatch(r"(\^?)((?:[\w-]|\\\.){3,})(\$?)", pattern)):
        return ()
    # A name such as `__pycache__` is part of no other.
    anything = "" if re.fullmatch(r"__\w+__|node_modules", pattern) else "*"
    return (("" if plain[1] else anything) + plain[2].replace("\\", "") + ("" if plain[3] else anything),)


def _run_on(shell: Shell, command: list[Word], found: list[Word]) -> None:
    for item in found:
        shell.fork().run_words(substituted(command, "{}", item))


def _prints_names(command: list[Word]) -> bool:
    return command[:1] == [Word("grep")] and Word("-l") in command
