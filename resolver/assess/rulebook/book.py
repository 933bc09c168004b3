"""Loads the built-in risk rules, and finds those that match a command."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files

from resolver.assess.rulebook.arguments import Arguments, Syntax, Word, read_arguments
from resolver.assess.rulebook.rule import Conditions, Rule, RuleFile, Tool
from resolver.types.action import DANGEROUS


@dataclass(slots=True)
class ProgramCall:
    """A program with its arguments."""

    # The tool's first name, whichever of its names was used.
    program: str
    words: Sequence[Word]
    tool: Tool
    # The program as it was written, with any folder.
    written: str = ""
    _readings: dict[tuple[tuple[str, ...], tuple[str, ...]], Arguments] = field(default_factory=dict)

    def arguments(self, values: tuple[str, ...] = (), switches: tuple[str, ...] = ()) -> Arguments:
        if (values, switches) not in self._readings:
            taking = frozenset(self.tool.values).union(values).difference(switches)
            syntax = Syntax(taking, self.tool.single_dash, frozenset(self.tool.leading), self.tool.long_flags)
            self._readings[values, switches] = read_arguments(self.words, syntax)
        return self._readings[values, switches]


@dataclass(frozen=True, slots=True)
class RuleMatch:
    """A rule that matches a command, with the command's words divided as that rule reads them."""

    rule: Rule
    # The program and its subcommands as they were given.
    head: tuple[str, ...]
    # What follows the subcommands, up to an inner command.
    arguments: Arguments
    inner: Sequence[Word]

    @property
    def precedence(self) -> tuple[bool, int, float]:
        rule = self.rule
        counted = (rule.operand, rule.no_operand, rule.min_operands, rule.max_operands is not None)
        return rule.hard is not None, len(self.head) + len(rule.with_) + sum(map(bool, counted)), rule.score


@cache
def _steps(pattern: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(step.split("|")) for step in pattern.split())


def _needed_words(pattern: str) -> frozenset[str]:
    """A command must have one of these to fit the pattern. Empty if it need have none in particular."""
    choices = next(iter(_steps(pattern)[1:]), ())
    return frozenset() if any("*" in choice for choice in choices) else frozenset(choices)


def _consumed(steps: Sequence[tuple[str, ...]], words: Sequence[str]) -> int | None:
    """How many of the words the subcommand pattern covers, or None if it does not fit."""
    if not steps:
        return 0
    if steps[0] == ("**",):
        for skipped in range(min(len(words), 6)):
            if (rest := _consumed(steps[1:], words[skipped:])) is not None:
                return skipped + rest
        return None
    if not words or not (words[0] in steps[0] or any("*" in c and fnmatchcase(words[0], c) for c in steps[0])):
        return None
    rest = _consumed(steps[1:], words[1:])
    return None if rest is None else rest + 1


def _holds(rule: Conditions, arguments: Arguments, abbreviated: bool) -> bool:
    operands = arguments.operands
    return (
        all(arguments.has(wanted) or arguments.find(wanted, abbreviated=abbreviated) for wanted in rule.with_)
        and not any(arguments.has(unwanted) for unwanted in rule.without)
        and len(operands) >= rule.min_operands
        and (rule.max_operands is None or len(operands) <= rule.max_operands)
        and (rule.operand is None or any(re.search(rule.operand, word.text) for word in operands))
        and (rule.no_operand is None or not any(re.search(rule.no_operand, word.text) for word in operands))
    )


def _subcommands(call: ProgramCall, arguments: Arguments) -> list[str]:
    texts = [arguments.words[position].text for position in arguments.positions[:10]]
    return [text.lower() for text in texts] if call.tool.ignore_case else texts


def _is_excepted(rule: Conditions, call: ProgramCall, arguments: Arguments) -> bool:
    return any(_consumed(_steps(other), _subcommands(call, arguments)) is not None for other in rule.except_)


