"""Reads a shell command into actions."""

from resolver.assess.places import is_windows
from resolver.assess.scope import Scope
from resolver.assess.shell.powershell import MISPLACED, looks_like_powershell
from resolver.assess.shell.scripts import grave
from resolver.assess.shell.state import Reading
from resolver.assess.shell.unknown import DESTRUCTIVE_SQL
from resolver.assess.shell.walk import Walker
from resolver.assess.sql import sql_actions

__all__ = ["Reading", "read_command"]

_LONGEST = 500_000


def read_command(command: str, scope: Scope, first: str = "", language: str = "shell") -> Reading:
    """`first` is POSIX shell text that the tool runs before the command, which may be `powershell` or `batch`."""
    reading = _read(command, scope, first, language)
    is_misplaced = looks_like_powershell(command) or any(action.reason == MISPLACED for action in reading.actions)
    if language != "shell" or not is_misplaced:
        return reading
    # On Windows, some agents give their PowerShell tool a POSIX shell's name. Elsewhere it is not known what runs it.
    other = Walker(scope, _read(command, scope, first, "powershell"))
    if is_windows(scope) and "`" not in command:
        other.add_all(grave(reading.actions))
    else:
        other.add_all(reading.actions)
        other.cannot_see(command, MISPLACED)
    other.reading.calls |= reading.calls
    return other.reading


def _read(command: str, scope: Scope, first: str, language: str) -> Reading:
    shell = Walker(scope, Reading())
    if DESTRUCTIVE_SQL.match(command):
        # Some agents type into a database's prompt through their shell tool.
        shell.add_all(sql_actions(command, scope, command, "a database's prompt"))
    if len(command) > _LONGEST:
        shell.cannot_see(command[:200], "is too long to read")
    try:
        if first:
            shell.run_text(first)
        shell.run_in(language, command[:_LONGEST])
    except RecursionError:
        shell.cannot_see(command, "is too long or too deeply nested to follow", 0.7)
    return shell.reading
