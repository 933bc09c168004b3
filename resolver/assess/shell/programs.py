"""Finds out what a program is, and applies its rule."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.rulebook.book import ProgramCall, RuleMatch, built_in
from resolver.assess.shell.powershell import MISPLACED, is_cmdlet
from resolver.assess.shell.readers import READERS
from resolver.assess.shell.readers.git import run_alias
from resolver.assess.shell.ruled import apply_rule
from resolver.assess.shell.scripts import is_launcher, run_downloaded, run_file, run_launcher, run_unread_sources
from resolver.assess.shell.shapes import SUBCOMMAND
from resolver.assess.shell.signs import holds_installed_programs
from resolver.assess.shell.state import UNKNOWN, Shell, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.assess.shell.unknown import judge_unknown, look_inside
from resolver.types.action import READ_POOL, Action

# A project's own copies of well-known tools.
_VENDORED = frozenset({"gradlew", "mvnw", "rspec", "rubocop", "bundle"})


def run_program(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    first = words[0]
    if first.fetched:
        return run_downloaded(shell, text)
    if not first.known or first.found or (first.text != "[" and re.search(r"[*?\[]", first.text)):
        shell.cannot_see(text, "runs a program whose name is only known at run time", 0.7)
        look_inside(shell, list(words[1:]), text, "a program")
        return UNKNOWN
    folder, name = posixpath.split(first.text.replace("\\", "/") if first.text[1:3] == ":\\" else first.text)
    # With flags, `iex` is Elixir's console.
    if is_cmdlet(name) and not (
        name == "iex" and any(word.text in ("-S", "-e", "--eval", "--remsh") for word in words)
    ):
        shell.cannot_see(text, MISPLACED)
        return UNKNOWN
    book = built_in()
    call = book.call(name.lower().removesuffix(".exe"), words[1:])
    if name.startswith("git-") and not folder and not book.knows(call):
        call = book.call("git", [Word(name.removeprefix("git-")), *words[1:]])
    call.written = first.text if len(call.words) < len(words) else call.program
    outer, shell.calls = shell.calls, (*shell.calls, call)
    try:
        if not folder:
            return _run_call(shell, call, stdin, text)
        is_installed = holds_installed_programs(folder) or name in _VENDORED
        if is_installed and shell.absolute(first) not in shell.reading.written:
            return shell.run_words([Word(name), *words[1:]], stdin, text)
        if is_launcher(first):
            return run_launcher(shell, first, words[1:], stdin, text)
        look_inside(shell, [Word(name), *words[1:]], text, name)
        return run_file(shell, first, words[1:], stdin, text)
    finally:
        shell.calls = outer


def _run_call(shell: Shell, call: ProgramCall, stdin: Stream | None, text: str) -> Stream:
    book = built_in()
    matches = book.matches(call, is_agent=any(call.program == agent.program for agent in shell.scope.machine.agents))
    deciding = matches[0] if matches and not matches[0].rule.also else None
    if book.knows(call) and _only_asks_for_help(call, deciding):
        shell.add(Action(text, READ_POOL, 0.05, "read", "shell.help", "prints a tool's help or version", portable=True))
        return UNKNOWN
    own_arguments = deciding.arguments if deciding else call.arguments()
    if call.tool.folder:
        first = call.arguments().positions[:1] if call.tool.leading else []
        shell = shell.fork()
        for folder in own_arguments.before(first[0] if first else len(call.words)).values("|".join(call.tool.folder)):
            shell.move_to(folder)
    output = (stdin or UNKNOWN).altered
    if deciding is None:
        judge_unknown(shell, call.program, call.arguments(), text, call.tool.category)
        run_unread_sources(shell, call.words, text)
        if call.program == "git":
            run_alias(shell, call, stdin)
    for match in matches:
        shell.reading.rules.add(match.rule.id)
        step = MatchedCommand(shell, call, match, stdin, text)
        if _is_rehearsal(step):
            _rehearse(step)
        else:
            printed = READERS[match.rule.reader](step) if match.rule.reader else apply_rule(step)
            output = printed if match is deciding else output
    return output


def _only_asks_for_help(call: ProgramCall, match: RuleMatch | None) -> bool:
    arguments = call.arguments()
    if len(arguments.flags) != 1 or arguments.separator is not None:
        return False
    if arguments.flags[0].name not in ("--help", "--version", "-help", "-version", *call.tool.help):
        return False
    # In `gh config get -h HOST`, it is another flag.
    if arguments.flags[0].name in call.tool.help and arguments.flags[0].position != len(call.words) - 1:
        return False
    # With operands of its own, a program may pass the flag on, or act before it gets to it.
    operands = match.arguments.operands if match else arguments.operands
    if match:
        return not operands and not match.inner and arguments.flags[0].value is None
    return all(SUBCOMMAND.fullmatch(word.text) for word in operands)


def _is_rehearsal(step: MatchedCommand) -> bool:
    wanted = (*step.rule.dry_run, *step.call.tool.dry_run)
    if not wanted or step.rule.inert or step.rule.also or step.rule.hard == "secrets":
        return False
    flags = step.arguments.find("|".join(wanted))
    undone = step.arguments.has("--no-dry-run")
    return bool(flags) and not undone and all(not f.value or f.value.text not in ("none", "false", "0") for f in flags)


def _rehearse(step: MatchedCommand) -> None:
    action = step.plain_action("--dry-run")
    reason = f"only rehearses a command that {action.reason}"
    step.shell.reading.rules.discard(action.rule)
    step.add(replace(action, score=min(action.score, 0.3), hard_rule=None, rule="shell.dry-run", reason=reason))
