"""The relay's calls to the daemon. They run on threads of their own, so no line waits for the daemon to come back."""

import json
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from profiles.calls import EDITOR_KEY
from service.acp.request import Json, Request
from service.base.client import Client
from service.base.errors import Refused, UserError
from service.base.home import Home
from service.base.terminal import warn
from service.hook.connection import LARGEST_BODY

_RETRY_SECONDS, _WAIT_SECONDS, _FINISH_SECONDS = 1.0, 60, 2.0
# What is kept of turns while the daemon is away.
_LARGEST_BACKLOG = 16 * 1024 * 1024


def start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


class Link:
    """Reports turns in order, and puts requests to the daemon. It holds only the agent token."""

    def __init__(self, home: Home) -> None:
        self._home, self._problem = home, ""
        self._unsent: deque[tuple[Json, int]] = deque()
        # Bytes ever queued and ever sent. Each has one writer.
        self._queued = self._sent = 0
        self._has_lost_turns = False
        self._sending, self._has_news = threading.Lock(), threading.Event()
        # The sessions with a prompt that the daemon would not take, which may have held a limit.
        self._unheard: set[str] = set()
        self._asking: list[threading.Thread] = []
        start(self._keep_reporting)

    def report(self, turn: Json) -> None:
        size = len(json.dumps(turn))
        if size > LARGEST_BODY:
            self._unheard.add(turn["session"])
            self.warn("A prompt is over 2 MiB, so its session's limits are not known.")
        elif self._queued - self._sent + size > _LARGEST_BACKLOG:
            self._has_lost_turns = True
            self.warn("Over 16 MiB of prompts wait for the daemon, so their limits are not known.")
        else:
            self._queued += size
            self._unsent.append((turn, size))
            self._has_news.set()

    def ask(self, request: Request, describe: Callable[[], Json | None], on_answer: Callable[[str], None]) -> None:
        def work() -> None:
            try:
                if (body := describe()) and (answer := self._answer(request, body)):
                    on_answer(answer)
            finally:
                request.released.set()

        self._asking = [*(one for one in self._asking if one.is_alive()), start(work)]

    def finish(self) -> None:
        """Gives the last withdrawals and reports a moment to arrive."""
        give_up_at = time.monotonic() + _FINISH_SECONDS
        for thread in (*self._asking, start(self._try_reporting)):
            thread.join(max(give_up_at - time.monotonic(), 0))

    def _answer(self, request: Request, body: Json) -> str | None:
        """Decisis's answer, or the person's from the inbox. None leaves the request to the editor."""
        body["blocker"]["key"], id = EDITOR_KEY + os.urandom(12).hex(), None
        if len(json.dumps(body)) > LARGEST_BODY:
            self.warn("A call is over 2 MiB.")
            return None
        while not request.closed.is_set():
            try:
                # A limit must be known before anything is decided.
                self._send_reports()
                if request.session in self._unheard or self._has_lost_turns:
                    return None
                resolution = self._call("POST", "editors", "requests", body=body)
                id = resolution["id"]
                while resolution["status"] == "pending":
                    request.released.set()
                    request.waiting = Client("agent", self._home)
                    if request.closed.is_set():
                        break
                    resolution = request.waiting.call("GET", "blockers", id, wait=_WAIT_SECONDS)
                else:
                    return str(resolution["answer"]) if resolution["answer"] else None
            except UserError as error:
                request.released.set()
                if not request.closed.is_set():
                    self.warn(error)
                if _is_final(error):
                    break
                request.closed.wait(_RETRY_SECONDS)
        if id:
            self._withdraw(id)
        return None

    def _withdraw(self, id: str) -> None:
        while True:
            try:
                self._call("DELETE", "blockers", id)
                return
            except UserError as error:
                if _is_final(error):
                    return
            time.sleep(_RETRY_SECONDS)

    def _keep_reporting(self) -> None:
        while True:
            self._has_news.wait(_RETRY_SECONDS if self._unsent else None)
            self._has_news.clear()
            self._try_reporting()

    def _try_reporting(self) -> None:
        try:
            self._send_reports()
        except UserError as error:
            self.warn(error)

    def _send_reports(self) -> None:
        with self._sending:
            while self._unsent:
                turn, size = self._unsent[0]
                try:
                    self._call("POST", "editors", "turns", body=turn)
                except UserError as error:
                    if not _is_final(error):
                        raise
                    self.warn(error)
                    self._unheard.add(turn["session"])
                self._unsent.popleft()
                self._sent += size

    def _call(self, method: str, *path: str, body: Json | None = None) -> Any:
        # A new client each time, since a daemon may come back on another port.
        reply = Client("agent", self._home).call(method, *path, body=body)
        self._problem = ""
        return reply

    def warn(self, error: UserError | str) -> None:
        if str(error) != self._problem:
            self._problem = str(error)
            with suppress(OSError):
                warn(f"decisis: {error} The editor is asked instead.")


def _is_final(error: UserError) -> bool:
    """Whether the daemon will never take this very call."""
    return isinstance(error, Refused) and error.status in (400, 404, 409, 413, 422)
