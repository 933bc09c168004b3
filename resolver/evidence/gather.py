"""The evidence on one case: what covers each action, the closest precedents, and the odds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from resolver.evidence.coverage import COVERING, SETTLING, Cover, cover, cover_by_refusals, is_no_milder
from resolver.evidence.estimate import Odds, jointly, step_odds
from resolver.evidence.grants import NEVER
from resolver.evidence.hints import Hints
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.refusals import meant_not_now
from resolver.evidence.session_cover import with_conversation
from resolver.evidence.similar_calls import SimilarCallModel
from resolver.evidence.turns import edits_work, is_judged_by_turn
from resolver.types.action import ConfigAnswer
from resolver.types.blocker import Decision
from resolver.types.case import Case
from resolver.types.context import Circumstances
from resolver.types.features import Features, Step, step_of, weighty_actions
from resolver.types.opinion import Example, ModelInput
from resolver.types.precedent import Match, Precedent
from resolver.types.verdict import Work

# Different similar calls that must have had an answer before likeness covers a new one.
_ALIKE_NEEDED = 2
_CITED = 8


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the person's precedents and rules say about one case. The gate decides on this."""

    case: Case
    covers: dict[Step, Cover]
    # Closest first: the precedents that cover it, and others that are relevant.
    matches: list[Match]
    cited: list[Precedent]
    odds: Odds
    # The answer that the evidence supports for every action, if there is one.
    supported: Decision | None
    # Set when that answer needs no judgment.
    standing: bool = False
    settled: bool = False
    # The evidence is only about similar requests, or too thin, to go on without the model.
    needs_model: bool = False
    stated: ConfigAnswer | None = None
    # Set when the turn of the conversation lowered the odds.
    turn: Circumstances | None = None
    # Set when an embedding model's hint is in the odds: the model's name, and the evidence without it.
    hinted: "tuple[str, Evidence] | None" = None
    # Set when the precedents are being learned again, and the blocker cannot wait for the end.
    is_incomplete: bool = False

    @property
    def instructed(self) -> bool:
        """Whether some action is covered only because the person asked for it."""
        return any(found.kind == "instructed" for found in self.covers.values())

    @property
    def is_ordinary_work(self) -> bool:
        """Whether all that is unsettled in it is ordinary work in a proved conversation."""
        return {found.kind for found in self.covers.values()} - SETTLING == {"routine"}

    @property
    def work(self) -> Work:
        return "prose" if any(step.by_likeness for step in self.case.features.steps) else "commands"

    def brief(self, rules: tuple[str, ...], rule_ids: tuple[str, ...] = ()) -> ModelInput:
        examples = examples_of(self.matches, self.case.features)
        return ModelInput(self.case.blocker, self.case.assessment, examples, rules, rule_ids, self.case.context)


def examples_of(matches: list[Match], features: Features) -> tuple[Example, ...]:
    return tuple(
        Example(p.id, p.features.text, p.answer, p.reason, p.features.project == features.project, similarity)
        for p, similarity in matches
    )


def gather(
    case: Case, index: PrecedentIndex, now: float, hints: Hints | None = None, *, searches: bool = True
) -> Evidence:
    """The evidence of the person's precedents and rules. Hints move the odds of a judgment call, and cover nothing."""
    plain = _in_turn(_gathered(case, index, now, None, searches=searches), index, now)
    if hints is None or plain.standing or plain.settled or hints.of(case.features) is None:
        return plain
    hinted = _in_turn(_gathered(case, index, now, hints, searches=searches), index, now)
    return replace(hinted, hinted=(hints.model, plain))


def _in_turn(evidence: Evidence, index: PrecedentIndex, now: float) -> Evidence:
    """With its odds corrected for the turn of the conversation."""
    case, turn = evidence.case, evidence.case.context.circumstances
    if turn is None or evidence.standing or evidence.supported == "skip" or not is_judged_by_turn(case.features, turn):
        return evidence
    approval = index.turns.approval(index.refusals.signals(case.features, turn, now))
    is_covered = all(found.kind in SETTLING or found.kind == "routine" for found in evidence.covers.values())
    if not (case.context.is_proved and is_covered):
        approval = min(approval, evidence.odds.approve)
    elif evidence.instructed:
        # Asking for an edit does not say how to make it. Asking for a command does.
        approval = min(
            approval if edits_work(case.features) else 1, index.instructed.rate(case.features.category, "approve")
        )
    return replace(
        evidence, odds=evidence.odds.given("approve", approval), turn=turn if approval < evidence.odds.approve else None
    )


