"""As much of the review as a page draws, with the counts of all of it."""

import hashlib
import json
from functools import partial

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from ledger.answer_groups import Automatic, ReviewLine
from ledger.database import Database
from ledger.passed import Passed
from ledger.review import all_unreviewed
from ledger.unseen import Unseen, compacted_unseen

# As the page words an answer, so that a search finds what is read there.
_PAST = {"approve": "approved", "skip": "skipped", "takeover": "taken over"}


class Wanted(BaseModel):
    """Which part of the review to list."""

    model_config = ConfigDict(extra="forbid")

    search: str = Field(default="", max_length=1000, description="Words that a line must all have, in any case.")
    groups: PositiveInt = 20
    lines: PositiveInt = Field(default=5, description="Of each group.")
    opened: dict[str, PositiveInt] = Field(default={}, description="Another number of lines, by a group's id.")


class ReviewGroup(BaseModel):
    """The first lines of one project, shape and answer. The figures are of all its lines that match."""

    id: str
    lines: list[ReviewLine]
    matching_lines: int
    count: int
    instructed: int
    overruled: int
    risk: float


class ReviewPart(BaseModel):
    """The first groups that match. The counts of answers and the passed calls take no account of the search."""

    groups: list[ReviewGroup]
    matching_groups: int
    answers: int
    judgment_calls: int
    overruled: int
    passed: Passed
    compacted: Unseen | None


def review_part(database: Database, wanted: Wanted) -> ReviewPart:
    answers, passed = all_unreviewed(database)
    words = wanted.search.lower().split()
    groups, matching = answers.first_groups(wanted.groups, partial(_matches, words) if words else None)
    return ReviewPart(
        groups=[_group(group, wanted) for group in groups],
        matching_groups=matching,
        answers=answers.count,
        judgment_calls=answers.judgment_calls,
        overruled=answers.overruled,
        passed=passed,
        compacted=compacted_unseen(database),
    )


def _matches(words: list[str], one: Automatic) -> bool:
    project, shape, answer = one.group
    text = f"{one.request} {project} {shape} {_PAST[answer]} {'overruled' if one.overruled_to else ''}".lower()
    return all(map(text.__contains__, words))


def _group(lines: list[ReviewLine], wanted: Wanted) -> ReviewGroup:
    first = lines[0]
    id = hashlib.sha256(json.dumps([first.project, first.shape, first.answer]).encode()).hexdigest()[:16]
    return ReviewGroup(
        id=id,
        lines=lines[: wanted.opened.get(id, wanted.lines)],
        matching_lines=len(lines),
        count=sum(len(line.answers) for line in lines),
        instructed=sum(line.instructed for line in lines),
        overruled=sum(len(line.answers) for line in lines if line.overruled_to),
        risk=max(line.risk for line in lines),
    )
