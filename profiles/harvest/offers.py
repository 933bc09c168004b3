"""The person's routine, drawn from the calls that merely ran, for them to confirm. Unconfirmed, it answers nothing."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from ledger.history import ReplayRow
from profiles.harvest.runs import CaseOf, Ran
from resolver.evidence.record import APPROVALS_TO_SETTLE
from resolver.evidence.turns import is_ordinary
from resolver.types.action import CHECKS, EDITS, READ_POOL, Action
from resolver.types.blocker import Blocker, Reach
from resolver.types.case import Case
from resolver.types.features import INERT_SHAPE, Step, step_of, weighty_actions
from resolver.types.policy import RISKY
from resolver.types.precedent import Precedent

# The source of a precedent that the person confirmed from the offers.
CONFIRMED = "confirmed"
FEWEST_RUNS = APPROVALS_TO_SETTLE
# A shape is not low-risk for this person if it was refused in earnest more often than once in so many runs.
_RUNS_PER_REFUSAL = 10
_MOST_EDITED_PROJECTS, _MOST_UNTICKED = 8, 5
_SAMPLES = 12
_READS, _EDITS, _CHECKS = "Read and search", "Edit files", "Tests and checks"
_OUTSIDE = "Read folders outside the project"
_BUILDS, _COMMITS, _GIT = "Builds", "Stage and commit", "Other local git steps"
_TEMPORARY, _PROGRAMS, _OTHER = "Temporary files", "Run the project's programs", "Other low-risk steps"
_ORDER = (_READS, _EDITS, _CHECKS, _BUILDS, _COMMITS, _GIT, _TEMPORARY, _OUTSIDE, _PROGRAMS, _OTHER)


@dataclass
class Habit:
    """One shape, or one whole family, in one project. Confirming it takes one history row."""

    project: str
    name: str
    what: Literal["kind", "family"]
    # The tallies that it was part of, by their place among all.
    runs: dict[int, int] = field(default_factory=dict)
    refusals: set[str] = field(default_factory=set)
    # Those that did more than steer the conversation, and those of the agent's own rules.
    earnest_refusals: int = 0
    # Commonest first.
    samples: list[tuple[Step, Action, Case]] = field(default_factory=list)
    is_ordinary: bool = True
    # A request that holds this and nothing else.
    example: Case | None = None

    @property
    def id(self) -> str:
        return _habit_id(self.project, self.name)

    @property
    def count(self) -> int:
        return sum(self.runs.values())

    @property
    def is_low_risk(self) -> bool:
        return self.is_ordinary and self.earnest_refusals * _RUNS_PER_REFUSAL <= self.count

    @property
    def examples(self) -> list[str]:
        return list(dict.fromkeys(_shown(*sample) for sample in self.samples))

    def row(self, at: float | None = None) -> ReplayRow:
        from ledger.derive import definitions_of  # it loads SQLAlchemy, which a harvest of nothing new does without

        assert self.example is not None
        return ReplayRow(
            **self.example.blocker.model_dump(exclude_defaults=True),
            id=self.id,
            answer="approve",
            reach=Reach(what=self.what),
            source=CONFIRMED,
            definitions=definitions_of(self.example.features),
            at=None if at is None else datetime.fromtimestamp(at, UTC),
        )


@dataclass
class Offer:
    """One line of the screen: habits that are confirmed together, commonest first."""

    title: str
    habits: list[Habit]
    # Whether Enter accepts it.
    is_ticked: bool

    @property
    def runs(self) -> int:
        return sum({place: count for one in self.habits for place, count in one.runs.items()}.values())

    @property
    def refusals(self) -> int:
        return len({id for one in self.habits for id in one.refusals})

    @property
    def projects(self) -> list[str]:
        return list(dict.fromkeys(one.project for one in self.habits))

    @property
    def examples(self) -> list[str]:
        """The commonest of each habit first."""
        ranked = sorted(((n, s) for one in self.habits for n, s in enumerate(one.examples)), key=lambda pair: pair[0])
        return list(dict.fromkeys(text for _, text in ranked))

    def rows(self, at: float | None = None) -> list[ReplayRow]:
        """The history rows that confirm it."""
        return [one.row(at) for one in self.habits]


def offers(
    runs: Iterable[Ran],
    refusals: Iterable[Precedent],
    case_of: CaseOf,
    is_open: Callable[[str], bool],
    was_declined: Callable[[str], bool],
) -> list[Offer]:
    """The routine in `runs`, which come commonest first. The two tests are given a habit's id."""
    lines = defaultdict[tuple[str, str, bool], list[Habit]](list)
    for habit in sorted(_habits(runs, refusals), key=lambda one: -one.count):
        if habit.count < FEWEST_RUNS or not is_open(habit.id):
            continue
        habit.example = next(_examples(habit, case_of), None)
        if habit.example:
            title = _title(habit) if habit.is_low_risk else habit.name
            project = habit.project if habit.name == EDITS else ""
            lines[title, project, habit.is_low_risk and not was_declined(habit.id)].append(habit)
    found = [Offer(title, habits, is_ticked) for (title, _, is_ticked), habits in lines.items()]
    ticked = [
        one
        for title in _ORDER
        for one in [o for o in found if o.is_ticked and o.title == title][:_MOST_EDITED_PROJECTS]
    ]
    return ticked + [one for one in found if not one.is_ticked][:_MOST_UNTICKED]


