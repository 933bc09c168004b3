"""The five steps, put together. The daemon, `check` and `replay` all decide through this."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from resolver import explain
from resolver.assess import Assessor, exemption_for
from resolver.evidence.gather import Weighing, weigh
from resolver.evidence.index import Memory
from resolver.gate.brakes import BORDERLINE, Brakes
from resolver.gate.calibration import Trust, strength_of
from resolver.gate.gate import Judgment, judge, model_could_decide
from resolver.types.blocker import Blocker, Decision
from resolver.types.case import Boundaries, Case, open_case
from resolver.types.features import Request, step_of
from resolver.types.opinion import Opinion
from resolver.types.policy import Policy
from resolver.types.verdict import (
    AskedBecause,
    Chances,
    Forecast,
    ModelFailure,
    ModelOpinion,
    PrecedentTrace,
    Risk,
    Verdict,
)

_APPROVALS_TO_OFFER_EXEMPTION = 5
# An exemption for one of these shapes would not be narrow.
_VAGUE = re.compile(r"<current branch>|unresolved")


@dataclass
class Resolver:
    assessor: Assessor
    policy: Policy
    clock: Callable[[], float]
    random: Random
    memory: Memory = field(default_factory=Memory)
    trust: Trust = field(default_factory=Trust)
    brakes: Brakes = field(default_factory=Brakes)
    boundaries: Boundaries | None = None

    def open(self, blocker: Blocker) -> Case:
        return open_case(blocker, self.assessor, self.boundaries)

    def weigh(self, case: Case) -> Weighing:
        return weigh(case, self.memory)

    def wants_opinion(self, weighing: Weighing) -> bool:
        """Whether this is a matter for the model at all, if only to measure it."""
        if self.policy.mode == "paused" or weighing.standing or not weighing.case.request.answerable:
            return False
        return self.policy.model_sees_settled if weighing.settled else bool(weighing.matches)

    def must_wait_for(self, model: str, weighing: Weighing) -> bool:
        """Whether the outcome hangs on the model's opinion."""
        if self.policy.mode != "auto" or self.policy.fault or self._recent_refusal(weighing):
            return False
        if weighing.case.blocker.must_ask:
            return False
        return model_could_decide(weighing, model, self.trust, self.policy)

    def decide(self, weighing: Weighing, opinion: Opinion | None = None, *, probe: bool = False) -> Verdict:
        """A probe leaves no trace: it is never spot-checked, and counts towards no brake."""
        judgment = judge(weighing, opinion, self.trust, self.policy)
        because, why = judgment.asked_because, explain.why(weighing, judgment, opinion, self.clock())
        if held := self._held_back(weighing, judgment, probe):
            because, why = held[0], f"{held[1]} {why}"
        if because == "recent_refusal":
            request = weighing.case.request
            held_then = self.memory.holds.rate(
                request.category, "approve", self.memory.refusals.is_recent(request, self.clock())
            )
            judgment = judgment._replace(odds=judgment.odds.given("approve", min(judgment.odds.approve, held_then)))
        verdict = self._verdict(weighing, judgment, opinion, because, why)
        if not probe:
            self.count(weighing.case.request, verdict)
        return verdict

    def count(self, request: Request, verdict: Verdict) -> None:
        """Lets the brakes see an automatic answer."""
        if answer := verdict.automatic:
            borderline = verdict.claimed is not None and verdict.confidence < verdict.bar + BORDERLINE
            self.brakes.note_automatic(request, approved=answer.answer == "approve", borderline=borderline)

    def with_late_opinion(self, verdict: Verdict, weighing: Weighing, opinion: Opinion) -> Verdict:
        """The verdict on a blocker that the person has already been asked, once the model has spoken too."""
        late = self.decide(weighing, opinion, probe=True)
        if verdict.asked_because == "shadow" or late.asked_because == "shadow":
            return late.model_copy(update={"basis": None, "asked_because": late.asked_because or "shadow"})
        earlier = Verdict(**{name: getattr(verdict, name) for name in Verdict.model_fields})
        return earlier.model_copy(update={"model": late.model, "model_strength": late.model_strength})

    def note_answer(self, request: Request, verdict: Verdict, answer: Decision) -> None:
        """Tests a verdict against the person's answer. The precedent itself goes to `memory`."""
        self.brakes.note_answer(request)
        self.trust.add(verdict.trial(answer))

    def _recent_refusal(self, weighing: Weighing) -> str | None:
        if weighing.standing or weighing.supported != "approve":
            return None
        return self.memory.refusals.calling_for_care(weighing.case.request, self.clock(), self.policy)

    def _held_back(self, weighing: Weighing, judgment: Judgment, probe: bool) -> tuple[AskedBecause, str] | None:
        """Why an answer that passed the gate goes to the person anyway."""
        if self.policy.fault:
            return (
                "fault",
                "Nothing is answered while the config or profile is broken or half saved; see `decisis status`.",
            )
        if self.policy.mode == "paused":
            return "paused", "Decisis is paused."
        if judgment.asked_because or weighing.supported is None:
            return None
        if weighing.case.blocker.must_ask and weighing.supported == "approve":
            return "must_ask", "A rule in your agent's settings says to ask."
        if care := self._recent_refusal(weighing):
            return "recent_refusal", care
        borderline = judgment.claimed is not None and judgment.odds.of(weighing.supported) < judgment.bar + BORDERLINE
        if brake := self.brakes.applied(weighing.case.request, self.policy, borderline=borderline):
            return "brake", brake
        if self.policy.mode == "shadow":
            return "shadow", f"In shadow mode; Decisis would {weighing.supported} this."
        checkable = not (probe or weighing.standing or weighing.case.blocker.unattended)
        if checkable and self.random.random() < self.policy.spot_rate:
            return "spot_check", f"A spot check; Decisis would {weighing.supported} this."
        return None

    def _exemption(self, weighing: Weighing) -> str | None:
        """Never offered for the referee or the person's own boundary: wearing those down is what they are against."""
        case = weighing.case
        for action in case.assessment.actions:
            if action.hard_rule not in (None, "referee", "boundary") and not (
                action.opaque or _VAGUE.search(action.shape)
            ):
                record = self.memory.records.here(step_of(action, case.blocker).shape, case.request)
                if record and record.approvals >= _APPROVALS_TO_OFFER_EXEMPTION:
                    return exemption_for(action, case.blocker)
        return None

    def _verdict(
        self, weighing: Weighing, judgment: Judgment, opinion: Opinion | None, because: AskedBecause | None, why: str
    ) -> Verdict:
        assessment, odds = weighing.case.assessment, judgment.odds
        prior_suggestion = weighing.supported or weighing.odds.likeliest
        suggestion = weighing.supported if judgment.basis else odds.likeliest
        if not (weighing.matches or weighing.stated) or (assessment.hard_rule and not weighing.cited and because):
            suggestion = None
        is_forecast = because in (None, "shadow", "spot_check")
        return Verdict(
            basis=None if because else judgment.basis,
            risk=Risk(
                score=assessment.score,
                category=assessment.category,
                hard_rule=assessment.hard_rule,
                reasons=assessment.reasons,
            ),
            odds=Chances(**{name: round(value, 6) for name, value in odds._asdict().items()}),
            confidence=round(odds.of(suggestion or odds.likeliest), 6),
            bar=judgment.bar,
            suggestion=suggestion,
            precedents=_precedent_ids(weighing, opinion),
            model=_shown(opinion) if opinion else None,
            why=why,
            asked_because=because,
            forecast=_forecast(weighing, judgment) if is_forecast else None,
            actions=explain.action_traces(weighing, self.clock()),
            matches=[
                PrecedentTrace(id=p.id, request=p.request.text, answer=p.answer, similarity=round(similarity, 3))
                for p, similarity in weighing.matches
            ],
            exemption=self._exemption(weighing),
            prior_suggestion=prior_suggestion,
            prior=weighing.odds.of(prior_suggestion),
            claimed=None if because == "recent_refusal" else judgment.claimed,
            model_strength=strength_of(opinion) if opinion else 1,
        )


