"""Runs a harvest with this machine's folders, ledger and config, and erases what one has taken."""

import os
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.history import ReplayRow
from profiles.agents import readers
from profiles.harvest import memory
from profiles.harvest.evidence import open_evidence
from profiles.harvest.logs import Places, is_within
from profiles.harvest.offers import Offer, offers
from profiles.harvest.run import Harvest, HarvestFigures, Progress
from resolver.types.features import Features
from service.base.config import load_config
from service.base.errors import UserError
from service.base.home import Home
from service.base.workplace import workplace

if TYPE_CHECKING:
    from profiles.harvest.record import LedgerView
    from service.engine.engine import Engine

# The source of a precedent that the person confirmed from the offers.
CONFIRMED = "confirmed"
SOURCES = sorted({*readers(), *memory.AGENTS, memory.NAME, CONFIRMED, "import"})


def harvest(home: Home, *, files: list[Path], dry_run: bool, progress: Progress) -> dict[str, HarvestFigures]:
    config = load_config(home.config)
    places = _places(home, [*files, *map(Path, config.settings.harvest.files)])
    if not dry_run:
        home.prepare()
        home.ensure_mask_key()

    def open_record() -> "LedgerView":
        from ledger.database import Database
        from profiles.harvest.record import LedgerView
        from service.engine.rules import rules_in_force, this_machine

        _, rules = rules_in_force(this_machine(home, home.running_port() or config.settings.port), config.own_rules)
        database = opened.enter_context(closing(Database(home.ledger))) if home.ledger.exists() or not dry_run else None
        return LedgerView(database, rules, dry_run=dry_run)

    with ExitStack() as opened, open_evidence(home.evidence, scratch=dry_run) as evidence:
        return Harvest(places, evidence, open_record, _locate).run(progress)


def _places(home: Home, files: list[Path]) -> Places:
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


def open_offers(engine: "Engine") -> list[Offer]:
    settled: set[tuple[str, str]] | None = None

    def is_open(offer: Offer) -> bool:
        nonlocal settled
        settled = _refused_or_standing(engine) if settled is None else settled
        if (offer.request.project, offer.request.shape) in settled:
            return False
        return not any(action.stated for action in engine.resolver.assess(offer.blocker).assessment.actions)

    with open_evidence(engine.home.evidence) as evidence:
        return offers(evidence, engine.rules.features_of, _locate, is_open)


def _refused_or_standing(engine: "Engine") -> set[tuple[str, str]]:
    query = "SELECT request FROM precedents WHERE NOT retracted AND (answer != 'approve' OR always)"
    with engine.database.reading() as session:
        requests = (Features.from_json(row[0]) for row in session.connection().exec_driver_sql(query))
        return {(request.project, step.shape) for request in requests for step in request.steps}


def settle_offer(engine: "Engine", offer: Offer, *, accepted: bool) -> None:
    """Records the person's yes or no to an offer. Either way, it is not offered again."""
    if accepted:
        fields = offer.blocker.model_dump(exclude_defaults=True)
        row = ReplayRow(**fields, id=offer.id, answer="approve", always=True, source=CONFIRMED)
        engine.precedents.merge([(1, row)], "The offer", engine.rules, time.time())
    with open_evidence(engine.home.evidence) as evidence:
        evidence.settle(offer.id, None)
        evidence.commit()


@dataclass(frozen=True)
class Forgotten:
    """How much `forget` erased."""

    precedents: int
    blockers: int
    events: int
    conversations: int


def forget(engine: "Engine", *, source: str | None, project: Path | None, dry_run: bool) -> Forgotten:
    from ledger.forgetting import erase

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
    return Forgotten(erased.precedents, erased.blockers, events, erased.conversations)
