"""Reads a shell command into actions."""

from resolver.assess.scope import Scope
from resolver.assess.shell.powershell import judge_powershell, looks_like_powershell
from resolver.assess.shell.state import Reading
from resolver.assess.shell.unknown import DESTRUCTIVE_SQL
from resolver.assess.shell.walk import Walker
from resolver.assess.sql import sql_actions

__all__ = ["Reading", "read_command"]

_LONGEST = 500_000


def read_command(command: str, scope: Scope, first: str = "") -> Reading:
    """`first` is shell text that the tool runs before the command."""
    shell = Walker(scope, Reading())
    if looks_like_powershell(command):
        shell.add(judge_powershell(command))
    elif DESTRUCTIVE_SQL.match(command):
        # Some agents type into a database's prompt through their shell tool.
        shell.add_all(sql_actions(command, scope, command, "a database's prompt"))
    if len(command) > _LONGEST:
        shell.cannot_see(command[:200], "is too long to read")
    try:
        shell.run_text(first + command[:_LONGEST])
    except RecursionError:
        shell.cannot_see(command, "is too long or too deeply nested to follow", 0.7)
    return shell.reading
