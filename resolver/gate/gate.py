"""Whether to answer, or to ask the person."""

from typing import NamedTuple

from resolver.evidence.estimate import Odds
from resolver.evidence.gather import Evidence
from resolver.gate.calibration import Calibration, logit, sigmoid, strength_of
from resolver.types.opinion import Opinion
from resolver.types.policy import ALWAYS_ASK, Policy
from resolver.types.verdict import AskedBecause, Basis

# Nobody is that predictable on something they have not settled.
_CEILING = 0.995


class GateResult(NamedTuple):
    """What the evidence and the model allow, before modes, brakes and spot checks."""

    odds: Odds
    bar: float
    basis: Basis | None
    asked_because: AskedBecause | None = None
    # The confidence of a judgment call that cleared the bar before its category was tightened.
    claimed: float | None = None


def judge(evidence: Evidence, opinion: Opinion | None, trust: Calibration, policy: Policy) -> GateResult:
    assessment, answer = evidence.case.assessment, evidence.supported
    bar = max(policy.bar(step.category, step.score) for step in evidence.case.features.steps)
    if evidence.standing and bar < ALWAYS_ASK:
        return GateResult(evidence.odds, bar, "standing")
    odds = evidence.odds if evidence.settled else _with_opinion(evidence.odds, opinion, trust)

    def ask(because: AskedBecause, claimed: float | None = None) -> GateResult:
        return GateResult(odds, bar, None, because, claimed)

    if assessment.hard_rule:
        return ask("hard_rule")
    if not evidence.case.features.answerable:
        return ask("unreadable")
    if answer is None:
        return ask("takeover" if odds.likeliest == "takeover" else "uncovered")
    if bar >= ALWAYS_ASK:
        return ask("below_bar")
    if opinion and opinion.error:
        return ask("model_error")
    if opinion and opinion.decision != answer:
        return ask("model_disagrees")
    if opinion and opinion.precedent not in (None, *(match.precedent.id for match in evidence.matches)):
        return ask("uncovered")  # what it cited was retracted while it thought
    if evidence.settled:
        return GateResult(odds, bar, "settled") if odds.of(answer) >= bar else ask("below_bar")
    if evidence.needs_model and not (opinion and trust.has_earned_say(opinion)):
        return ask("uncovered")
    claimed = odds.of(answer)
    if claimed < bar:
        return ask("below_bar")
    odds = odds.given(answer, claimed * trust.kept(assessment.category))
    if odds.of(answer) < bar:
        return ask("below_bar", claimed)
    return GateResult(odds, bar, "model" if opinion else "estimate", None, claimed)


def model_could_decide(evidence: Evidence, model: str, trust: Calibration, policy: Policy) -> bool:
    """Whether the outcome depends on the model. If it does not, the person need not wait for it."""
    if evidence.standing or evidence.supported is None:
        return False
    if evidence.settled and not policy.model_sees_settled:
        return False
    return judge(evidence, Opinion(model, evidence.supported), trust, policy).asked_because is None


def _with_opinion(odds: Odds, opinion: Opinion | None, trust: Calibration) -> Odds:
    if opinion is None or opinion.decision is None:
        return odds
    lift = trust.weight(opinion.name, opinion.decision) * strength_of(opinion)
    before = odds.of(opinion.decision)
    return odds.given(opinion.decision, max(before, min(sigmoid(logit(before) + lift), _CEILING)))
