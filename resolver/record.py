"""The answers given to one shape."""

from collections.abc import Callable
from typing import NamedTuple

from resolver.blocker import DECISIONS
from resolver.precedent import Precedent

APPROVALS_TO_SETTLE = 3
SKIPS_TO_SETTLE = 5
# How far back a search for a separating condition looks.
WINDOW = 60


class Entry(NamedTuple):
    precedent: Precedent
    detail: str


class Condition(NamedTuple):
    """Something that may tell apart the times a shape was approved from the times it was refused."""

    name: str
    value_of: Callable[[Entry], str | None]


CONDITIONS = (
    Condition("target", lambda entry: entry.detail),
    Condition("branch", lambda entry: entry.precedent.request.branch),
)


class Record:
    __slots__ = ("approvals", "definitions", "entries", "refused", "refused_branches", "shared", "standing")

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        # Approvals since the last answer against.
        self.approvals = 0
        # Details whose latest answer was a refusal. Approving their neighbours does not clear them.
        self.refused: dict[str, Precedent] = {}
        # Branches whose latest answer was a refusal, with its place among the entries.
        self.refused_branches: dict[str | None, int] = {}
        self.standing: Precedent | None = None
        self.definitions: frozenset[str] = frozenset()
        # How much of the category's and the overall counts came from here, by decision.
        self.shared = [0] * len(DECISIONS)

    def add(self, precedent: Precedent, detail: str, definition: str | None = None) -> bool:
        """Whether the answer is new here: it counts once, however many of its actions have this shape."""
        entries = self.entries
        is_new = not entries or entries[-1].precedent is not precedent
        if is_new:
            entries.append(tuple.__new__(Entry, (precedent, detail)))  # a third of the constructor's time
        if precedent.answer == "approve":
            same_choice = len(entries) < 2 or entries[-2].precedent.choices == precedent.choices
            self.approvals = self.approvals + is_new if same_choice else 1
            if self.refused:
                self.refused.pop(detail, None)
            if self.refused_branches:
                self.refused_branches.pop(precedent.request.branch, None)
            if definition:
                self.definitions |= {definition}
        else:
            self.approvals = 0
            self.refused[detail] = precedent
            self.refused_branches[precedent.request.branch] = len(entries) - 1
        standing = self.standing
        if precedent.always:
            self.standing = precedent
        elif standing and (standing.answer, standing.choices) != (precedent.answer, precedent.choices):
            self.standing = None
        return is_new

    @property
    def last(self) -> Precedent:
        return self.entries[-1].precedent

    def refusal_on(self, branch: str | None) -> Precedent | None:
        """The latest answer on this branch, if it was a recent refusal."""
        place = self.refused_branches.get(branch) if branch else None
        return None if place is None or place < len(self.entries) - WINDOW else self.entries[place].precedent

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
