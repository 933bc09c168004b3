"""One permission request, from the agent's asking to its one reply."""

import re
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from service.base.client import Client

Json = dict[str, Any]
# How long a request is kept from the editor while Decisis decides. A later answer can still come first.
HOLD_SECONDS = 3.0
# An option's id or name that promises more than this once, whatever its kind says.
_LASTING = re.compile(r"always|session|again|remember|bypass|yolo|auto.?a[cp]|accept.?edits|\bmode\b", re.IGNORECASE)


@dataclass(eq=False)
class Request:
    """A `session/request_permission` that Decisis may answer."""

    # As the editor knows it.
    id: str | int
    session: str
    # The ids of the options for this once, by Decisis's answer.
    options: dict[str, str]
    show_at: float = field(default_factory=lambda: time.monotonic() + HOLD_SECONDS)
    # Set once there is no reason to keep it from the editor.
    released: threading.Event = field(default_factory=threading.Event)
    # Set once Decisis has no more say.
    closed: threading.Event = field(default_factory=threading.Event)
    # The tool call as it was put to the daemon. None while its arguments are awaited.
    call: Json | None = None
    is_shown: bool = False
    is_answered_here: bool = False
    # The call to the daemon that waits for the person.
    waiting: Client | None = None

    @property
    def is_owed_a_late_reply(self) -> bool:
        return self.is_shown and self.is_answered_here

    def close(self) -> None:
        self.closed.set()
        self.released.set()
        # The editor may never reply to it.
        self.call = None
        if self.waiting:
            self.waiting.hang_up()


def once_options(options: list[Json]) -> dict[str, str] | None:
    """None unless it is a plain yes or no. Several ways to allow are a choice, which only the editor can show."""
    allow, reject = ([one for one in options if one["kind"] == f"{k}_once"] for k in ("allow", "reject"))
    are_distinct = len({one["optionId"] for one in options}) == len(options)
    if not (len(allow) == 1 and reject and are_distinct):
        return None
    if any(_LASTING.search(f"{one['optionId']} {one.get('name')}") for one in (allow[0], reject[0])):
        return None
    return {"approve": allow[0]["optionId"], "skip": reject[0]["optionId"]}
