"""The steps of a decision, put together. The daemon, `check` and `replay` all decide through this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from zlib import crc32

from resolver.assess import Assessor
from resolver.assess.case import assess_case
from resolver.conversation.conversation import Conversation, in_conversation
from resolver.evidence.gather import Evidence, gather
from resolver.evidence.hints import Hints
from resolver.evidence.index import PrecedentIndex
from resolver.gate.brakes import BORDERLINE, Brakes
from resolver.gate.calibration import Calibration
from resolver.gate.gate import Gate
from resolver.trace import verdict_of
from resolver.types.blocker import Blocker, Decision
from resolver.types.case import Boundaries, Case
from resolver.types.features import Features
from resolver.types.opinion import Opinion
from resolver.types.policy import Policy
from resolver.types.verdict import Verdict, WithoutEmbedding

# A model with no say is still asked about one in so many of the blockers that go to the person.
_SAMPLED = 4


@dataclass
class Resolver:
    """Decides for one person: `assess`, `listen`, `gather`, then `decide`, with a model's opinion if `wants_opinion`.

    It does no I/O. The clock, the randomness and the precedents are handed in.
    """

    assessor: Assessor
    policy: Policy
    clock: Callable[[], float]
    random: Random
    index: PrecedentIndex = field(default_factory=PrecedentIndex)
    calibration: Calibration = field(default_factory=Calibration)
    brakes: Brakes = field(default_factory=Brakes)
    boundaries: Boundaries | None = None
    hints: Hints | None = None

    @property
    def gate(self) -> Gate:
        return Gate(self.policy, self.index, self.calibration, self.brakes, self.clock())

    def assess(self, blocker: Blocker) -> Case:
        """Masks the blocker, splits it into actions and scores their risk."""
        return assess_case(blocker, self.assessor, self.boundaries)

    def listen(self, case: Case, conversation: Conversation) -> Case:
        """Adds what the person has told the agent: the limit and the instructions that cover it, and the turn."""
        return in_conversation(case, conversation, self.assessor)

    def gather(self, case: Case, *, searches: bool = True) -> Evidence:
        """Retrieves the precedents that bear on it, and estimates the odds."""
        return gather(case, self.index, self.clock(), self.hints, searches=searches)

    def wants_opinion(self, evidence: Evidence, model: str | None = None) -> bool:
        """Whether the model should be consulted, if only to measure it. With no `model`, whether any might be."""
        if (
            self.policy.mode == "paused"
            or evidence.standing
            or evidence.instructed
            or not evidence.case.features.answerable
            or not (self.policy.model_sees_settled if evidence.settled else evidence.matches)
        ):
            return False
        if model is None or self.must_wait_for(model, evidence):
            return True
        # Only the person's answer can measure it. The sample leaves `random` alone, so spot checks fall as they would.
        is_sampled = crc32(f"{self.index.size} {evidence.case.features.text!a}".encode()) % _SAMPLED == 0
        is_measured = is_sampled or self.calibration.standing(model, evidence.work).has_say
        return is_measured and self.gate.check(evidence, None).reason is not None

    def hears(self, model: str, evidence: Evidence) -> bool:
        """As `wants_opinion`, where nothing is recorded. A model with no say is then never asked."""
        return self.calibration.standing(model, evidence.work).has_say and self.wants_opinion(evidence, model)

    def must_wait_for(self, model: str, evidence: Evidence) -> bool:
        """Whether the model's opinion could change the outcome. If not, the blocker is decided without waiting."""
        gate = self.gate
        if gate.check(evidence, Opinion(model, evidence.supported)).reason:
            return False
        return gate.heeds_objections(model, evidence) or gate.check(evidence, None).reason is not None

    def decide(
        self, evidence: Evidence, opinion: Opinion | None = None, *, probe: bool = False, may_spot_check: bool = True
    ) -> Verdict:
        """Puts the evidence to the gate. A probe is never spot-checked, and counts towards no brake."""
        result = self.gate.check(evidence, opinion, spot_checks=self.random if may_spot_check and not probe else None)
        verdict = verdict_of(evidence, result, opinion, self.index, self.clock())
        if evidence.hinted:
            verdict.embedding = self._without_hints(*evidence.hinted, opinion)
        if opinion:
            verdict.answered_without_model = self.gate.check(evidence, None).reason is None
            verdict.model_wait = opinion.waited
        if not probe:
            self.count(evidence.case.features, verdict)
            if verdict.automatic and opinion:
                self.calibration.add(verdict.trial(None))
        return verdict

    def _without_hints(self, model: str, evidence: Evidence, opinion: Opinion | None) -> WithoutEmbedding:
        result = self.gate.check(evidence, opinion)
        would_answer = result.reason is None or result.reason.because == "shadow"
        answer = evidence.supported if would_answer else None
        return WithoutEmbedding(name=model, approve_without=round(result.odds.approve, 6), answer_without=answer)

    def count(self, features: Features, verdict: Verdict) -> None:
        """Counts an automatic answer towards the brakes."""
        if answer := verdict.automatic:
            borderline = verdict.claimed is not None and verdict.confidence < verdict.bar + BORDERLINE
            self.brakes.note_automatic(features, approved=answer.answer == "approve", borderline=borderline)

    def with_late_opinion(self, verdict: Verdict, evidence: Evidence, opinion: Opinion) -> Verdict:
        """Adds the model's opinion to the verdict on a blocker that has already gone to the person."""
        late = self.decide(evidence, opinion, probe=True)
        if verdict.asked_because == "shadow" or late.asked_because == "shadow":
            return late.model_copy(update={"basis": None, "asked_because": late.asked_because or "shadow"})
        earlier = Verdict(**{name: getattr(verdict, name) for name in Verdict.model_fields})
        return earlier.model_copy(update={"model": late.model, "model_strength": late.model_strength})

    def note_answer(self, features: Features, verdict: Verdict, answer: Decision) -> None:
        """Tests a verdict against the person's answer. The precedent itself is added to `index` by the caller."""
        self.brakes.note_answer(features)
        self.calibration.add(verdict.trial(answer))
