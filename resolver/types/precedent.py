"""One answer that a person gave."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from resolver.types.blocker import Decision, Reach
from resolver.types.context import Circumstances
from resolver.types.features import Features


class TakenBack(BaseModel):
    """A note on a precedent: within this reach, no answer from before `at` counts towards an automatic one."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    at: float = Field(allow_inf_nan=False, description="Seconds since the epoch.")
    answer: Decision
    reach: Reach
    # Not its shape, which changes with the risk rules.
    part: str | None = Field(default=None, description="The action that was approved. A skip is of the whole request.")


class Precedent(NamedTuple):
    """A person's answer, with the features of the blocker that it answered."""

    id: str
    # Seconds since the epoch.
    at: float
    features: Features
    answer: Decision
    reason: str | None = None
    choices: tuple[str, ...] = ()
    always: bool = False
    circumstances: Circumstances | None = None
    reach: Reach | None = None
    # Only for a refusal from a log that shows no approvals beside it: the details of the actions that it was meant
    # for. Empty if it only steered the conversation.
    meant: tuple[str, ...] | None = None
    taken_back: tuple[TakenBack, ...] = ()


class Match(NamedTuple):
    """A precedent, with its text's similarity to the request at hand, from 0 to 1."""

    precedent: Precedent
    similarity: float
