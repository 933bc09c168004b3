"""macOS: a launchd agent."""

import os
import re
import shlex
import time
from pathlib import Path

from service.install.login.manager import Launch, Manager, call, fill, insist

LABEL = "local.decisis"
_UNLOAD_POLLS = 50


class Launchd(Manager):
    """Runs the daemon as a launchd agent of the user's."""

    name = "launchd"

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _service(self) -> str:
        return f"{self._domain}/{LABEL}"

    def render(self, launch: Launch) -> str:
        command = [launch.python, launch.script, "serve"]
        return fill("decisis.plist", label=LABEL, command=command, environment=launch.environment, log=self.log)

    def absence(self) -> str | None:
        return call("launchctl", "print", self._domain).fault

    def start(self) -> None:
        self.stop()
        insist("launchctl", "enable", self._service)
        insist("launchctl", "bootstrap", self._domain, str(self.file))

    def by_hand(self) -> str:
        return shlex.join(["launchctl", "bootstrap", self._domain, str(self.file)])

    def stop(self) -> None:
        if not self._is_loaded():
            return
        call("launchctl", "bootout", self._service)
        # bootout can return, even with an error, while the daemon is still stopping. Until then bootstrap fails.
        for _ in range(_UNLOAD_POLLS):
            if not self._is_loaded():
                return
            time.sleep(0.2)
        insist("launchctl", "bootout", self._service)

    def running(self) -> tuple[bool | None, str]:
        reply = call("launchctl", "print", self._service)
        if reply.fault:
            return False, "not loaded"
        if state := re.search(r"^\s*state = (.+)$", reply.output, re.MULTILINE):
            return state[1] == "running", state[1]
        return None, "loaded"

    def _is_loaded(self) -> bool:
        return not call("launchctl", "print", self._service).fault
