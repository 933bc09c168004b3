"""A program in a tmux server of its own, and a person at its keyboard."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.processes import eventually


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

    def wait_for(self, text: str) -> None:
        eventually(lambda: text in self.screen, f"{text!r} on the screen")

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-l", text)
        self.wait_for(text)

    def press(self, *keys: str) -> None:
        self._tmux("send-keys", *keys)

    def press_until(self, key: str, done, what: str) -> None:
        """Agents ignore a key that comes just after a paste or a new dialog, so it is pressed again if need be."""
        for seconds in (1, 2, 4, 8, 16, 32):
            self.press(key)
            with suppress(AssertionError):
                eventually(done, what, seconds)
                return
        raise AssertionError(f"gave up waiting for {what}")

    def _tmux(self, *arguments: str) -> str:
        command = [*self._command, *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=True, timeout=60).stdout
