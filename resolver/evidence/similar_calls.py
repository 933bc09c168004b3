"""Odds for a call that only resembles earlier ones: a small Gaussian process over this person's answers."""

import math
from collections import deque
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resolver.evidence.hints import Hints
from resolver.evidence.retrieve import words_of
from resolver.evidence.tfidf import TfIdf
from resolver.types.blocker import DECISIONS
from resolver.types.features import Features
from resolver.types.precedent import Match, Precedent

_WINDOW = 200
_SAME_TOOL = 0.3
_CLOSE = 0.1

# People differ in what drives their answers, so three kinds of person are fitted at once, and weighed by how well
# each has predicted this one. The columns are how much answers vary: by person, caller's label, tool, thing,
# thing within a label, words of the purpose, exact purpose, and whether the purpose mentions the thing.
_VARIANCES = np.array(
    [
        [1.0, 1.0, 0.1, 1.2, 0.2, 0.05, 0.1, 0.8],  # changeable
        [2.0, 3.0, 0.25, 4.0, 1.0, 0.3, 0.15, 1.0],  # principled
        [30.0, 0.6, 0.2, 1.0, 0.2, 0.1, 0.2, 0.2],  # nearly always the same answer
    ]
)
_SHARES = np.array([0.7, 0.25, 0.05])
# Before any answer, in standard deviations: people lean to yes, more so for a thing that the purpose calls for.
_LEAN, _LEAN_IF_MENTIONED = 0.5, 0.3
# How much each kind of person varies in heeding an embedding model's hint.
_HINT_VARIANCES = np.array([0.7, 2.0, 0.15])
# Before any answer, the log-odds that hints help to predict this person at all.
_HINTS_HELP = 2.0


class _Call(NamedTuple):
    label: str | None
    tool: str | None
    thing: frozenset[str]
    purpose: frozenset[str]
    purpose_fragments: frozenset[str]
    hint: float = 0.0


def _fragments(text: str) -> frozenset[str]:
    """Four letters at a time, so that "address" is close to "addresses"."""
    return frozenset(f" {word} "[at : at + 4] for word in words_of(text) for at in range(max(len(word) - 1, 1)))


def _call(features: Features) -> _Call:
    purpose = features.text.replace(features.thing or "", "", 1)
    words = frozenset(words_of(purpose.replace(features.tool or "", "", 1)))
    return _Call(features.label, features.tool, _fragments(features.thing or ""), words, _fragments(purpose))


# Each refit reads the same answers again, but for the newest.
_answered_call = lru_cache(_WINDOW + 1)(_call)


class _Space:
    """Unit TF-IDF vectors over the terms of some texts."""

    def __init__(self, texts: list[frozenset[str]], also_counted: list[frozenset[str]]) -> None:
        self.weights = TfIdf(texts + also_counted, ignores_universal_terms=True).weights
        self._columns = {term: at for at, term in enumerate(dict.fromkeys(term for text in texts for term in text))}

    def vectors(self, texts: list[frozenset[str]]) -> np.ndarray:
        rows = np.zeros((len(texts), len(self._columns)))
        for row, text in zip(rows, texts, strict=True):
            for term, weight in self.weights(text).items():
                if term in self._columns:
                    row[self._columns[term]] = weight
        return rows


class _Points(NamedTuple):
    identities: np.ndarray
    things: np.ndarray
    purposes: np.ndarray
    mentioned: np.ndarray
    hints: np.ndarray


