"""A scheduler that a jump of the clock neither stalls nor floods."""

from datetime import datetime, timedelta

from apscheduler.schedulers import base
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger


class Every(BaseTrigger):  # type: ignore[misc]
    """The stock trigger lists every run missed in a sleep, and holds up the event loop while it does."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval


class SteadyScheduler(AsyncIOScheduler):  # type: ignore[misc]
    """Its jobs must have `Every` as their trigger."""

    def _process_jobs(self) -> float | None:
        # After the clock is set back, the stock scheduler waits until it has come round again.
        now = base.datetime.now(self.timezone)
        for job in self.get_jobs():
            if job.next_run_time and job.next_run_time > now + job.trigger.interval:
                job.modify(next_run_time=now)
        wait: float | None = super()._process_jobs()
        return wait
