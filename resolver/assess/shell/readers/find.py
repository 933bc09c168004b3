"""`find` and `fd`: a search, and what is done to each file found."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.ruled import everything_in, list_names
from resolver.assess.shell.state import Stream
from resolver.assess.shell.step import MatchedCommand

_RUNS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_WRITES = frozenset({"-fprint", "-fprint0", "-fprintf", "-fls"})
_NAMES = frozenset({"-name", "-iname"})
_TAKES_A_VALUE = _NAMES | {"-path", "-ipath", "-regex", "-iregex", "-wholename", "-printf", "-newer", "-type"}


def substituted(words: Sequence[Word], mark: str, item: Word) -> list[Word]:
    def filled(word: Word) -> Word:
        text = word.text.replace(mark, item.text)
        return replace(word, text=text, known=word.known and item.known, fetched=item.fetched)

    return [item if word.text == mark else filled(word) if mark in word.text else word for word in words]


def find(step: MatchedCommand) -> Stream:
    words = list(step.call.words)
    while words and re.fullmatch(r"-[HLPEXdsx]|-O\d", words[0].text):
        words.pop(0)
    count = next((at for at, word in enumerate(words) if word.text[:1] in ("-", "(", "!")), len(words))
    roots, rest = words[:count] or [Word(".")], iter(words[count:])
    patterns: list[str] = []
    commands: list[list[Word]] = []
    deletes = unbounded = False
    previous, alternative_is_open = "", False
    # Under a negated group, a name says what is spared.
    negated = any(a.text in ("!", "-not") and b.text == "(" for a, b in pairwise(words))
    for word in rest:
        if word.text in _RUNS:
            commands.append([])
            for part in rest:
                if part.text == ";" or (part.text == "+" and Word("{}") in commands[-1][-1:]):
                    break
                commands[-1].append(part)
        elif word.text in _WRITES:
            step.shell.touch("write", [next(rest, Word(""))], step.text)
        elif word.text == "-files0-from":
            step.shell.touch("read", [next(rest, Word(""))], step.text)
            roots = [Word("$INPUT", known=False)]
        elif word.text in _TAKES_A_VALUE:
            value = next(rest, Word(""))
            if word.text in _NAMES and previous not in ("!", "-not") and value.known and not (deletes or commands):
                patterns.append(value.text)
                alternative_is_open = False
        elif word.text in ("-o", "-or", ","):
            unbounded, alternative_is_open = unbounded or not patterns or alternative_is_open, True
        elif word.text == "-prune" and not commands and patterns:
            patterns.pop()
        elif not word.known and not previous.startswith("-"):
            step.shell.cannot_see(step.text, "searches with tests or actions that are only known at run time")
        deletes |= word.text == "-delete"
        previous = word.text
    # A name narrows what is found only if every alternative has one.
    names = ["*"] if unbounded or negated or alternative_is_open or not patterns else patterns
    return _act_on(step, roots, names, commands, deletes=deletes)


def fd(step: MatchedCommand) -> Stream:
    words = list(step.call.words)
    flags = step.arguments.find("-x|--exec|-X|--exec-batch")
    start = min((flag.position for flag in flags), default=len(words))
    arguments = step.arguments.before(start)
    command = [replace(word, text=re.sub(r"\{[/.]*\}", "{}", word.text)) for word in words[start + 1 :]]
    if command and not any("{}" in word.text for word in command):
        command.append(Word("{}"))
    names = [f"*.{word.text}" for word in arguments.values("-e|--extension")] or ["*"]
    if any("{//}" in word.text for word in words):
        names = ["*"]
    roots = arguments.operands[1:] + arguments.values("--search-path")
    return _act_on(step, roots or [Word(".")], names, [command] if command else [], deletes=False)


def _act_on(
    step: MatchedCommand, roots: list[Word], names: list[str], commands: list[list[Word]], *, deletes: bool
) -> Stream:
    shell = step.shell
    list_names(shell, roots, step.text)
    found = [everything_in(root, name) for root in roots for name in names]
    if deletes:
        shell.touch("delete", found, step.text, recursive=True)
    for command in commands:
        for item in found:
            shell.fork().run_words(substituted(command, "{}", item))
    step.add()
    prints_names = not commands or all(command[:1] == [Word("grep")] and Word("-l") in command for command in commands)
    prints_names = prints_names and Word("-printf") not in step.call.words
    return Stream(paths=tuple(found) if prints_names else (), local=True)
