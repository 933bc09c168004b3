"""Everything that the person's precedents add up to, kept current one answer at a time."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from resolver.evidence.coverage import Records, cover_by_refusals, is_settled
from resolver.evidence.hold_rates import HoldRates
from resolver.evidence.record import Entry, Record
from resolver.evidence.refusals import Refusals
from resolver.evidence.retrieve import TextSearch
from resolver.evidence.similar_calls import SimilarCallModel
from resolver.evidence.turns import TurnModel, is_judged_by_turn
from resolver.types.blocker import DECISIONS
from resolver.types.features import Features, Step, is_routine
from resolver.types.precedent import Precedent

# Only a shape's first answers count towards the odds for a new shape, or frequent shapes would swamp them.
_FIRST_ANSWERS = 3
# Builds an Entry in a third of its constructor's time.
_entry = partial(tuple.__new__, Entry)


class PrecedentIndex:
    """The person's precedents, arranged for each kind of look-up that a decision needs."""

    def __init__(self, precedents: Iterable[Precedent] = (), text_search: TextSearch | None = None) -> None:
        """`precedents` come oldest first."""
        self.records = Records()
        # The answers to what the person had asked for. They count only when the person asks again.
        self.when_asked = Records()
        self.text_search = text_search or TextSearch()
        self.similar_calls = SimilarCallModel()
        self.holds = HoldRates()
        self.refusals = Refusals()
        self.turns = TurnModel()
        # How often the person, asked about what they had told the agent to do, approved it.
        self.instructed = HoldRates()
        # First answers by category, and overall under None.
        self.first_answers: defaultdict[str | None, list[int]] = defaultdict(lambda: [0] * len(DECISIONS))
        self.newest = float("-inf")
        self.size = 0
        for precedent in precedents:
            self.learn(precedent)

    def learn(self, precedent: Precedent) -> None:
        _, at, features, answer, _, _, always, turn = precedent
        steps, records = features.steps, self.records
        unsettled, is_alike = [], False
        for step in steps:
            is_alike |= step.by_likeness
            if not is_settled(step, features, records):
                unsettled.append(step)
        if turn and features.answerable and not turn.limited:
            if turn.asked_for:
                self.instructed.add(features.category, "approve", answer == "approve", False)
                self._file_when_asked(precedent)
            if is_judged_by_turn(features, turn):
                self.turns.add(self.refusals.signals(features, turn, at), refused=answer != "approve")
        if features.answerable and not (turn and (turn.limited or is_judged_by_turn(features, turn))):
            # An answer to a settled matter is a test of whether settled matters hold.
            if not unsettled:
                self.holds.add(features.category, "approve", answer == "approve", self.refusals.is_recent(features, at))
            elif cover_by_refusals(features, records):
                self.holds.add(features.category, "skip", answer == "skip", False)
        # Approving a chain approves every part. Refusing it is put down to the parts that were in doubt.
        for step in steps if answer == "approve" else unsettled or _riskiest(features):
            # Approving what was asked for is no leave to do it unasked.
            was_asked_for = turn and turn.asked_for and features.answerable and answer == "approve" and not always
            if not was_asked_for or is_routine(step) or self._was_refused(step, features):
                self._file(precedent, step)
        if len(steps) > 1 and (shape := features.shape) != steps[0].shape:
            self._file_whole(precedent, shape)
        if is_alike:
            self.similar_calls.add(precedent)
        self.refusals.add(precedent)
        self.text_search.add(precedent)
        if at > self.newest:
            self.newest = at
        self.size += 1

    def settles(self, features: Features) -> bool:
        """Whether approvals settle it, so that weighing it needs no search."""
        return features.answerable and all(is_settled(step, features, self.records) for step in features.steps)

    def _file_when_asked(self, precedent: Precedent) -> None:
        for step in precedent.features.steps:
            record = self.when_asked.shapes[precedent.features.project][step.shape]
            record.add(Entry(precedent, step.detail), step.definition)

    def _was_refused(self, step: Step, features: Features) -> bool:
        record = self.records.here(step.shape, features)
        return record is not None and step.detail in record.refused

    def _file(self, precedent: Precedent, step: Step) -> None:
        shape, detail, _, _, portable, family, definition, _, _ = step
        project, shapes = precedent.features.project, self.records.shapes
        record, entry = shapes[project][shape], _entry((precedent, detail))
        if record.add(entry, definition) and len(record.entries) <= _FIRST_ANSWERS:
            self._count(record, step, precedent)
        if portable:
            shapes[None][shape].add(entry)
        if family:
            self.records.families[project][family].add(_entry((precedent, shape)))

    def _file_whole(self, precedent: Precedent, shape: str) -> None:
        """A chain has a record of its own from its first refusal."""
        features = precedent.features
        if precedent.answer != "approve" or self.records.here(shape, features):
            self.records.shapes[features.project][shape].add(Entry(precedent, features.detail))

    def _count(self, record: Record, step: Step, precedent: Precedent) -> None:
        decision = DECISIONS.index(precedent.answer)
        for counts in (record.shared, self.first_answers[step.category], self.first_answers[None]):
            counts[decision] += 1


def _riskiest(features: Features) -> list[Step]:
    top = max(step.score for step in features.steps)
    return [step for step in features.steps if step.score == top]
