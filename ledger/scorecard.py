"""What Decisis has saved the person, and how often it was wrong."""

import math
from collections import Counter, defaultdict

from pydantic import BaseModel, Field, computed_field

from ledger.database import Database

_BINS = 10
_QUERY = f"""
SELECT status,
       date(created_at, 'unixepoch', 'localtime', 'weekday 0', '-6 days') AS week,
       json_extract(verdict, '$.risk.category') AS category,
       json_extract(verdict, '$.asked_because') AS asked_because,
       json_extract(verdict, '$.forecast.answer') AS forecast,
       json_extract(verdict, '$.forecast.basis') AS basis,
       json_extract(verdict, '$.model.name') AS model,
       json_extract(verdict, '$.model.decision') AS model_decision,
       json_extract(verdict, '$.bar') AS bar,
       json_extract(reply, '$.answer') AS reply,
       json_extract(reply, '$.choices') IS json_extract(verdict, '$.forecast.choices') AS same_choices,
       min(CAST(json_extract(verdict, '$.odds.approve') * {_BINS} AS INTEGER), {_BINS - 1}) AS bin,
       sum(json_extract(verdict, '$.odds.approve')) AS approve_odds,
       count(*) AS number
FROM escalations WHERE created_at >= ?
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
"""
_EXEMPTIONS = """
SELECT json_extract(verdict, '$.exemption') AS exemption, json_extract(reply, '$.answer') AS reply, max(number)
FROM escalations WHERE replied_at >= ? AND rules = ? AND exemption IS NOT NULL GROUP BY exemption
"""


def wilson(hits: int, tries: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    if not tries:
        return 0.0, 1.0
    z = 1.96
    centre, margin = hits + z * z / 2, z * math.sqrt(hits * (tries - hits) / tries + z * z / 4)
    return max((centre - margin) / (tries + z * z), 0.0), min((centre + margin) / (tries + z * z), 1.0)


class Figures(BaseModel):
    blockers: int = 0
    automatic: int = Field(default=0, description="Interruptions saved.")
    would_have: int = Field(default=0, description="Those that shadow mode kept Decisis from answering.")
    checked: int = Field(default=0, description="Would-be answers that the person gave too: spot checks and shadow.")
    wrong: int = Field(default=0, description="Of those checked.")
    overruled: int = Field(default=0, description="Kept apart, since the person overrules only what is wrong.")
    promise: float | None = Field(default=None, description="The error that the lowest bar in use allowed.")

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
    opinions: int = 0
    errors: int = 0
    compared: int = 0
    matched: int = 0
    weight: float | None = Field(default=None, description="The log-odds that its agreement adds now.")


class Scorecard(BaseModel):
    overall: Figures
    by_basis: dict[str, Figures]
    by_category: dict[str, Figures]
    by_week: dict[str, Figures]
    asked_because: dict[str, int]
    calibration: list[Bin]
    models: dict[str, ModelFigures]
    exemptions: list[str] = Field(
        description="Config lines that would exempt actions under a hard rule that keep being approved."
    )


def scorecard(database: Database, rules: str, since: float = 0) -> Scorecard:
    with database.reading() as session:
        rows = session.connection().exec_driver_sql(_QUERY, (since,)).all()
        offers = session.connection().exec_driver_sql(_EXEMPTIONS, (since, rules)).all()
    overall, asked, bins = Figures(), Counter[str](), [Bin() for _ in range(_BINS)]
    bases, categories, weeks = (defaultdict[str, Figures](Figures) for _ in range(3))
    models = defaultdict[str, ModelFigures](ModelFigures)
    for row in rows:
        is_automatic = row.status == "auto"
        differs = row.reply is not None and (row.reply != row.forecast or not row.same_choices)
        is_checked = row.forecast is not None and row.reply is not None and not is_automatic
        for figures in (overall, categories[row.category], weeks[row.week], *([bases[row.basis]] if row.basis else [])):
            figures.blockers += row.number
            figures.automatic += row.number * is_automatic
            figures.would_have += row.number * (row.asked_because == "shadow" and row.forecast is not None)
            figures.checked += row.number * is_checked
            figures.wrong += row.number * (is_checked and differs)
            figures.overruled += row.number * (is_automatic and differs)
            if row.forecast:
                figures.promise = max(figures.promise or 0, round(1 - row.bar, 6))
        if not is_automatic:
            asked[row.asked_because] += row.number
        if row.reply and not is_automatic:
            bins[row.bin].answers += row.number
            bins[row.bin].expected += row.approve_odds
            bins[row.bin].approved += row.number * (row.reply == "approve")
        if row.model:
            model = models[row.model]
            model.opinions += row.number
            model.errors += row.number * (row.model_decision is None)
            model.compared += row.number * bool(row.model_decision and row.reply)
            model.matched += row.number * (row.reply is not None and row.model_decision == row.reply)
    return Scorecard(
        overall=overall,
        by_basis=bases,
        by_category=dict(sorted(categories.items(), key=lambda pair: -pair[1].blockers)),
        by_week=dict(sorted(weeks.items())),
        asked_because=dict(asked.most_common()),
        calibration=bins,
        models=models,
        exemptions=[offer.exemption for offer in offers if offer.reply == "approve"],
    )