def _precedent_ids(weighing: Weighing, opinion: Opinion | None) -> list[str]:
    ids = [precedent.id for precedent in weighing.cited] or [match.precedent.id for match in weighing.matches]
    return [*ids, opinion.precedent] if opinion and opinion.precedent and opinion.precedent not in ids else ids


def _shown(opinion: Opinion) -> ModelOpinion | ModelFailure:
    if opinion.decision is None or opinion.error:
        return ModelFailure(name=opinion.name, error=opinion.error or "no decision")
    return ModelOpinion(
        name=opinion.name,
        decision=opinion.decision,
        confidence=opinion.confidence,
        precedent=opinion.precedent,
        probability=opinion.probability,
        rules=list(opinion.rules),
    )


def _forecast(weighing: Weighing, judgment: Judgment) -> Forecast | None:
    answer, shape = weighing.supported, weighing.case.request.shape
    if answer is None or judgment.basis is None:
        return None
    if answer == "skip" and weighing.stated:
        return Forecast(answer=answer, basis=judgment.basis, reason=weighing.stated.because)
    # The person's words go to an agent only if they were about this very request, in this project.
    own = [p for p in weighing.cited if p.request.shape == shape and p.request.project == weighing.case.request.project]
    reason = next((p.reason for p in own if p.reason and p.request.detail == weighing.case.request.detail), None)
    choices = list(own[0].choices) if own and own[0].choices else None
    return Forecast(answer=answer, basis=judgment.basis, reason=reason, choices=choices)
