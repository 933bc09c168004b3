"""Answers that the person gave for more than one request, each with the reach that they chose."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from resolver.evidence.coverage import Cover, Records, is_no_milder
from resolver.evidence.record import Record
from resolver.types.blocker import Reach
from resolver.types.features import Features, Step
from resolver.types.precedent import Precedent

NEVER = float("-inf")
# In seconds. No agent reliably says that a session is over, so a day ends it.
_LASTS = {"hour": 3600, "session": 86_400}
# The reach of a plain "always" on a command. The shape's own record keeps these.
USUAL = Reach(what="kind", where="project")


def default_reach(features: Features) -> Reach:
    return default_reach_for(step.category for step in features.steps)


def default_reach_for(categories: Iterable[str]) -> Reach:
    """How far "always" goes when the person does not say. One deletion or plan says little about the next."""
    is_particular = any(category in ("delete", "request", "question") for category in categories)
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
            self._approvals[filed_under(reach, step)].append((precedent, reach, step))

    def approval(
        self, step: Step, features: Features, records: Records, now: float, since: float = NEVER
    ) -> Cover | None:
        """The newest grant that reaches this action, unless the person has refused its like since."""
        record = records.here(step.shape, features)
        candidates = (*self._approvals.get(step.family or "", ()), *self._approvals.get(step.shape, ()))
        for grant, reach, given in reversed(candidates):
            is_same_shape = given.shape == step.shape
            if grant.at < since or (reach.what == "exact" and given.detail != step.detail):
                continue
            if not (given.definition == step.definition if is_same_shape else is_no_milder(grant, step)):
                continue
            if step.definition and not (is_same_shape or grant.always):
                continue  # a routine holds only the tasks that were confirmed with their definitions
            if is_within(reach, grant, features, now) and not (record and _is_disputed(record, step, grant)):
                return Cover("standing" if grant.always else "confirmed", (grant,), 1)
        return None

    def skip(self, features: Features, records: Records, now: float, since: float = NEVER) -> Cover | None:
        """The newest "always skip" that reaches this request, unless the person has approved it since."""
        for grant, reach in reversed(self._skips.get(features.shape, ())):
            is_exact = reach.what == "exact"
            if grant.at < since or _was_approved_since(grant, features, records, is_exact=is_exact):
                continue
            if is_within(reach, grant, features, now) and (not is_exact or grant.features.detail == features.detail):
                return Cover("standing", (grant,), 1)
        return None

    def not_ended(self, records: Records, now: float) -> Iterator[tuple[Precedent, Reach, Step | None]]:
        """Newest first for each shape. An answer against ends a grant only for that shape in that project."""
        for grant, reach, step in (one for found in self._approvals.values() for one in reversed(found)):
            record = records.here(step.shape, grant.features)
            tested = step if reach.what == "exact" else step._replace(detail="")
            is_ended = reach.what != "family" and record and _is_disputed(record, tested, grant)
            if not has_lapsed(reach, grant, now) and (reach.where == "everywhere" or not is_ended):
                yield grant, reach, step
        for grant, reach in (one for skips in self._skips.values() for one in reversed(skips)):
            is_ended = _was_approved_since(grant, grant.features, records, is_exact=reach.what == "exact")
            if not has_lapsed(reach, grant, now) and (reach.where == "everywhere" or not is_ended):
                yield grant, reach, None


def filed_under(reach: Reach, step: Step) -> str:
    return (reach.what == "family" and step.family) or step.shape


def has_lapsed(reach: Reach, grant: Precedent, now: float) -> bool:
    return reach.where in _LASTS and not grant.at <= now + 1 < grant.at + _LASTS[reach.where]


def is_within(reach: Reach, grant: Precedent, features: Features, now: float) -> bool:
    if reach.where == "everywhere":
        return True
    if grant.features.project != features.project:
        return False
    is_other_session = reach.where == "session" and (features.run is None or grant.features.run != features.run)
    return not (is_other_session or has_lapsed(reach, grant, now))


def _was_approved_since(grant: Precedent, features: Features, records: Records, *, is_exact: bool) -> bool:
    record = records.here(features.shape, features)
    since = (one for one in (record.entries if record else ()) if one.precedent.at > grant.at)
    return any(one.precedent.answer != "skip" and (not is_exact or one.detail == features.detail) for one in since)


def _is_disputed(record: Record, step: Step, grant: Precedent) -> bool:
    """A refusal of this very thing stands against any grant. A later one of its kind ends an "always"."""
    if step.detail in record.refused:
        return True
    return (record.refused_at if grant.always else record.unsettled_at) > grant.at
