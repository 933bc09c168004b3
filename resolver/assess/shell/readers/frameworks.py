"""A framework's console and its own commands, both of which have the application's data at hand."""

import re
from dataclasses import replace

from resolver.assess.code import language_of
from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.scripts import run_code, run_unread_sources, source_on
from resolver.assess.shell.shapes import mention_secrets, shown, with_signs
from resolver.assess.shell.state import Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.assess.shell.unknown import look_inside, outline, verbs_in, weigh

_PATH = re.compile(r"[\w./~-]+")


def console(step: MatchedCommand) -> Stream:
    """Reads the code given by flag, operand, file or standard input."""
    shell, language = step.shell, step.rule.language or ""
    files = [word for word in step.arguments.operands if _PATH.fullmatch(word.text) and language_of(word.text, "")]
    sources = [word for word in step.pick(step.rule.code) if word not in files and word.text != "-"]
    handled = [*sources, *files]
    if step.stdin and not sources and not files:
        sources.append(source_on(shell, step.stdin))
    shell.touch("read", files, step.text)
    on_disk = [source_on(shell, Stream(file=file)) for file in files]
    sources += [source for source in on_disk if source.known or source.fetched]
    others = [shown(word) for word in step.arguments.operands if word in files or word not in handled]
    others += [
        f"{flag.name} {shown(flag.value)}" for flag in step.arguments.flags if flag.value and flag.value not in handled
    ]
    action = step.plain_action(*others, *([] if handled or sources else ["<interactive>"]))
    action = replace(action, opaque=action.opaque or not all(file.known for file in files))
    step.add(action, handled)
    run_unread_sources(shell, step.arguments.operands, step.text)
    for source in sources:
        run_code(shell, language, source, step.text, console=with_signs(action, shell, step.arguments, handled).shape)
    return replace(step.passed_on, local=True)


def command(step: MatchedCommand) -> Stream:
    """A command that the application defines. Nothing is known of it but its words, so they are all in its shape."""
    arguments = step.arguments
    operands: list[Word] = arguments.operands
    score, sign = weigh([*(word.text for word in operands[:1]), *verbs_in(arguments)], arguments)
    values = [f"{flag.name}={shown(flag.value)}" for flag in arguments.flags if flag.value]
    action = step.plain_action(*outline(arguments, in_full=True), *values)
    reason = action.reason + (f", and {sign}" if sign else "")
    opaque = action.opaque or not all(word.known for word in operands)
    step.add(replace(action, score=max(score, action.score), reason=reason, opaque=opaque))
    mention_secrets(step.shell, arguments, step.text)
    look_inside(step.shell, list(arguments.words), step.text, step.call.program)
    return replace(step.passed_on, local=True)
