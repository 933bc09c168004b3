"""Limits on what the daemon accepts. Each is well above real use, and none can stop the person from answering."""

import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate

from ledger.errors import Conflict

LARGEST_BODY = 2 * 1024 * 1024
DEEPEST_NESTING = 100
# Of one line of a log or of an editor's protocol. Parsed, each value takes up to 100 bytes.
MOST_VALUES = 2_000_000
MOST_PENDING = 5000
# These three hold for the agent token.
MOST_OPEN = 8000
RATE, BURST = 5000, 20_000
_SPARE_FILES = 256

_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class Crowded(Conflict):
    """Too many blockers are pending for the daemon to take another."""

    def __init__(self) -> None:
        super().__init__(
            f"{MOST_PENDING:,} blockers already wait for the person, which is the limit. This one was withdrawn."
        )


def is_too_deep(body: bytes) -> bool:
    """Whether JSON nests beyond the limit. It is found without parsing, in linear time."""
    if body.count(b"[") + body.count(b"{") <= DEEPEST_NESTING:
        return False
    outside_strings = b"".join(body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in outside_strings.translate(None, _NOT_BRACKETS))
    return any(depth > DEEPEST_NESTING for depth in depths)


def is_too_wide(line: bytes) -> bool:
    """Whether JSON may hold more values than the limit. Commas and brackets in its strings count too."""
    return len(line) > MOST_VALUES and sum(map(line.count, b",[{")) > MOST_VALUES


class TokenBucket:
    """A rate limit that allows a short burst."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._at, self._left = clock, clock(), float(BURST)

    def take(self) -> bool:
        now = self._clock()
        self._left, self._at = min(self._left + (now - self._at) * RATE, BURST), now
        if self._left < 1:
            return False
        self._left -= 1
        return True


def make_room_for_connections() -> int:
    """Returns how many requests agents may hold open. Each is a file, and a process often starts with 256 or 1,024."""
    if sys.platform == "win32":
        return MOST_OPEN
    import resource

    wanted, (soft, hard) = MOST_OPEN + _SPARE_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, ceiling = (wanted if limit == resource.RLIM_INFINITY else min(limit, wanted) for limit in (soft, hard))
    if soft < ceiling:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, hard))
            soft = ceiling
    return max(soft - _SPARE_FILES, soft // 2)
