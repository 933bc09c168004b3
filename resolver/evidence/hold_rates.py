"""How often settled matters hold: the measured confidence of a settled answer."""

from collections import defaultdict
from functools import partial

from resolver.types.blocker import Decision

# Before any test, a settled matter is taken to hold 39 times in 40.
_HOLD_PRIOR = 0.975
_HOLD_PRIOR_AFTER_REFUSAL = 0.88
_HOLD_STRENGTH = 40
# Each new test fades the earlier ones, so that a few hundred set the figure.
_FADE = 0.995


class Tally:
    """Hits and tries, in which older ones fade."""

    __slots__ = ("hits", "tries")

    def __init__(self) -> None:
        self.hits = self.tries = 0.0

    def add(self, hit: bool, tries: float = 1) -> None:
        self.hits = self.hits * _FADE + hit
        self.tries = self.tries * _FADE + tries


class HoldRates:
    """How often the person, asked about a settled matter, answered as before."""

    def __init__(self) -> None:
        self._tallies: defaultdict[tuple[Decision, bool], defaultdict[str, Tally]] = defaultdict(
            partial(defaultdict, Tally)
        )

    def add(self, category: str, answer: Decision, held: bool, after_refusal: bool) -> None:
        self._tallies[answer, after_refusal][category].add(held)

    def rate(self, category: str, answer: Decision, after_refusal: bool = False) -> float:
        tallies = self._tallies[answer, after_refusal]
        others = [tally for name, tally in tallies.items() if name != category]
        first = _HOLD_PRIOR_AFTER_REFUSAL if after_refusal else _HOLD_PRIOR
        # Other categories weigh half, so that one which slips does not take the rest with it.
        prior = _smoothed(sum(t.hits for t in others) / 2, sum(t.tries for t in others) / 2, first)
        own = tallies.get(category) or Tally()
        return _smoothed(own.hits, own.tries, prior)


def _smoothed(hits: float, tries: float, prior: float) -> float:
    return (hits + _HOLD_STRENGTH * prior) / (tries + _HOLD_STRENGTH)