def _match(rule: Rule, pattern: str, call: ProgramCall) -> RuleMatch | None:
    arguments = call.arguments(rule.values, rule.switches)
    steps = _steps(pattern)[1:]
    length = _consumed(steps, words := _subcommands(call, arguments)) if steps else 0
    if length is None and rule.hard and arguments.flags:
        # A flag that we do not know may take a value, which must not hide the subcommand after it.
        arguments = arguments.without_possible_values()
        length = _consumed(steps, words := _subcommands(call, arguments))
    if length is None or _is_excepted(rule, call, arguments):
        return None
    head = (call.program, *words[:length]) if length else (call.program,)
    arguments = arguments.after_command(length)
    inner: Sequence[Word] = ()
    if rule.inner and (start := arguments.start_of(rule.inner)) is not None:
        inner, arguments = call.words[start:], arguments.before(start)
    abbreviated = call.tool.abbreviates and (rule.hard is not None or rule.score >= DANGEROUS)
    return RuleMatch(rule, head, arguments, inner) if _holds(rule, arguments, abbreviated) else None


def _merged(first: Tool, second: Tool) -> Tool:
    update = {
        key: tuple(dict.fromkeys(value + getattr(second, key)))
        if isinstance(value, tuple)
        else value or getattr(second, key)
        for key, value in first
    }
    return first.model_copy(update=update)


class Rulebook:
    """The built-in risk rules, indexed by program."""

    def __init__(self, sources: Iterable[RuleFile]) -> None:
        sources = list(sources)
        self.rules = [rule for source in sources for rule in source.rule]
        self._tools: dict[str, Tool] = {}
        for tool in (tool for source in sources for tool in source.tool):
            earlier = next((self._tools[name] for name in tool.names if name in self._tools), None)
            merged = _merged(earlier, tool) if earlier else tool
            self._tools.update(dict.fromkeys(merged.names, merged))
        self._by_program: dict[str, list[tuple[Rule, str, frozenset[str]]]] = defaultdict(list)
        for rule in self.rules:
            for pattern in rule.command:
                for program in {self._first_name(name) for name in _steps(pattern)[0]}:
                    self._by_program[program].append((rule, pattern, _needed_words(pattern)))
        self._for_agents = [
            (rule, pattern, _needed_words(pattern))
            for rule in self.rules
            if rule.every_agent
            for pattern in rule.command
        ]
        self._globs = [name for name in (*self._tools, *self._by_program) if "*" in name or "[" in name]

    def _first_name(self, name: str) -> str:
        return self._tools[name].names[0] if name in self._tools else name

    def call(self, name: str, words: Sequence[Word]) -> ProgramCall:
        if name not in self._tools and name not in self._by_program:
            name = next((glob for glob in self._globs if fnmatchcase(name, glob)), name)
        program = self._first_name(name)
        return ProgramCall(program, words, self._tools.get(program) or _PLAIN)

    def knows(self, call: ProgramCall) -> bool:
        return call.program in self._by_program

    def matches(self, call: ProgramCall, *, is_agent: bool = False) -> list[RuleMatch]:
        """The rule that decides, if any, and then those that add to it."""
        given = {word.text.lower() if call.tool.ignore_case else word.text for word in call.words}
        candidates = self._by_program.get(call.program, [])
        found = [
            match
            for rule, pattern, needed in (candidates + self._for_agents if is_agent else candidates)
            if not (needed and needed.isdisjoint(given)) and (match := _match(rule, pattern, call))
        ]
        deciding = [match for match in found if not match.rule.also]
        best = [max(deciding, key=lambda match: match.precedence)] if deciding else []
        return best + list({match.rule.id: match for match in found if match.rule.also}.values())

    def fits(self, conditions: Conditions, call: ProgramCall) -> bool:
        """Whether one of the person's own rules is about this call."""
        arguments = call.arguments(conditions.values, conditions.switches)
        for pattern in conditions.command:
            programs, *steps = _steps(pattern)
            if not any(fnmatchcase(call.program, self.call(name, ()).program) for name in programs):
                continue
            length = _consumed(steps, _subcommands(call, arguments))
            if length is None or _is_excepted(conditions, call, arguments):
                continue
            if _holds(conditions, arguments.after_command(length), abbreviated=False):
                return True
        return False


_PLAIN = Tool(names=())


@cache
def built_in() -> Rulebook:
    folder = files("resolver.assess") / "rules"
    entries = sorted((entry for entry in folder.iterdir() if entry.name.endswith(".toml")), key=lambda e: e.name)
    sources = []
    for entry in entries:
        try:
            sources.append(RuleFile.model_validate(tomllib.loads(entry.read_text(encoding="utf-8"))))
        except ValueError as error:
            raise ValueError(f"{entry.name}: {error}") from error
    return Rulebook(sources)
