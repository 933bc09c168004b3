"""One answer that a person gave."""

from typing import NamedTuple

from resolver.types.blocker import Decision, Reach
from resolver.types.context import Circumstances
from resolver.types.features import Features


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


class Match(NamedTuple):
    """A precedent, with its text's similarity to the request at hand, from 0 to 1."""

    precedent: Precedent
    similarity: float
