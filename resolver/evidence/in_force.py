"""What the person's precedents answer without asking, as things stand. It asks the same code as a decision does."""

import hashlib
import json
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

from resolver.evidence.coverage import Cover, cover
from resolver.evidence.gather import approval_cover, skip_cover
from resolver.evidence.grants import USUAL, filed_under, has_lapsed
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.record import WINDOW, Record
from resolver.types.blocker import Decision, Reach
from resolver.types.features import Features, Step
from resolver.types.precedent import Precedent, TakenBack

Origin = Literal["always", "confirmed", "settled", "when_asked"]
# How many of a shape's latest requests are tried for one that is settled.
_TRIED = 12


class Learned(NamedTuple):
    """One grant that comes from answers, rather than from the config."""

    answer: Decision
    reach: Reach
    # The answers that it rests on, newest first, each with the action that it approved. A skip has none.
    grounds: tuple[tuple[Precedent, Step | None], ...]
    origin: Origin
    answers: int = 1
    condition: str | None = None

    @property
    def features(self) -> Features:
        return self.grounds[0][0].features

    @property
    def subject(self) -> Step | Features:
        return self.grounds[0][1] or self.features

    @property
    def key(self) -> str:
        """Its shape or family."""
        step = self.grounds[0][1]
        return filed_under(self.reach, step) if step else self.features.shape

    @property
    def id(self) -> str:
        """The same for as long as its reach is, whichever answers it rests on."""
        (precedent, _), reach = self.grounds[0], self.reach
        places = {"everywhere": None, "project": self.features.project}
        detail = self.subject.detail if reach.what == "exact" else None
        named = [self.answer, self.key, reach.what, detail, places.get(reach.where, precedent.id)]
        return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:12]

    def notes(self, now: float) -> dict[str, TakenBack]:
        """What takes it back, by precedent. Each of them gets one, so that retracting one does not restore it."""
        return {
            precedent.id: TakenBack(at=now, answer=self.answer, reach=self.reach, part=step and step.detail)
            for precedent, step in self.grounds
        }


def in_force(index: PrecedentIndex, now: float) -> Iterator[Learned]:
    """Of two with one id, the later is the firmer, and stands for both. The index may learn between any two."""
    origins: dict[str, Origin] = {}
    for one in chain(list(_given(index, now)), _on_record(index, now), _when_asked(index, now)):
        earlier = origins.get(id := one.id)
        if one.features.answerable and (earlier is None or (one.origin == "always" and earlier != "always")):
            origins[id] = one.origin
            yield one


def taken_back(index: PrecedentIndex, now: float) -> list[tuple[Learned, dict[str, TakenBack]]]:
    """Each grant as it was last taken back, with the notes that did it."""
    latest: dict[str, tuple[Learned, dict[str, TakenBack]]] = {}
    for precedent, taken, step in sorted(index.taken_back, key=lambda note: (note.taken.at, note.precedent.at)):
        origin: Origin = "always" if precedent.always else "confirmed" if precedent.reach else "settled"
        one = Learned(taken.answer, taken.reach, ((precedent, step),), origin)
        if not has_lapsed(taken.reach, precedent, now):
            earlier = latest[one.id][1] if one.id in latest else {}
            latest[one.id] = (
                one,
                {id: note for id, note in earlier.items() if note.at == taken.at} | {precedent.id: taken},
            )
    return list(latest.values())


def _given(index: PrecedentIndex, now: float) -> Iterator[Learned]:
    for grant, reach, step in index.grants.not_ended(index.records, now):
        if grant.at >= _taken_back_at(index, reach, grant, step, now):
            yield Learned(grant.answer, reach, ((grant, step),), "always" if grant.always else "confirmed")


def _taken_back_at(index: PrecedentIndex, reach: Reach, grant: Precedent, step: Step | None, now: float) -> float:
    """When all of the grant was last taken back. A narrower note leaves the rest of it in force."""
    # A request at the far edge of the grant: in no known project, with no known detail.
    features = grant.features
    if reach.where == "everywhere":
        features = features._replace(project="\0")
    elif reach.where != "session":
        features = features._replace(run=None)
    if reach.where == "project":
        now = float("inf")
    if step is None:
        other = tuple(one._replace(detail="\0") for one in features.steps)
        return index.taken_back.skips_since(features if reach.what == "exact" else features._replace(steps=other), now)
    if reach.what != "exact":
        step = step._replace(detail="\0", shape=filed_under(reach, step))
    return index.taken_back.approvals_since(step, features, now)


def _on_record(index: PrecedentIndex, now: float) -> Iterator[Learned]:
    for project, records in list(index.records.shapes.items()):
        for shape, record in list(records.items()) if project is not None else ():
            for features, step in _approved(record, shape):
                found = approval_cover(step, features, index, now, with_grants=False)
                if found.kind in ("standing", "settled"):
                    yield _approval(found, step, features, "always" if found.kind == "standing" else "settled")
                    break
            for features in {p.features.detail: p.features for p in record.refused.values()}.values():
                if features.shape == shape and (refusals := skip_cover(features, index, now, with_grants=False)):
                    yield _skip(refusals, features, record)


def _when_asked(index: PrecedentIndex, now: float) -> Iterator[Learned]:
    for records in list(index.when_asked.shapes.values()):
        for shape, record in list(records.items()):
            for features, step in _approved(record, shape):
                found = cover(step, features, index.when_asked)
                found = index.taken_back.what_is_left(found, step, features, index.when_asked, now)
                if found.kind == "settled":
                    yield _approval(found, step, features, "when_asked")
                    break


def _approved(record: Record, shape: str) -> Iterator[tuple[Features, Step]]:
    """Its latest approved requests, outside any session. Where answers conflict, some may be settled and others not."""
    for precedent, detail in record.entries[: -_TRIED - 1 : -1]:
        features = precedent.features
        step = next((step for step in features.steps if (step.shape, step.detail) == (shape, detail)), None)
        if step and precedent.answer == "approve" and features.answerable:
            yield features._replace(run=None), step


def _approval(found: Cover, step: Step, features: Features, origin: Origin) -> Learned:
    own = [one for one in found.precedents if one.features.project == features.project]
    grounds = tuple((one, next(s for s in one.features.steps if s.shape == step.shape)) for one in own)
    return Learned("approve", USUAL, grounds, origin, found.here + found.elsewhere, found.condition)


def _skip(found: Cover, features: Features, record: Record) -> Learned:
    is_standing = found.kind == "standing"
    is_mixed = any(entry.precedent.answer == "approve" for entry in record.entries[-WINDOW:])
    is_exact = found.condition == "target" or (is_standing and (is_mixed or record.standing is None))
    reach = Reach(what="exact") if is_exact else USUAL
    grounds = tuple((one, None) for one in found.precedents)
    condition = None if is_exact else found.condition
    return Learned("skip", reach, grounds, "always" if is_standing else "settled", found.here, condition)