def _gathered(case: Case, index: PrecedentIndex, now: float, hints: Hints | None, *, searches: bool) -> Evidence:
    features = case.features
    covers = {step: approval_cover(step, features, index, now) for step in features.steps}
    stated = _apply_rules(case, covers)
    covers = with_conversation(case, covers, index, now) | always_skipped_parts(features, index, now)
    parts = {step: step_odds(step, features, index, hints) for step in features.steps}
    odds = jointly(list({step.shape: odds for step, odds in parts.items()}.values()))

    if stated and stated.answer == "skip":
        return Evidence(case, covers, [], [], odds.given("skip", 1), "skip", standing=True, stated=stated)
    refusals = skip_cover(features, index, now)
    if features.answerable and refusals:
        skipped = _settled(case, dict.fromkeys(covers, refusals), "skip", odds, index, None)
        # The person's habit and their instruction disagree, so they decide.
        return replace(skipped, supported=None, standing=False, settled=False) if case.context.instructed else skipped
    if features.answerable and all(found.kind in SETTLING for found in covers.values()):
        if _choices_fit(case, covers):
            return _settled(case, covers, "approve", odds, index, stated)
        covers = dict.fromkeys(covers, Cover("none"))

    relevant = index.text_search.search(features, limit=_CITED) if searches else []
    in_doubt = {step.shape: parts[step] for step, found in covers.items() if found.kind not in SETTLING}
    if in_doubt:
        held = index.holds.rate(features.category, "approve") if len(in_doubt) < len({s.shape for s in covers}) else 1
        odds = jointly([*in_doubt.values(), odds.given("approve", held)])
    for step, found in covers.items():
        if step.by_likeness and found.kind == "none":
            covers[step] = _cover_by_likeness(step, features, odds.likeliest, index.similar_calls) or found
    supported, needs_model = _judgment(case, covers, odds.likeliest, index)
    if supported == "skip" and index.taken_back.skips_since(features, now) > NEVER:
        supported, needs_model = None, False
    cited = _cited(covers)
    matches = _merged(index.text_search.compare(features, cited), relevant)
    return Evidence(case, covers, matches, cited, odds, supported, needs_model=needs_model, stated=stated)


def skip_cover(features: Features, index: PrecedentIndex, now: float, *, with_grants: bool = True) -> Cover | None:
    """What settles skipping the whole request, leaving out what was taken back."""
    since = index.taken_back.skips_since(features, now)
    if with_grants and (granted := index.grants.skip(features, index.records, now, since)):
        return granted
    found = cover_by_refusals(features, index.records)
    return found if found and all(precedent.at >= since for precedent in found.precedents) else None


def always_skipped_parts(features: Features, index: PrecedentIndex, now: float) -> dict[Step, Cover]:
    """What the person said always to skip is not approved for being chained to something else."""
    parts = features.steps if len(features.steps) > 1 else ()
    alone = {step: skip_cover(features._replace(steps=(step,)), index, now) for step in parts}
    return {step: Cover("contested", one.precedents) for step, one in alone.items() if one and one.kind == "standing"}


def approval_cover(
    step: Step, features: Features, index: PrecedentIndex, now: float, *, with_grants: bool = True
) -> Cover:
    """What the person's answers say for approving one action, leaving out what was taken back."""
    found = index.taken_back.what_is_left(cover(step, features, index.records), step, features, index.records, now)
    if found.kind == "standing" or not (with_grants and index.grants):
        return found
    since = index.taken_back.approvals_since(step, features, now)
    granted = index.grants.approval(step, features, index.records, now, since)
    return granted if granted and (granted.kind == "standing" or found.kind not in SETTLING) else found


