"""Where an action takes place."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from resolver.types.action import Action
from resolver.types.blocker import Blocker
from resolver.types.facts import Facts, Machine

# Gives a shell command's actions. It is handed in, because the shell's reader itself uses the other readers.
ReadShell = Callable[[str], list[Action]]


@dataclass(frozen=True, slots=True)
class Scope:
    """Where an action takes place: its project, folder, branch and machine."""

    project: str | None
    # None when it is not known, as after `cd "$SOMEWHERE"`.
    cwd: str | None
    home: str
    branch: str | None
    facts: Facts
    machine: Machine
    # The other machine or container that the action runs in, as under `ssh` or `docker exec`.
    remote: str | None = None
    # Worktrees of the project that the command itself adds, so that they are not on disk yet.
    new_worktrees: tuple[str, ...] = ()


# Stands in for the root of a blocker that names no folder, so that its relative paths count as the project's.
UNNAMED_PROJECT = "/<project>"
# A Windows drive as Git Bash, Cygwin and WSL spell it.
MOUNTED_DRIVE = re.compile(r"^/(?:mnt/|cygdrive/)?([A-Za-z])(?:/|$)")


def scope_of(blocker: Blocker, machine: Machine) -> Scope:
    project = blocker.project or blocker.cwd or UNNAMED_PROJECT
    cwd, home = blocker.cwd or project, blocker.home or machine.home
    if any(folder[1:2] == ":" for folder in (project, cwd, home)):
        project, cwd, home = (MOUNTED_DRIVE.sub(r"\1:/", folder) for folder in (project, cwd, home))
    return Scope(
        project=project,
        cwd=cwd,
        home=home,
        branch=blocker.branch,
        facts=machine.facts_for(blocker.host),
        machine=machine,
    )
