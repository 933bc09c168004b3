"""The closest precedents, by TF-IDF over words and shapes."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from resolver.precedent import Match, Precedent
from resolver.request import Request

# The least similarity, before any boost, at which a precedent is relevant.
RELEVANT = 0.2
_CATEGORY_BOOST = 0.15
_PROJECT_BOOST = 0.1
_LABEL_BOOST = 0.1
_SHORTLIST = 40
_PER_REQUEST = 3
# Up to this many distinct requests, refitting is quick enough to do while an agent waits.
_SMALL = 300

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"(?P<run>[{_UNSPACED}]+)|(?<!\w)--?\w[\w-]*|[^\W_{_UNSPACED}]+")


def words_of(text: str) -> set[str]:
    """Words and flags of any length. A script without spaces gives its pairs of characters."""
    words: set[str] = set()
    for token in _TOKEN.finditer(text.casefold()):
        run = token["run"]
        words.update((run[at : at + 2] for at in range(max(len(run) - 1, 1))) if run else (token[0],))
    return words


def terms_of(request: Request) -> set[str]:
    terms = words_of(f"{request.tool or ''} {request.thing or ''} {request.text}")
    for step in request.steps:
        terms.add(f"shape {step.shape}")
        if step.family:
            terms.add(f"family {step.family}")
    return terms


@dataclass(frozen=True, slots=True)
class Fit:
    """The TF-IDF matrix of the first `size` distinct requests."""

    size: int
    vocabulary: dict[str, int]
    idf: list[float]
    by_term: Any


class Index:
    """A fitted matrix, plus the requests added since, which are weighed by the same fit and count at once."""

    def __init__(self) -> None:
        self._answers: list[list[Precedent]] = []
        self._places: dict[tuple[str, str, str, str | None, str | None], int] = {}
        self._fit = Fit(0, {}, [], None)
        self._fresh: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        self._weighed = 0

    def add(self, precedent: Precedent) -> None:
        request = precedent.request
        key = (request.text, request.project, request.kind, request.tool, request.thing)
        place = self._places.setdefault(key, len(self._answers))
        if place == len(self._answers):
            self._answers.append([])
        self._answers[place].append(precedent)

    @property
    def is_stale(self) -> bool:
        return len(self._answers) > self._fit.size * 1.2

    def fit(self) -> Fit:
        """Changes nothing, so it may run in another thread. Hand the result to `adopt`."""
        from sklearn.feature_extraction.text import TfidfVectorizer  # a second to import

        requests = [answers[0].request for answers in self._answers[:]]
        vectorizer = TfidfVectorizer(analyzer=terms_of, dtype=np.float32)
        matrix = vectorizer.fit_transform(requests).tocsc()
        return Fit(len(requests), vectorizer.vocabulary_, vectorizer.idf_.tolist(), matrix)

    def adopt(self, fit: Fit) -> None:
        self._fit, self._weighed = fit, fit.size
        self._fresh.clear()

    def refresh(self) -> None:
        if self.is_stale:
            self.adopt(self.fit())

    def weights(self, request: Request) -> dict[str, float]:
        fit = self._fit
        unseen = math.log(fit.size + 1) + 1
        idf = {term: fit.idf[fit.vocabulary[term]] if term in fit.vocabulary else unseen for term in terms_of(request)}
        length = math.hypot(*idf.values())
        return {term: weight / length for term, weight in idf.items()}

    def compare(self, request: Request, precedents: list[Precedent]) -> list[Match]:
        ours = self.weights(request)
        similarity = {
            other: sum(weight * ours.get(term, 0) for term, weight in self.weights(other).items())
            for other in {precedent.request for precedent in precedents}
        }
        return [Match(precedent, min(similarity[precedent.request], 1)) for precedent in precedents]

    def search(self, request: Request, limit: int = 8) -> list[Match]:
        """Relevant precedents, closest first. Boosts order them, and make nothing relevant."""
        scores = self._scores(request)
        places = np.flatnonzero(scores >= RELEVANT)
        if len(places) > _SHORTLIST:
            places = places[np.argpartition(scores[places], -_SHORTLIST)[-_SHORTLIST:]]
        matches = [
            Match(precedent, min(round(float(scores[place]), 4), 1))
            for place in places
            for precedent in self._answers[place][-_PER_REQUEST:]
            if precedent.request.kind == request.kind
        ]
        matches.sort(key=lambda m: (m.similarity * _boost(request, m.precedent.request), m.precedent.at), reverse=True)
        return matches[:limit]

    def _scores(self, request: Request) -> np.ndarray:
        if len(self._answers) <= _SMALL:
            self.refresh()
        for place in range(self._weighed, len(self._answers)):
            for term, weight in self.weights(self._answers[place][0].request).items():
                self._fresh[term].append((place, weight))
        self._weighed = len(self._answers)
        scores, matrix = np.zeros(len(self._answers)), self._fit.by_term
        for term, weight in self.weights(request).items():
            if (column := self._fit.vocabulary.get(term)) is not None:
                rows = slice(matrix.indptr[column], matrix.indptr[column + 1])
                scores[matrix.indices[rows]] += weight * matrix.data[rows]
            for place, theirs in self._fresh.get(term, ()):
                scores[place] += weight * theirs
        return scores


def _boost(request: Request, other: Request) -> float:
    return (
        1
        + _CATEGORY_BOOST * (request.category == other.category)
        + _PROJECT_BOOST * (request.project == other.project)
        + _LABEL_BOOST * (request.label is not None and request.label == other.label)
    )
