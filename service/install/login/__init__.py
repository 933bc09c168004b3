"""Runs the daemon from login, under the system's own service manager."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from profiles.files import write_atomically
from service.base.errors import UserError
from service.base.home import Home
from service.install.login.launchd import Launchd
from service.install.login.manager import Launch, Manager
from service.install.login.systemd import Systemd
from service.install.login.windows import TaskScheduler

_MANAGERS: dict[str, type[Manager]] = {"linux": Systemd, "darwin": Launchd, "win32": TaskScheduler}


@dataclass(frozen=True)
class ServiceState:
    """Whether the login service is installed and running, with a sentence that says so."""

    installed: bool
    # None when the service manager cannot say.
    running: bool | None
    detail: str


def manager_for(home: Home) -> Manager:
    if sys.platform not in _MANAGERS:
        raise UserError(f"Decisis has no login service for {sys.platform}. Start `decisis serve` from your session.")
    return _MANAGERS[sys.platform](home)


def install(home: Home, *, linger: bool = False) -> list[str]:
    """Writes the service's file, and starts or restarts the service. Returns lines to show."""
    from service.base.config import load_config

    manager, launch = manager_for(home), Launch.of(home)
    # With a broken config the service would only fail over and over, out of sight.
    load_config(home.config)
    content = manager.render(launch).encode(manager.encoding)
    home.prepare()
    lines = _write(manager.file, content, home.data_folder / f"{manager.file.name}.previous")
    if launch.environment:
        lines.append(f"Carried over from this shell: {', '.join(launch.environment)}.")
    if absence := manager.absence():
        return [
            *lines,
            f"The service was not started, because {manager.name} does not answer ({absence}).",
            f"From a session where it does, run: {manager.by_hand()}",
            *["Then, for lingering: loginctl enable-linger"] * (linger and isinstance(manager, Systemd)),
            "Until then, or in a container, run `decisis serve` yourself.",
        ]
    runs_by_hand = os.name == "posix" and home.running_port() and not manager.running()[0]
    try:
        manager.start()
    except UserError as error:
        raise UserError(f"{manager.file} is written, but the service did not start. {error}") from error
    if runs_by_hand:
        lines.append("A daemon that you started is still running. The service takes over once you stop it.")
    else:
        lines.append("Started the service. It starts at every login, and again after a failure.")
    return [*lines, *manager.advice(linger=linger)]


def uninstall(home: Home) -> list[str]:
    """Stops the service and removes its file. The ledger and the config stay."""
    manager = manager_for(home)
    was_there = manager.file.exists()
    # Even with its file gone, a service can still be registered and running.
    if not (absence := manager.absence()):
        manager.stop()
    if not was_there:
        return ["The service is not installed."]
    try:
        manager.remove()
    except OSError as error:
        raise UserError(f"{manager.file} cannot be removed: {error.strerror}.") from error
    lines = [f"Removed {manager.file}."]
    if absence:
        lines.append(f"Nothing was stopped, because {manager.name} does not answer ({absence}).")
    elif isinstance(manager, Systemd) and manager.lingers():
        lines.append("Lingering is still on, as other services may need it. To end it: loginctl disable-linger")
    return lines


def state(home: Home) -> ServiceState:
    try:
        manager = manager_for(home)
    except UserError as error:
        return ServiceState(False, None, str(error))
    if not manager.file.exists():
        return ServiceState(False, False, "Not installed. Run `decisis service install`.")
    where = f"Installed at {manager.file}"
    if absence := manager.absence():
        return ServiceState(True, None, f"{where}, but {manager.name} does not answer ({absence}).")
    running, words = manager.running()
    if running is False:
        return ServiceState(True, False, f"{where}, but not running: {words}. See `decisis service logs`.")
    return ServiceState(True, running, f"{where}. According to {manager.name}: {words}.")


def _write(path: Path, content: bytes, backup: Path) -> list[str]:
    lines = [f"Wrote {path}."]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and (earlier := path.read_bytes()) != content:
            write_atomically(backup, earlier, 0o600)
            lines.append(f"The file that it replaces is kept as {backup}.")
        # Private, because OLLAMA_HOST can hold a password.
        write_atomically(path, content, 0o600)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error
    return lines
