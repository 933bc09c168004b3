"""When and how the person is woken: quiet hours, bursts, and a command of their own."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE

from service.base.config import NotificationSettings
from service.notify.desktop import Notifier
from service.notify.notice import Notice

log = logging.getLogger(__name__)

GROUP = "group"
_BURST_SECONDS = 10
_COMMAND_SECONDS = 30
_COMMANDS_AT_ONCE = 4
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 300


@dataclass
class _Delivery:
    """How the person's command has fared with one notice."""

    notice: Notice
    # None while the command runs, and once it has succeeded.
    failed_at: float | None = None
    pause: float = 0


class NotificationPolicy:
    def __init__(
        self,
        notifier: Notifier,
        settings: Callable[[], NotificationSettings],
        clock: Callable[[], float],
        open_page: Callable[[str], None],
    ) -> None:
        self._notifier, self._settings, self._clock, self._open_page = notifier, settings, clock, open_page
        self._shown_at: deque[float] = deque(maxlen=100)
        self._grouped: dict[str, Notice] = {}
        self._regrouping: asyncio.Task[bool] | None = None
        self._deliveries: dict[str, _Delivery] = {}
        self._commands = asyncio.Semaphore(_COMMANDS_AT_ONCE)
        # Why the person's command last failed.
        self.problem: str | None = None

    @property
    def is_quiet(self) -> bool:
        if not (hours := self._settings().quiet_hours):
            return False
        (start, end), now = hours, datetime.fromtimestamp(self._clock()).time()
        return start <= now < end if start <= end else not end <= now < start

    async def wake(self, notice: Notice) -> bool:
        """Whether it reached the person. One that did not is tried again, which is also how quiet hours end."""
        return not self.is_quiet and any(await asyncio.gather(self._show(notice), self._run_command(notice)))

    def is_retry_due(self, id: str) -> bool:
        """Whether the command failed for this notice, and the pause since is over. Each failure doubles the pause."""
        delivery = self._deliveries.get(id)
        if delivery is None or delivery.failed_at is None:
            return False
        return abs(self._clock() - delivery.failed_at) >= delivery.pause  # the clock may have been set back

    async def retry_command(self, id: str) -> bool:
        """Whether it reached the person this time. The desktop is left alone."""
        return self.is_retry_due(id) and await self._deliver(self._deliveries[id])

    async def withdraw(self, id: str) -> None:
        self._deliveries.pop(id, None)
        # A shrinking group is not shown again, since that would wake the person for nothing.
        if self._grouped.pop(id, None) and not self._grouped:
            await self._notifier.withdraw(GROUP)
        await self._notifier.withdraw(id)

    async def _show(self, notice: Notice) -> bool:
        now, most = self._clock(), self._settings().group_after
        if not most or sum(0 <= now - at < _BURST_SECONDS for at in self._shown_at) < most:
            self._shown_at.append(now)
            return await self._notifier.show(replace(notice, on_click=partial(self._open_page, f"inbox/{notice.id}")))
        self._grouped[notice.id] = notice
        if self._regrouping is None:
            self._regrouping = asyncio.create_task(self._show_group())
        return await asyncio.shield(self._regrouping)

    async def _show_group(self) -> bool:
        await asyncio.sleep(0.5)  # for the rest of the burst
        self._regrouping = None
        if not self._grouped:
            return False
        riskiest = max(self._grouped.values(), key=lambda notice: notice.score)
        group = replace(riskiest, id=GROUP, stands_for=len(self._grouped), on_click=partial(self._open_page, "inbox"))
        return await self._notifier.show(group)

    async def _run_command(self, notice: Notice) -> bool:
        if notice.id in self._deliveries and notice.note != "Reminder":
            return await self.retry_command(notice.id)
        delivery = self._deliveries[notice.id] = _Delivery(notice)
        return await self._deliver(delivery)

    async def _deliver(self, delivery: _Delivery) -> bool:
        notice, delivery.failed_at = delivery.notice, None
        if not (command := self._settings().command):
            self.problem = None
            del self._deliveries[notice.id]
            return False
        async with self._commands:
            fault = await _run(
                [str(Path(command[0]).expanduser()) if command[0][:1] == "~" else command[0], *command[1:]],
                json.dumps(notice.as_json()),
            )
        if fault:
            delivery.failed_at = self._clock()
            delivery.pause = min(delivery.pause * 2 or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        self.problem = fault and f"Your wake-up command {fault}."
        if self.problem:
            log.warning("%s", self.problem)
        return fault is None


async def _run(command: list[str], text: str) -> str | None:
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
