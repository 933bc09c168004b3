"""What Decisis has saved the person, and how often it was wrong. Each figure is defined here, over `FACTS`."""

import json
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from ledger.blocks import IN_BLOCK, IN_PERIOD
from ledger.database import Database
from ledger.facts import COUNTED, FACTS, compacted, selected
from ledger.standing import agrees
from ledger.tables import REPLY_STANDS

# It has the names in `_COLUMNS`.
Group = SimpleNamespace
Promise = Literal["kept", "broken", "unproved"]

_BINS = 10
# Blockers that are alike in all of these count the same, so the database adds them up.
_ALIKE = [name for name in FACTS if not name.startswith(("asked_at", "confidence", "odds_", "model_wait"))]
_TOTALS = f"""SELECT {selected(*_ALIKE)}, min(CAST({FACTS["odds_approve"]} * {_BINS} AS INTEGER), {_BINS - 1}) AS bin,
    count(*) AS number, total({FACTS["odds_approve"]}) AS odds_approve,
    count(nullif({FACTS["model_wait"]}, 0)) AS waits, total({FACTS["model_wait"]}) AS seconds_waited
    FROM {COUNTED} AND {IN_BLOCK} AND created_at {IN_PERIOD}
    GROUP BY {", ".join(str(place + 1) for place in range(len(_ALIKE) + 1))}"""
_COMPACTED = f"""SELECT {compacted(*_ALIKE)}, NULL, sum(number), 0, sum(waits), total(seconds_waited)
    FROM compacted_totals WHERE last_at >= ? GROUP BY facts"""
_SUMS = ("number", "odds_approve", "waits", "seconds_waited")
_COLUMNS = (*_ALIKE, "bin", *_SUMS)
# Beside max(), SQLite takes the reply from the same row: the latest answer to each exemption on offer.
_EXEMPTIONS = f"""SELECT escalations.rules, json_extract(verdict, '$.exemption') AS exemption, answer,
    max(escalations.number) FROM escalations JOIN precedents ON {REPLY_STANDS}
    WHERE {IN_BLOCK} AND +replied_at {IN_PERIOD} AND exemption IS NOT NULL GROUP BY 1, 2"""


