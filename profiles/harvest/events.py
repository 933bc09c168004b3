"""Judgment events: what the person typed or wrote down, masked, scored and paired with what it answered."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from profiles.harvest.session import LoggedCall, Session
from profiles.harvest.signals import scored
from resolver.masking import mask

LONGEST_TEXT = 2400
# Masked on both sides of a cut, so that a secret which straddles it is still known for one.
_MARGIN = 4000
_COMPARED = 400
_REPEATS_OF_A_SCRIPT = 4


@dataclass(frozen=True, slots=True)
class Event:
    """One message or note of the person's that may show how they judge things."""

    # From its words. When they are read back, a repeat in another session has a suffix.
    id: str
    kind: Literal["typed", "memory"]
    agent: str
    session: str
    project: str | None
    at: float
    # The file's path.
    source: str
    # What it answered; in a memory file, the heading that it stands under.
    proposed: str
    said: str
    signals: tuple[str, ...]
    score: int


def storable(text: str) -> str:
    """The text without unpaired surrogates, which JSON can hold and SQLite cannot."""
    return text.encode(errors="replace").decode()


def masked(text: str) -> str:
    return mask(storable(text[: LONGEST_TEXT + _MARGIN]))[:LONGEST_TEXT]


def event_id(kind: str, said: str) -> str:
    return hashlib.sha256(f"{kind} {_likeness(said)}".encode()).hexdigest()[:16]


def is_scripted(session: Session, stored: Iterable[str] = ()) -> bool:
    """Whether most messages are repeats. One that is read from a pause needs the ids of its stored events."""
    if session.typed_before:
        distinct = {*stored, *(event_id("typed", masked(one.text)) for one in session.typed)}
    else:
        distinct = {_likeness(one.text) for one in session.typed}
    count = session.typed_before + len(session.typed)
    return count >= _REPEATS_OF_A_SCRIPT and len(distinct) * 2 < count


def typed_events(session: Session, agent: str, project: str | None, source: str) -> Iterator[Event]:
    for text, proposed, at in session.typed:
        signals, score = scored(text[:LONGEST_TEXT])
        said, answered = (
            masked(text),
            masked(proposed.headline) if isinstance(proposed, LoggedCall) else _ending(proposed),
        )
        yield Event(
            event_id("typed", said), "typed", agent, session.id, project, at, source, answered, said, signals, score
        )


def _ending(text: str) -> str:
    """An agent's proposal is at the end of its message."""
    return mask(storable(text[-LONGEST_TEXT - _MARGIN :]))[-LONGEST_TEXT:].strip()


def _likeness(text: str) -> str:
    return " ".join(text[: 4 * _COMPARED].lower().split())[:_COMPARED]
