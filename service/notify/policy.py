"""When each notifier is given a notice: quiet hours, grouping of bursts, and retries."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from service.base.config import NotificationSettings
from service.notify.notice import Notice
from service.notify.notifier import Notifier

GROUP = "group"
_BURST_SECONDS = 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 300


@dataclass
class _Delivery:
    """The attempts to send one notice through one notifier that is not on screen."""

    notice: Notice
    # None while it is being sent, and once it has succeeded.
    failed_at: float | None = None
    pause: float = 0


class NotificationPolicy:
    """Sends notices through every available notifier. The daemon talks to this, and to no notifier directly."""

    def __init__(
        self,
        notifiers: Sequence[Notifier],
        settings: Callable[[], NotificationSettings],
        clock: Callable[[], float],
        open_page: Callable[[str], None],
    ) -> None:
        self.notifiers, self._settings, self._clock, self._open_page = notifiers, settings, clock, open_page
        self._shown_at: deque[float] = deque(maxlen=100)
        self._grouped: dict[str, Notice] = {}
        self._regrouping: asyncio.Task[bool] | None = None
        # By notice id.
        self._deliveries: dict[str, dict[Notifier, _Delivery]] = {}

    @property
    def is_quiet(self) -> bool:
        if not (hours := self._settings().quiet_hours):
            return False
        (start, end), now = hours, datetime.fromtimestamp(self._clock()).time()
        return start <= now < end if start <= end else not end <= now < start

    async def wake(self, notice: Notice) -> bool:
        """Sends a notice, and says whether it reached the person. In quiet hours it does not, so it is tried again."""
        if self.is_quiet:
            return False
        sends = [self._send(notifier, notice) for notifier in self._available(on_screen=False)]
        return any(await asyncio.gather(self._show(notice), *sends))

    async def show_on_screen(self, notice: Notice) -> bool:
        """Shows a notice at once, whatever the hour and however many came before it."""
        return any([await notifier.show(notice) for notifier in self._available(on_screen=True)])

    def is_retry_due(self, id: str) -> bool:
        """Whether a notifier failed to send this notice, and the pause since is over. Each failure doubles it."""
        return bool(self._due(id))

    async def retry(self, id: str) -> bool:
        """Sends the notice again where a retry is due, and says whether it reached the person this time."""
        return any(await asyncio.gather(*(self._retry(notifier, id) for notifier in self._due(id))))

    def has_lost_notices(self) -> bool:
        """True once after a notifier has lost its notices. `wake` then sends them through it again."""
        losers = [notifier for notifier in self.notifiers if notifier.has_lost_notices()]
        for deliveries in self._deliveries.values():
            for notifier in losers:
                deliveries.pop(notifier, None)
        return bool(losers)

    async def withdraw(self, id: str) -> None:
        self._deliveries.pop(id, None)
        # A shrinking group is not shown again, since that would wake the person for nothing.
        if self._grouped.pop(id, None) and not self._grouped:
            for notifier in self._available(on_screen=True):
                await notifier.withdraw(GROUP)
        # Also from a notifier that has been switched off since it sent the notice.
        await asyncio.gather(*(notifier.withdraw(id) for notifier in self.notifiers))

    async def screen_problem(self) -> str | None:
        """Why nothing can be shown on this machine's screen, or None."""
        return next(iter(await self._problems(on_screen=True)), None)

    async def other_problems(self) -> list[str]:
        """What is wrong with the notifiers that are not on screen."""
        return await self._problems(on_screen=False)

    async def close(self) -> None:
        await asyncio.gather(*(notifier.close() for notifier in self.notifiers))

    def _available(self, *, on_screen: bool) -> list[Notifier]:
        settings = self._settings()
        return [each for each in self.notifiers if each.is_on_screen == on_screen and each.available(settings)]

    async def _problems(self, *, on_screen: bool) -> list[str]:
        return [problem for each in self._available(on_screen=on_screen) if (problem := await each.problem())]

    async def _show(self, notice: Notice) -> bool:
        now, most = self._clock(), self._settings().group_after
        if not most or sum(0 <= now - at < _BURST_SECONDS for at in self._shown_at) < most:
            self._shown_at.append(now)
            return await self.show_on_screen(replace(notice, on_click=partial(self._open_page, f"inbox/{notice.id}")))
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
        return await self.show_on_screen(group)

    async def _send(self, notifier: Notifier, notice: Notice) -> bool:
        deliveries = self._deliveries.setdefault(notice.id, {})
        if notifier in deliveries and notice.note != "Reminder":
            return await self._retry(notifier, notice.id)
        deliveries[notifier] = _Delivery(notice)
        return await self._deliver(notifier, deliveries[notifier])

    async def _retry(self, notifier: Notifier, id: str) -> bool:
        delivery = self._due(id).get(notifier)
        return delivery is not None and await self._deliver(notifier, delivery)

    def _due(self, id: str) -> dict[Notifier, _Delivery]:
        return {
            notifier: delivery
            for notifier, delivery in self._deliveries.get(id, {}).items()
            # `abs`, because the clock may have been set back.
            if delivery.failed_at is not None
            and abs(self._clock() - delivery.failed_at) >= delivery.pause
            and notifier.available(self._settings())
        }

    async def _deliver(self, notifier: Notifier, delivery: _Delivery) -> bool:
        delivery.failed_at = None
        if await notifier.show(delivery.notice):
            return True
        delivery.failed_at = self._clock()
        delivery.pause = min(delivery.pause * 2 or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        return False
