"""Tells a change that the person meant from a file that an editor is in the middle of saving."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

Version = TypeVar("Version")
Clock = Callable[[], float]

SETTLING_SECONDS = 5
_MOST_VERSIONS = 8


def has_settled(path: str | os.PathLike[str], clock: Clock) -> bool:
    """Whether the file, or its absence, has stood for a while. Ask after reading it, so that no write comes between."""
    place = os.path.realpath(path)
    while True:
        try:
            # Either way, so that a clock that was set back holds nothing up.
            return abs(clock() - os.stat(place).st_mtime) >= SETTLING_SECONDS
        except OSError:
            if place == (place := os.path.dirname(place)):
                return True


class Versions(Generic[Version]):
    """What a file has held since it last stood still, for rules that can all be in force at once."""

    def __init__(self, path: str | os.PathLike[str], clock: Clock) -> None:
        self._path, self._clock = path, clock
        self._seen: tuple[Version, ...] = ()

    def earlier_than(self, current: Version) -> tuple[Version, ...]:
        """Notes what the file holds, and returns the other versions that still count."""
        earlier = tuple(version for version in self._seen if version != current)
        if earlier and has_settled(self._path, self._clock):
            earlier = ()
        # The first is the last that settled.
        earlier = earlier[:1] + earlier[1:][-_MOST_VERSIONS:]
        self._seen = (*earlier, current)
        return earlier
