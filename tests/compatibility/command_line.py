"""Prints what a `decisis.py` takes on its command line, as JSON: `python command_line.py PROGRAM [KNOWN]`.

It is one process, since one for each command would take a minute. KNOWN is an earlier output, whose commands and flags
are tried even if the help hides them.
"""

import io
import json
import re
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout


def help_of(main, command: str, *flags: str) -> tuple[bool, str]:
    """Whether it succeeds, and what it prints. With --help before the flags, no command ever runs."""
    sys.argv, printed = ["decisis", *command.split(), "--help", *flags], io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        try:
            main()
        except SystemExit as stop:
            return not stop.code, printed.getvalue()
    return True, printed.getvalue()


def describe(main, known: dict[str, list[str]]) -> dict[str, list[str]]:
    found, commands = {}, ["", *known]
    for command in commands:
        if command in found or not (shown := help_of(main, command))[0]:
            continue
        usage, _, below = shown[1].partition("\nCommands:\n")
        commands += [f"{command} {name}".strip() for name in re.findall(r"^  ([a-z][\w-]*)", below, re.MULTILINE)]
        facts = set()
        for column in re.findall(r"^  (-\S+(?: \S+)*)", usage, re.MULTILINE):
            value = "" if column.split()[-1].startswith("-") else " VALUE"
            facts |= {flag + value for flag in re.findall(r"(?<![\w-])--?[a-z][\w-]*", column) if flag != "--help"}
        hidden = {fact for fact in known.get(command, ()) if fact.startswith("-")} - facts
        facts |= {fact for fact in hidden if help_of(main, command, *fact.split())[0]}
        for choices in re.findall(r"[<{\[]([a-z-]+(?:\|[a-z-]+)+)[>}\]]", re.sub(r"\s", "", usage)):
            facts |= {f"takes {choice}" for choice in choices.split("|")}
        found[command] = sorted(facts)
    return found


if __name__ == "__main__":
    program, known = sys.argv[1], json.loads(sys.argv[2] if sys.argv[2:] else "{}")
    print(json.dumps(describe(runpy.run_path(program)["main"], known)))
