"""The odds that the person lets routine work go on, given the turn: a logistic regression on their own answers."""

import math
from collections import Counter, deque
from typing import NamedTuple

from resolver.types.context import Circumstances
from resolver.types.features import Features, Step

# The most that a step may score to count as ordinary work on a task. Running a program may score a little more.
_ORDINARY, _ORDINARY_RUN = 0.3, 0.4
_ANSWERS_KEPT = 2000


class Signals(NamedTuple):
    """The regression's inputs. All but the last two are about edits, where most refusals fall."""

    edit: float = 0
    first_edit: float = 0
    early_edit: float = 0
    new_file: float = 0
    order: float = 0
    question_or_plan: float = 0
    objection: float = 0
    just_refused: float = 0
    refused_in_session: float = 0
    refused_lately: float = 0
    unasked: float = 0
    unasked_by_refuser: float = 0


class RecentRefusals(NamedTuple):
    """How close the person's last refusal was."""

    just_now: bool
    in_session: bool
    # Of an edit in this project, within a week.
    lately: bool


# The log-odds of a refusal that a newcomer starts with. docs/conversation.md says where they come from.
_FIRST_BASE = -5.5
_FIRST_WEIGHTS = Signals(
    edit=0.4,
    first_edit=2.2,
    early_edit=1.0,
    new_file=0.9,
    order=-1.0,
    question_or_plan=0.3,
    objection=0.7,
    just_refused=1.2,
    refused_in_session=1.1,
    refused_lately=0.1,
    unasked=2.7,
    unasked_by_refuser=1.0,
)
# How many answers the starting weights are worth, in each of the situations below.
_FIRST_STRENGTH = 35
_FIRST_EDIT = Signals(edit=1, first_edit=1)
_SITUATIONS = (
    Signals(),
    Signals(unasked=1),
    Signals(unasked=1, unasked_by_refuser=1),
    Signals(edit=1),
    Signals(edit=1, early_edit=1),
    *(_FIRST_EDIT._replace(**{name: 1}) for name in Signals._fields[3:-2]),
    _FIRST_EDIT,
)


def signals_of(features: Features, turn: Circumstances, refusals: RecentRefusals, *, is_familiar: bool) -> Signals:
    if not edits_work(features):
        return Signals(unasked=turn.unasked, unasked_by_refuser=turn.unasked and refusals.in_session)
    return Signals(
        edit=1,
        first_edit=turn.earlier_edits == 0,
        early_edit=0 < turn.earlier_edits <= 2,
        new_file=turn.new_file and not is_familiar,
        order=turn.order,
        question_or_plan=turn.question or turn.plan,
        objection=turn.objection,
        just_refused=refusals.just_now,
        refused_in_session=refusals.in_session,
        refused_lately=refusals.lately,
        unasked=turn.unasked,
    )


def edits_work(features: Features) -> bool:
    """Whether it edits the person's files. Edits to temporary files and build output are portable."""
    return any(step.category == "edit" and not step.portable for step in features.steps)


def is_ordinary(step: Step) -> bool:
    return step.score <= (_ORDINARY_RUN if step.category == "run" else _ORDINARY)


def is_judged_by_turn(features: Features, turn: Circumstances) -> bool:
    """Whether the turn says more about the answer than the habit does: for ordinary work, and for unasked git steps."""
    return features.kind == "permission" and (turn.unasked or all(map(is_ordinary, features.steps)))


class TurnModel:
    """Starts from weights that suit most developers, and moves towards this person's as they answer."""

    def __init__(self) -> None:
        self._answers: deque[tuple[Signals, bool]] = deque(maxlen=_ANSWERS_KEPT)
        self._fit: tuple[float, Signals] | None = (_FIRST_BASE, _FIRST_WEIGHTS)

    def add(self, signals: Signals, *, refused: bool) -> None:
        self._answers.append((signals, refused))
        self._fit = None

    def approval(self, signals: Signals) -> float:
        self._fit = self._fit or self._fitted()
        return 1 - _refusal(signals, *self._fit)

    def _fitted(self) -> tuple[float, Signals]:
        """scikit-learn takes no prior, so the starting weights enter as weighted examples of their own predictions."""
        from sklearn import config_context
        from sklearn.linear_model import LogisticRegression

        rows: dict[tuple[Signals, bool], float] = dict(Counter(self._answers))
        for signals in _SITUATIONS:
            expected = _refusal(signals, _FIRST_BASE, _FIRST_WEIGHTS)
            for refused, share in ((True, expected), (False, 1 - expected)):
                rows[signals, refused] = rows.get((signals, refused), 0) + _FIRST_STRENGTH * share
        model = LogisticRegression(C=1000, solver="newton-cholesky")
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit([row[0] for row in rows], [row[1] for row in rows], sample_weight=list(rows.values()))
        return float(model.intercept_[0]), Signals(*model.coef_[0].tolist())


def _refusal(signals: Signals, base: float, weights: Signals) -> float:
    return 1 / (1 + math.exp(-base - sum(signal * weight for signal, weight in zip(signals, weights, strict=True))))
