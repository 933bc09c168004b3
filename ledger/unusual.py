"""How far a request stands out from the others of its shape. It orders the review, and decides nothing."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, repeat
from statistics import fmean, median

# From here on the page tags a line as unusual.
UNUSUAL = 0.75
# Words with a digit are left out: counters and hashes differ every time, and mean nothing.
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")


def unusualness(counts: Mapping[str, int], total: int) -> dict[str, float]:
    """For each text of one shape, from 0 if all `total` answers are like it, to 1 if no other is.

    A text is rare if its words are, compared with the shape's typical text. So commit messages, which all differ,
    are as usual as commits are.
    """
    size = sum(counts.values())
    if len(counts) == 1:  # as most are, and there is nothing to compare
        return dict.fromkeys(counts, _unusual(math.log(size), total))
    # Texts with the same words are as rare as each other, so each set of words is weighed once.
    words = {text: frozenset(_WORD.findall(text)) for text in counts}
    sets, uses = defaultdict[frozenset[str], int](int), defaultdict[str, int](int)
    for text, count in counts.items():
        sets[words[text]] += count
    for own, count in sets.items():
        for word in own:
            uses[word] += count
    telling = {word: math.log(count) for word, count in uses.items() if count < size}
    common = {own: fmean([telling[word] for word in own if word in telling] or [math.log(size)]) for own in sets}
    typical = median(chain.from_iterable(repeat(common[own], count) for own, count in sets.items()))
    # The logarithm of how many answers are like it.
    alike = {own: math.log(size) - max(typical - mean, 0) for own, mean in common.items()}
    unusual = {own: _unusual(like, total) for own, like in alike.items()}
    return {text: unusual[own] for text, own in words.items()}


def _unusual(alike: float, total: int) -> float:
    return round(1 - alike / math.log(total), 3) if total > 1 else 0
