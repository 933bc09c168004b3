"""A scheduler that a jump of the clock neither stalls nor floods."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

_WATCH_SECONDS = 2


class Every(BaseTrigger):  # type: ignore[misc]
    """Fires an interval after the last run. The stock trigger stalls the loop to list each run missed in a sleep."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval


class Scheduler:
    """Runs coroutine functions at intervals, through APScheduler, on the running event loop."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})

    def every(self, seconds: float, job: Callable[[], Awaitable[None]], *, at_once: bool = False) -> None:
        first = {"next_run_time": datetime.now(UTC)} if at_once else {}
        self._scheduler.add_job(job, Every(seconds), **first)

    def start(self) -> None:
        self._scheduler.start()
        self._watch_the_clock()

    def stop(self) -> None:
        self._watch.cancel()
        self._scheduler.shutdown(wait=False)

    def _watch_the_clock(self) -> None:
        """After the clock is set back, APScheduler would wait until it has come round again. This timer would not."""
        self._watch = asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._watch_the_clock)
        now = datetime.fromtimestamp(self._clock(), UTC)
        for job in self._scheduler.get_jobs():
            if job.next_run_time > now + job.trigger.interval:
                job.modify(next_run_time=now)
