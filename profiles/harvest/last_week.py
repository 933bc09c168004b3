"""The last week of calls in the agents' logs, as history rows with what the person had said."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from ledger.history import ReplayRow
from profiles.harvest.events import storable
from profiles.harvest.session import LoggedCall, Mode, Session, Typed
from resolver.types.blocker import Answer

DAYS = 7
# A blocker's `cwd`, `project` and `repo` for a call, or None if its project was forgotten.
PlaceOf = Callable[[Session, LoggedCall], Mapping[str, str] | None]


class PastCall(NamedTuple):
    """A call that ran, or that the person refused. Its row takes one that merely ran as approved."""

    row: ReplayRow
    mode: Mode
    # Whether the log proves that the person was asked.
    was_asked: bool


class Week(NamedTuple):
    """The seven days, in local time, that end with the latest call."""

    start: float
    calls: list[PastCall]


class _Found(NamedTuple):
    call: LoggedCall
    place: Mapping[str, str]
    answer: Answer | None


def last_week(sessions: Iterable[tuple[str, Session]], place_of: PlaceOf, now: float) -> Week:
    """`sessions` come with their agent's name. A subagent's calls join those of its parent."""
    found = defaultdict[tuple[str, str], list[_Found]](list)
    typed, seen, start = defaultdict[tuple[str, str], list[Typed]](list), set[tuple[str, str, float]](), 0.0
    for agent, session in sessions:
        answered = [(one.call, one.answer) for one in session.decisions if one.request.get("kind") != "question"]
        for call, answer in (*answered, *((call, None) for call in session.ran)):
            # A fork repeats its parent's calls.
            is_new = start <= call.at <= now and (agent, call.id, call.at) not in seen
            if is_new and (place := place_of(session, call)) is not None:
                seen.add((agent, call.id, call.at))
                found[agent, session.id].append(_Found(call, place, answer))
                start = max(start, _week_before(call.at))
        typed[agent, session.id] += session.typed
    calls = [one for key, own in found.items() for one in _in_session(*key, own, typed[key], start)]
    return Week(start, sorted(calls, key=lambda one: one.row.at or datetime.min))


def _week_before(at: float) -> float:
    return datetime.combine(datetime.fromtimestamp(at).date() - timedelta(DAYS - 1), time()).timestamp()


def _in_session(agent: str, session: str, found: list[_Found], typed: list[Typed], start: float) -> Iterator[PastCall]:
    unsaid = sorted(typed, key=lambda one: one.at)
    mode: Mode = "unknown"
    for call, place, answer in sorted(found, key=lambda one: one.call.at):
        mode = call.mode or mode
        if call.at < start:
            continue
        said = [one.text for one in unsaid if one.at <= call.at]
        fields = {**place, **call.fields, **(answer or Answer(answer="approve")).model_dump(exclude_defaults=True)}
        fields |= {"agent": agent, "session": session, "branch": call.branch, "said": said or None}
        fields |= {"planning": mode == "plan", "at": datetime.fromtimestamp(call.at, UTC).isoformat()}
        # A log can hold what no blocker may, such as a blank command.
        with suppress(ValueError):
            row = ReplayRow.model_validate(json.loads(storable(json.dumps(fields, ensure_ascii=False))))
            unsaid = unsaid[len(said) :]
            yield PastCall(row, "never asks" if call.was_let_through else mode, answer is not None)
