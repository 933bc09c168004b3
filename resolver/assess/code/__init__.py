"""Judges inline code and scripts by their effects."""

import posixpath
import re
import shlex

from resolver.assess.code.effects import Effects
from resolver.assess.code.patterns import read_by_patterns
from resolver.assess.code.python import read_python
from resolver.assess.code.tables import TABLES
from resolver.assess.scope import ReadShell, Scope
from resolver.assess.tables import by_name
from resolver.types.action import Action

__all__ = ["code_actions", "language_of", "read_code"]

_BY_EXTENSION = by_name(
    {
        "shell": "sh bash zsh ksh command",
        "python": "py pyw",
        "javascript": "js mjs cjs jsx ts mts cts tsx",
        "ruby": "rb rake",
        "perl": "pl pm",
        "php": "php",
        "lua": "lua",
        "elixir": "exs",
        "r": "r",
        "awk": "awk",
        "powershell": "ps1",
        "batch": "bat cmd",
    }
)
_BY_PROGRAM = by_name(
    {
        "shell": "shell sh bash zsh ksh dash ash",
        "python": "python pypy ipython py uv",
        "javascript": "javascript typescript js ts node nodejs deno bun tsx ts-node zx",
        "ruby": "ruby jruby",
        "perl": "perl",
        "php": "php",
        "lua": "lua luajit",
        "elixir": "elixir",
        "r": "r rscript",
        "awk": "awk gawk mawk nawk",
        "powershell": "powershell pwsh",
    }
)
_LONGEST_SOURCE = 200_000


def language_of(path: str, source: str) -> str | None:
    """A script's language, by its `#!` line or else its name. None if it is not a script."""
    if source.startswith("#!"):
        for word in source[2:200].partition("\n")[0].split():
            if language := _language_of_program(word):
                return language
    return _BY_EXTENSION.get(posixpath.splitext(path)[1][1:].lower())


def code_actions(language: str, source: str, scope: Scope, text: str, shell: ReadShell) -> list[Action]:
    """What the code does beyond computing, printing and reading the project. `language` may name an interpreter."""
    if _language_of_program(language) == "shell":
        return shell(source)
    if language == "powershell":
        return shell(shlex.join(["pwsh", "-Command", source]))
    return read_code(language, source, scope, text, shell).actions()


def read_code(language: str, source: str, scope: Scope, text: str, shell: ReadShell, console: str = "") -> Effects:
    """Reads code in any language but the shell's. `console` is the shape of the framework console that runs it."""
    language = _language_of_program(language) or language
    effects = Effects(language, source, scope, text, shell, console)
    try:
        if len(source) > _LONGEST_SOURCE:
            effects.note("unreadable")
        elif language == "python":
            read_python(source, effects)
        elif "calls" in TABLES.get(language, ()):
            read_by_patterns(language, source, effects)
        else:
            effects.note("unknown-language")
    except RecursionError:
        effects.note("unreadable")
    return effects


def _language_of_program(program: str) -> str | None:
    return _BY_PROGRAM.get(re.sub(r"[\d.]*(\.exe)?$", "", posixpath.basename(program).lower(), count=1))
