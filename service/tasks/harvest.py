"""Runs a harvest with this machine's folders, ledger and config, and erases what one has taken."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from profiles.agents import readers
from profiles.harvest import memory
from profiles.harvest.cases import Cases
from profiles.harvest.evidence import CallTally, open_evidence
from profiles.harvest.last_week import Week
from profiles.harvest.logs import Places, is_within
from profiles.harvest.offers import CONFIRMED, Offer, habits_taken_back, offers
from profiles.harvest.run import Harvest, HarvestFigures, Progress
from profiles.harvest.runs import assessed
from service.base.config import load_config
from service.base.errors import UserError
from service.base.home import Home
from service.base.workplace import workplace

if TYPE_CHECKING:
    from profiles.harvest.record import LedgerView
    from service.engine.engine import Engine

# Wraps a pass over the calls in a progress bar.
Track = Callable[[Sequence[CallTally]], Iterable[CallTally]]
SOURCES = sorted({*readers(), *memory.AGENTS, memory.NAME, CONFIRMED, "import"})


def harvest(
    home: Home, *, files: list[Path], dry_run: bool, progress: Progress, cases: Cases | None = None
) -> dict[str, HarvestFigures]:
    config = load_config(home.config)
    places = places_for(home, [*files, *map(Path, config.settings.harvest.files)])
    if not dry_run:
        home.prepare()
        home.ensure_mask_key()

    def open_record() -> "LedgerView":
        from ledger.database import Database
        from profiles.harvest.record import LedgerView
        from service.engine.rules import rules_in_force, this_machine

        _, rules = rules_in_force(this_machine(home, home.running_port() or config.settings.port), config.own_rules)
        rules = replace(rules, case_of=(cases or Cases()).under(rules))
        database = opened.enter_context(closing(Database(home.ledger))) if home.ledger.exists() or not dry_run else None
        return LedgerView(database, rules, dry_run=dry_run, relayed=home.editor_sessions)

    with ExitStack() as opened, open_evidence(home.evidence, scratch=dry_run) as evidence:
        return Harvest(places, evidence, open_record, _locate).run(progress)


def last_week_of(home: Home, progress: Progress) -> Week:
    places = places_for(home, list(map(Path, load_config(home.config).settings.harvest.files)))
    with open_evidence(home.evidence) as evidence:
        return Harvest(places, evidence, _no_ledger, _locate).last_week(progress)


def _no_ledger() -> "LedgerView":
    raise AssertionError("reading the last week needs no ledger")


def places_for(home: Home, files: list[Path]) -> Places:
    connected, here = home.connected_folders(), []
    with suppress(OSError, KeyError):
        here = [Path(workplace(str(Path.cwd()))["project"])]
    here = [path for path in here if path.is_relative_to(Path.home())]
    return Places(Path.home(), os.environ, connected, [path.expanduser().absolute() for path in files], here)


def _locate(folder: str) -> dict[str, str]:
    """A log can come from another system, whose paths mean nothing here."""
    with suppress(OSError, ValueError):
        if Path(folder).is_absolute():
            return workplace(folder)
    return {}


def open_offers(
    engine: "Engine", until: float | None = None, track: Track = iter, cases: Cases | None = None
) -> list[Offer]:
    """The routine in the harvested logs that is not confirmed yet.

    With `until`, it is the whole routine as it would have been offered at that time, confirmed since or not.
    """
    from ledger.reading import REFUSALS, TAKEN_BACK, Reading

    def stored(which: str) -> Reading:
        return Reading(engine.database, engine.rules, f"{which} AND (?2 IS NULL OR at < ?2)", until, reassess=False)

    case_of = (cases or Cases()).under(engine.rules)
    taken_back = habits_taken_back(stored(TAKEN_BACK))
    with open_evidence(engine.home.evidence) as evidence:
        return offers(
            assessed(track(evidence.commonest(until)), case_of, cache(_locate)),
            stored(REFUSALS),
            case_of,
            is_open=lambda id: until is not None or not engine.precedents.has(id),
            was_declined=lambda id: id in taken_back or evidence.is_settled(id),
        )


def settle_offers(engine: "Engine", *, accepted: Sequence[Offer], declined: Sequence[Offer] = ()) -> None:
    """Confirms the accepted offers. The declined ones are never ticked again."""
    if rows := [row for offer in accepted for row in offer.rows()]:
        engine.precedents.merge(list(enumerate(rows, 1)), "The routine", engine.rules, time.time())
    with open_evidence(engine.home.evidence) as evidence:
        for habit in (habit for offer in declined for habit in offer.habits):
            evidence.settle(habit.id, None)
        evidence.commit()


@dataclass(frozen=True)
class Forgotten:
    """How much `forget` erased."""

    precedents: int
    blockers: int
    events: int
    conversations: int
    passed_calls: int
    # Why, for each backup that could not be changed.
    backup_faults: list[str]


def forget(engine: "Engine", *, source: str | None, project: Path | None, dry_run: bool) -> Forgotten:
    from ledger.forgetting import erase, erase_in_backups

    if source is not None and source not in SOURCES:
        raise UserError(f"There is no source {source!r}. Choose from {', '.join(SOURCES)}.")
    # Logs name a folder as the agent saw it, with or without its symlinks.
    given = project and Path(os.path.normpath(project.expanduser().absolute()))
    folders = sorted({str(given), str(given.resolve())}) if given else []

    def is_chosen(blocker: dict[str, Any], via: str | None) -> bool:
        if source:
            # An answer in the agent's own dialog was read from its log too.
            return via in (f"harvest:{source}", source) or (via == "terminal" and blocker.get("agent") == source)
        return any(is_within(blocker.get(key), folder) for key in ("project", "cwd", "repo") for folder in folders)

    with open_evidence(engine.home.evidence, scratch=dry_run) as evidence:
        events = sum(evidence.forget(project=folder) for folder in folders)
        if source:
            events += evidence.forget(source=source)
        evidence.commit()
        erased = erase(engine.database, engine.rules, is_chosen, dry_run=dry_run)
    faults = [] if dry_run else erase_in_backups(engine.home.backups, engine.rules, is_chosen)
    if not dry_run and (cache_folder := engine.home.cache).is_dir():
        shutil.rmtree(cache_folder, ignore_errors=True)
        if (cache_folder / "index").exists():
            faults.append(f"{cache_folder} could not be emptied, and may still hold the text. Delete it.")
    return Forgotten(erased.precedents, erased.blockers, events, erased.conversations, erased.passed_calls, faults)
