"""Checks each rule against its sources and the ledger, and reports what they do not support."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from profiles.claims import OCCURRENCES_FOR_A_RULE, Claim
from profiles.distil import NARROWING
from profiles.leaks import leaks_in
from profiles.patterns import Observation, patterns
from profiles.phrasing import claims_from
from profiles.portable import is_horoscope, line_of
from profiles.private import Private
from profiles.sources import Sources
from profiles.words import is_negated, likeness, opens_with, share_in, stems

Verdict = Literal["supported", "overreach", "unfounded", "source deleted"]
Kind = Literal["horoscope", "conflict", "one-off", "drift", "uncovered", "leak", "answer key", "deleted"]

_SWEEPING = re.compile(r"(?i)\b(?:always|never|all|every\w*|any(?:where|thing)?|whatever|regardless)\b")
_CONDITION = re.compile(r"(?i)\b(?:only|unless|except|when|if|while|until)\b([^.,;]+)")
_VERDICT = re.compile(
    r"(?i)(?:always )?(?:(?P<yes>go ahead|approve|allow|let|expect a yes)"
    r"|never|do not|don't|do without|skip|refuse|stop)\b"
)
_EVERYTHING = re.compile(r"(?i)\b(?:any|every)(?:thing|where)?\b|\ball\b")
_MOST_WRONG = 0.15
# Shares of a text's words: under the first it is about something else; under the second it has lost a part.
_UNRELATED, _MOSTLY = 0.3, 0.5
_ALIKE = 0.6
# The costs per rule above which the grade falls to B, C, D and F.
_GRADE_LIMITS = (0, 0.1, 0.2, 0.35)
_COSTS: dict[str, float] = {
    "unfounded": 1,
    "leak": 1,
    "overreach": 0.6,
    "answer key": 0.6,
    "one-off": 0.5,
    "conflict": 0.4,
    "horoscope": 0.3,
    "drift": 0.2,
}


class Checked(BaseModel):
    """The audit's verdict on one rule."""

    id: str
    do: str
    verdict: Verdict
    why: str = ""
    # Of the ledger's rows that it speaks of: how many there are, and those that it would have got wrong.
    replayed: int = 0
    wrong: dict[str, str] = {}


class Finding(BaseModel):
    """One fault that the audit found in the profile."""

    kind: Kind
    rule: str | None = None
    text: str


class Audit(BaseModel):
    """The result of an audit: each rule's verdict, the faults, and a grade."""

    rules: list[Checked]
    findings: list[Finding]
    grade: str

    @property
    def faults(self) -> list[str]:
        return [name for name in (*(r.verdict for r in self.rules), *(f.kind for f in self.findings)) if name in _COSTS]


def audit(claims: Sequence[Claim], sources: Sources, private: Private, others: Sequence[Finding] = ()) -> Audit:
    """Audits the rules. `others` are findings from beyond the rules themselves, which count towards the grade."""
    claims = [claim for claim in claims if claim.status in ("accepted", "proposed")]
    as_found = {claim.id: claim for claim in claims_from(patterns(sources.observations))}
    result = Audit(rules=[], findings=[*others, *_conflicts(claims)], grade="")
    for claim in claims:
        holding = [sources.holds(one) for one in claim.evidence]
        result.rules.append(_checked(claim, holding, sources, as_found.get(claim.id)))
        result.findings += _findings(claim, holding, private)
    result.grade = _grade(result.faults, len(claims)) if claims else "none"
    return result


def _grade(faults: list[str], rules: int) -> str:
    cost = sum(_COSTS[fault] for fault in faults) / rules
    grade = "ABCDF"[sum(cost > limit for limit in _GRADE_LIMITS)]
    return max(grade, "C") if {"unfounded", "leak"} & set(faults) else grade


def keeps_its_condition(claim: Claim) -> bool:
    return claim.condition.lower() in claim.do.lower()


def _says_yes(claim: Claim) -> bool | None:
    """By its opening words. None if they say neither."""
    verdict = _VERDICT.match(claim.do)
    return bool(verdict["yes"]) if verdict else None


def replayed(claim: Claim, observations: Sequence[Observation]) -> tuple[list[Observation], list[Observation]]:
    """The ledger's answers that a rule applies to, and those among them that it would have got wrong."""
    if match := claim.match:
        if not keeps_its_condition(claim):
            where = {name: value for name, value in match.where.items() if name in ("kind", "shape")}
            match = match.model_copy(update={"where": where})
        spoken_of = [one for one in observations if one.fits(match)]
        return spoken_of, [one for one in spoken_of if one.answer != match.answer]
    commands, says_yes = re.findall(r"`([^`]+)`", claim.do), _says_yes(claim)
    if len(commands) != 1 or says_yes is None or claim.boundary or _CONDITION.search(claim.do):
        return [], []
    spoken_of = [
        one
        for one in observations
        if f"{one.action.text} ".startswith(f"{commands[0]} ") and claim.project in (None, one.features["project"])
    ]
    return spoken_of, [one for one in spoken_of if (one.answer == "approve") != says_yes]


