"""Which requests a memory cannot be trusted on, while it has yet to learn some changes to the past."""

from collections import defaultdict
from typing import NamedTuple

from resolver.evidence.gather import Evidence
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.record import WINDOW
from resolver.types.features import Features, Step
from resolver.types.policy import Policy
from resolver.types.precedent import Precedent

# Changes to more of the precedents than this move the overall rates enough to bear on every request.
_SWEEPING = 0.02


class Change(NamedTuple):
    """None before a precedent was added, and after it was retracted."""

    before: Precedent | None
    after: Precedent | None


class Doubts:
    def __init__(self, memory: PrecedentIndex) -> None:
        self._memory = memory
        self._count = 0
        # New risk rules can move a whole category's answers, and its rates with them.
        self.has_new_shapes = False
        self._altered: set[str] = set()
        self._shapes: set[str] = set()
        self._families: set[tuple[str | None, str]] = set()
        self._has_likeness = False
        # By shape, the changes that could unsettle an approval: all but the addition of a plain approval.
        self._against: defaultdict[str, list[Precedent]] = defaultdict(list)
        self._latest_against: dict[str, float] = {}

    def add(self, changes: list[Change]) -> None:
        self._count += len(changes)
        self.has_new_shapes |= any(before and after and before.features != after.features for before, after in changes)
        for before, after in [] if self._is_sweeping else changes:
            if before:
                self._altered.add(before.id)
            for precedent in filter(None, (before, after)):
                features = precedent.features
                self._shapes.update(step.shape for step in features.steps)
                self._families.update((step.family, features.project) for step in features.steps if step.family)
                self._has_likeness |= any(step.by_likeness for step in features.steps)
                if precedent is before or precedent.answer != "approve" or precedent.choices:
                    for step in features.steps:
                        self._against[step.shape].append(precedent)
                    latest = self._latest_against.get(features.project, 0)
                    self._latest_against[features.project] = max(latest, precedent.at)

    def bear_on(self, evidence: Evidence, policy: Policy, now: float) -> bool:
        features = evidence.case.features
        rests_on = (*evidence.cited, *(match.precedent for match in evidence.matches))
        if self._is_sweeping or any(precedent.id in self._altered for precedent in rests_on):
            return True
        lately = now - max(policy.wary_seconds, policy.careful_seconds)
        if features.category == "edit" and self._latest_against.get(features.project, 0) > lately:
            return True
        if evidence.supported == "approve" and (evidence.settled or evidence.standing):
            return any(self._could_unsettle(step, features, evidence) for step in features.steps)
        return any(
            step.shape in self._shapes
            or (step.family, features.project) in self._families
            or (step.by_likeness and self._has_likeness)
            for step in features.steps
        )

    @property
    def _is_sweeping(self) -> bool:
        return self.has_new_shapes or self._count > self._memory.size * _SWEEPING

    def _could_unsettle(self, step: Step, features: Features, evidence: Evidence) -> bool:
        record, against = self._memory.records.here(step.shape, features), self._against.get(step.shape, [])
        if record is None or evidence.covers[step].elsewhere:
            # It is settled by other projects, or by a wider shape.
            shapes = {other.shape for cited in evidence.covers[step].precedents for other in cited.features.steps}
            return bool(against) or not shapes.isdisjoint(self._against)
        against = [precedent for precedent in against if precedent.features.project == features.project]
        if against and (record.standing or step.definition or len(record.entries) < WINDOW):
            return True
        # Beyond the window, only a standing answer or one about the very same thing still counts.
        return any(
            precedent.at >= record.entries[-WINDOW].precedent.at
            or precedent.always
            or any(other.detail == step.detail for other in precedent.features.steps)
            for precedent in against
        )
