"""What systemd, launchd and the Task Scheduler have in common."""

import os
import subprocess
import sys
import sysconfig
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from service.base.errors import UserError
from service.base.home import Home

# The clone, or site-packages: the wheel holds decisis.py and deploy/ beside this package.
ROOT = Path(__file__).absolute().parents[3]
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Launch:
    """How to start the daemon with no shell, no PATH and no activated environment."""

    python: str
    script: str
    environment: dict[str, str]

    @classmethod
    def of(cls, home: Home) -> "Launch":
        if home.config_folder == home.data_folder:
            environment = {"DECISIS_HOME": str(home.data_folder)}
        else:
            environment = _inherited("XDG_CONFIG_HOME", "XDG_DATA_HOME")
        # The interpreter's link is not resolved: that would leave the virtual environment.
        launch = cls(sys.executable, str(_script()), environment | _inherited("OLLAMA_HOST"))
        for name, value in {
            "Python's path": launch.python,
            "Decisis's path": launch.script,
            **launch.environment,
        }.items():
            if any(character < " " or "\ud800" <= character <= "\udfff" for character in value):
                raise UserError(
                    f"{name} holds a control character or is not UTF-8, so no service can use it: {value!r}"
                )
        return launch


def _script() -> Path:
    """The installed command, where it is Python text: the path of site-packages changes with Python's version."""
    command = Path(sysconfig.get_path("scripts")) / "decisis"
    is_installed = ROOT.resolve() == Path(sysconfig.get_path("purelib")).resolve()
    return command if is_installed and command.is_file() else ROOT / "decisis.py"


def _inherited(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if os.environ.get(name)}


class Manager(ABC):
    """One system's way to run a program from login."""

    name: str
    encoding = "utf-8"

    def __init__(self, home: Home) -> None:
        self.home = home

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def render(self, launch: Launch) -> str:
        """The text of `file`."""

    @abstractmethod
    def absence(self) -> str | None:
        """Why the manager cannot be reached, or None if it answers."""

    @abstractmethod
    def start(self) -> None:
        """Registers `file`, and starts or restarts the daemon."""

    @abstractmethod
    def by_hand(self) -> str:
        """The command that does what `start` does."""

    @abstractmethod
    def stop(self) -> None:
        """Stops the daemon, and unregisters it."""

    @abstractmethod
    def running(self) -> tuple[bool | None, str]:
        """Whether the daemon runs, and the manager's own words for it."""

    def remove(self) -> None:
        self.file.unlink(missing_ok=True)

    def advice(self, *, linger: bool) -> list[str]:
        """What to say after a start."""
        return [f"Lingering is a feature of systemd. Under {self.name}, Decisis stops when you log out."] * linger

    @property
    def log(self) -> Path:
        return self.home.data_folder / "daemon.log"

    def logs(self, lines: int, *, follow: bool) -> Iterator[str]:
        try:
            with self.log.open(encoding="utf-8", errors="replace") as file:
                yield from deque(file, lines)
                while follow:
                    yield from file
                    time.sleep(0.3)
        except FileNotFoundError:
            raise UserError(f"The service has not run yet: there is no {self.log}.") from None
        except OSError as error:
            raise UserError(f"{self.log} cannot be read: {error.strerror}.") from error


def fill(template: str, **values: object) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "deploy"),
        autoescape=jinja2.select_autoescape(["plist", "xml"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    try:
        return templates.get_template(template).render(values)
    except jinja2.TemplateNotFound as error:
        raise UserError(f"{ROOT / 'deploy' / template} is missing. Install Decisis again.") from error


@dataclass(frozen=True)
class CommandResult:
    """What a service manager's command printed, and why it failed if it did."""

    output: str
    # None if the command succeeded.
    fault: str | None


def call(*command: str) -> CommandResult:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_PATIENCE_SECONDS
        )
    except FileNotFoundError:
        return CommandResult("", f"{command[0]} is not installed")
    except OSError as error:
        return CommandResult("", f"{command[0]} cannot be run: {error.strerror}")
    except subprocess.TimeoutExpired:
        return CommandResult("", f"{command[0]} did not finish in {_PATIENCE_SECONDS} seconds")
    words = " ".join((done.stderr or done.stdout).split()).rstrip(".") or f"exit status {done.returncode}"
    return CommandResult(done.stdout, words if done.returncode else None)


def insist(*command: str) -> None:
    if fault := call(*command).fault:
        raise UserError(f"`{' '.join(command)}` failed: {fault}.")
