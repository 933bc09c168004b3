"""Automatic answers by project, shape and answer, and the order in which they are worth the person's look."""

import heapq
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from pydantic import BaseModel

from ledger.blocks import IN_BLOCK, IN_PERIOD
from ledger.unusual import unusualness
from resolver.types.features import Features

_EXAMPLES = 5
# An overrule counts as its precedent stands now, so a retracted one is none.
_AUTOMATIC = f"""
SELECT escalations.number, escalations.id, created_at, escalations.request,
       json_extract(verdict, '$.forecast.answer', '$.basis', '$.confidence'),
       CASE WHEN NOT p.retracted THEN p.answer END,
       CASE WHEN NOT p.retracted THEN json(p.choices) IS NOT json_extract(verdict, '$.forecast.choices') END
FROM escalations LEFT JOIN precedents p ON p.id = precedent_id
WHERE +status = 'auto' AND {IN_BLOCK} AND created_at {IN_PERIOD} {{chosen}} ORDER BY escalations.number DESC
"""
# A project, a shape and an answer.
_Group = tuple[str, str, str]


class Automatic(NamedTuple):
    """One automatic answer."""

    number: int
    id: str
    at: float
    group: _Group
    request: str
    risk: float
    overruled_to: str | None
    is_judgment_call: bool
    is_instructed: bool
    confidence: float


class Example(BaseModel):
    """One of the blockers in a group of automatic answers."""

    id: str
    request: str
    overruled: bool


class Answered(BaseModel):
    """Automatic answers of one shape in one project."""

    project: str
    shape: str
    answer: str
    risk: float
    count: int = 0
    overruled: int = 0
    judgment_calls: int = 0
    instructed: int = 0
    least_confidence: float = 1
    examples: list[Example] = []


@dataclass(slots=True)
class ReviewLine:
    """Automatic answers whose requests read the same. `answers` holds the id and the time of each, newest first."""

    project: str
    shape: str
    answer: str
    request: str
    risk: float
    overruled_to: str | None
    unusual: float = 0
    judgment_calls: int = 0
    instructed: int = 0
    least_confidence: float = 1
    answers: list[tuple[str, float]] = field(default_factory=list)


# The riskiest and least usual first. Among equals, the overruled, then judgment calls, then the newest.
_Rank = tuple[float, bool, bool, int]
_Ranked = list[tuple[_Rank, ReviewLine]]
# The fields of an `Automatic`, as stored. Making one of each would double the time, mostly in the garbage collector.
_Row = tuple[Any, ...]
_id, _at, _group, _request, _risk, _overruled_to, _is_judgment_call = (
    itemgetter(Automatic._fields.index(name))
    for name in ("id", "at", "group", "request", "risk", "overruled_to", "is_judgment_call")
)


def answers_in(connection: sqlite3.Connection, block: dict[str, float], chosen: str = "") -> list[_Row]:
    """Newest first."""
    answers, groups = [], dict[_Group, _Group]()
    with closing(connection.execute(_AUTOMATIC.format(chosen=chosen), block)) as found:
        for number, id, at, stored, verdict, later_answer, has_other_choices in found:
            request, (answer, basis, confidence) = Features.from_json(stored), json.loads(verdict)
            group = request.project, request.shape, answer
            one = Automatic(
                number=number,
                id=id,
                at=at,
                group=groups.setdefault(group, group),  # shared, so that it is stored and loaded once
                request=request.text,
                risk=request.score,
                overruled_to=later_answer if later_answer != answer or has_other_choices else None,
                is_judgment_call=basis in ("model", "estimate"),
                is_instructed=basis == "instructed",
                confidence=confidence,
            )
            answers.append(tuple(one))
    return answers


def overruled_in(connection: sqlite3.Connection, block: dict[str, float]) -> int:
    return AnswerGroups([answers_in(connection, block, "AND p.id IS NOT NULL")]).overruled


