"""What a refusal in a log was meant for. Most only stop the agent so that the person can say something."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from profiles.harvest.runs import CaseOf, Ran
from profiles.harvest.session import SOON, Decision, Session
from resolver.conversation.matching import Matcher
from resolver.conversation.reading import Reading, read
from resolver.evidence.turns import is_ordinary
from resolver.types.action import Action
from resolver.types.blocker import Blocker
from resolver.types.case import Case
from resolver.types.features import Features, Step, is_routine, step_of, weighty_actions

# Seconds within which a message answers the refused call.
_NEXT_WORDS = 600
_LATER_CALLS = 50
# What ran this many times for each refusal is a habit, and the refusals were about the moment.
_HABIT = 3


@dataclass(frozen=True)
class Aftermath:
    """What the person said next, and the calls that ran soon after, as blockers' fields."""

    words: str = ""
    calls: Sequence[dict[str, object]] = field(default_factory=tuple)


def aftermath(session: Session, refusal: Decision) -> Aftermath:
    said = (one.text for one in session.typed if 0 <= one.at - refusal.at <= _NEXT_WORDS)
    later = (call for call in session.went_ahead() if 0 < call.at - refusal.at <= SOON)
    calls = [
        {name: value for name, value in call.fields.items() if name != "input"} | {"cwd": call.cwd}
        for call in islice(later, _LATER_CALLS)
    ]
    return Aftermath(refusal.answer.reason or next(said, ""), calls)


class Habits:
    """How often each shape, and each very action, ran and was refused in each project."""

    def __init__(self, runs_in: Callable[[str], Iterator[Ran]], refusals: Iterable[Features]) -> None:
        self._runs_in, self._ran = cache(runs_in), Counter[tuple[str, ...]]()
        self._refused = Counter(key for features in refusals for key in _keys(features))

    def has(self, *key: str) -> bool:
        """The key is a project and a shape, and perhaps a detail. No more calls are assessed than the answer takes."""
        while self._ran[key] < _HABIT * max(self._refused[key], 1):
            if not (ran := next(self._runs_in(key[0]), None)):
                return False
            self._ran.update(dict.fromkeys(_keys(ran.case.features), ran.tally.ran))
        return True


def meant_by(case: Case, after: Aftermath, case_of: CaseOf, habits: Habits) -> list[str]:
    """The details of the actions that the refusal was meant for."""
    blocker, project, reading = case.blocker, case.features.project, read(after.words)
    if blocker.kind != "permission":
        return []
    forbidden = _forbidden(case, reading, case_of)
    suspects = forbidden or [step for step in case.features.steps if not _only_interrupted(step, reading)]
    if not suspects:
        return []
    place = blocker.model_dump(include={"project", "repo"})
    again = {key for fields in after.calls for key in _keys_of_call(place | fields, case_of)}

    def was_wanted(step: Step) -> bool:
        # Words that forbid it give way only to the very same action; a bare refusal, to any of its shape.
        key = (project, step.shape, step.detail) if forbidden else (project, step.shape)
        return key in again or habits.has(*key)

    left = [step for step in suspects if not was_wanted(step)]
    top = max(step.score for step in suspects)
    return sorted({step.detail for step in left if forbidden or step.score == top})


def _only_interrupted(step: Step, reading: Reading) -> bool:
    return is_routine(step) or (is_ordinary(step) and (step.category == "read" or reading.asks_question))


def _forbidden(case: Case, reading: Reading, case_of: CaseOf) -> list[Step]:
    """The steps that the words set a limit on. "Change nothing yet" is about the turn, and names none."""

    @cache
    def actions_of(command: str) -> Sequence[Action]:
        place = case.blocker.model_dump(include={"project", "repo", "cwd", "branch"})
        return case_of(Blocker(command=command, **place)).assessment.actions if command.strip() else ()

    matcher = Matcher(case.blocker, actions_of)
    limits = [one.subject for one in reading.limits if one.subject.topic != "change" or one.subject.names]
    actions = weighty_actions(case.assessment)
    return [step_of(one, case.blocker) for one in actions if any(matcher.is_stopped_by(one, limit) for limit in limits)]


def _keys(features: Features) -> set[tuple[str, ...]]:
    project, steps = features.project, features.steps
    return {key for step in steps for key in ((project, step.shape), (project, step.shape, step.detail))}


def _keys_of_call(fields: dict[str, object], case_of: CaseOf) -> set[tuple[str, ...]]:
    try:
        blocker = Blocker.model_validate(fields)
    except ValueError:  # a log can hold what no blocker may, such as a blank command
        return set()
    return _keys(case_of(blocker).features)
