"""What can be answered while the precedents are being assessed again, from an index that still has their old shapes.

An answer that has not been assessed again could have any shape. If it is a plain approval, it can only add to a
request's cover. So it is enough to have assessed all the others, and the approvals that the request rests on.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from resolver.evidence.coverage import IMPLIED_BY, SETTLING, Cover
from resolver.evidence.gather import Evidence, always_skipped_parts, approval_cover, gather, skip_cover
from resolver.evidence.hold_rates import HoldRates
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.record import WINDOW
from resolver.evidence.refusals import Refusals
from resolver.evidence.turns import is_judged_by_turn
from resolver.types.case import Case
from resolver.types.features import Features, Step
from resolver.types.policy import Policy
from resolver.types.precedent import Precedent

# A confidence was measured under the old shapes, so it may use only this share of the error that the bar allows.
_SHARE_OF_ERROR = 0.5


class _CautiousIndex(PrecedentIndex):
    """It learns only some of the answers, so it takes the worst view wherever the others could matter."""

    def _blamed(self, features: Features, unsettled: list[Step]) -> Sequence[Step]:
        return features.steps

    def _was_refused(self, step: Step, features: Features) -> bool:
        return False


class Rereading:
    """Holds every precedent but the plain approvals, under the new rules."""

    def __init__(self, exceptions: Iterable[Precedent], reassessed: Callable[[Collection[str]], Iterable[Precedent]]):
        """`reassessed` gives the precedents with these ids, under the new rules."""
        self._reassessed = reassessed
        self._by_shape_or_family: defaultdict[str, list[Precedent]] = defaultdict(list)
        self._refusals = Refusals()
        # The time and category of each refusal that could prove to have been of a settled matter.
        self._may_be_misses: list[tuple[float, str]] = []
        self._worst_rates: HoldRates | None = None
        for precedent in exceptions:
            self.add(precedent)

    def add(self, precedent: Precedent) -> None:
        """Takes in a new answer."""
        steps = precedent.features.steps
        families = (step.family for step in steps if step.family and (precedent.reach or precedent.taken_back))
        for key in {*(step.shape for step in steps), *families}:
            self._by_shape_or_family[key].append(precedent)
        if precedent.answer != "approve":
            self._refusals.add(precedent)
            if precedent.meant is None and precedent.features.answerable and not _goes_by_turn(precedent):
                self._may_be_misses.append((precedent.at, precedent.features.category))
                self._worst_rates = None

    def approval(self, case: Case, old: PrecedentIndex, policy: Policy, now: float) -> Evidence | None:
        """The old index's evidence for approving it, if that is sure to stand."""
        features = case.features
        if features.kind != "permission" or case.blocker.options or any(one.by_likeness for one in features.steps):
            return None
        evidence = gather(case, old, now, searches=False)
        if evidence.supported != "approve" or not (evidence.settled or evidence.standing):
            return None
        if not (evidence.standing or self._is_confident(evidence, old, policy, now)):
            return None
        # The cited approvals are usually enough. More of them may show that an old refusal is past.
        records = (old.records.here(step.shape, features) for step in features.steps)
        latest = [one for record in records if record for one in record.latest(WINDOW)]
        return evidence if self._holds(evidence, [], now) or self._holds(evidence, latest, now) else None

    def _holds(self, evidence: Evidence, more: list[Precedent], now: float) -> bool:
        features = evidence.case.features
        known = {one.id: one for one in self._reassessed({one.id for one in (*evidence.cited, *more)})}
        if any(one.id not in known or known[one.id].features.steps != one.features.steps for one in evidence.cited):
            return False
        known |= {one.id: one for one in self._bearing_on(features)}
        index = _CautiousIndex(sorted(known.values(), key=attrgetter("at")))
        is_covered = all(_stands(found, step, features, index, now) for step, found in evidence.covers.items())
        return is_covered and not (skip_cover(features, index, now) or always_skipped_parts(features, index, now))

    def _is_confident(self, evidence: Evidence, old: PrecedentIndex, policy: Policy, now: float) -> bool:
        features, context = evidence.case.features, evidence.case.context
        bar = max(policy.bar(step.category, step.score) for step in features.steps)
        if 1 - evidence.odds.approve > _SHARE_OF_ERROR * (1 - bar):
            return False
        if self._refusals.calling_for_care(features, now, policy):
            return False
        if context.is_proved and context.circumstances and is_judged_by_turn(features, context.circumstances):
            return True
        self._worst_rates = self._worst_rates or self._rates_if_all_were_settled(old)
        return self._worst_rates.rate(features.category, "approve") >= bar

    def _rates_if_all_were_settled(self, old: PrecedentIndex) -> HoldRates:
        held = ((at, category, True) for category, times in old.held_at.items() for at in times)
        rates = HoldRates()
        for _, category, has_held in sorted([*held, *((*miss, False) for miss in self._may_be_misses)]):
            rates.add(category, "approve", has_held, False)
        return rates

    def _bearing_on(self, features: Features) -> Iterator[Precedent]:
        for step in features.steps:
            for one in (*self._by_shape_or_family[step.shape], *self._by_shape_or_family[step.family or ""]):
                if step.portable or one.features.project == features.project or one.reach or one.taken_back:
                    yield one


def _goes_by_turn(precedent: Precedent) -> bool:
    turn = precedent.circumstances
    return turn is not None and (turn.limited or is_judged_by_turn(precedent.features, turn))


def _stands(found: Cover, step: Step, features: Features, index: PrecedentIndex, now: float) -> bool:
    cautious = approval_cover(step, features, index, now)
    record = index.records.here(step.shape, features)
    if cautious.condition or (record and step.detail in record.refused):
        return False
    if found.kind in ("rule", "instructed"):
        return cautious.kind != "contested"
    if record is None and step.shape in IMPLIED_BY:
        # It rests on another shape's answers, and could yet gain a record of its own that is too short to settle it.
        return False
    return cautious.kind == "standing" if found.kind == "standing" else cautious.kind in SETTLING


def incomplete(evidence: Evidence) -> Evidence:
    """The same, as something to show the person that supports no answer."""
    covers = dict.fromkeys(evidence.covers, Cover("none"))
    unsupported = replace(evidence, covers=covers, cited=[], supported=None, standing=False, settled=False)
    return replace(unsupported, stated=None, hinted=None, is_incomplete=True)