class AnswerGroups:
    """Weighing a group's texts is the slow part, so it is done only for the groups that may be listed."""

    def __init__(self, blocks: list[list[_Row]], without: Container[str] = ()) -> None:
        """`blocks` are of `answers_in`, oldest first."""
        rows = chain.from_iterable(reversed(blocks))
        self._rows = [one for one in rows if _id(one) not in without] if without else list(rows)
        self.count = len(self._rows)
        self.overruled = sum(map(bool, map(_overruled_to, self._rows)))
        self.judgment_calls = sum(map(_is_judgment_call, self._rows))

    @property
    def latest(self) -> float | None:
        return max(map(_at, self._rows), default=None)

    @cached_property
    def _groups(self) -> dict[_Group, list[_Row]]:
        return _by_group(self._rows)

    def lines(self) -> list[ReviewLine]:
        ranked = chain.from_iterable(map(self._ranked, self._groups.values()))
        return [line for _, line in sorted(ranked, key=itemgetter(0))]

    def first_groups(
        self, most: int, matches: Callable[[Automatic], bool] | None = None
    ) -> tuple[list[list[ReviewLine]], int]:
        """The matching lines of the first groups, as `lines` orders them, and how many groups have any."""
        groups = _by_group(one for one in self._rows if matches(Automatic._make(one))) if matches else self._groups
        # A group waits at the best rank that it could have, which is that of a line as unusual as can be. Once it is
        # weighed, it waits at its real rank. So a weighed one that comes up is ahead of all the others.
        waiting: list[tuple[tuple[float, ...], _Group, list[ReviewLine]]] = [
            ((-2 * max(map(_risk, some)),), key, []) for key, some in groups.items()
        ]
        heapq.heapify(waiting)
        first: list[list[ReviewLine]] = []
        while waiting and len(first) < most:
            _, key, lines = heapq.heappop(waiting)
            if lines:
                first.append(lines)
            else:
                ranked = self._ranked(groups[key])
                heapq.heappush(waiting, (ranked[0][0], key, [line for _, line in ranked]))
        return first, len(groups)

    def summed(self, most: int | None = None) -> list[Answered]:
        """Riskiest first, and then those with judgment calls, the commonest and the newest."""
        groups = sorted(
            self._groups.values(),
            key=lambda some: (-max(map(_risk, some)), not any(map(_is_judgment_call, some)), -len(some)),
        )
        return [_summed([line for _, line in self._ranked(some)]) for some in groups[:most]]

    def _ranked(self, some: list[_Row]) -> _Ranked:
        """The lines of some of one group's answers. Each is as unusual as it is in the whole group."""
        project, shape, answer = group = _group(some[0])
        unusual = unusualness(Counter(map(_request, self._groups[group])), self.count)
        lines: dict[tuple[object, ...], tuple[int, ReviewLine]] = {}
        for number, id, at, _, request, risk, overruled_to, is_judgment_call, is_instructed, confidence in some:
            # Texts that were cut short may differ in the rest.
            key = request, risk, overruled_to, id if request.endswith("…") else None
            if key not in lines:
                lines[key] = number, ReviewLine(project, shape, answer, request, risk, overruled_to, unusual[request])
            _, line = lines[key]
            line.answers.append((id, at))
            line.judgment_calls += is_judgment_call
            line.instructed += is_instructed
            if confidence < line.least_confidence:
                line.least_confidence = confidence
        ranked = [
            ((-line.risk * (1 + line.unusual), not line.overruled_to, not line.judgment_calls, -newest), line)
            for newest, line in lines.values()
        ]
        return sorted(ranked, key=itemgetter(0))


def _by_group(rows: Iterable[_Row]) -> dict[_Group, list[_Row]]:
    groups = defaultdict[_Group, list[_Row]](list)
    for one in rows:
        groups[_group(one)].append(one)
    return groups


def _summed(lines: list[ReviewLine]) -> Answered:
    # The first example is the one that gives the group its risk.
    first = max(lines, key=lambda line: line.risk)
    examples = [first, *(line for line in lines[:_EXAMPLES] if line is not first)][:_EXAMPLES]
    return Answered(
        project=first.project,
        shape=first.shape,
        answer=first.answer,
        risk=first.risk,
        count=sum(len(line.answers) for line in lines),
        overruled=sum(len(line.answers) for line in lines if line.overruled_to),
        judgment_calls=sum(line.judgment_calls for line in lines),
        instructed=sum(line.instructed for line in lines),
        least_confidence=min(line.least_confidence for line in lines),
        examples=[
            Example(id=one.answers[0][0], request=one.request, overruled=bool(one.overruled_to)) for one in examples
        ],
    )
