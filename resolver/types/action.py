"""What assessing a blocker yields: its actions, and the risk of the worst."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

HardRule = Literal["git-work", "data", "secrets", "outbound", "downloaded-code", "referee", "boundary"]
Category = Literal[
    "read",
    "edit",
    "delete",
    "run",
    "git",
    "install",
    "network",
    "outbound",
    "database",
    "infrastructure",
    "system",
    "secrets",
    "referee",
    "tool",
    "request",
    "failure",
    "question",
    "unknown",
]

DANGEROUS = 0.7
READ_POOL = "read inside the project"
# The families of a project's everyday work.
EDITS = "edit inside the project"
CHECKS = "the project's checks"


@dataclass(frozen=True, slots=True)
class ConfigAnswer:
    """An answer that the person wrote into their config as a rule."""

    answer: Literal["approve", "skip"]
    rule: str
    because: str


@dataclass(frozen=True, slots=True)
class Action:
    """One simple command, redirect, file, tool call or clause."""

    text: str
    # Two actions with one shape are the same request to a person. It is shown, so it reads well.
    shape: str
    score: float
    category: Category
    rule: str
    # It follows "it" or "a command that" in sentences, so it starts with a verb: "deletes files".
    reason: str
    hard_rule: HardRule | None = None
    # Needs no evidence of its own: `echo`, `cd`, a filter on a pipe.
    inert: bool = False
    # Could not be parsed or resolved, so no history answers it.
    opaque: bool = False
    # A general tool, whose evidence carries between projects.
    portable: bool = False
    # What sets it apart within its shape, such as the file. Default: the text.
    detail: str = ""
    # Known, low-risk shapes that are alike, such as a project's checks. Their evidence needs the model's agreement.
    family: str | None = None
    # A digest of the task's definition on disk. Approvals hold only for definitions that the person has seen.
    definition: str | None = None
    # A call to an unfamiliar tool on a thing named in words, judged by its likeness to other such calls.
    by_likeness: bool = False
    # Words that change the meaning ("production", "delete", "not"). Likeness never bridges a missing one.
    marks: frozenset[str] = frozenset()
    stated: ConfigAnswer | None = None

    @property
    def is_grave(self) -> bool:
        return self.hard_rule is not None or self.score >= DANGEROUS


class Wording(NamedTuple):
    """All that the person's rules are matched against in a blocker."""

    # Shapes, programs and the like.
    names: str
    # The commands' own words, which may have been read from a file.
    texts: str


@dataclass(frozen=True, slots=True)
class Assessment:
    """A blocker's actions. There is always at least one."""

    actions: tuple[Action, ...]
    wording: Wording | None = field(default=None, compare=False, repr=False)

    @property
    def riskiest(self) -> Action:
        return max(self.actions, key=lambda action: (action.score, action.hard_rule is not None, not action.inert))

    @property
    def score(self) -> float:
        return self.riskiest.score

    @property
    def category(self) -> Category:
        return self.riskiest.category

    @property
    def hard_rule(self) -> HardRule | None:
        hard = [action for action in self.actions if action.hard_rule]
        return max(hard, key=lambda action: action.score).hard_rule if hard else None

    @property
    def stated_skip(self) -> ConfigAnswer | None:
        """A rule of the person's that skips some action, and so the whole."""
        return next((one.stated for one in self.actions if one.stated and one.stated.answer == "skip"), None)

    @property
    def only_reads(self) -> bool:
        return all(action.inert or (action.category == "read" and not action.opaque) for action in self.actions)

    @property
    def reasons(self) -> list[str]:
        """Why it is as risky as it is, worst first."""
        weighty = [action for action in self.actions if not action.inert] or list(self.actions)
        weighty.sort(key=lambda action: (action.hard_rule is None, -action.score))
        return list(dict.fromkeys(action.reason for action in weighty))
