"""Where to go on reading a transcript that has grown. It holds none of the transcript's words."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from profiles.harvest.session import SOON, Counts, Pause, Session

_COMPARED = 4096


class Bookmark(NamedTuple):
    """A pause in a log's last session, and how much of what follows it has been taken."""

    session: str
    pause: Pause
    # The messages typed before the pause.
    typed: int
    taken: Counts
    # Where the log ended, and a digest of its first and last bytes.
    end: int
    digest: str

    @classmethod
    def of(cls, session: Session, path: Path, end: int) -> "Bookmark | None":
        """At the last pause that is not soon after a refusal, which is read together with what follows it."""
        refusals = [(at, one.at) for at, one in enumerate(session.decisions) if one.answer.answer != "approve"]
        for pause in reversed(session.pauses):
            if all(number >= pause.counts.decisions or pause.now - at > SOON for number, at in refusals):
                taken = Counts(*(now - then for now, then in zip(session.counts, pause.counts, strict=True)))
                return cls(session.id, pause, session.typed_before + pause.counts.typed, taken, end, _digest(path, end))
        return None

    @classmethod
    def from_json(cls, text: str) -> "Bookmark":
        session, (*pause, counts), typed, taken, end, digest = json.loads(text)
        return cls(session, Pause._make([*pause, Counts(*counts)]), typed, Counts(*taken), end, digest)

    def fits(self, path: Path) -> bool:
        """Whether the file has only been added to."""
        return path.stat().st_size > self.end and _digest(path, self.end) == self.digest

    def reopened(self) -> Session:
        """The session as it stood at the pause, without its past."""
        _, now, cwd, branch, mode, folder, is_automated, _ = self.pause
        return Session(self.session, now, cwd, branch, mode, folder, is_automated, typed_before=self.typed)

    def uncounted(self, session: Session) -> Session:
        """The reopened session, with only the calls that ended since the log was last read."""
        _, decisions, ran, refused = self.taken
        return replace(
            session, decisions=session.decisions[decisions:], ran=session.ran[ran:], refused=session.refused[refused:]
        )


def _digest(path: Path, end: int) -> str:
    size = min(end, _COMPARED)
    with path.open("rb") as file:
        first = file.read(size)
        file.seek(end - size)
        return hashlib.sha256(first + file.read(size)).hexdigest()
