"""Reopens each rule's sources, and finds what the profile says that they do not."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from profiles.claims import OCCURRENCES_FOR_A_RULE, Claim
from profiles.distil import NARROWING, surrounding
from profiles.leaks import leaks_in
from profiles.patterns import Observation, patterns
from profiles.phrasing import claims_from
from profiles.portable import is_horoscope, line_of
from profiles.private import Private
from profiles.sources import Sources
from profiles.words import is_negated, likeness, share_in, stems

Verdict = Literal["supported", "overreach", "unfounded", "source deleted"]
Kind = Literal["horoscope", "conflict", "one-off", "drift", "uncovered", "leak", "answer key", "deleted"]

_SWEEPING = re.compile(r"(?i)\b(?:always|never|all|every\w*|any(?:where|thing)?|whatever|regardless)\b")
_CONDITION = re.compile(r"(?i)\b(?:only|unless|except|when|if|while|until)\b([^.,;]+)")
_MOST_WRONG = 0.15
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
    id: str
    do: str
    verdict: Verdict
    why: str = ""
    # Of the ledger's rows that it speaks of: how many there are, and those that it would have got wrong.
    replayed: int = 0
    wrong: dict[str, str] = {}


class Finding(BaseModel):
    kind: Kind
    rule: str | None = None
    text: str


class Audit(BaseModel):
    rules: list[Checked]
    findings: list[Finding]
    grade: str

    @property
    def faults(self) -> list[str]:
        return [name for name in (*(r.verdict for r in self.rules), *(f.kind for f in self.findings)) if name in _COSTS]


def audit(claims: Sequence[Claim], sources: Sources, private: Private, others: Sequence[Finding] = ()) -> Audit:
    """`others` are findings from beyond the rules themselves, which count towards the grade."""
    claims = [claim for claim in claims if claim.status in ("accepted", "proposed")]
    as_found = {claim.id: claim for claim in claims_from(patterns(sources.observations))}
    result = Audit(rules=[], findings=[*others, *_conflicts(claims)], grade="")
    for claim in claims:
        holding = [sources.holds(one) for one in claim.evidence]
        result.rules.append(_checked(claim, holding, sources, as_found.get(claim.id)))
        result.findings += _findings(claim, holding, private)
    share = sum(_COSTS[fault] for fault in result.faults) / max(len(claims), 1)
    worst = {"unfounded", "leak"} & set(result.faults)
    result.grade = (
        "ABCDF"[max(sum(share > limit for limit in (0, 0.1, 0.2, 0.35)), 2 if worst else 0)] if claims else "none"
    )
    return result


def replayed(claim: Claim, observations: Sequence[Observation]) -> tuple[list[Observation], list[Observation]]:
    """The answers that it speaks of, and those among them that it would have got wrong."""
    if match := claim.match:
        # Its condition counts only while its wording still has it.
        is_kept = not claim.condition or claim.condition.lower() in claim.do.lower()
        match = (
            match
            if is_kept
            else match.model_copy(update={"where": {n: v for n, v in match.where.items() if n in ("kind", "shape")}})
        )
        spoken_of = [one for one in observations if one.fits(match)]
        return spoken_of, [one for one in spoken_of if one.answer != match.answer]
    commands = re.findall(r"`([^`]+)`", claim.do)
    verdict = re.match(r"(?i)(?:always )?(?:(go ahead|approve|allow|let)|never|do not|don't|do without)\b", claim.do)
    if len(commands) != 1 or not verdict or claim.boundary or _CONDITION.search(claim.do):
        return [], []
    spoken_of = [
        one
        for one in observations
        if one.action.text.startswith(commands[0]) and claim.project in (None, one.features["project"])
    ]
    return spoken_of, [one for one in spoken_of if (one.answer == "approve") != bool(verdict[1])]


def _checked(claim: Claim, holding: list[bool | None], sources: Sources, as_found: Claim | None) -> Checked:
    spoken_of, wrong = replayed(claim, sources.observations)
    checked = Checked(id=claim.id, do=claim.do, verdict="supported", replayed=len(spoken_of))
    checked.wrong = {str(one.row.id): f"{one.answer}: {one.row.headline[:100]}" for one in wrong[-10:]}
    false = [one.quote for one, holds in zip(claim.evidence, holding, strict=True) if holds is False]
    said = [
        surrounding(sources.said(one), one.quote) for one in claim.evidence if not one.source.startswith("benchmark:")
    ]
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
    elif said and claim.tier != "inferred":
        checked.verdict, checked.why = _against_words(claim, said)
    return checked


def _against_pattern(claim: Claim, as_found: Claim | None) -> tuple[Verdict, str]:
    if as_found is None or claim.match is None or claim.tier == "endorsed":
        return "supported", ""
    says_no = is_negated(claim.do) or claim.do.startswith("Do without")
    if share_in(claim.do, f"{as_found.do} {as_found.because} {' '.join(one.quote for one in claim.evidence)}") < 0.25:
        return "unfounded", f"The ledger shows only this: {as_found.do}"
    if claim.do != as_found.do and says_no and claim.match.answer == "approve":
        return "unfounded", f"The ledger shows the opposite: {as_found.do}"
    if set(map(str.lower, _SWEEPING.findall(claim.do))) - {
        "always",
        "never",
        *map(str.lower, _SWEEPING.findall(as_found.do)),
    }:
        return "overreach", f"The ledger shows only this: {as_found.do}"
    return "supported", ""


def _against_words(claim: Claim, said: list[str]) -> tuple[Verdict, str]:
    closest = max(said, key=lambda text: share_in(claim.do, text))
    if share_in(claim.do, " ".join(said)) < 0.3 or all(is_negated(text) != is_negated(claim.do) for text in said):
        return "unfounded", f"You said something else: “{closest}”"
    whole = f"{claim.do} {claim.not_when} {claim.condition}"

    def is_narrower(text: str) -> bool:
        if NARROWING.search(text) and not (NARROWING.search(whole) or claim.project):
            return True
        dropped = any(stems(condition) and share_in(condition, whole) < 0.5 for condition in _CONDITION.findall(text))
        swept = _SWEEPING.search(claim.do) and not _SWEEPING.search(text) and claim.occurrences < OCCURRENCES_FOR_A_RULE
        # "Never mock the database" is not "never mock anything".
        widened = re.search(r"(?i)\b(?:any|every)(?:thing|where)?\b|\ball\b", claim.do) and share_in(text, whole) < 0.5
        return bool(dropped or swept or (widened and not re.search(r"(?i)\b(?:any|every|all\b)", text)))

    return (
        ("overreach", f"You said something narrower: “{closest}”") if all(map(is_narrower, said)) else ("supported", "")
    )


def _findings(claim: Claim, holding: list[bool | None], private: Private) -> Iterator[Finding]:
    if is_horoscope(claim):
        yield Finding(kind="horoscope", rule=claim.id, text="Nobody would claim its opposite. Sharpen it, or cut it.")
    if claim.is_thin and not claim.tentative:
        yield Finding(kind="one-off", rule=claim.id, text=f"It is stated as a rule, but is only {claim.label}.")
    if deleted := holding.count(None):
        yield Finding(kind="deleted", rule=claim.id, text=f"{deleted} of its {len(holding)} sources have been deleted.")
    for leak in leaks_in(f"{line_of(claim)} {claim.because}", private)[:1]:
        yield Finding(kind="leak", rule=claim.id, text=f"It holds {leak}. No export includes it; reword it.")


def _conflicts(claims: Sequence[Claim]) -> Iterator[Finding]:
    gists = [(claim, stems(claim.do)) for claim in claims]
    for at, (first, gist) in enumerate(gists):
        for second, other in gists[at + 1 :]:
            is_worded = "ledger" not in (first.origin, second.origin)
            opposed = is_worded and is_negated(first.do) != is_negated(second.do) and likeness(gist, other) >= 0.6
            are_apart = first.project != second.project or any(
                c.condition or _CONDITION.search(c.do) for c in (first, second)
            )
            if (opposed or second.id in first.links.get("conflicts_with", ())) and not are_apart:
                yield Finding(
                    kind="conflict", rule=first.id, text=f"It contradicts {second.id}, and neither has a condition."
                )
