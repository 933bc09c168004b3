"""Where an action takes place."""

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


def scope_of(blocker: Blocker, machine: Machine) -> Scope:
    project = blocker.project or blocker.cwd or UNNAMED_PROJECT
    return Scope(
        project=project,
        cwd=blocker.cwd or project,
        home=blocker.home or machine.home,
        branch=blocker.branch,
        facts=machine.facts_for(blocker.host),
        machine=machine,
    )
