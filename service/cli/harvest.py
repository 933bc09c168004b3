"""The commands that learn from agents' logs, and erase what was learned: `harvest` and `forget`."""

import gc
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.base.errors import UserError
from service.base.home import Home
from service.base.terminal import AsJson, print_json, progress, say, shorten, table, warn
from service.cli.routine import confirm_unasked, offer_routine

if TYPE_CHECKING:
    from profiles.harvest.cases import Cases
    from profiles.harvest.run import HarvestFigures

commands = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
_FAULTS_SHOWN = 5
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@commands.command()
def harvest(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Read without asking. Confirms no routine.")] = False,
    accept: Annotated[bool, typer.Option("--accept", help="Confirm the low-risk routine, as Enter would.")] = False,
    dry_run: DryRun = False,
    file: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="Also read this generic JSON Lines log, or folder. Repeatable."),
    ] = None,
    as_json: AsJson = False,
    background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
) -> None:
    """Learn from your agents' logs and memory files. It only reads them, and takes each answer once."""
    from service.base.config import load_config
    from service.install.dialogue import HARVEST_CONSENT, agrees

    # By default, the collector would search the loaded modules and the assessed calls again and again.
    context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    home = Home.find()
    has_agreed = yes or home.evidence.exists() or load_config(home.config).settings.harvest.automatic
    if not (dry_run or has_agreed or agrees(HARVEST_CONSENT, yes=False)):
        return say("Nothing was read.")
    if background and hasattr(os, "nice"):
        os.nice(10)
    if not (as_json or background):
        return harvest_now(home, files=file or [], dry_run=dry_run, may_ask=not yes and _has_terminal(), accept=accept)
    from profiles.harvest.cases import Cases
    from service.cli.lists import import_quietly

    report = _read(home, file or [], dry_run, cases := Cases())
    lists = import_quietly(home, dry_run=dry_run)
    if background and not dry_run:
        from service.tasks.profile import ProfileService

        # Without the model, which the agents' own blockers need. What it finds waits for review.
        if (profile := ProfileService(home, "off")).store.claims_file.exists():
            profile.build()
    printed = {"dry_run": dry_run, "agents": {name: vars(figures) for name, figures in report.items()}, "lists": lists}
    print_json(printed | ({"confirmed": confirm_unasked(home, cases)} if accept and not dry_run else {}))


def harvest_now(
    home: Home, *, files: Sequence[Path] = (), dry_run: bool = False, may_ask: bool, accept: bool = False
) -> None:
    from profiles.harvest.cases import Cases
    from service.cli.lists import import_lists

    _show(report := _read(home, files, dry_run, cases := Cases()), dry_run=dry_run)
    import_lists(home, dry_run=dry_run, may_ask=may_ask and not accept)
    if not dry_run and (may_ask or accept or any(figures.files > figures.unchanged for figures in report.values())):
        offer_routine(home, cases, may_ask=may_ask, accept=accept)


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _read(home: Home, files: Sequence[Path], dry_run: bool, cases: "Cases") -> dict[str, "HarvestFigures"]:
    from service.tasks import harvest as harvesting

    return harvesting.harvest(
        home,
        files=list(files),
        dry_run=dry_run,
        progress=lambda logs: progress(logs, len(logs), "Reading logs"),
        cases=cases,
    )


def _show(report: dict[str, "HarvestFigures"], *, dry_run: bool) -> None:
    if not report:
        return say(f"No agent's logs or memory files were found under {Path.home()}.")
    rows = [
        (name, one.files, one.files - one.unchanged, one.approvals, one.refusals, one.events, len(one.unreadable))
        for name, one in report.items()
    ]
    table(("Source", "Files", "Changed", "Approvals", "Refusals", "Events", "Unreadable"), rows)
    for name, one in report.items():
        notes = [f"Would take {shorten(example)}" for example in one.examples if dry_run]
        if one.signals:
            notes.append("Signals: " + ", ".join(f"{signal} {count:,}" for signal, count in one.signals.most_common()))
        dropped = one.dropped.most_common()
        if one.bad_rows:
            dropped.append(("rows that could not be read", one.bad_rows))
        if dropped:
            notes.append("Left out: " + ", ".join(f"{what} {count:,}" for what, count in dropped))
        if notes:
            say("\n  ".join([f"\n{name}", *notes]))
    precedents = sum(one.approvals + one.refusals for one in report.values())
    taken = f"{_count(precedents, 'precedent')} and {_count(sum(one.events for one in report.values()), 'event')}"
    say(f"\nA harvest would add {taken}. Nothing was changed." if dry_run else f"\nAdded {taken}.", "bold")
    for name, one in report.items():
        for path, reason in list(one.unreadable.items())[:_FAULTS_SHOWN]:
            warn(f"Skipped {path}: {reason}.")
        if (more := len(one.unreadable) - _FAULTS_SHOWN) > 0:
            warn(f"Skipped {more:,} more of {name}'s files. --json lists them.")


@commands.command()
def forget(
    source: Annotated[
        str | None, typer.Option(metavar="AGENT", help="What this agent's logs gave, or `memory`.")
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="PATH", help="All from this folder and those in it.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Erase what came from one source or project, for good, and never harvest it again."""
    from service.cli.local import open_engine
    from service.install.dialogue import agrees
    from service.tasks import harvest as harvesting
    from service.tasks.profile import ProfileService

    if bool(source) == bool(project):
        raise UserError("Give either --source AGENT or --project PATH.")
    folder = Path(project).expanduser().absolute() if project else None
    name = source or str(folder)
    with open_engine() as engine:

        def erase(*, dry_run: bool) -> tuple[harvesting.Forgotten, str]:
            gone = harvesting.forget(engine, source=source, project=folder, dry_run=dry_run)
            counts = (
                _count(gone.precedents, "precedent"),
                _count(gone.blockers, "blocker"),
                *([_count(gone.conversations, "conversation")] if gone.conversations else []),
                *([_count(gone.passed_calls, "passed call")] if gone.passed_calls else []),
            )
            return gone, f"{', '.join(counts)} and {_count(gone.events, 'event')} from {name}"

        if not (yes or dry_run):
            question = f"Erase {erase(dry_run=True)[1]}, and never harvest from it again? "
            question += "This cannot be undone: it is erased from the backups too."
            if not agrees(question, yes=False, recommended=False):
                return say("Nothing was erased.")
        gone, what = erase(dry_run=dry_run)
    rules = 0 if dry_run else ProfileService(engine.home).forget()
    if as_json:
        return print_json({"dry_run": dry_run, **vars(gone)})
    if dry_run:
        return say(f"This would erase {what}. Nothing was changed.")
    say(f"Erased {what}. It will not be harvested again.")
    if rules:
        say(f"Your profile lost {_count(rules, 'accepted rule')} that rested only on that.")
        say("If you installed the profile, `decisis profile install` renews the copies in your agents' files.")
    for fault in gone.backup_faults:
        warn(f"{fault} Run this again once that is mended, or delete the backup.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
