"""A program in a tmux server of its own, and a person at its keyboard."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tests.support.processes import PATIENCE, eventually

# Seconds that each try gets. The first is not shorter, since a key that was only slow would be pressed twice.
_TRIES = (2, 4, 8, 16, 32, 64)
# Ctrl-U erases one row of the input box.
_MOST_ROWS = 20


class DriverFault(Exception):
    """The test could not work an agent's terminal. It says nothing about Decisis, so pytest runs the test again."""


def expect(done: Callable[[], object], what: str, seconds: float = PATIENCE) -> None:
    """Waits for something that depends on the agent alone."""
    try:
        eventually(done, what, seconds)
    except AssertionError as error:
        raise DriverFault(error) from None


def repeat(action: Callable[[], None], done: Callable[[], object], what: str) -> None:
    """Acts until it has had its effect. Agents ignore a key that comes just after a paste or a new dialog."""
    for seconds in _TRIES:
        action()
        with suppress(DriverFault):
            return expect(done, what, seconds)
    raise DriverFault(f"gave up trying for {what}")


class Terminal:
    def __init__(self, command: list[str], cwd: Path, env: dict[str, str]) -> None:
        # A socket's path must be short, and pytest's folders are not.
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-")
        self._command = [shutil.which("tmux"), "-u", "-f", os.devnull, "-S", f"{self._folder.name}/socket"]
        self._env = env
        keep_last_screen = ["set", "-g", "remain-on-exit", "on", ";"]
        start = ["new", "-d", "-x", "150", "-y", "50", "-c", str(cwd), "-P", "-F", "#{pane_pid}", "env", *command]
        self._pid = int(self._tmux("start", ";", *keep_last_screen, *start))

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)
        self._tmux("kill-server")
        self._folder.cleanup()

    @property
    def screen(self) -> str:
        return self._tmux("capture-pane", "-p", "-J")

    @property
    def title(self) -> str:
        return self._tmux("display", "-p", "#{pane_title}")

    def wait_for(self, text: str) -> None:
        """Asserts that the text appears. For text that does not depend on Decisis, use `expect`."""
        eventually(lambda: text in self.screen, f"{text!r} on the screen")

    def shows(self, text: str) -> bool:
        """Whether the text is on the screen, however it was wrapped."""
        return _unspaced(text) in _unspaced(self.screen)

    def type(self, text: str) -> None:
        """Leaves this text, and nothing else, in the agent's input box."""

        def is_clear() -> bool:
            return not re.search(r"\w", self._up_to_cursor()[-1])

        def clear() -> None:
            if not is_clear():
                self.press(*["C-u"] * _MOST_ROWS)

        def write() -> None:
            repeat(clear, is_clear, "an empty input box")
            self._tmux("send-keys", "-l", "--", text)

        # The agent's prompt sign comes before it, and not the end of something typed earlier.
        alone = re.compile(rf"\W{re.escape(_unspaced(text))}$")
        repeat(write, lambda: alone.search(_unspaced("".join(self._up_to_cursor()))), f"{text!r} to be typed")

    def press(self, *keys: str) -> None:
        self._tmux("send-keys", *keys)

    def press_until(self, key: str, done: Callable[[], object], what: str) -> None:
        repeat(lambda: self.press(key), done, what)

    def _up_to_cursor(self) -> list[str]:
        cursor, *lines = self._tmux("display", "-p", "#{cursor_y} #{cursor_x}", ";", "capture-pane", "-p").split("\n")
        row, column = map(int, cursor.split())
        return [*lines[:row], lines[row][:column]]

    def _tmux(self, *arguments: str) -> str:
        command = [*self._command, *arguments]
        try:
            return subprocess.check_output(command, env=self._env, text=True, timeout=PATIENCE)
        except subprocess.SubprocessError as error:
            raise DriverFault(error) from error


def _unspaced(text: str) -> str:
    return "".join(text.split())
