"""The answers given to one shape."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from resolver.evidence.refusals import meant_not_now
from resolver.evidence.turns import edits_work
from resolver.types.blocker import DECISIONS
from resolver.types.precedent import Precedent

APPROVALS_TO_SETTLE = 3
SKIPS_TO_SETTLE = 5
# How far back a search for a separating condition looks.
WINDOW = 60
# Most records hold no refusal, and a large ledger has many, so they share these. An empty one is never written to.
_NONE: dict[Any, Any] = {}
_NO_DEFINITIONS = frozenset[str]()
_NEVER = float("-inf")


class Entry(NamedTuple):
    """One answer in a record, with what set its action apart, such as the file."""

    precedent: Precedent
    detail: str


class Condition(NamedTuple):
    """Something that may tell apart the times a shape was approved from the times it was refused."""

    name: str
    value_of: Callable[[Entry], str | None]


CONDITIONS = (
    Condition("target", lambda entry: entry.detail),
    Condition("branch", lambda entry: entry.precedent.features.branch),
)


class Record:
    """The answers to one shape in one project, oldest first, and what they add up to."""

    __slots__ = (
        "_choices",
        "_last",
        "approvals",
        "definitions",
        "entries",
        "refused",
        "refused_at",
        "refused_branches",
        "repeats",
        "shared",
        "size",
        "standing",
        "standing_skips",
        "unsettled_at",
    )

    def __init__(self) -> None:
        # The latest, once it has been shortened; `size` counts them all.
        self.entries: list[Entry] = []
        self.size = 0
        # How many of the latest were the same answer to the same text.
        self.repeats = 0
        # Copied from the last entry, to make `add` quicker.
        self._last: Precedent | None = None
        self._choices: tuple[str, ...] = ()
        # Approvals since the last answer against.
        self.approvals = 0
        # Details whose latest answer was a refusal. Approving their neighbours does not clear them.
        self.refused: dict[str, Precedent] = _NONE
        # Branches whose latest answer was a refusal, with its place among the entries.
        self.refused_branches: dict[str | None, int] = _NONE
        # The times of the last refusal, and of the last one that ended the run of approvals.
        self.refused_at = self.unsettled_at = _NEVER
        self.standing: Precedent | None = None
        # By the request's shape and detail. Each lasts until that very thing gets another answer.
        self.standing_skips: dict[tuple[str, str], Precedent] = _NONE
        self.definitions: frozenset[str] = _NO_DEFINITIONS
        # What this record added to `PrecedentIndex.first_answers`, by decision, so that the odds count it only once.
        self.shared = [0] * len(DECISIONS)

    def __getstate__(self) -> tuple[object, ...]:
        """Saving holds every state in memory until its end, and a tuple is a quarter of the usual dictionary."""
        return tuple([getattr(self, name) for name in self.__slots__])

    def __setstate__(self, state: tuple[object, ...]) -> None:
        for name, value in zip(self.__slots__, state, strict=True):
            setattr(self, name, value)

    def add(self, entry: Entry, definition: str | None = None, *, is_standing: bool = False) -> bool:
        """Whether the answer is new here: it counts once, however many of its actions have this shape."""
        (precedent, detail), entries = entry, self.entries
        last = self._last
        is_new = precedent is not last
        if is_new:
            entries.append(entry)
            is_repeat = last and last.features.text == precedent.features.text and last.answer == precedent.answer
            self._last, self.size, self.repeats = precedent, self.size + 1, self.repeats + 1 if is_repeat else 1
        if precedent.answer == "approve":
            if precedent.choices != self._choices:
                self.approvals = 1
            elif is_new:
                self.approvals += 1
            if detail in self.refused:
                del self.refused[detail]
            if self.refused_branches:
                self.refused_branches.pop(precedent.features.branch, None)
            if definition:
                self.definitions |= {definition}
        else:
            self.refused, self.refused_branches = self.refused or {}, self.refused_branches or {}
            self.refused[detail], self.refused_at = precedent, precedent.at
            # A refused edit in a conversation is about that edit. The turn model minds what comes after it.
            if not (precedent.circumstances and edits_work(precedent.features) and meant_not_now(precedent)):
                self.approvals, self.unsettled_at = 0, precedent.at
                self.refused_branches[precedent.features.branch] = self.size - 1
        self._choices = precedent.choices
        standing = self.standing
        if is_standing:
            self.standing = precedent
        elif standing and (standing.answer, standing.choices) != (precedent.answer, precedent.choices):
            self.standing = None
        if precedent.answer != "skip":
            if self.standing_skips:
                self._end_standing_skips(detail)
        elif is_standing:
            self.standing_skips = self.standing_skips or {}
            self.standing_skips[precedent.features.shape, precedent.features.detail] = precedent
        return is_new

    def _end_standing_skips(self, detail: str) -> None:
        self.standing_skips = {
            key: skip
            for key, skip in self.standing_skips.items()
            if detail != key[1] and all(step.detail != detail for step in skip.features.steps)
        }

    @property
    def last(self) -> Precedent:
        return self.entries[-1].precedent

    def refusal_on(self, branch: str | None) -> Precedent | None:
        """The latest answer on this branch, if it was a recent refusal."""
        place = self.refused_branches.get(branch) if branch else None
        return None if place is None or place < self.size - WINDOW else self.entries[place - self.size].precedent

    def shorten(self) -> None:
        """Keeps the last `WINDOW` entries, and as many of the approvals that still stand."""
        approvals = (place for place, entry in enumerate(self.entries[::-1], 1) if entry.precedent.answer == "approve")
        del self.entries[: -max([WINDOW, *islice(approvals, min(self.approvals, WINDOW))])]
        self.refused_branches = {name: at for name, at in self.refused_branches.items() if at >= self.size - WINDOW}

    def latest_approvals(self, count: int) -> list[Precedent]:
        """Up to `count` of the approvals that still stand, newest first."""
        approvals = (entry.precedent for entry in reversed(self.entries) if entry.precedent.answer == "approve")
        return list(islice(approvals, min(count, self.approvals)))

    def latest(self, count: int) -> list[Precedent]:
        """Newest first."""
        return [entry.precedent for entry in self.entries[: -count - 1 : -1]]

    def split(self, condition: Condition, value: str | None) -> tuple[list[Entry], list[Entry]]:
        """The recent entries that share the condition's value, and the others."""
        recent = self.entries[-WINDOW:]
        return (
            [entry for entry in recent if condition.value_of(entry) == value],
            [entry for entry in recent if condition.value_of(entry) != value],
        )
