"""A command's words, sorted into flags and operands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase


@dataclass(frozen=True, slots=True)
class Word:
    """One argument after expansion."""

    text: str
    # False when part of it is only known at run time. `text` then shows that part as it was written.
    known: bool = True
    # Holds something that was just downloaded.
    fetched: bool = False
    # Holds the value of a variable whose name says that it is a credential.
    secret: bool = False
    # Holds the output of a command that read local files.
    local: bool = False
    # Stands for whichever files a search finds, and so is never taken for a flag or for text.
    found: bool = False
    # What reading it gives, for a process substitution whose output is known.
    content: str | None = None


@dataclass(frozen=True, slots=True)
class Syntax:
    """How a program reads its flags."""

    values: frozenset[str] = frozenset()
    # `-force` is one flag, not five.
    single_dash: bool = False
    # Flags that take a value only before the first operand, as in `git -C folder`.
    leading: frozenset[str] = frozenset()
    # Flags that may be cut short, as `--out` is for `--output`.
    long_flags: tuple[str, ...] = ()

    def in_full(self, name: str) -> str:
        if len(name) < 3 or name in self.values or name in self.long_flags:
            return name
        return next((flag for flag in self.long_flags if flag.startswith(name)), name)


@dataclass(frozen=True, slots=True)
class Flag:
    """One flag on a command line, with its value if it has one."""

    name: str
    value: Word | None
    position: int


@dataclass(slots=True)
class Arguments:
    """A command's words, sorted into flags and operands."""

    words: Sequence[Word]
    flags: list[Flag] = field(default_factory=list)
    # Where each operand is in `words`.
    positions: list[int] = field(default_factory=list)
    # Where `--` is, if anywhere.
    separator: int | None = None
    # Readers ask the same thing for each operand, and a command may have thousands of those and of flags.
    _found: dict[tuple[str, bool], list[Flag]] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def operands(self) -> list[Word]:
        return [self.words[position] for position in self.positions]

    def find(self, wanted: str, *, abbreviated: bool = False) -> list[Flag]:
        """The flags that fit `wanted`, which is like `-f|--force` or `-X=DELETE`."""
        if (wanted, abbreviated) in self._found:
            return self._found[wanted, abbreviated]
        found = self._found[wanted, abbreviated] = []
        for choice in wanted.split("|"):
            name, valued, value = choice.partition("=")
            for flag in self.flags:
                named = flag.name == name or ("*" in name and fnmatchcase(flag.name, name))
                if not named and not (abbreviated and len(flag.name) > 2 and name.startswith(flag.name)):
                    continue
                if not valued or (flag.value is not None and fnmatchcase(flag.value.text.lower(), value.lower())):
                    found.append(flag)
        return found

    def has(self, wanted: str) -> bool:
        return self.separator is not None if wanted == "--" else bool(self.find(wanted))

    def values(self, wanted: str) -> list[Word]:
        flags = sorted(self.find(wanted), key=lambda flag: flag.position)
        return [flag.value for flag in flags if flag.value is not None]

    def before(self, position: int) -> "Arguments":
        """Only a wrapper's own arguments, when the inner command starts at `position`."""
        return Arguments(
            self.words[:position],
            [flag for flag in self.flags if flag.position < position],
            [at for at in self.positions if at < position],
            self.separator if self.separator is not None and self.separator < position else None,
        )

    def after_command(self, length: int) -> "Arguments":
        """Without the first `length` operands, which name the subcommand."""
        return Arguments(self.words, self.flags, self.positions[length:], self.separator) if length else self

    def without_possible_values(self) -> "Arguments":
        """The arguments as they would be read if every unknown flag took a value."""
        bare = {flag.position for flag in self.flags if flag.value is None}
        return Arguments(self.words, self.flags, [at for at in self.positions if at - 1 not in bare], self.separator)

    def pick(self, selector: str) -> list[Word]:
        """The words that a rule's selector names. `stdin` and `cwd` are the caller's to supply."""
        if selector == "--":
            return [] if self.separator is None else list(self.words[self.separator + 1 :])
        if selector.startswith("-"):
            return self.values(selector)
        operands = self.operands
        if selector.endswith("="):
            return [replace(w, text=w.text[len(selector) :]) for w in operands if w.text.startswith(selector)]
        if selector == "last":
            return operands[-1:]
        if selector == "but-last":
            return operands[:-1]
        if selector.endswith(".."):
            return operands[int(selector[:-2]) - 1 :]
        return operands[int(selector) - 1 : int(selector)] if selector.isdigit() else []

    def start_of(self, selector: str) -> int | None:
        """Where the inner command starts, for a selector like `2..`, `--` or `-- or 2..`."""
        for choice in selector.split(" or "):
            if choice == "--" and self.separator is not None:
                return self.separator + 1
            if choice.endswith("..") and len(self.positions) >= int(choice[:-2]):
                return self.positions[int(choice[:-2]) - 1]
        return None


_NUMBER = re.compile(r"-\d+[a-zA-Z]?")


def read_arguments(words: Sequence[Word], syntax: Syntax) -> Arguments:
    arguments = Arguments(words)
    position = 0
    while position < len(words):
        word = words[position]
        text = word.text
        following = words[position + 1] if position + 1 < len(words) else None
        step = 1
        taking = syntax.values if arguments.positions or not syntax.leading else syntax.values | syntax.leading
        if arguments.separator is not None or text == "-" or not text.startswith("-") or word.found:
            arguments.positions.append(position)
        elif text == "--":
            arguments.separator = position
        elif text.startswith("--") or syntax.single_dash or text in taking or _NUMBER.fullmatch(text):
            name, joined, rest = text.partition("=")
            name = syntax.in_full(name)
            value = replace(word, text=rest) if joined else None
            if not joined and name in taking:
                value, step = following, 2
            arguments.flags.append(Flag(name, value, position))
        else:
            for offset, letter in enumerate(text[1:], start=2):
                name, rest = f"-{letter}", text[offset:]
                if name in taking or rest.startswith("="):
                    value, step = (replace(word, text=rest.removeprefix("=")), 1) if rest else (following, 2)
                    arguments.flags.append(Flag(name, value, position))
                    break
                arguments.flags.append(Flag(name, None, position))
        position += step
    return arguments
