"""The closest precedents, by TF-IDF over words and shapes."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from sys import intern

import numpy as np

from resolver.evidence.tfidf import TfIdf
from resolver.types.features import Features
from resolver.types.precedent import Match, Precedent

# The least similarity, before any boost, at which a precedent is relevant.
RELEVANT = 0.2
_CATEGORY_BOOST = 0.15
_PROJECT_BOOST = 0.1
_LABEL_BOOST = 0.1
_SHORTLIST = 40
_PER_REQUEST = 3
_WEIGHTS_KEPT = 1000
# At least this many of the latest distinct requests are searched. What covers a request is found without a search.
_SEARCHED = 40_000
# Up to this many distinct requests, refitting is quick enough to do while an agent waits.
_SMALL = 300

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"(?P<run>[{_UNSPACED}]+)|(?<!\w)--?\w[\w-]*|[^\W_{_UNSPACED}]+")
# The same, and several times as fast, for the usual text.
_ASCII_TOKEN = re.compile(r"[a-z0-9]+|(?<!\w)--?\w[\w-]*", re.ASCII)
_Key = tuple[str, str, str, str | None, str | None]


def words_of(text: str) -> set[str]:
    """Words and flags of any length. A script without spaces gives its pairs of characters."""
    if text.isascii():
        return set(_ASCII_TOKEN.findall(text.lower()))
    words: set[str] = set()
    for token in _TOKEN.finditer(text.casefold()):
        run = token["run"]
        words.update((run[at : at + 2] for at in range(max(len(run) - 1, 1))) if run else (token[0],))
    return words


def terms_of(features: Features) -> set[str]:
    terms = words_of(f"{features.tool or ''} {features.thing or ''} {features.text}")
    for step in features.steps:
        terms.add(f"shape {step.shape}")
        if step.family:
            terms.add(f"family {step.family}")
    return terms


def fit_of(requests: list[Features]) -> TfIdf:
    return TfIdf([tuple(map(intern, terms_of(features))) for features in requests])


class TextSearch:
    """Finds the precedents whose text is closest. One added since the last fit is weighed by that fit."""

    def __init__(self) -> None:
        # Each distinct request's latest answers, by its place.
        self._answers: list[list[Precedent]] = []
        self._places: dict[_Key, int] = {}
        self._adopt(fit_of([]))

    def __getstate__(self) -> tuple[list[list[Precedent]]]:
        """The fit is not saved."""
        return (self._answers,)

    def __setstate__(self, state: tuple[list[list[Precedent]]]) -> None:
        self._start_with(*state)

    def _start_with(self, answers: list[list[Precedent]]) -> None:
        self._answers, self._places = answers, {_key(one[0].features): place for place, one in enumerate(answers)}
        self._adopt(fit_of([]))

    def add(self, precedent: Precedent) -> None:
        answers = self._answers
        if (place := self._places.setdefault(_key(precedent.features), len(answers))) < len(answers):
            answers[place] = [*answers[place][1 - _PER_REQUEST :], precedent]
            return
        answers.append([precedent])
        if len(answers) >= _SEARCHED * 1.5:
            self._start_with(sorted(answers, key=lambda one: one[-1].at)[-_SEARCHED:])

    @property
    def is_stale(self) -> bool:
        return len(self._answers) > self._fit.size * 1.2

    @property
    def awaits_refit(self) -> bool:
        """Stale, and too large to refit itself at the next search."""
        return self.is_stale and len(self._answers) > _SMALL

    @property
    def backlog(self) -> int:
        """How many requests the next search must weigh first."""
        return len(self._answers) - self._weighed

    def refit(self) -> tuple[Callable[[], TfIdf], Callable[[TfIdf], None]]:
        """Two steps: a fit that any thread may run, and adopting it, which does nothing if the places have moved."""
        answers, requests = self._answers, [one[0].features for one in self._answers]
        return partial(fit_of, requests), lambda fit: self._adopt(fit) if answers is self._answers else None

    def _adopt(self, fit: TfIdf) -> None:
        self._fit, self._weighed = fit, fit.size
        # The same few precedents are cited again and again.
        self._kept_weights = lru_cache(_WEIGHTS_KEPT)(partial(_weights, fit))
        # By term, the places and weights of the requests that came after the fit.
        self._fresh: dict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("i"), array("d")))

    def refresh(self) -> None:
        if self.is_stale:
            fit, adopt = self.refit()
            adopt(fit())

    def prepare(self) -> None:
        """Clears the backlog."""
        if len(self._answers) <= _SMALL:
            self.refresh()
        for place in range(self._weighed, len(self._answers)):
            for term, weight in _weights(self._fit, self._answers[place][0].features).items():
                places, weights = self._fresh[term]
                places.append(place)
                weights.append(weight)
        self._weighed = len(self._answers)

    def compare(self, features: Features, precedents: list[Precedent]) -> list[Match]:
        ours, matches = _weights(self._fit, features), []
        for precedent in precedents:
            theirs = self._kept_weights(precedent.features)
            matches.append(Match(precedent, min(sum(ours[term] * theirs[term] for term in ours if term in theirs), 1)))
        return matches

    def search(self, features: Features, limit: int = 8) -> list[Match]:
        """Relevant precedents, closest first. Boosts order them, and make nothing relevant."""
        scores = self._scores(features)
        places = np.flatnonzero(scores >= RELEVANT)
        if len(places) > _SHORTLIST:
            places = places[np.argpartition(scores[places], -_SHORTLIST)[-_SHORTLIST:]]
        matches = [
            Match(precedent, similarity)
            for place, similarity in zip(places.tolist(), scores[places].round(4).clip(max=1).tolist(), strict=True)
            for precedent in self._answers[place]
            if precedent.features.kind == features.kind
        ]
        matches.sort(
            key=lambda m: (m.similarity * _boost(features, m.precedent.features), m.precedent.at), reverse=True
        )
        return matches[:limit]

    def _scores(self, features: Features) -> np.ndarray:
        self.prepare()
        scores, fit = np.zeros(len(self._answers)), self._fit
        for term, weight in _weights(fit, features).items():
            if (column := fit.columns.get(term)) is not None:
                rows = slice(fit.matrix.indptr[column], fit.matrix.indptr[column + 1])
                np.add.at(scores, fit.matrix.indices[rows], (weight * fit.matrix.data[rows]).astype(float))
            if fresh := self._fresh.get(term):
                np.add.at(scores, np.array(fresh[0]), weight * np.array(fresh[1]))
        return scores


def _key(features: Features) -> _Key:
    return features.text, features.project, features.kind, features.tool, features.thing


def _weights(fit: TfIdf, features: Features) -> dict[str, float]:
    return fit.weights(terms_of(features))


def _boost(features: Features, other: Features) -> float:
    return (
        1
        + _CATEGORY_BOOST * (features.category == other.category)
        + _PROJECT_BOOST * (features.project == other.project)
        + _LABEL_BOOST * (features.label is not None and features.label == other.label)
    )
