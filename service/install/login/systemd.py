"""Linux: a systemd user unit."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from service.base.errors import UserError
from service.install.login.manager import Launch, Manager, call, fill, insist

UNIT = "decisis.service"
_SYSTEMCTL = ("systemctl", "--user")


class Systemd(Manager):
    """Runs the daemon as a systemd user unit."""

    name = "systemd"

    @property
    def file(self) -> Path:
        chosen = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        return (chosen if chosen.is_absolute() else Path.home() / ".config") / "systemd" / "user" / UNIT

    def render(self, launch: Launch) -> str:
        command = [launch.python, launch.script, "serve"]
        # systemd refuses quotes and backslashes in a program's path, and has no escape for `$` there.
        if re.search(r"""["'\\$]""", launch.python):
            command = ["/bin/sh", "-c", 'exec "$@"', "sh", *command]
        return fill(
            UNIT,
            command=" ".join(_quoted(word).replace("$", "$$") for word in command),
            environment=[_quoted(f"{name}={value}") for name, value in launch.environment.items()],
        )

    def absence(self) -> str | None:
        return call(*_SYSTEMCTL, "show", "--property=Version").fault

    def start(self) -> None:
        insist(*_SYSTEMCTL, "daemon-reload")
        # By its path, in case the manager was started with another XDG_CONFIG_HOME than this shell.
        insist(*_SYSTEMCTL, "enable", str(self.file))
        insist(*_SYSTEMCTL, "restart", UNIT)

    def by_hand(self) -> str:
        return shlex.join([*_SYSTEMCTL, "enable", "--now", str(self.file)])

    def stop(self) -> None:
        if self._properties().get("LoadState") != "not-found":
            insist(*_SYSTEMCTL, "stop", UNIT)
            insist(*_SYSTEMCTL, "disable", UNIT)

    def remove(self) -> None:
        (self.file.parent / "default.target.wants" / UNIT).unlink(missing_ok=True)
        super().remove()
        call(*_SYSTEMCTL, "daemon-reload")

    def running(self) -> tuple[bool | None, str]:
        unit = self._properties()
        words = f"{unit.get('ActiveState', 'unknown')} ({unit.get('SubState', 'unknown')})"
        if unit.get("UnitFileState") != "enabled":
            words += ", not enabled at login"
        if unit.get("NRestarts", "0") != "0":
            words += f", restarts: {unit['NRestarts']}"
        return unit.get("ActiveState") == "active", words

    def advice(self, *, linger: bool) -> list[str]:
        lines = []
        if linger and (fault := call("loginctl", "enable-linger").fault):
            lines.append(f"Lingering could not be turned on ({fault}). Try: sudo loginctl enable-linger $USER")
        elif linger or self.lingers():
            lines.append("Lingering is on: Decisis starts at boot, and keeps running after you log out.")
        else:
            lines.append("It stops when you log out. To keep it for overnight runs: decisis service install --linger")
        bus = os.environ.get("DBUS_SESSION_BUS_ADDRESS", "").partition(",")[0]
        if bus and bus != f"unix:path={os.environ.get('XDG_RUNTIME_DIR')}/bus":
            lines.append(
                "This desktop has a session bus of its own, which the service's notifications will not reach. "
                "Install dbus-user-session, or start `decisis serve` from the desktop's autostart."
            )
        return lines

    def lingers(self) -> bool:
        return call("loginctl", "show-user", str(os.getuid()), "--property=Linger").output.strip() == "Linger=yes"

    def logs(self, lines: int, *, follow: bool) -> Iterator[str]:
        command = ["journalctl", f"--user-unit={UNIT}", f"--lines={lines}", "--no-pager", *["--follow"] * follow]
        try:
            journal = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace")
        except OSError as error:
            raise UserError(
                f"The service logs to the journal, and journalctl cannot be run: {error.strerror}."
            ) from error
        with journal:
            try:
                yield from journal.stdout or ()
            except BaseException:
                journal.terminate()
                raise
        if journal.returncode:
            raise UserError(f"journalctl failed, with exit status {journal.returncode}.")

    def _properties(self) -> dict[str, str]:
        reply = call(*_SYSTEMCTL, "show", UNIT, "--property=LoadState,ActiveState,SubState,UnitFileState,NRestarts")
        return dict(re.findall(r"^(\w+)=(.*)$", reply.output, re.MULTILINE))


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