def _checked(claim: Claim, holding: list[bool | None], sources: Sources, as_found: Claim | None) -> Checked:
    spoken_of, wrong = replayed(claim, sources.observations)
    checked = Checked(id=claim.id, do=claim.do, verdict="supported", replayed=len(spoken_of))
    checked.wrong = {str(one.row.id): f"{one.answer}: {one.row.headline[:100]}" for one in wrong[-10:]}
    false = [one.quote for one, holds in zip(claim.evidence, holding, strict=True) if holds is False]
    said = [sources.context(one) for one in claim.evidence if not one.source.startswith("benchmark:")]
    if false:
        checked.verdict, checked.why = "unfounded", f"Its source does not hold the quotation “{false[0]}”."
    elif holding and not any(holding):
        checked.verdict, checked.why = "source deleted", "Its sources have been deleted since it was made."
    elif len(wrong) > _MOST_WRONG * len(spoken_of):
        checked.verdict, checked.why = (
            "overreach",
            f"It would have been wrong on {len(wrong)} of {len(spoken_of)} answers.",
        )
    elif claim.origin == "ledger":
        checked.verdict, checked.why = _against_pattern(claim, as_found)
    elif said and claim.tier not in ("inferred", "endorsed"):
        checked.verdict, checked.why = _against_words(claim, said)
    return checked


def _against_pattern(claim: Claim, as_found: Claim | None) -> tuple[Verdict, str]:
    if as_found is None or claim.match is None or claim.tier == "endorsed":
        return "supported", ""
    shown = " ".join([as_found.do, as_found.because, *(one.quote for one in claim.evidence)])
    if share_in(claim.do, shown) < _UNRELATED and not any(f"`{part}`" in claim.do for part in shown.split("`")[1::2]):
        return "unfounded", f"The ledger shows only this: {as_found.do}"
    if _says_yes(claim) not in (None, claim.match.answer == "approve") and not claim.boundary:
        return "unfounded", f"The ledger shows the opposite: {as_found.do}"
    if _sweeping_words(claim.do) - _sweeping_words(as_found.do) - {"always", "never"}:
        return "overreach", f"The ledger shows only this: {as_found.do}"
    return "supported", ""


def _sweeping_words(text: str) -> set[str]:
    return set(_SWEEPING.findall(text.lower()))


def _against_words(claim: Claim, said: list[str]) -> tuple[Verdict, str]:
    closest = max(said, key=lambda text: share_in(claim.do, text))
    # "Use spaces" is the first half of "Use spaces, not tabs".
    agrees = any(is_negated(text) == is_negated(claim.do) or opens_with(text, claim.do) for text in said)
    if share_in(claim.do, " ".join(said)) < _UNRELATED or not agrees:
        return "unfounded", f"You said something else: “{closest}”"
    if all(_is_narrower(text, claim) for text in said):
        return "overreach", f"You said something narrower: “{closest}”"
    return "supported", ""


def _is_narrower(said: str, claim: Claim) -> bool:
    whole = f"{claim.do} {claim.not_when} {claim.condition}"
    if NARROWING.search(said) and not (NARROWING.search(whole) or claim.project):
        return True
    if any(stems(condition) and share_in(condition, whole) < _MOSTLY for condition in _CONDITION.findall(said)):
        return True
    if _SWEEPING.search(claim.do) and not _SWEEPING.search(said) and claim.occurrences < OCCURRENCES_FOR_A_RULE:
        return True
    # "Never mock the database" is not "never mock anything".
    return bool(_EVERYTHING.search(claim.do)) and not _EVERYTHING.search(said) and share_in(said, whole) <= _MOSTLY


def _findings(claim: Claim, holding: list[bool | None], private: Private) -> Iterator[Finding]:
    if is_horoscope(claim):
        yield Finding(kind="horoscope", rule=claim.id, text="Nobody would claim its opposite. Sharpen it, or cut it.")
    if claim.is_thin and not claim.tentative:
        yield Finding(kind="one-off", rule=claim.id, text=f"It is stated as a rule, but is only {claim.label}.")
    if deleted := holding.count(None):
        yield Finding(kind="deleted", rule=claim.id, text=f"{deleted} of its {len(holding)} sources have been deleted.")
    # A proposal is not part of the profile yet.
    leaks = leaks_in(f"{line_of(claim)} {claim.because}", private) if claim.status == "accepted" else []
    for leak in leaks[:1]:
        yield Finding(kind="leak", rule=claim.id, text=f"It holds {leak}. No export includes it; reword it.")


def _are_apart(first: Claim, second: Claim) -> bool:
    has_condition = any(one.condition or one.boundary or _CONDITION.search(one.do) for one in (first, second))
    return has_condition or first.project != second.project


def _conflicts(claims: Sequence[Claim]) -> Iterator[Finding]:
    gists = [(claim, stems(claim.do)) for claim in claims]
    for at, (first, gist) in enumerate(gists):
        for second, other in gists[at + 1 :]:
            is_worded = "ledger" not in (first.origin, second.origin)
            opposed = is_worded and likeness(gist, other) >= _ALIKE and is_negated(first.do) != is_negated(second.do)
            if (opposed or second.id in first.links.get("conflicts_with", ())) and not _are_apart(first, second):
                yield Finding(
                    kind="conflict", rule=first.id, text=f"It contradicts {second.id}, and neither has a condition."
                )
