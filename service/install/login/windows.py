"""Windows: a logon task."""

import csv
import getpass
import json
import ntpath
import os
import re
import subprocess
import sys
from pathlib import Path

from service.base.errors import UserError
from service.base.home import Home
from service.install.login.manager import Launch, Manager, call, fill, insist

_LARGEST_LOG = 5_000_000


class TaskScheduler(Manager):
    """Runs the daemon as a Task Scheduler task that starts at logon."""

    name = "the Task Scheduler"
    encoding = "utf-16"

    @property
    def file(self) -> Path:
        return self.home.data_folder / "decisis-task.xml"

    @property
    def _task(self) -> tuple[str, str]:
        # Task names are shared by all of a machine's users.
        return "/TN", f"Decisis for {getpass.getuser()}"

    def render(self, launch: Launch) -> str:
        # pythonw opens no console window.
        windowless = Path(launch.python).with_name("pythonw.exe")
        program = str(windowless) if windowless.exists() else launch.python
        for path in (program, launch.script):
            if any(name in os.environ for name in re.findall(r"%([^%]+)(?=%)", path)) or "$(Arg" in path:
                raise UserError(f"The Task Scheduler would expand a variable in {path}. Install Decisis elsewhere.")
        # A task cannot set variables, or escape %NAME% and $(Arg0). So they are passed as JSON, which can.
        environment = json.dumps(launch.environment).replace("%", "\\u0025").replace("$", "\\u0024")
        return fill(
            "decisis-task.xml",
            user=ntpath.join(os.environ.get("USERDOMAIN", ""), getpass.getuser()),
            program=program,
            arguments=subprocess.list2cmdline([launch.script, "service", "run", environment]),
        )

    def absence(self) -> str | None:
        return call("schtasks", "/Query", "/FO", "CSV", "/NH").fault

    def start(self) -> None:
        call("schtasks", "/End", *self._task)
        insist("schtasks", "/Create", *self._task, "/XML", str(self.file), "/F")
        insist("schtasks", "/Run", *self._task)

    def by_hand(self) -> str:
        return subprocess.list2cmdline(["schtasks", "/Create", *self._task, "/XML", str(self.file), "/F"])

    def stop(self) -> None:
        if not call("schtasks", "/Query", *self._task).fault:
            call("schtasks", "/End", *self._task)
            insist("schtasks", "/Delete", *self._task, "/F")

    def running(self) -> tuple[bool | None, str]:
        reply = call("schtasks", "/Query", *self._task, "/FO", "CSV", "/NH")
        rows = [row for row in csv.reader(reply.output.splitlines()) if row]
        if reply.fault or not rows:
            return False, "not registered"
        # The word is in the system's language.
        return {"Running": True, "Ready": False, "Disabled": False}.get(rows[0][-1]), rows[0][-1]


def enter_task(environment: str) -> Home:
    """Gives this process what the other managers give a service: its environment, and a log for its output."""
    try:
        os.environ.update(json.loads(environment))
    except (ValueError, TypeError) as error:
        raise UserError("The task's environment is damaged. Run `decisis service install` again.") from error
    home = Home.find()
    home.prepare()
    log = TaskScheduler(home).log
    try:
        mode = "w" if log.exists() and log.stat().st_size > _LARGEST_LOG else "a"
        sys.stdout = sys.stderr = log.open(mode, buffering=1, encoding="utf-8")
    except OSError as error:
        raise UserError(f"{log} cannot be written: {error.strerror}.") from error
    return home