class _Posterior:
    """A probit Gaussian process for each kind of person, by assumed-density filtering in the order of the answers."""

    def __init__(self, calls: list[_Call], approved: list[bool]) -> None:
        self._things = _Space([call.thing for call in calls], [call.purpose_fragments for call in calls])
        self._purposes = _Space([call.purpose for call in calls], [])
        values = dict.fromkeys(value for call in calls for value in (call.label, call.tool, call.purpose))
        self._numbers = {value: number for number, value in enumerate(values)}
        self._known = self._points(calls)
        kinds, size = len(_SHARES), len(calls)
        # Each answer takes from the covariance its gain times the outer product of its direction.
        self._alpha, self._gains = np.zeros((kinds, size)), np.zeros((kinds, size))
        self._directions = np.zeros((kinds, size, size))
        log_shares = np.log(_SHARES)
        kernel, means = self._kernel(self._known), _means(self._known)
        for at, sign in enumerate(1 if answer else -1 for answer in approved):
            column, seen = kernel[:, at, : at + 1], slice(at + 1)
            direction = self._shrunk(column)
            spread = np.sqrt(1 + column[:, at] + (direction * column).sum(axis=1))
            z = np.maximum(sign * (means[:, at] + (self._alpha[:, seen] * column).sum(axis=1)) / spread, -8)
            likelihood = _normal_cdf(z)
            pull = np.exp(-z * z / 2) / math.sqrt(2 * math.pi) / likelihood
            direction[:, at] += 1
            self._alpha[:, seen] += (sign * pull / spread)[:, None] * direction
            self._gains[:, at], self._directions[:, at, seen] = pull * (z + pull) / spread**2, direction
            log_shares += np.log(likelihood)
        shares = np.exp(log_shares - log_shares.max())
        self._shares = shares / shares.sum()
        # Of the answers, each as it was predicted from those before it.
        self.log_likelihood = float(log_shares.max() + np.log(shares.sum()))
        self.hints = [call.hint for call in calls]

    def approval(self, call: _Call) -> float:
        point = self._points([call])
        column = self._kernel(point)[:, 0]
        mean = _means(point)[:, 0] + (self._alpha * column).sum(axis=1)
        prior = _VARIANCES[:, :-1].sum(axis=1) + _VARIANCES[:, -1] * _centred(point)[0] ** 2
        variance = prior + _HINT_VARIANCES * call.hint**2 + (column * self._shrunk(column)).sum(axis=1)
        return float(self._shares @ _normal_cdf(mean / np.sqrt(1 + np.maximum(variance, 0))))

    def _shrunk(self, column: np.ndarray) -> np.ndarray:
        seen = slice(column.shape[1])
        directions = self._directions[:, seen, seen]
        along = (directions @ column[:, :, None])[:, :, 0] * self._gains[:, seen]
        return np.asarray(-(along[:, None, :] @ directions)[:, 0])

    def closeness(self, call: _Call) -> list[float]:
        """To each known call, by its tool, its thing or its purpose. A shared label alone makes nothing close."""
        point, known = self._points([call]), self._known
        same_tool = known.identities[:, 1] == point.identities[0, 1]
        thing, purpose = known.things @ point.things[0], known.purposes @ point.purposes[0]
        return [float(value) for value in np.maximum.reduce([thing, purpose, same_tool * _SAME_TOOL])]

    def _points(self, calls: list[_Call]) -> _Points:
        identities = [
            [self._numbers.get(value, -1) for value in (call.label, call.tool, call.purpose)] for call in calls
        ]
        return _Points(
            np.array(identities).reshape(len(calls), 3),
            self._things.vectors([call.thing for call in calls]),
            self._purposes.vectors([call.purpose for call in calls]),
            np.array([self._mentioned(call) for call in calls]),
            np.array([call.hint for call in calls]),
        )

    def _mentioned(self, call: _Call) -> float:
        purpose = self._things.weights(call.purpose_fragments)
        overlap = sum(weight * purpose.get(term, 0) for term, weight in self._things.weights(call.thing).items())
        return min(6 * overlap, 1)

    def _kernel(self, points: _Points) -> np.ndarray:
        known = self._known
        label, tool, purpose = (points.identities[:, None, :] == known.identities[None, :, :]).transpose(2, 0, 1)
        thing = points.things @ known.things.T
        words = points.purposes @ known.purposes.T
        mention = np.outer(_centred(points), _centred(known))
        parts = np.array([np.ones_like(thing), label, tool, thing, thing * label, words, purpose, mention])
        hints = np.multiply.outer(_HINT_VARIANCES, np.outer(points.hints, known.hints))
        return np.asarray(np.tensordot(_VARIANCES, parts, 1) + hints)


def _centred(points: _Points) -> np.ndarray:
    return np.asarray(points.mentioned - 0.3)


