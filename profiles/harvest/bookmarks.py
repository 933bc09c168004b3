"""Where to go on reading a log that has grown. It holds none of the log's words."""

import hashlib
import json
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress, count
from pathlib import Path
from typing import NamedTuple

from profiles.harvest.session import SOON, Counts, LoggedCall, Pause, Session

_COMPARED = 4096


class Bookmark(NamedTuple):
    """A pause in a log's last session, and how much of what follows it has been taken."""

    session: str
    pause: Pause
    # The messages typed before the pause.
    typed: int
    # Checksums of the calls that ended after the pause. A later row can turn one that merely ran into an approval.
    counted: list[int]
    # Where the log ended, and a digest of which file it was, and of its first and last bytes.
    end: int
    digest: str

    @classmethod
    def of(cls, session: Session, path: Path, end: int) -> "Bookmark | None":
        """At the last pause, or before a refusal whose next hour, which is read with it, the log does not hold yet."""
        closed_at = session.pauses[-1].now if session.pauses else 0
        is_open = (one.answer.answer != "approve" and closed_at - one.at <= SOON for one in session.decisions)
        first_open = next(compress(count(), is_open), len(session.decisions))
        for pause in reversed(session.pauses):
            if pause.counts.decisions <= first_open:
                counted = [_checksum(*one) for one in session.outcomes(pause.counts)]
                typed = session.typed_before + pause.counts.typed
                return cls(session.id, pause, typed, counted, end, _digest(path, end))
        return None

    def to_bytes(self) -> bytes:
        text = json.dumps(self).encode()
        return b"%d %b" % (zlib.crc32(text), text)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Bookmark | None":
        """None if it is damaged."""
        checksum, _, text = stored.partition(b" ")
        if not text or checksum != b"%d" % zlib.crc32(text):
            return None
        session, (*pause, earlier, counts), *rest = json.loads(text)
        return cls(session, Pause._make([*pause, tuple(earlier), Counts(*counts)]), *rest)

    def fits(self, path: Path) -> bool:
        """Whether the file has only been added to."""
        return path.stat().st_size > self.end and _digest(path, self.end) == self.digest

    def reopened(self) -> Session:
        """The session as it stood at the pause, without its past."""
        _, now, cwd, branch, mode, folder, is_automated, *_ = self.pause
        return Session(self.session, now, cwd, branch, mode, folder, is_automated, typed_before=self.typed)

    def uncounted(self, outcomes: Iterable[tuple[LoggedCall, bool]]) -> Iterator[tuple[LoggedCall, bool]]:
        """Of the reopened session's outcomes, those that are new since the log was last read."""
        counted = Counter(self.counted)
        for outcome in outcomes:
            if counted[checksum := _checksum(*outcome)]:
                counted[checksum] -= 1
            else:
                yield outcome


def _checksum(call: LoggedCall, has_run: bool) -> int:
    return zlib.crc32(f"{call.id!a} {call.at} {has_run}".encode())


def _digest(path: Path, end: int) -> str:
    size = min(end, _COMPARED)
    with path.open("rb") as file:
        first = file.read(size)
        file.seek(end - size)
        return hashlib.sha256(b"%d %b%b" % (os.fstat(file.fileno()).st_ino, first, file.read(size))).hexdigest()
