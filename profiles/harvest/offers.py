"""The commonest low-risk commands that merely ran, for the person to confirm. Unconfirmed, they answer nothing."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from profiles.harvest.answers import Locate
from profiles.harvest.evidence import CommandTally, EvidenceStore
from resolver.types.blocker import Blocker
from resolver.types.features import INERT_SHAPE, Features

LOW_RISK = 0.3
FEWEST_RUNS = 10
MOST_OFFERS = 15
_COMMANDS_WEIGHED = 1000


@dataclass
class Offer:
    """Commands of one shape in one project. The blocker is the commonest of them."""

    blocker: Blocker
    request: Features
    runs: int = 0

    @property
    def id(self) -> str:
        return hashlib.sha256(f"offer {self.request.project} {self.request.shape}".encode()).hexdigest()[:16]


def offers(
    evidence: EvidenceStore,
    features_of: Callable[[Blocker], Features],
    locate: Locate,
    is_open: Callable[[Offer], bool],
) -> list[Offer]:
    """The commands to offer for confirmation.

    `is_open` says that the ledger neither answers it already nor holds a refusal of it.
    """

    def weighed(tally: CommandTally) -> Offer:
        repo = locate(tally.project).get("repo")
        blocker = Blocker(command=tally.command, project=tally.project, repo=repo)
        return Offer(blocker, features_of(blocker))

    found: dict[str, Offer] = {}
    for tally in evidence.commonest(_COMMANDS_WEIGHED):
        if not tally.command.strip():
            continue
        offer = weighed(tally)
        request = offer.request
        # One step, so that the person sees all that their yes covers.
        if (
            request.answerable
            and request.score <= LOW_RISK
            and len(request.steps) == 1
            and request.shape != INERT_SHAPE
        ):
            found.setdefault(offer.id, offer).runs += tally.ran
    common = [one for one in found.values() if one.runs >= FEWEST_RUNS and not evidence.is_settled(one.id)]
    projects = {one.blocker.project for one in common}
    against = [one for one in evidence.commonest(-1, refused=True) if one.project in projects and one.command.strip()]
    refused = {(one.project, step.shape) for one in (weighed(tally).request for tally in against) for step in one.steps}
    chosen: list[Offer] = []
    for offer in sorted(common, key=lambda one: -one.runs):
        if len(chosen) < MOST_OFFERS and (offer.request.project, offer.request.shape) not in refused and is_open(offer):
            chosen.append(offer)
    return chosen
