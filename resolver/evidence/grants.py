"""Answers that the person gave for more than one request, each with the reach that they chose."""

from collections import defaultdict

from resolver.evidence.coverage import Cover, Records, is_no_milder
from resolver.evidence.record import Record
from resolver.types.blocker import Reach
from resolver.types.features import Features, Step
from resolver.types.precedent import Precedent

HOUR = 3600
# The reach of a plain "always" on a command. The shape's own record keeps these.
USUAL = Reach(what="kind", where="project")


def default_reach(features: Features) -> Reach:
    """How far "always" goes when the person does not say. One deletion or plan says little about the next."""
    is_particular = any(step.category in ("delete", "request", "question") for step in features.steps)
    return Reach(what="exact", where="project") if is_particular else USUAL


def reach_of(precedent: Precedent) -> Reach | None:
    """None for an answer about one request alone."""
    if precedent.reach or not precedent.always:
        return precedent.reach
    return default_reach(precedent.features) if precedent.answer == "approve" else USUAL


class Grants:
    """Every "always" with another reach than the usual one, and the routine that the person has confirmed."""

    def __init__(self) -> None:
        # By shape or family, oldest first.
        self._approvals: defaultdict[str, list[tuple[Precedent, Reach, Step]]] = defaultdict(list)
        # By the whole request's shape.
        self._skips: defaultdict[str, list[tuple[Precedent, Reach]]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._approvals or self._skips)

    def add(self, precedent: Precedent, reach: Reach) -> None:
        if precedent.answer == "skip":
            self._skips[precedent.features.shape].append((precedent, reach))
        for step in precedent.features.steps if precedent.answer == "approve" else ():
            self._approvals[(reach.what == "family" and step.family) or step.shape].append((precedent, reach, step))

    def approval(self, step: Step, features: Features, records: Records, now: float) -> Cover | None:
        """The newest grant that reaches this action, unless the person has refused its like since."""
        record = records.here(step.shape, features)
        candidates = (*self._approvals.get(step.family or "", ()), *self._approvals.get(step.shape, ()))
        for grant, reach, given in reversed(candidates):
            is_same_shape = given.shape == step.shape
            if reach.what == "exact" and given.detail != step.detail:
                continue
            if not (given.definition == step.definition if is_same_shape else is_no_milder(grant, step)):
                continue
            if step.definition and not (is_same_shape or grant.always):
                continue  # a routine holds only the tasks that were confirmed with their definitions
            if _is_within(reach, grant, features, now) and not (record and _is_disputed(record, step, grant)):
                return Cover("standing" if grant.always else "confirmed", (grant,), 1)
        return None

    def skip(self, features: Features, records: Records, now: float) -> Cover | None:
        """The newest "always skip" that reaches this request, unless the person has approved it since."""
        for grant, reach in reversed(self._skips.get(features.shape, ())):
            record = records.here(features.shape, features)
            is_exact = reach.what == "exact"
            since = (one for one in (record.entries if record else ()) if one.precedent.at > grant.at)
            if any(one.precedent.answer != "skip" and (not is_exact or one.detail == features.detail) for one in since):
                continue
            if _is_within(reach, grant, features, now) and (not is_exact or grant.features.detail == features.detail):
                return Cover("standing", (grant,), 1)
        return None


def _is_within(reach: Reach, grant: Precedent, features: Features, now: float) -> bool:
    if reach.where == "everywhere":
        return True
    if grant.features.project != features.project:
        return False
    if reach.where == "session":
        return features.run is not None and grant.features.run == features.run
    return reach.where == "project" or grant.at <= now + 1 < grant.at + HOUR


def _is_disputed(record: Record, step: Step, grant: Precedent) -> bool:
    """A refusal of this very thing stands against any grant. A later one of its kind ends an "always"."""
    if step.detail in record.refused:
        return True
    return (record.refused_at if grant.always else record.unsettled_at) > grant.at
