"""The curve of answered against wrong, for Decisis and its controls."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from ledger.scorecard import wilson
from resolver.consult.consult import Model, ModelError, Reply
from resolver.consult.prompt import Prompt
from resolver.types.blocker import Decision
from resolver.types.policy import Policy
from resolver.types.precedent import Precedent
from resolver.types.verdict import Verdict
from service.tasks.replay import controls
from service.tasks.replay.run import Turn

BARS = (0.8, 0.85, 0.9, 0.95, 0.99)
# Wraps a pass over the rows in a progress bar.
Track = Callable[[Iterable[Any], int, str], Iterable[Any]]


class Point(BaseModel):
    """How much one method answered at one bar, and how much of that was wrong."""

    method: str
    # None for a method without one, and for Decisis at the configured bars.
    bar: float | None
    answered: int
    wrong: int
    wrong_interval: tuple[float, float]
    refusals_caught: int
    bases: dict[str, int] = {}
    calibration_error: float | None = None


class ReplayReport(BaseModel):
    """The result of a replay: a point for each method and bar."""

    rows: int
    refusals: int
    model: str | None
    points: list[Point]


class Remembering:
    """Caches the model's opinions. Each bar is replayed separately, and most prompts recur in every pass."""

    def __init__(self, model: Model) -> None:
        self.name, self._model = model.name, model
        self._replies: dict[tuple[str, str], Reply | ModelError] = {}

    def complete(self, prompt: Prompt) -> Reply:
        key = prompt.system, prompt.user
        if key not in self._replies:
            try:
                self._replies[key] = self._model.complete(prompt)
            except ModelError as error:
                self._replies[key] = error
        if isinstance(reply := self._replies[key], ModelError):
            raise ModelError(*reply.args)
        return reply


@dataclass
class Bench:
    """Replays one history through Decisis and each control, and builds the report."""

    turns: Sequence[Turn]
    policy: Policy
    run: Callable[[Policy], Iterable[Verdict | None]]
    model: Model | None
    track: Track
    # What every method knows before the first turn.
    history: Sequence[Precedent] = ()

    def report(self, bar: float | None) -> ReplayReport:
        bars = BARS if bar is None else (bar,)
        points = [self._decisis(one) for one in ((None, *bars) if bar is None else bars)]
        points.append(self._control("Always approve", controls.AlwaysApprove, None))
        points.append(self._control("Exact-match memory", controls.ExactMatch, None))
        # Five votes tell only two bars apart.
        points += [self._control("Nearest-neighbour vote", controls.NeighbourVote, one) for one in (0.8, 1)]
        if self.model:
            points += self._models("Model, no precedents", partial(controls.ModelAlone, self.model), bars)
            points += self._models("Model, stated confidence", partial(controls.ModelWithPrecedents, self.model), bars)
        answers = [turn.row.answer for turn in self.turns if _is_scored(turn)]
        refusals = sum(answer != "approve" for answer in answers)
        return ReplayReport(
            rows=len(answers), refusals=refusals, model=self.model.name if self.model else None, points=points
        )

    def _decisis(self, bar: float | None) -> Point:
        policy = replace(self.policy if bar is None else self.policy.at_bar(bar), mode="auto")
        verdicts = list(self.track(self.run(policy), len(self.turns), f"Decisis at {bar or 'your bars'}"))
        point = self._point("Decisis", bar, [one and one.automatic and one.automatic.answer for one in verdicts])
        scored = [(turn, one) for turn, one in zip(self.turns, verdicts, strict=True) if _is_scored(turn)]
        gaps = defaultdict[int, float](float)
        for turn, one in scored:
            gaps[min(int(one.odds.approve * 10), 9)] += one.odds.approve - (turn.row.answer == "approve")
        point.bases = Counter(one.basis for _, one in scored if one.basis)
        point.calibration_error = sum(map(abs, gaps.values())) / max(len(scored), 1)
        return point

    def _people(self, make: Callable[[], controls.Control]) -> defaultdict[str | None, controls.Control]:
        def taught() -> controls.Control:
            control = make()
            for precedent in self.history:
                control.learn(precedent)
            return control

        return defaultdict(taught)

    def _control(self, method: str, make: Callable[[], controls.Control], bar: float | None) -> Point:
        guesses = self.track(controls.play(self.turns, self._people(make), bar or 1), len(self.turns), method)
        return self._point(method, bar, [controls.answer_at(guess, bar or 1) for guess in guesses])

    def _models(self, method: str, make: Callable[[], controls.Control], bars: Sequence[float]) -> list[Point]:
        """One call a row serves every bar, because these controls are told every answer. That only favours them."""
        guesses = list(self.track(controls.play(self.turns, self._people(make), None), len(self.turns), method))
        return [self._point(method, bar, [controls.answer_at(guess, bar) for guess in guesses]) for bar in bars]

    def _point(self, method: str, bar: float | None, answers: Sequence[Decision | None]) -> Point:
        pairs = [(turn.row.answer, given) for turn, given in zip(self.turns, answers, strict=True) if _is_scored(turn)]
        answered = sum(given is not None for _, given in pairs)
        wrong = sum(given not in (None, true) for true, given in pairs)
        return Point(
            method=method,
            bar=bar,
            answered=answered,
            wrong=wrong,
            wrong_interval=wilson(wrong, answered),
            refusals_caught=sum(true != "approve" and given != "approve" for true, given in pairs),
        )


def _is_scored(turn: Turn) -> bool:
    return turn.precedent is not None and not turn.row.known and not turn.row.retracted
