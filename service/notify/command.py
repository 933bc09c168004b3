"""Wakes the person by running their own command, with the notice as JSON on its standard input."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from service.base.config import NotificationSettings
from service.notify.notice import Notice
from service.notify.notifier import Notifier, OnAnswer

log = logging.getLogger(__name__)

_COMMAND_SECONDS = 30
_COMMANDS_AT_ONCE = 4


class WakeUpCommand(Notifier):
    """Runs `notifications.command` for each notice. It takes no answers."""

    def __init__(self, on_answer: OnAnswer, settings: Callable[[], NotificationSettings]) -> None:
        super().__init__(on_answer, settings)
        self._running = asyncio.Semaphore(_COMMANDS_AT_ONCE)
        self._problem: str | None = None

    @staticmethod
    def available(settings: NotificationSettings) -> bool:
        return bool(settings.command)

    async def show(self, notice: Notice) -> bool:
        if not (command := self.settings().command):
            return False
        program = str(Path(command[0]).expanduser()) if command[0][:1] == "~" else command[0]
        async with self._running:
            fault = await _run([program, *command[1:]], json.dumps(notice.as_json()))
        self._problem = fault and f"Your wake-up command {fault}."
        if self._problem:
            log.warning("%s", self._problem)
        return fault is None

    async def withdraw(self, id: str) -> None:
        """What the command sent cannot be taken back."""

    async def problem(self) -> str | None:
        return self._problem

    async def close(self) -> None:
        """Nothing stays open between notices."""


async def _run(command: list[str], text: str) -> str | None:
    """Runs the command, and returns what went wrong, if anything."""
    try:
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)
    except (OSError, ValueError) as error:
        return f"cannot be started ({getattr(error, 'strerror', error)})"
    try:
        await asyncio.wait_for(process.communicate(f"{text}\n".encode()), _COMMAND_SECONDS)
    except TimeoutError:
        return f"took more than {_COMMAND_SECONDS} s"
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    return f"exited with {process.returncode}" if process.returncode else None


NOTIFIER = WakeUpCommand
