"""The five steps, put together. The daemon, `check` and `replay` all decide through this."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from resolver import explain
from resolver.assess import Assessor, exemption_for
from resolver.evidence.gather import Evidence, gather
from resolver.evidence.index import PrecedentIndex
from resolver.gate.brakes import BORDERLINE, Brakes
from resolver.gate.calibration import Calibration, strength_of
from resolver.gate.gate import GateResult, judge, model_could_decide
from resolver.types.blocker import Blocker, Decision
from resolver.types.case import Boundaries, Case, assess_case
from resolver.types.features import Features, step_of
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
    index: PrecedentIndex = field(default_factory=PrecedentIndex)
    calibration: Calibration = field(default_factory=Calibration)
    brakes: Brakes = field(default_factory=Brakes)
    boundaries: Boundaries | None = None

    def assess(self, blocker: Blocker) -> Case:
        return assess_case(blocker, self.assessor, self.boundaries)

    def gather(self, case: Case) -> Evidence:
        return gather(case, self.index)

    def wants_opinion(self, evidence: Evidence) -> bool:
        """Whether this is a matter for the model at all, if only to measure it."""
        if self.policy.mode == "paused" or evidence.standing or not evidence.case.features.answerable:
            return False
        return self.policy.model_sees_settled if evidence.settled else bool(evidence.matches)

    def must_wait_for(self, model: str, evidence: Evidence) -> bool:
        """Whether the outcome hangs on the model's opinion."""
        if self.policy.mode != "auto" or self.policy.fault or self._recent_refusal(evidence):
            return False
        if evidence.case.blocker.must_ask:
            return False
        return model_could_decide(evidence, model, self.calibration, self.policy)

    def decide(self, evidence: Evidence, opinion: Opinion | None = None, *, probe: bool = False) -> Verdict:
        """A probe leaves no trace: it is never spot-checked, and counts towards no brake."""
        result = judge(evidence, opinion, self.calibration, self.policy)
        because, why = result.asked_because, explain.why(evidence, result, opinion, self.clock())
        if held := self._held_back(evidence, result, probe):
            because, why = held[0], f"{held[1]} {why}"
        if because == "recent_refusal":
            features = evidence.case.features
            held_then = self.index.holds.rate(
                features.category, "approve", self.index.refusals.is_recent(features, self.clock())
            )
            result = result._replace(odds=result.odds.given("approve", min(result.odds.approve, held_then)))
        verdict = self._verdict(evidence, result, opinion, because, why)
        if not probe:
            self.count(evidence.case.features, verdict)
        return verdict

    def count(self, features: Features, verdict: Verdict) -> None:
        """Lets the brakes see an automatic answer."""
        if answer := verdict.automatic:
            borderline = verdict.claimed is not None and verdict.confidence < verdict.bar + BORDERLINE
            self.brakes.note_automatic(features, approved=answer.answer == "approve", borderline=borderline)

    def with_late_opinion(self, verdict: Verdict, evidence: Evidence, opinion: Opinion) -> Verdict:
        """The verdict on a blocker that the person has already been asked, once the model has spoken too."""
        late = self.decide(evidence, opinion, probe=True)
        if verdict.asked_because == "shadow" or late.asked_because == "shadow":
            return late.model_copy(update={"basis": None, "asked_because": late.asked_because or "shadow"})
        earlier = Verdict(**{name: getattr(verdict, name) for name in Verdict.model_fields})
        return earlier.model_copy(update={"model": late.model, "model_strength": late.model_strength})

    def note_answer(self, features: Features, verdict: Verdict, answer: Decision) -> None:
        """Tests a verdict against the person's answer. The precedent itself goes to `index`."""
        self.brakes.note_answer(features)
        self.calibration.add(verdict.trial(answer))

    def _recent_refusal(self, evidence: Evidence) -> str | None:
        if evidence.standing or evidence.supported != "approve":
            return None
        return self.index.refusals.calling_for_care(evidence.case.features, self.clock(), self.policy)

    def _held_back(self, evidence: Evidence, result: GateResult, probe: bool) -> tuple[AskedBecause, str] | None:
        """Why an answer that passed the gate goes to the person anyway."""
        if self.policy.fault:
            return (
                "fault",
                "Nothing is answered while the config or profile is broken or half saved; see `decisis status`.",
            )
        if self.policy.mode == "paused":
            return "paused", "Decisis is paused."
        if result.asked_because or evidence.supported is None:
            return None
        if evidence.case.blocker.must_ask and evidence.supported == "approve":
            return "must_ask", "A rule in your agent's settings says to ask."
        if care := self._recent_refusal(evidence):
            return "recent_refusal", care
        borderline = result.claimed is not None and result.odds.of(evidence.supported) < result.bar + BORDERLINE
        if brake := self.brakes.applied(evidence.case.features, self.policy, borderline=borderline):
            return "brake", brake
        if self.policy.mode == "shadow":
            return "shadow", f"In shadow mode; Decisis would {evidence.supported} this."
        checkable = not (probe or evidence.standing or evidence.case.blocker.unattended)
        if checkable and self.random.random() < self.policy.spot_rate:
            return "spot_check", f"A spot check; Decisis would {evidence.supported} this."
        return None

    def _exemption(self, evidence: Evidence) -> str | None:
        """Never offered for the referee or the person's own boundary: wearing those down is what they are against."""
        case = evidence.case
        for action in case.assessment.actions:
            if action.hard_rule not in (None, "referee", "boundary") and not (
                action.opaque or _VAGUE.search(action.shape)
            ):
                record = self.index.records.here(step_of(action, case.blocker).shape, case.features)
                if record and record.approvals >= _APPROVALS_TO_OFFER_EXEMPTION:
                    return exemption_for(action, case.blocker)
        return None

    def _verdict(
        self, evidence: Evidence, result: GateResult, opinion: Opinion | None, because: AskedBecause | None, why: str
    ) -> Verdict:
        assessment, odds = evidence.case.assessment, result.odds
        prior_suggestion = evidence.supported or evidence.odds.likeliest
        suggestion = evidence.supported if result.basis else odds.likeliest
        if not (evidence.matches or evidence.stated) or (assessment.hard_rule and not evidence.cited and because):
            suggestion = None
        is_forecast = because in (None, "shadow", "spot_check")
        return Verdict(
            basis=None if because else result.basis,
            risk=Risk(
                score=assessment.score,
                category=assessment.category,
                hard_rule=assessment.hard_rule,
                reasons=assessment.reasons,
            ),
            odds=Chances(**{name: round(value, 6) for name, value in odds._asdict().items()}),
            confidence=round(odds.of(suggestion or odds.likeliest), 6),
            bar=result.bar,
            suggestion=suggestion,
            precedents=_precedent_ids(evidence, opinion),
            model=_shown(opinion) if opinion else None,
            why=why,
            asked_because=because,
            forecast=_forecast(evidence, result) if is_forecast else None,
            actions=explain.action_traces(evidence, self.clock()),
            matches=[
                PrecedentTrace(id=p.id, request=p.features.text, answer=p.answer, similarity=round(similarity, 3))
                for p, similarity in evidence.matches
            ],
            exemption=self._exemption(evidence),
            prior_suggestion=prior_suggestion,
            prior=evidence.odds.of(prior_suggestion),
            claimed=None if because == "recent_refusal" else result.claimed,
            model_strength=strength_of(opinion) if opinion else 1,
        )


def _precedent_ids(evidence: Evidence, opinion: Opinion | None) -> list[str]:
    ids = [precedent.id for precedent in evidence.cited] or [match.precedent.id for match in evidence.matches]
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


def _forecast(evidence: Evidence, result: GateResult) -> Forecast | None:
    answer, shape = evidence.supported, evidence.case.features.shape
    if answer is None or result.basis is None:
        return None
    if answer == "skip" and evidence.stated:
        return Forecast(answer=answer, basis=result.basis, reason=evidence.stated.because)
    # The person's words go to an agent only if they were about this very request, in this project.
    own = [
        p for p in evidence.cited if p.features.shape == shape and p.features.project == evidence.case.features.project
    ]
    reason = next((p.reason for p in own if p.reason and p.features.detail == evidence.case.features.detail), None)
    choices = list(own[0].choices) if own and own[0].choices else None
    return Forecast(answer=answer, basis=result.basis, reason=reason, choices=choices)
