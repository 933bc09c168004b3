"""`java`: the jar, module or class is the program, and the words after it are that program's."""

import re

from resolver.assess.rulebook.arguments import Syntax, read_arguments
from resolver.assess.shell.ruled import apply_rule
from resolver.assess.shell.scripts import run_downloaded, run_unread_sources
from resolver.assess.shell.shapes import shown
from resolver.assess.shell.state import Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.assess.shell.unknown import judge_unknown

# They change only memory, speed or reporting.
_TUNING = re.compile(r"-X(m[nsx]|ss)\w+|-XX:[+-]\w+|-ea|-server|-verbose\S*|--enable-preview|-Dfile\.encoding=\S+")


def java(step: MatchedCommand) -> Stream:
    if not step.match.inner:
        return apply_rule(step)
    main, *given = step.match.inner
    if main.fetched or step.shell.content_of(main).fetched:
        return run_downloaded(step.shell, step.text)
    if not main.known:
        step.shell.cannot_see(step.text, "runs a program whose name is only known at run time")
    options = [shown(word) for word in step.arguments.words if not _TUNING.fullmatch(word.text)]
    program = " ".join(["java", *options, shown(main)])
    judge_unknown(step.shell, program, read_arguments(given, Syntax()), step.text, "run")
    run_unread_sources(step.shell, [main], step.text)
    return step.passed_on
