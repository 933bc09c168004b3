"""Starts the agent, and carries the lines between it and the editor."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Queue
from shutil import which
from typing import IO

from service.acp.exchange import LONGEST_LINE, Exchange
from service.acp.link import Link, start
from service.acp.request import Request
from service.base.errors import UserError
from service.base.home import Home
from service.hook import EDITOR_SESSIONS

# A line waits for the editor in parts, so that a full queue is small. A request stays whole, and is at most 2 MiB.
_MOST_QUEUED, _LARGEST_PART = 64, 256 * 1024
_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT")


class Outlet:
    """One side's input. A message of Decisis's own never lands inside a relayed line."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.RLock()
        self._is_mid_line, self._postponed = False, b""
        self.is_closed = False

    def relay(self, piece: bytes) -> None:
        with self._lock:
            self._is_mid_line = not piece.endswith(b"\n")
            if not self._is_mid_line:
                piece, self._postponed = piece + self._postponed, b""
            try:
                self._file.write(piece)
                self._file.flush()
            except (OSError, ValueError):
                self.close()

    def add(self, line: bytes) -> None:
        with self._lock:
            if self._is_mid_line:
                self._postponed += line
            else:
                self.relay(line)

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self.is_closed = True
            self._file.close()


class Relay:
    """Three threads: one reads each side, and one writes to the editor, so that a held request keeps its place."""

    def __init__(self, agent: "subprocess.Popen[bytes]", home: Home, command: Sequence[str], sessions: Path) -> None:
        assert agent.stdin and agent.stdout
        self._agent, self._from_agent = agent, agent.stdout
        self._to_agent, self._to_editor = Outlet(agent.stdin), Outlet(_take_standard_output())
        self._for_editor: Queue[Callable[[], None]] = Queue(_MOST_QUEUED)
        self._pieces_read = 0
        self._link = Link(home)
        lists = [sessions, home.editor_sessions]
        self._exchange = Exchange(command, self._link, lists, self._to_agent.add, self._tell_editor)

    def run(self) -> int:
        for work in (self._read_editor, self._write_editor):
            start(work)
        reader = start(self._read_agent)
        code, seen = self._agent.wait(), -1
        # A process that the agent left behind may keep the pipe open, so silence ends it too.
        while seen != self._pieces_read:
            seen = self._pieces_read
            reader.join(1)
            self._for_editor.join()
        self._exchange.close()
        self._link.finish()
        return code

    def _read_editor(self) -> None:
        with open(0, "rb", closefd=False) as editor:
            for piece, is_whole in _pieces(editor):
                if line := self._exchange.from_editor(piece, is_whole=is_whole):
                    self._to_agent.relay(line)
        self._exchange.close()
        self._to_agent.close()

    def _read_agent(self) -> None:
        for piece, is_whole in _pieces(self._from_agent):
            if self._to_editor.is_closed:
                break
            self._pieces_read += 1
            line, request = self._exchange.from_agent(piece, is_whole=is_whole)
            size = len(line) if request else _LARGEST_PART
            for at in range(0, len(line), size):
                self._for_editor.put(partial(self._show, line[at : at + size], request))
        self._from_agent.close()
        self._exchange.close()
        self._for_editor.put(self._to_editor.close)

    def _write_editor(self) -> None:
        while True:
            self._for_editor.get()()
            self._for_editor.task_done()

    def _show(self, piece: bytes, request: Request | None) -> None:
        if request is None or self._exchange.should_show(request):
            self._to_editor.relay(piece)

    def _tell_editor(self, line: bytes) -> None:
        self._for_editor.put(partial(self._to_editor.add, line))


def _pieces(file: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each with whether it is a whole line."""
    starts_line = True
    with suppress(OSError):
        while piece := file.readline(LONGEST_LINE):
            ends_line = piece.endswith(b"\n")
            yield piece, starts_line and (ends_line or len(piece) < LONGEST_LINE)
            starts_line = ends_line


def _take_standard_output() -> IO[bytes]:
    """The only handle on it, so that closing it reaches the editor, and a stray print goes to standard error."""
    taken = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return taken


def run(command: Sequence[str], home: Home) -> int:
    """Returns the agent's exit code. If a signal ended the agent, the same one ends this process."""
    with suppress(UserError):  # relaying does not depend on it
        home.prepare()
    with tempfile.TemporaryDirectory(prefix="decisis-acp-") as folder:
        sessions = Path(folder, "sessions")
        try:
            agent = subprocess.Popen(
                [which(command[0]) or command[0], *command[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, EDITOR_SESSIONS: str(sessions)},
            )
        except OSError as error:
            raise UserError(
                f"The agent {command[0]!r} cannot be started ({error.strerror}). Give its full path: "
                "an editor's PATH is often shorter than a terminal's."
            ) from error
        passed_on = [getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)]
        for number in passed_on:
            signal.signal(number, lambda got, _: agent.send_signal(got) if agent.returncode is None else _die(got))
        code = Relay(agent, home, command, sessions).run()
    if code < 0:
        _die(-code)
    return code


def _die(number: int) -> None:
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
