"""The steps of a decision, put together. The daemon, `check` and `replay` all decide through this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from resolver.assess import Assessor
from resolver.assess.case import assess_case
from resolver.conversation.conversation import Conversation, in_conversation
from resolver.evidence.gather import Evidence, gather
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
from resolver.types.verdict import Verdict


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

    @property
    def gate(self) -> Gate:
        return Gate(self.policy, self.index, self.calibration, self.brakes, self.clock())

    def assess(self, blocker: Blocker) -> Case:
        """Masks the blocker, splits it into actions and scores their risk."""
        return assess_case(blocker, self.assessor, self.boundaries)

    def listen(self, case: Case, conversation: Conversation) -> Case:
        """Adds what the person has told the agent: the limit and the instructions that cover it, and the turn."""
        return in_conversation(case, conversation, self.assessor)

    def gather(self, case: Case) -> Evidence:
        """Retrieves the precedents that bear on it, and estimates the odds."""
        return gather(case, self.index, self.clock())

    def wants_opinion(self, evidence: Evidence) -> bool:
        """Whether the model should be consulted, if only to measure it."""
        if (
            self.policy.mode == "paused"
            or evidence.standing
            or evidence.instructed
            or not evidence.case.features.answerable
        ):
            return False
        return self.policy.model_sees_settled if evidence.settled else bool(evidence.matches)

    def must_wait_for(self, model: str, evidence: Evidence) -> bool:
        """Whether the model's agreement would let Decisis answer. If not, the person is asked without waiting."""
        return self.gate.check(evidence, Opinion(model, evidence.supported)).reason is None

    def decide(self, evidence: Evidence, opinion: Opinion | None = None, *, probe: bool = False) -> Verdict:
        """Puts the evidence to the gate. A probe is never spot-checked, and counts towards no brake."""
        result = self.gate.check(evidence, opinion, spot_checks=None if probe else self.random)
        verdict = verdict_of(evidence, result, opinion, self.index, self.clock())
        if not probe:
            self.count(evidence.case.features, verdict)
        return verdict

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
