"""A blocker reduced to what evidence is kept by. It is derived, and rebuilt when the risk rules change."""

import hashlib
import json
import re
from typing import NamedTuple

from pydantic_core import from_json

from resolver.types.action import CHECKS, EDITS, READ_POOL, Action, Assessment
from resolver.types.blocker import Blocker, Kind

INERT_SHAPE = "commands without effect"
_TEXT_LIMIT = 600
_REMOTE_URL = re.compile(r"(?:[a-z+]+://(?:[^@/]+@)?([^/:]+)(?::\d+)?/|[^@/:]+@([^/:]+):)(.+)")


class Step(NamedTuple):
    """An action that needs evidence, reduced to what is stored. `Action` explains the fields."""

    shape: str
    detail: str
    score: float
    category: str
    portable: bool = False
    family: str | None = None
    definition: str | None = None
    by_likeness: bool = False
    marks: tuple[str, ...] = ()


class Features(NamedTuple):
    """What precedents are filed and found by. It is stored as a JSON list, so the fields keep their order."""

    text: str
    kind: Kind
    project: str
    branch: str | None
    # The agent's run; None when the caller names no session.
    run: str | None
    category: str
    score: float
    # False under a hard rule, when some action could not be read, and for a plan or a finished turn.
    answerable: bool
    steps: tuple[Step, ...]
    # The caller's own words for it, which only likeness uses.
    label: str | None = None
    # For a call to an unfamiliar tool: the tool's name, and its targets.
    tool: str | None = None
    thing: str | None = None
    # What a rule of the person's could match in it, beyond `text`. None if that is not known.
    words: str | None = None

    @property
    def shape(self) -> str:
        return self.steps[0].shape if len(self.steps) == 1 else " + ".join(sorted({step.shape for step in self.steps}))

    @property
    def detail(self) -> str:
        steps = self.steps
        return steps[0].detail if len(steps) == 1 else " + ".join(sorted({step.detail for step in steps}))

    def to_json(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Features":
        """Start-up reads every precedent, so this skips the constructors. The parser shares strings that repeat."""
        try:
            fields = from_json(text)
        except ValueError:  # half a surrogate pair, which a shell's escapes can make
            fields = json.loads(text)
        if len(fields) == len(cls._fields) - 1:
            fields.append(None)  # stored without `words`
        if len(fields) != len(cls._fields) or len(fields[8][0]) != len(Step._fields):
            raise ValueError("the request has another layout")
        for step in fields[8]:
            step[8] = tuple(step[8])
        fields[8] = tuple([tuple.__new__(Step, step) for step in fields[8]])
        return tuple.__new__(cls, fields)


def project_of(blocker: Blocker) -> str:
    """One name for all worktrees and clones of a repository, however its remote is spelt."""
    if not blocker.repo:
        return (blocker.project or blocker.cwd or "").rstrip("/")
    repo = blocker.repo.strip().rstrip("/")
    if url := _REMOTE_URL.fullmatch(repo):
        repo = f"{(url[1] or url[2]).lower()}/{url[3].lstrip('/')}"
    return repo if repo.startswith("/") else repo.removesuffix(".git")


def run_of(blocker: Blocker) -> str | None:
    return f"{blocker.agent or ''}/{blocker.session}" if blocker.session else None


def step_of(action: Action, blocker: Blocker) -> Step:
    shape, detail = action.shape, _brief(" ".join((action.detail or action.text).split()))
    family, by_likeness = action.family, action.by_likeness and blocker.kind == "permission"
    if action.inert:
        shape = INERT_SHAPE
    if by_likeness:
        shape = f"{shape}: {detail}"
    if blocker.kind != "permission":
        # Accepting a failed step is not permission to run it, nor the other way round.
        shape, family = f"{blocker.kind}: {shape}", family and f"{blocker.kind}: {family}"
    if blocker.kind == "question" or blocker.options:
        shape, family, by_likeness = f"{shape} [{' | '.join(sorted(blocker.options or ()))}]", None, False
    return Step(
        shape=_brief(shape),
        detail=detail,
        score=action.score,
        category=action.category,
        portable=(action.portable or action.inert) and blocker.kind == "permission",
        family=family,
        definition=action.definition,
        by_likeness=by_likeness,
        marks=tuple(sorted(action.marks)),
    )


def is_routine(step: Step) -> bool:
    """Whether it is a read, an edit or a check in the project, which any task needs without being asked for."""
    return step.family in (EDITS, CHECKS) or step.shape in (READ_POOL, INERT_SHAPE)


def weighty_actions(assessment: Assessment) -> list[Action]:
    """The actions that need evidence. A blocker needs some even when all its actions are inert."""
    return [action for action in assessment.actions if not action.inert] or [assessment.actions[0]]


def features_of(blocker: Blocker, assessment: Assessment) -> Features:
    steps = tuple(dict.fromkeys(step_of(action, blocker) for action in weighty_actions(assessment)))
    alike = any(step.by_likeness for step in steps)
    return Features(
        text=_cut((alike and blocker.summary) or blocker.headline),
        kind=blocker.kind,
        project=project_of(blocker),
        branch=blocker.branch,
        run=run_of(blocker),
        category=assessment.category,
        score=assessment.score,
        answerable=not (blocker.wants_direction or any(one.hard_rule or one.opaque for one in assessment.actions)),
        steps=steps,
        label=blocker.category,
        tool=blocker.tool if alike else None,
        thing=_cut(", ".join(blocker.targets)) if alike else None,
    )


def _cut(text: str) -> str:
    return text if len(text) <= _TEXT_LIMIT else text[: _TEXT_LIMIT - 1] + "…"


def _brief(text: str) -> str:
    """Bounds a key's length, and keeps different texts different."""
    if len(text) <= _TEXT_LIMIT:
        return text
    return f"{text[:200]}… #{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:24]}"
