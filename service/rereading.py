"""The precedents whose shapes were derived under other risk rules, in the order that lets answering resume soonest.

An unread refusal could apply to any request, so those come first. After them, an approval is safe as soon as the
precedents that it cites have been read again.
"""

from collections.abc import Iterable, Mapping
from itertools import islice

from resolver.precedent import Precedent
from resolver.weighing import Weighing

# About a second's work.
_BATCH = 1000


class Rereading:
    def __init__(self) -> None:
        # Row numbers by id, newest first.
        self._first: dict[str, int] = {}
        self._later: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._first) + len(self._later)

    def add(self, precedents: Mapping[int, Precedent]) -> None:
        for place, (number, precedent) in enumerate(sorted(precedents.items(), key=lambda pair: -pair[1].at)):
            can_wait = place >= _BATCH and precedent.answer == "approve" and not precedent.choices
            self._later.pop(precedent.id, None)
            (self._later if can_wait else self._first)[precedent.id] = number

    def remove(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._first.pop(id, None)
            self._later.pop(id, None)

    def next_batch(self) -> list[int]:
        return list(self._first.values() or islice(self._later.values(), _BATCH))

    def holds_up(self, weighing: Weighing) -> bool:
        if not (self and weighing.case.request.answerable) or (weighing.stated and weighing.supported == "skip"):
            return False
        # Any unread approval could overturn a skip.
        return bool(self._first) or weighing.supported == "skip"

    def behind(self, weighing: Weighing) -> list[int]:
        """The unread rows that an approval would rest on."""
        if not self._later or weighing.supported != "approve":
            return []
        ids = {precedent.id for cover in weighing.covers.values() for precedent in cover.precedents}
        return [self._later[id] for id in ids if id in self._later]
