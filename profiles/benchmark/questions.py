"""The benchmark's questions, and which of them can no longer be used because the profile has seen their answers."""

import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

from profiles.claims import Claim
from profiles.patterns import Observation
from profiles.words import one_line, share_in, stems, words_of

_ANSWERS = ["Approve it", "Skip it", "Take over myself"]
_RUN_OF_WORDS = 7


class Question(BaseModel):
    """A situation to decide, with the options to choose from."""

    id: str
    text: str
    options: list[str]


@cache
def bank() -> tuple[Question, ...]:
    table = tomllib.loads(files("profiles.benchmark").joinpath("bank.toml").read_text(encoding="utf-8"))
    return tuple(Question(id=id, text=text, options=options) for id, (text, *options) in table.items())


def from_escalations(observations: Sequence[Observation], claims: Iterable[Claim]) -> list[Question]:
    """The person's own past requests that no rule draws on, riskiest first."""
    claims = [claim for claim in claims if claim.status != "rejected"]
    cited = {one.source for claim in claims for one in claim.evidence}
    matches = [claim.match for claim in claims if claim.match]
    spent = {o.features["shape"] for o in observations if f"precedent:{o.row.id}" in cited or any(map(o.fits, matches))}
    unspent = {one.features["shape"]: one for one in observations if one.features["shape"] not in spent}
    return [
        Question(
            id=f"own-{one.row.id}",
            text=f"Your agent asks to go ahead with: {one_line(one.row.headline)[:300]}",
            options=_ANSWERS,
        )
        for one in sorted(unspent.values(), key=lambda one: -one.action.score)
        if one.action.score >= 0.4 and one.row.kind == "permission"
    ]


def answer_key_in(question: Question, claims: Iterable[Claim]) -> Claim | None:
    """The rule that gives this question away: it came from its answer, or quotes or retells it."""
    words = words_of(question.text)
    runs = [" ".join(words[at : at + _RUN_OF_WORDS]) for at in range(len(words) - _RUN_OF_WORDS + 1)]
    for claim in (claim for claim in claims if claim.status == "accepted"):
        if any(one.source == f"benchmark:{question.id}" for one in claim.evidence):
            return claim
        text = " ".join([claim.do, claim.because, claim.not_when, *(one.quote for one in claim.evidence)])
        spoken = " ".join(words_of(text))
        if any(run in spoken for run in runs) or (
            len(stems(question.text)) > 4 and share_in(question.text, text) >= 0.7
        ):
            return claim
    return None
