"""Everything that the person's precedents add up to, kept current one answer at a time."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import partial

from resolver.evidence.coverage import Records, cover_by_refusals, is_settled
from resolver.evidence.grants import USUAL, Grants, reach_of
from resolver.evidence.hold_rates import HoldRates
from resolver.evidence.record import WINDOW, Entry, Record
from resolver.evidence.refusals import Refusals
from resolver.evidence.retrieve import TextSearch
from resolver.evidence.similar_calls import SimilarCallModel
from resolver.evidence.taking_back import TakenBackIndex
from resolver.evidence.turns import TurnModel, is_judged_by_turn
from resolver.types.blocker import DECISIONS
from resolver.types.features import Features, Step, is_routine
from resolver.types.precedent import Precedent

# Only a shape's first answers count towards the odds for a new shape, or frequent shapes would swamp them.
_FIRST_ANSWERS = 3
_SHORTENED_EVERY = 20_000
_HELD_KEPT = 1500
# Builds an Entry in a third of its constructor's time.
_entry = partial(tuple.__new__, Entry)


class PrecedentIndex:
    """The person's precedents, arranged for each kind of look-up that a decision needs."""

    def __init__(self, precedents: Iterable[Precedent] = ()) -> None:
        """`precedents` come oldest first."""
        self.records = Records()
        self.grants = Grants()
        self.taken_back = TakenBackIndex()
        # The answers to what the person had asked for. They count only when the person asks again.
        self.when_asked = Records()
        self.text_search = TextSearch()
        self.similar_calls = SimilarCallModel()
        self.holds = HoldRates()
        # By category, the latest times at which a settled approval held.
        self.held_at: defaultdict[str, deque[float]] = defaultdict(partial(deque, maxlen=_HELD_KEPT))
        self.refusals = Refusals()
        self.turns = TurnModel()
        # How often the person, asked about what they had told the agent to do, approved it.
        self.instructed = HoldRates()
        # First answers by category, and overall under None.
        self.first_answers: defaultdict[str | None, list[int]] = defaultdict(_no_answers)
        self.newest = float("-inf")
        self.size = 0
        # The shapes and families whose records are never shortened.
        self._kept_whole: set[str] = set()
        for precedent in precedents:
            self.learn(precedent)

    def learn(self, precedent: Precedent) -> None:
        self.newest, self.size = max(self.newest, precedent.at), self.size + 1
        reach = reach_of(precedent)
        if precedent.meant is not None:
            self._learn_logged_refusal(precedent, precedent.meant)
        elif precedent.always or not reach:
            self._learn_answer(precedent, is_standing=reach == USUAL)
        if reach and not (precedent.always and reach == USUAL):
            self.grants.add(precedent, reach)
        if precedent.taken_back:
            self.taken_back.add(precedent)
        if precedent.taken_back or (reach and precedent.answer == "skip"):
            # Whether these have ended depends on every later answer of their kind.
            steps = precedent.features.steps
            self._kept_whole.update((precedent.features.shape, *(step.shape for step in steps)))
            self._kept_whole.update(step.family for step in steps if step.family and precedent.taken_back)
        if not self.size % _SHORTENED_EVERY:
            self._shorten()

    def _shorten(self) -> None:
        """Histories repeat themselves, and only a shape's latest answers are ever read one by one."""
        for records in (self.records, self.when_asked):
            for shapes in records.shapes.values():
                for shape, record in shapes.items():
                    if len(record.entries) > WINDOW and not self._is_kept_whole(shape, record):
                        record.shorten()
            for families in records.families.values():
                for record in families.values():
                    record.shorten()

    def _is_kept_whole(self, shape: str, record: Record) -> bool:
        families = (step.family for step in record.last.features.steps if step.shape == shape)
        return not self._kept_whole.isdisjoint((shape, *families))

    def _learn_answer(self, precedent: Precedent, *, is_standing: bool) -> None:
        features, turn, is_approval = precedent.features, precedent.circumstances, precedent.answer == "approve"
        steps = features.steps
        unsettled = [step for step in steps if not self._is_settled(step, features, precedent.at)]
        if features.answerable and not (turn and turn.limited):
            self._measure(precedent, was_settled=not unsettled)
        # Approving what was asked for is no leave to do it unasked.
        was_asked_for = turn and turn.asked_for and features.answerable and is_approval and not precedent.always
        for step in steps if is_approval else self._blamed(features, unsettled):
            if not was_asked_for or is_routine(step) or self._was_refused(step, features):
                self._file(precedent, step, is_standing=is_standing)
        self._file_whole(precedent, is_standing=is_standing)
        if any(step.by_likeness for step in steps):
            self.similar_calls.add(precedent)
        self.refusals.add(precedent)
        self.text_search.add(precedent)

    def _blamed(self, features: Features, unsettled: list[Step]) -> Sequence[Step]:
        """Approving a chain approves every part. Refusing it is put down to the parts that were in doubt."""
        return unsettled or _riskiest(features)

    def _measure(self, precedent: Precedent, *, was_settled: bool) -> None:
        """Counts the answer as a test of whatever would have answered in the person's place."""
        features, turn, at, answer = precedent.features, precedent.circumstances, precedent.at, precedent.answer
        if turn and turn.asked_for:
            self.instructed.add(features.category, "approve", answer == "approve", False)
            self._file_when_asked(precedent)
        if turn and is_judged_by_turn(features, turn):
            self.turns.add(self.refusals.signals(features, turn, at), refused=answer != "approve")
        elif was_settled:
            is_after_refusal = self.refusals.is_recent(features, at)
            self.holds.add(features.category, "approve", answer == "approve", is_after_refusal)
            if answer == "approve" and not is_after_refusal:
                self.held_at[features.category].append(at)
        elif cover_by_refusals(features, self.records):
            self.holds.add(features.category, "skip", answer == "skip", False)

    def _learn_logged_refusal(self, precedent: Precedent, meant: tuple[str, ...]) -> None:
        """It counts against what it was meant for, and in no rate: the approvals that would balance it are unknown."""
        if meant:
            features = precedent.features
            for step in [step for step in features.steps if step.detail in meant] or _riskiest(features):
                self.records.shapes[features.project][step.shape].add(Entry(precedent, step.detail))
            self._file_whole(precedent, is_standing=False)
            self.text_search.add(precedent)

    def _is_settled(self, step: Step, features: Features, now: float) -> bool:
        if is_settled(step, features, self.records):
            return True
        return bool(self.grants) and self.grants.approval(step, features, self.records, now) is not None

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

    def _file(self, precedent: Precedent, step: Step, *, is_standing: bool) -> None:
        shape, detail, _, _, portable, family, definition, _, _ = step
        project, shapes = precedent.features.project, self.records.shapes
        record, entry = shapes[project][shape], _entry((precedent, detail))
        if record.add(entry, definition, is_standing=is_standing) and record.size <= _FIRST_ANSWERS:
            self._count(record, step, precedent)
        if portable:
            shapes[None][shape].add(entry)
        if family:
            self.records.families[project][family].add(_entry((precedent, shape)))

    def _file_whole(self, precedent: Precedent, *, is_standing: bool) -> None:
        """A chain has a record of its own from its first refusal."""
        features = precedent.features
        if len(features.steps) == 1 or (shape := features.shape) == features.steps[0].shape:
            return
        if precedent.answer != "approve" or self.records.here(shape, features):
            self.records.shapes[features.project][shape].add(Entry(precedent, features.detail), is_standing=is_standing)

    def _count(self, record: Record, step: Step, precedent: Precedent) -> None:
        decision = DECISIONS.index(precedent.answer)
        for counts in (record.shared, self.first_answers[step.category], self.first_answers[None]):
            counts[decision] += 1


def _no_answers() -> list[int]:
    return [0] * len(DECISIONS)


def _riskiest(features: Features) -> list[Step]:
    top = max(step.score for step in features.steps)
    return [step for step in features.steps if step.score == top]