def _means(points: _Points) -> np.ndarray:
    spread = np.sqrt(1 + _VARIANCES[:, :-1].sum(axis=1))
    return np.outer(spread, _LEAN + _LEAN_IF_MENTIONED * _centred(points) + points.hints)


def _normal_cdf(z: np.ndarray) -> np.ndarray:
    return np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z])


class _Fits(NamedTuple):
    plain: _Posterior
    hinted: _Posterior | None


class SimilarCallModel:
    """Predicts the answer to a call of an unfamiliar tool from the latest answers to such calls."""

    def __init__(self) -> None:
        self._recent: deque[Precedent] = deque(maxlen=_WINDOW)
        self._posterior: _Posterior | None = None
        # The same fit with an embedding model's hints, and the hints that were last used.
        self._hinted: _Posterior | None = None
        self._hints: Hints | None = None
        # How this person refuses, by decision.
        self.refusals = [0] * len(DECISIONS)

    def __getstate__(self) -> dict[str, object]:
        """The fits are not saved."""
        return vars(self) | dict.fromkeys(("_posterior", "_hinted", "_hints"))

    def add(self, precedent: Precedent) -> None:
        self._recent.append(precedent)
        self._posterior = self._hinted = None
        self.refusals[DECISIONS.index(precedent.answer)] += precedent.answer != "approve"

    def approval(self, features: Features, hints: Hints | None = None) -> float:
        """With a hint, the fits with and without hints are weighed by how well each has predicted this person."""
        plain, call = self._fitted(), _call(features)
        if hints is None or (hint := hints.of(features)) is None:
            return plain.approval(call)
        hinted = self._fitted_with(hints)
        weight = (1 + math.tanh((_HINTS_HELP + hinted.log_likelihood - plain.log_likelihood) / 2)) / 2
        return weight * hinted.approval(call._replace(hint=hint)) + (1 - weight) * plain.approval(call)

    @property
    def requests(self) -> list[Features]:
        """Those whose answers count, oldest first."""
        return [one.features for one in self._recent]

    def closest(self, features: Features) -> list[Match]:
        """Closest first."""
        matches = map(Match, self._recent, self._fitted().closeness(_call(features)))
        return sorted((match for match in matches if match.similarity >= _CLOSE), key=lambda match: -match.similarity)

    def under_label(self, features: Features) -> list[Precedent]:
        """Newest first."""
        return [one for one in reversed(self._recent) if features.label and one.features.label == features.label]

    @property
    def is_stale(self) -> bool:
        return self._posterior is None and bool(self._recent)

    def refit(self) -> tuple[Callable[[], _Fits], Callable[[_Fits], None]]:
        """Two steps: a fit that any thread may run, and adopting it, which does nothing if an answer has come since."""
        recent, hints = list(self._recent), self._hints

        def fit() -> _Fits:
            return _Fits(_posterior_of(recent), _posterior_of(recent, hints) if hints else None)

        def adopt(fits: _Fits) -> None:
            if self._recent[-1] is recent[-1]:
                self._posterior, self._hinted = fits

        return fit, adopt

    def _fitted(self) -> _Posterior:
        if self._posterior is None:
            self._posterior = _posterior_of(self._recent)
        return self._posterior

    def _fitted_with(self, hints: Hints) -> _Posterior:
        if self._hinted is None or self._hinted.hints != _hints_of(self._recent, hints):
            self._hinted = _posterior_of(self._recent, hints)
        self._hints = hints
        return self._hinted


def _hints_of(precedents: Collection[Precedent], hints: Hints) -> list[float]:
    """A precedent that has not been read yet leans neither way."""
    return [hints.of(one.features) or 0.0 for one in precedents]


def _posterior_of(precedents: Collection[Precedent], hints: Hints | None = None) -> _Posterior:
    calls = [_answered_call(one.features) for one in precedents]
    if hints:
        calls = [call._replace(hint=hint) for call, hint in zip(calls, _hints_of(precedents, hints), strict=True)]
    return _Posterior(calls, [one.answer == "approve" for one in precedents])
