"""Whether to answer, or to ask the person. `Gate._reasons_to_ask` lists every reason to ask, in order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import NamedTuple

from resolver.evidence.estimate import Odds
from resolver.evidence.gather import Evidence
from resolver.evidence.index import PrecedentIndex
from resolver.gate.brakes import BORDERLINE, Brakes
from resolver.gate.calibration import Calibration, logit, sigmoid, strength_of
from resolver.types.opinion import Opinion
from resolver.types.policy import ALWAYS_ASK, Policy
from resolver.types.verdict import AskedBecause, Basis

# The most confidence that a model's agreement can give.
_CEILING = 0.995
_FAULT = "Nothing is answered while the config or profile is broken or half saved; see `decisis status`."
_REREADING = "Your earlier answers are being learned again after a change, and this could not wait for the end."


class Reason(NamedTuple):
    """A reason to ask the person."""

    because: AskedBecause
    # The reason in words. None when the evidence itself falls short, which `explain` words.
    note: str | None = None


@dataclass(frozen=True, slots=True)
class GateResult:
    """What the gate makes of the evidence. It answers if there is no `reason`."""

    odds: Odds
    bar: float
    # What an answer would rest on. None if the evidence falls short.
    basis: Basis | None
    # The confidence of a judgment call that cleared the bar before calibration lowered it.
    claimed: float | None = None
    reason: Reason | None = None
    # How the evidence falls short, even when a mode is the first reason to ask.
    shortfall: AskedBecause | None = None


@dataclass(frozen=True, slots=True)
class Gate:
    """The last step of a decision, as things stand at one moment."""

    policy: Policy
    index: PrecedentIndex
    calibration: Calibration
    brakes: Brakes
    now: float

    def check(self, evidence: Evidence, opinion: Opinion | None, spot_checks: Random | None = None) -> GateResult:
        """The first reason to ask, if any, with the odds to show. With no source of `spot_checks`, none is drawn."""
        opinion = opinion if opinion and self._counts(opinion, evidence) else None
        rated = self._rated(evidence, opinion)
        reasons = self._reasons_to_ask(evidence, opinion, rated, spot_checks)
        if (first := next(reasons, None)) is None:
            return rated
        result = replace(rated, reason=first)
        # A fault or a pause says nothing about this blocker, so its odds are shown by the first reason of its own.
        own = next((one for one in chain([first], reasons) if one.because not in ("fault", "paused")), None)
        if own and own.because == "below_bar" and rated.bar < ALWAYS_ASK:
            return replace(result, basis=None, shortfall=own.because)
        if own and own.note is None:
            odds = self._with_opinion(evidence, opinion)
            return replace(result, odds=odds, basis=None, claimed=None, shortfall=own.because)
        if first.because == "recent_refusal":
            return replace(result, odds=self._after_refusal(evidence, rated.odds), claimed=None)
        return result

    def heeds_objections(self, model: str, evidence: Evidence) -> bool:
        """Whether this model's objection, or its fault, would send the blocker to the person."""
        standing = self.calibration.standing(model, evidence.work)
        # Ordinary work is most of a session and is seldom refused, so only a proved model may hold it up.
        return standing.objections_count and (standing.is_proved or not evidence.is_ordinary_work)

    def _counts(self, opinion: Opinion, evidence: Evidence) -> bool:
        """An opinion that does not count leaves the decision as it would be with no model."""
        if self.heeds_objections(opinion.name, evidence):
            return True
        agrees = opinion.error is None and opinion.decision is not None and opinion.decision == evidence.supported
        return agrees and self.calibration.standing(opinion.name, evidence.work).agreement_counts

    def _reasons_to_ask(
        self, evidence: Evidence, opinion: Opinion | None, rated: GateResult, spot_checks: Random | None
    ) -> Iterator[Reason]:
        policy, case, answer = self.policy, evidence.case, evidence.supported
        if case.blocker.wants_direction:
            yield Reason("direction")
        if policy.fault:
            yield Reason("fault", _FAULT)
        if policy.mode == "paused":
            yield Reason("paused", "Decisis is paused.")

        if rated.basis != "standing" and case.assessment.hard_rule:
            yield Reason("hard_rule")
        if not (answer == "skip" and evidence.standing):
            if case.context.limit:
                yield Reason("limit")
            if case.blocker.planning and not case.assessment.only_reads:
                yield Reason("planning")
        if rated.basis != "standing" and not case.features.answerable:
            yield Reason("unreadable")
        if evidence.is_incomplete:
            yield Reason("rereading", _REREADING)
        if answer is None:
            yield Reason("takeover" if rated.odds.likeliest == "takeover" else "uncovered")
            return
        if rated.bar >= ALWAYS_ASK:
            yield Reason("below_bar")
        if rated.basis != "standing":
            if opinion and opinion.error:
                yield Reason("model_error")
            if opinion and opinion.decision != answer:
                yield Reason("model_disagrees")
            if opinion and opinion.precedent not in (None, *(match.precedent.id for match in evidence.matches)):
                yield Reason("uncovered")  # what it cited was retracted while it thought
            if evidence.needs_model and not (opinion and self.calibration.has_earned_say(opinion, evidence.work)):
                yield Reason("uncovered")
            if rated.odds.of(answer) < rated.bar:
                yield Reason("below_bar")

        if answer == "approve" and case.blocker.must_ask:
            yield Reason("must_ask", "A rule in your agent's settings says to ask, or it does not show the whole call.")
        # In a proved conversation, the odds have already taken recent refusals into account.
        is_habit = answer == "approve" and not (evidence.standing or case.context.is_proved)
        if is_habit and (care := self.index.refusals.calling_for_care(case.features, self.now, policy)):
            yield Reason("recent_refusal", care)
        borderline = rated.claimed is not None and rated.odds.of(answer) < rated.bar + BORDERLINE
        if brake := self.brakes.applied(case.features, policy, borderline=borderline):
            yield Reason("brake", brake)
        if policy.mode == "shadow":
            yield Reason("shadow", f"In shadow mode; Decisis would {answer} this.")
        is_checkable = not (evidence.standing or case.blocker.unattended)
        if spot_checks and is_checkable and spot_checks.random() < policy.spot_rate:
            yield Reason("spot_check", f"A spot check; Decisis would {answer} this.")

    def _rated(self, evidence: Evidence, opinion: Opinion | None) -> GateResult:
        """The bar, and the odds and basis that an answer would have."""
        bar = max(self.policy.bar(step.category, step.score) for step in evidence.case.features.steps)
        odds, answer = self._with_opinion(evidence, opinion), evidence.supported
        if evidence.standing and bar < ALWAYS_ASK:
            return GateResult(odds, bar, "standing")
        if evidence.settled:
            return GateResult(odds, bar, "instructed" if evidence.instructed else "settled")
        basis: Basis = "model" if opinion else "estimate"
        if answer is None or (claimed := odds.of(answer)) < bar:
            return GateResult(odds, bar, basis)
        factor = self.calibration.factor(evidence.case.assessment.category)
        return GateResult(odds.given(answer, claimed * factor), bar, basis, claimed)

    def _with_opinion(self, evidence: Evidence, opinion: Opinion | None) -> Odds:
        """The model's opinion raises the odds of its decision on a judgment call, by the weight that it has earned."""
        odds = evidence.odds
        if evidence.standing or evidence.settled or opinion is None or opinion.decision is None:
            return odds
        lift = self.calibration.weight(opinion.name, opinion.decision, evidence.work) * strength_of(opinion)
        before = odds.of(opinion.decision)
        return odds.given(opinion.decision, max(before, min(sigmoid(logit(before) + lift), _CEILING)))

    def _after_refusal(self, evidence: Evidence, odds: Odds) -> Odds:
        """Settled matters hold less often just after a refusal."""
        features = evidence.case.features
        held = self.index.holds.rate(features.category, "approve", self.index.refusals.is_recent(features, self.now))
        return odds.given("approve", min(odds.approve, held))