def wilson(hits: int, tries: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    if not tries:
        return 0.0, 1.0
    z = 1.96
    centre, margin = hits + z * z / 2, z * math.sqrt(hits * (tries - hits) / tries + z * z / 4)
    return max((centre - margin) / (tries + z * z), 0.0), min((centre + margin) / (tries + z * z), 1.0)


class Figures(BaseModel):
    """How many of a set of blockers were answered automatically, and how many of those were wrong."""

    blockers: int = Field(default=0, description="Identical requests that were answered together are one.")
    automatic: int = Field(default=0, description="Interruptions saved.")
    would_have: int = Field(default=0, description="Those that shadow mode kept Decisis from answering.")
    checked: int = Field(default=0, description="Would-be answers that the person gave too: spot checks and shadow.")
    wrong: int = Field(default=0, description="Of those checked.")
    overruled: int = Field(default=0, description="Kept apart, since the person overrules only what is wrong.")
    promise: float | None = Field(default=None, description="The error that the checks' own bars allow, on average.")
    verdict: Promise | None = Field(default=None, description="On the promise. Null until there is a check.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def error(self) -> float | None:
        return self.wrong / self.checked if self.checked else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def error_interval(self) -> tuple[float, float] | None:
        return wilson(self.wrong, self.checked) if self.checked else None


class Bin(BaseModel):
    """Blockers with about the same odds of approval, which the person answered."""

    answers: int = 0
    expected: float = 0
    approved: int = 0


class ModelFigures(BaseModel):
    """How often the model gave an opinion, and how often it matched the person's answer."""

    opinions: int = 0
    errors: int = 0
    compared: int = 0
    matched: int = 0
    weight: float | None = Field(default=None, description="The log-odds that its agreement adds now.")
    standing: list[str] = Field(default=[], description="What say it has now and why, in words.")


class ModelEffect(BaseModel):
    """The blockers that would have gone otherwise without a model, and the time that agents waited for it."""

    answers: int = Field(description="Automatic answers that would have been questions.")
    overruled: int = Field(description="Of those answers.")
    questions: int = Field(description="Questions that would have been automatic answers.")
    refused: int = Field(description="Of those questions, the would-be approvals that the person refused.")
    waits: int = Field(description="Blockers that waited for its opinion. An embedding's wait is not recorded.")
    seconds_waited: float


class Scorecard(BaseModel):
    """How well Decisis has answered: overall, and by basis, category, week and bar."""

    overall: Figures
    by_basis: dict[str, Figures]
    by_category: dict[str, Figures]
    by_week: dict[str, Figures]
    by_bar: dict[str, Figures] = Field(description="The automatic and would-be answers, by the bar that each had.")
    asked_because: dict[str, int]
    calibration: list[Bin]
    models: dict[str, ModelFigures]
    model_effects: dict[str, ModelEffect]
    exemptions: list[str] = Field(
        description="Config lines that would exempt actions under a hard rule that keep being approved."
    )


def tally_in(connection: sqlite3.Connection, block: dict[str, float]) -> tuple[list[Any], list[Any]]:
    return connection.execute(_TOTALS, block).fetchall(), connection.execute(_EXEMPTIONS, block).fetchall()


def _added_up(rows: Iterable[tuple[Any, ...]]) -> list[Group]:
    alike = defaultdict[tuple[Any, ...], list[tuple[float, ...]]](list)
    for row in rows:
        alike[row[: -len(_SUMS)]].append(row[-len(_SUMS) :])
    totals = ((*facts, *map(sum, zip(*sums, strict=True))) for facts, sums in alike.items())
    return [Group(**dict(zip(_COLUMNS, total, strict=True))) for total in totals]


def _tallies(database: Database, since: float) -> list[tuple[list[Any], list[Any]]]:
    """Of the stored blockers and the compacted ones. If any were compacted meanwhile, it starts again."""
    with database.bulk_reading() as connection:
        while True:
            gone = connection.execute(_COMPACTED, (since,)).fetchall()
            stored = database.by_block(tally_in, since)
            if connection.execute(_COMPACTED, (since,)).fetchall() == gone:
                return [*stored, (gone, [])]


def scorecard(database: Database, rules: str, since: float = 0) -> Scorecard:
    tallies = _tallies(database, since)
    groups = _added_up(row for totals, _ in tallies for row in totals)
    offers = {offer: answer for _, some in tallies for under, offer, answer, _ in some if under == rules}

    def by(fact: str, among: Sequence[Group] = groups) -> dict[str, Figures]:
        return {str(name): _figures(some) for name, some in _split(among, fact).items()}

    asked = [one for one in groups if one.status != "auto"]
    reasons = Counter({name: _count(some) for name, some in _split(asked, "asked_because").items()})
    answered = _split([one for one in asked if one.reply], "bin")
    return Scorecard(
        overall=_figures(groups),
        by_basis=by("basis"),
        by_category=dict(sorted(by("category_then").items(), key=lambda pair: -pair[1].blockers)),
        by_week=by("week"),
        by_bar=by("bar", [one for one in groups if one.forecast]),
        asked_because=dict(reasons.most_common()),
        calibration=[_bin(answered.get(place, [])) for place in range(_BINS)],
        models={name: _model(some) for name, some in _split(groups, "model").items()},
        model_effects={
            name: _effect(some, kind) for kind in ("model", "embedding") for name, some in _split(groups, kind).items()
        },
        exemptions=sorted(offer for offer, answer in offers.items() if answer == "approve"),
    )


def _split(groups: Sequence[Group], fact: str) -> dict[Any, list[Group]]:
    """In the order of the fact's values, and without those that have none."""
    parts = defaultdict[Any, list[Group]](list)
    for one in groups:
        if (value := getattr(one, fact)) is not None:
            parts[value].append(one)
    return dict(sorted(parts.items()))


def _count(groups: Sequence[Group], counts: Callable[[Group], object] = lambda _: True) -> int:
    return sum(one.number for one in groups if counts(one))


def _differs(one: Group) -> bool:
    """Whether the person's answer, as it stands now, is another than Decisis's."""
    chosen = one.forecast_choices and json.loads(one.forecast_choices)
    return one.reply is not None and not agrees(one.forecast, chosen, one.reply, one.reply_choices)


def _figures(groups: Sequence[Group]) -> Figures:
    automatic = [one for one in groups if one.status == "auto"]
    forecasts = [one for one in groups if one.forecast]
    checks = [one for one in forecasts if one.reply and one.status != "auto"]
    return Figures(
        blockers=_count(groups),
        automatic=_count(automatic),
        would_have=_count(forecasts, lambda one: one.asked_because == "shadow"),
        checked=_count(checks),
        wrong=_count(checks, _differs),
        overruled=_count(automatic, _differs),
        promise=_allowed(checks or forecasts) if forecasts else None,
        verdict=_verdict(checks) if checks else None,
    )


def _allowed(groups: Sequence[Group]) -> float:
    """The share that may be wrong, with each answer held to its own bar."""
    return round(math.fsum(one.number * (1 - one.bar) for one in groups) / _count(groups), 9)


def _verdict(checks: Sequence[Group]) -> Promise:
    """Each bar is also judged alone, or the room that a low one leaves would hide the errors at a high one."""
    tallies = [
        (_count(some, _differs), _count(some), _allowed(some)) for some in (checks, *_split(checks, "bar").values())
    ]
    if any(wilson(wrong, checked)[0] > allowed for wrong, checked, allowed in tallies):
        return "broken"
    is_any_over = any(wrong > math.ceil(round(checked * allowed, 6)) for wrong, checked, allowed in tallies)
    wrong, checked, allowed = tallies[0]
    return "kept" if wilson(wrong, checked)[1] <= allowed and not is_any_over else "unproved"


def _bin(groups: Sequence[Group]) -> Bin:
    return Bin(
        answers=_count(groups),
        expected=sum(one.odds_approve for one in groups),
        approved=_count(groups, lambda one: one.reply == "approve"),
    )


def _model(groups: Sequence[Group]) -> ModelFigures:
    compared = [one for one in groups if one.model_answer and one.reply]
    return ModelFigures(
        opinions=_count(groups),
        errors=_count(groups, lambda one: one.model_answer is None),
        compared=_count(compared),
        matched=_count(compared, lambda one: one.model_answer == one.reply),
    )


def _effect(groups: Sequence[Group], kind: str) -> ModelEffect:
    changed, waited = _split(groups, f"{kind}_effect"), groups if kind == "model" else []
    answers, questions = changed.get("answered", []), changed.get("asked", [])
    return ModelEffect(
        answers=_count(answers),
        overruled=_count(answers, _differs),
        questions=_count(questions),
        refused=_count(questions, lambda one: one.unaided_answer == "approve" and one.reply not in (None, "approve")),
        waits=sum(one.waits for one in waited),
        seconds_waited=sum(one.seconds_waited for one in waited),
    )
