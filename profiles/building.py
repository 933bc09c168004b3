"""Builds the profile, or brings it up to date. It can be stopped at any point, and goes on from there."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from profiles import distil, synthesis
from profiles.claims import Claim
from profiles.harvest.events import Event
from profiles.patterns import patterns
from profiles.phrasing import claims_from
from profiles.sources import Sources
from profiles.store import Claims, Store
from profiles.synthesis import Difference
from profiles.words import one_line
from resolver.consult.consult import Model, ModelError

Track = Callable[[Iterable[Any], int, str], Iterable[Any]]
COVERED = "covered"
_FAILURES_IN_A_ROW = 3


class Built(Difference):
    """What one build of the profile read, dropped and left for later."""

    events_read: int = 0
    # Proposals of the model's that their sources did not bear out, and events in which it found no rule.
    dropped: int = 0
    # Events that no model has read yet.
    unread: int = 0
    problem: str | None = None


def build(
    store: Store,
    sources: Sources,
    model: Model | None,
    track: Track,
    limit: int | None = None,
    may_read: Callable[[Event], bool] = lambda _event: True,
) -> Built:
    """`may_read` says which events the model may be given."""
    covered: dict[str, str] = store.note(COVERED, {})
    events, found = list(sources.events.values()), list(claims_from(patterns(sources.observations)))
    with store.changing() as claims:
        before = {id: claim.model_copy(deep=True) for id, claim in claims.items()}
        synthesis.adopt_patterns(claims, found)
        drop_lost_evidence(claims, sources, even_accepted=False)
        events = [event for event in events if not _is_an_echo(event, claims.values())]
        new = [event for event in events if event.id not in covered]
        for event in new:
            verbatim = [synthesis.add(claims, claim) for claim in distil.in_their_words(event)]
            covered[event.id] = "done" if verbatim else "words"
        synthesis.synthesise(claims)
    store.set_note(COVERED, covered)

    waiting = [event for event in events if covered[event.id] == "words" and may_read(event)]
    waiting.sort(key=lambda event: -event.score)
    dropped, problem = _ask_model(store, waiting[:limit], model, covered, track) if model else (0, None)
    with store.changing() as claims:
        synthesis.synthesise(claims)
        difference = Difference.between(before, claims)
    unread = sum(covered[event.id] == "words" for event in waiting)
    return Built(**dict(difference), events_read=len(new), dropped=dropped, unread=unread, problem=problem)


def _ask_model(
    store: Store, events: Sequence[Event], model: Model, covered: dict[str, str], track: Track
) -> tuple[int, str | None]:
    dropped = failures = 0
    for event in track(events, len(events), f"Reading with {model.name}"):
        try:
            claim = distil.distilled(event, model)
            with store.changing() as claims:
                synthesis.add(claims, claim)
        except distil.Unsupported:
            dropped += 1
        except ModelError as error:
            if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                return dropped, str(error)
            continue
        covered[event.id], failures = "done", 0
        store.set_note(COVERED, covered)
    return dropped, None


def _is_an_echo(event: Event, claims: Iterable[Claim]) -> bool:
    """The profile's own wording, pasted or repeated back, is no evidence for it."""
    said = one_line(event.said)
    repeated = (claim for claim in claims if claim.origin not in ("words", "hand") and claim.do in said)
    return "**Evidence:** [" in said or not all(map(_is_verbatim, repeated))


def _is_verbatim(claim: Claim) -> bool:
    return any(claim.do.lower().rstrip(".") in one.quote.lower() for one in claim.evidence)


def drop_lost_evidence(claims: Claims, sources: Sources, *, even_accepted: bool) -> None:
    """Removes evidence whose source is gone.

    An accepted rule outlives its sources, as on a new machine, unless the person asks for them to be forgotten.
    """
    for claim in list(claims.values()):
        kept = [one for one in claim.evidence if not sources.is_forgotten(one)]
        if claim.status in ("accepted", "rejected") and not even_accepted:
            if claim.evidence and not kept and claim.status == "accepted":
                claim.notice = "What it rests on is no longer there. Keep it, or reject it."
        elif len(kept) < len(claim.evidence):
            claim.evidence = kept
            claim.tentative = claim.is_thin
            if not kept:
                del claims[claim.id]
