"""TF-IDF weights over sets of terms, fitted by scikit-learn."""

import math
from collections.abc import Collection, Sequence
from itertools import repeat
from typing import Any


class TfIdf:
    """The weights that some texts give to their terms. Each text is a set, so a term counts once in it."""

    def __init__(self, texts: Sequence[Collection[str]], *, ignores_universal_terms: bool = False) -> None:
        """Normally a term that is in every text weighs 1. With `ignores_universal_terms` it weighs next to nothing."""
        self.size = len(texts)
        self.columns: dict[str, int] = {}
        # A SciPy matrix with a unit row for each text, stored by column. None if there are no terms.
        self.matrix: Any = None
        self._idf: dict[str, float] = {}
        texts, offset = ([*texts, ()], 1) if ignores_universal_terms else (texts, 0)
        self._unseen = math.log(len(texts) + 1) + 1 - offset
        if any(texts):
            # The import takes a second, which commands that fit nothing are spared.
            from sklearn import config_context
            from sklearn.feature_extraction.text import TfidfVectorizer

            vectorizer = TfidfVectorizer(analyzer=iter)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                self.matrix = vectorizer.fit_transform(texts).astype("f4").tocsc()
            self.columns, idf = vectorizer.vocabulary_, (vectorizer.idf_ - offset).tolist()
            self._idf = {term: idf[column] for term, column in self.columns.items()}

    def weights(self, terms: Collection[str]) -> dict[str, float]:
        """The unit vector of any text.

        scikit-learn's `transform` drops the terms that it has not seen, which would make `make deploy` identical to
        `make`. Here they weigh most.
        """
        idf = list(map(self._idf.get, terms, repeat(self._unseen)))
        length = math.hypot(*idf) or 1
        return {term: weight / length for term, weight in zip(terms, idf, strict=True)}