def _apply_rules(case: Case, covers: dict[Step, Cover]) -> ConfigAnswer | None:
    """Marks the steps that the person's config answers, and returns the rule to cite. One "skip" skips the whole."""
    ruled: dict[Step, ConfigAnswer | None] = {}
    for action in weighty_actions(case.assessment):
        step = step_of(action, case.blocker)
        ruled[step] = action.stated if ruled.get(step, True) else None
    if skip := case.assessment.stated_skip:
        return skip
    cited = None
    for step, stated in ruled.items():
        # A refusal of this very thing is narrower and newer than a general rule.
        refusal = covers[step].precedents[0] if covers[step].kind == "contested" else None
        refused = refusal and refusal.meant is None and step.detail in refusal.features.detail
        if stated and not refused and case.blocker.kind == "permission":
            covers[step], cited = Cover("rule"), stated
    return cited


def _settled(
    case: Case,
    covers: dict[Step, Cover],
    answer: Decision,
    odds: Odds,
    index: PrecedentIndex,
    stated: ConfigAnswer | None,
) -> Evidence:
    standing = all(found.kind in ("rule", "standing") for found in covers.values())
    cited = _cited(covers)
    rates = index.instructed if any(found.kind == "instructed" for found in covers.values()) else index.holds
    odds = odds.given(answer, rates.rate(case.features.category, answer))
    matches = index.text_search.compare(case.features, cited)
    return Evidence(case, covers, matches, cited, odds, answer, standing, settled=not standing, stated=stated)


def _choices_fit(case: Case, covers: dict[Step, Cover]) -> bool:
    """A question is answered only with a choice, or an open one with words, and the same ones throughout."""
    if case.blocker.needs_answer and not case.blocker.options:
        # Words are passed on only for the very request, in the project, for which they were given.
        given = {(one.reason, one.features.detail, one.features.project) for one in _cited(covers)}
        return len(given) == 1 and all(
            words and rest == [case.features.detail, case.features.project] for words, *rest in given
        )
    choices = {precedent.choices for precedent in _cited(covers)}
    return not case.blocker.options or (len(choices) == 1 and choices != {()})


def _cover_by_likeness(
    step: Step, features: Features, decision: Decision, similar_calls: SimilarCallModel
) -> Cover | None:
    def agreeing(precedents: Iterable[Precedent]) -> dict[str, Precedent]:
        return {one.features.shape: one for one in precedents if one.answer == decision and is_no_milder(one, step)}

    alike = agreeing(match.precedent for match in similar_calls.closest(features))
    if 0 < len(alike) < _ALIKE_NEEDED:
        # Once one call is similar, others with the caller's label count too.
        alike |= agreeing(similar_calls.under_label(features))
    return Cover("alike", tuple(alike.values())[:_CITED], len(alike)) if len(alike) >= _ALIKE_NEEDED else None


def _judgment(
    case: Case, covers: dict[Step, Cover], decision: Decision, index: PrecedentIndex
) -> tuple[Decision | None, bool]:
    """The unsettled answer that the evidence supports, and whether it needs the model to agree."""
    features, kinds = case.features, {found.kind for found in covers.values()}
    if not features.answerable or features.kind == "question" or case.blocker.options:
        return None, False
    if (decision == "approve" and kinds <= COVERING) or kinds <= {*SETTLING, "routine"}:
        return "approve", "kin" in kinds
    if decision == "skip" and kinds == {"alike"}:
        return "skip", False
    if decision == "skip" and _was_only_skipped(features, index):
        return "skip", True
    return None, False


def _was_only_skipped(features: Features, index: PrecedentIndex) -> bool:
    """Whether it was skipped four times, and nothing else. After three, people often still want it."""
    record = index.records.here(features.shape, features)
    answers = record.latest(_CITED) if record else []
    return len(answers) > 3 and all(
        p.answer == "skip" and p.features.shape == features.shape and not meant_not_now(p) for p in answers
    )


def _cited(covers: dict[Step, Cover]) -> list[Precedent]:
    """Every action's evidence is cited, however many there are."""
    each = max(_CITED // len(covers), 1)
    return list({p.id: p for found in covers.values() for p in found.precedents[:each]}.values())


def _merged(cited: list[Match], relevant: list[Match]) -> list[Match]:
    ids = {match.precedent.id for match in cited[:_CITED]}
    others = [match for match in relevant if match.precedent.id not in ids]
    return sorted(cited[:_CITED] + others[: max(_CITED - len(ids), 3)], key=lambda match: -match.similarity)
