"""When the daemon harvests. Each harvest is a process of its own, so that the daemon stays small."""

import asyncio
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from service.base.config import HarvestSettings
from service.base.home import Home

log = logging.getLogger(__name__)

# An agent writes its log a moment after it tells its hooks, and ends a run at each turn.
_AFTER_A_RUN = 30
_LEAST_GAP = 600
_SCRIPT = Path(__file__).parents[2] / "decisis.py"


class HarvestJob:
    """Says when a harvest is due, and runs `decisis harvest` as a child process."""

    def __init__(self, home: Home, clock: Callable[[], float]) -> None:
        self._home, self._clock = home, clock
        self._last: float | None = None
        self._ended: float | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self.fault: str | None = None

    def note_run_ended(self) -> None:
        if self._ended is None:
            self._ended = self._clock()

    def is_due(self, settings: HarvestSettings) -> bool:
        if not settings.automatic or self._last is None:
            return settings.automatic
        now = self._clock()
        if self._ended is not None and now >= max(self._ended + _AFTER_A_RUN, self._last + _LEAST_GAP):
            return True
        return settings.every is not None and not 0 <= now - self._last < settings.every

    async def run(self) -> None:
        self._last, self._ended = self._clock(), None
        home = self._home
        chosen = {"DECISIS_HOME": str(home.data_folder)} if home.data_folder == home.config_folder else {}
        try:
            # Not asyncio's own: that complains when the loop closes before the process has gone.
            self._process = process = subprocess.Popen(
                [sys.executable, _SCRIPT, "harvest", "--yes", "--background"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=home.data_folder,
                env=os.environ | chosen,
            )
        except OSError as error:
            return self._failed(str(error))
        _, complaint = await asyncio.to_thread(process.communicate)
        self.fault = None
        if process.returncode and self._process:
            self._failed(complaint.decode(errors="replace").strip().rpartition("\n")[2] or "it was stopped")

    def stop(self) -> None:
        """A harvest under way keeps what it has read so far."""
        process, self._process = self._process, None
        if process:
            process.terminate()

    def _failed(self, cause: str) -> None:
        self.fault = f"The last harvest failed: {cause.removeprefix('decisis: ')}"
        log.warning("%s", self.fault)