def habits_taken_back(precedents: Iterable[Precedent]) -> set[str]:
    """The ids of the habits whose confirmation would grant again what the person took back."""
    return {
        _habit_id(one.features.project, _name_of(step))
        for one in precedents
        for taken in one.taken_back
        for step in one.features.steps
        if step.detail == taken.part
    }


def _habit_id(project: str, name: str) -> str:
    return hashlib.sha256(f"offer {project} {name}".encode(errors="replace")).hexdigest()[:16]


def _habits(runs: Iterable[Ran], refusals: Iterable[Precedent]) -> list[Habit]:
    found: dict[tuple[str, str], Habit] = {}
    risky = set[tuple[str, str]]()
    for place, (tally, case) in enumerate(runs):
        project, denied = case.features.project, Counter[tuple[str, str]]()
        for action in weighty_actions(case.assessment):
            step = step_of(action, case.blocker)
            key = project, _name_of(step)
            if action.hard_rule or action.opaque or action.stated or step.by_likeness:
                continue
            if action.rule == "tool.unknown":
                continue  # its shape depends on its arguments, which are not kept
            if step.score >= RISKY:
                risky.add(key)
            habit = found.setdefault(key, Habit(*key, "kind" if key[1] == step.shape else "family"))
            habit.runs[place], denied[key] = tally.ran, tally.refused
            habit.is_ordinary &= is_ordinary(step)
            if tally.ran and len(habit.samples) < _SAMPLES and all(step != one[0] for one in habit.samples):
                habit.samples.append((step, action, case))
        for key, count in denied.items():
            found[key].earnest_refusals += count
    for refusal in refusals:
        for step in refusal.features.steps:
            if refused := found.get((refusal.features.project, _name_of(step))):
                refused.refusals.add(refusal.id)
                refused.earnest_refusals += refusal.meant is None or step.detail in refusal.meant
    return [habit for key, habit in found.items() if key not in risky]


def _name_of(step: Step) -> str:
    """Its family, for edits and checks. A task stands alone, since its confirmation is for one definition."""
    is_pooled = step.family in (EDITS, CHECKS) and not step.definition and not step.marks and is_ordinary(step)
    return (is_pooled and step.family) or step.shape


def _examples(habit: Habit, case_of: CaseOf) -> Iterator[Case]:
    """Requests that hold nothing but this habit, so that a yes covers only what was shown.

    The riskiest comes first, because a family's confirmation covers nothing riskier than its example.
    """
    samples: Sequence[tuple[Step, Action, Case]] = sorted(habit.samples, key=lambda one: -one[0].score)
    for _, action, case in samples:
        place = case.blocker.model_dump(include={"project", "repo", "cwd"})
        before = case.assessment.actions[: case.assessment.actions.index(action)]
        moves = [one.text for one in before if one.inert and one.text.startswith("cd ")]
        commands = (action.text, " && ".join((*moves, action.text))) if case.blocker.command else ()
        for one in (*(case_of(Blocker(command=text, **place)) for text in commands if text.strip()), case):
            if one.features.answerable and all(_name_of(part) == habit.name for part in one.features.steps):
                yield one


def _title(habit: Habit) -> str:
    step, action, _ = habit.samples[0]
    if step.family in (EDITS, CHECKS):
        return _EDITS if step.family == EDITS else _CHECKS
    if "temporary" in action.rule:
        return _TEMPORARY
    if action.rule == "files.read-outside":
        return _OUTSIDE
    if step.shape in (READ_POOL, INERT_SHAPE) or step.category == "read":
        return _READS
    if "build" in action.rule:
        return _BUILDS
    if step.category == "git":
        return _COMMITS if step.shape.startswith(("git add", "git commit")) else _GIT
    return _PROGRAMS if step.category == "run" and not step.portable else _OTHER


def _shown(step: Step, action: Action, case: Case) -> str:
    if action.rule == "files.read-outside":
        return step.shape  # it names the folder that a yes covers
    if case.blocker.command:
        return " ".join(action.text.split())
    return f"{case.blocker.tool} {step.detail}" if case.blocker.target else case.blocker.headline
