"""What the daemon does by the clock: expiring, reminding, backing up, compacting, checking golden cases."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ledger.backups import back_up_if_due
from ledger.errors import LedgerError
from service.base.errors import Stopping
from service.daemon.dispatcher import Dispatcher
from service.daemon.harvest_job import HarvestJob
from service.daemon.pending import Waiting
from service.daemon.scheduler import Scheduler
from service.daemon.screen_lock import ScreenLock

log = logging.getLogger(__name__)
# Skipped runs are expected after a laptop's sleep, and each job catches up by itself.
logging.getLogger("apscheduler").setLevel(logging.ERROR)

Job = Callable[[], Awaitable[None]]

# A notice that reached no desktop is tried again this often: one may have come up since.
_RETRY_SECONDS = 30
_DAY = 86_400
COMPACT_SECONDS = 600


class Jobs:
    """The scheduled jobs. `faults` says, by job, why its last run failed."""

    def __init__(self, daemon: Dispatcher) -> None:
        self._daemon = daemon
        self._scheduler = Scheduler(daemon.clock)
        self.faults: dict[str, str] = {}
        self._golden_checked_under = ""
        self._words_dropped_at = 0.0
        self.harvests = HarvestJob(daemon.home, daemon.clock)

    def start(self, watch_logs: Job) -> None:
        # One entry for them all, since waking the scheduler is most of an idle daemon's work.
        self.every(1, self.expire, self.remind, watch_logs, self._daemon.sessions.save_sessions)
        self.every(10, self._daemon.refresh, at_once=True)
        self.every(10, self.check_golden, at_once=True)
        self.every(30, self._daemon.model_queue.probe)
        self.every(60, self.back_up, at_once=True)
        self.every(60, self._daemon.records.summarise, at_once=True)
        self.every(10, self.harvest)
        self.every(300, self.drop_old_words)
        self.every(COMPACT_SECONDS, self._daemon.records.compact)
        daemon, on_unlock = self._daemon, partial(self._run, self._daemon.show_summary)
        lock = ScreenLock(daemon.away, lambda: daemon.read_config().settings.agents.away_when_locked, on_unlock)
        daemon.spawn(lock.watch())
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.stop()
        self.harvests.stop()

    def every(self, seconds: float, *jobs: Job, at_once: bool = False) -> None:
        self._scheduler.every(seconds, partial(self._run_each, *jobs), at_once=at_once)

    async def _run_each(self, *jobs: Job) -> None:
        for job in jobs:
            await self._run(job)

    async def _run(self, job: Job) -> None:
        try:
            await job()
            self.faults.pop(job.__name__, None)
        except LedgerError as error:
            if self.faults.get(job.__name__) != str(error):
                log.error("%s", error)
            self.faults[job.__name__] = str(error)
        except (asyncio.CancelledError, Stopping):
            pass  # shutting down

    async def expire(self) -> None:
        if self._daemon.waiting:
            self._daemon.read_config()
            await self._daemon.expire_overdue()

    async def remind(self) -> None:
        """Each reminder waits as long as the blocker has already waited, so that they thin out."""
        first, now = self._daemon.settings.pending.remind_after, self._daemon.clock()
        if self._daemon.notifications.has_lost_notices():
            for waiting in [] if self._daemon.notifications.is_quiet else self._daemon.waiting.values():
                self._daemon.spawn(self._daemon.notify(waiting, waiting.notice))
        for waiting in [] if self._daemon.notifications.is_quiet else self._daemon.waiting.values():
            # Negative once the clock has been set back.
            quiet_for = abs(now - waiting.notified_at)
            if first and quiet_for >= max(first, waiting.notified_at - waiting.created_at):
                self._daemon.spawn(self._daemon.notify(waiting, replace(waiting.notice, note="Reminder")))
            elif waiting.delivered is False and quiet_for >= _RETRY_SECONDS:
                self._daemon.spawn(self._daemon.notify(waiting, waiting.notice))
            elif self._daemon.notifications.is_retry_due(waiting.notice.id):
                self._daemon.spawn(self._retry(waiting))

    async def _retry(self, waiting: Waiting) -> None:
        if await self._daemon.notifications.retry(waiting.notice.id):
            waiting.delivered = True
            self._daemon.changes.note()

    async def back_up(self) -> None:
        every, keep = self._daemon.settings.backups.every, self._daemon.settings.backups.chosen_keep
        # Copies of an empty ledger would only push out the ones worth restoring.
        if every and await self._daemon.records.count_precedents():
            home = self._daemon.home
            await asyncio.to_thread(
                back_up_if_due, home.ledger, home.backups, every=every, keep=keep, now=self._daemon.clock()
            )

    async def drop_old_words(self) -> None:
        """Once a day, since it reads every blocker."""
        if abs((now := self._daemon.clock()) - self._words_dropped_at) >= _DAY:
            if (config := self._daemon.read_config()).fault:
                return
            if age := config.settings.retention.drop_words_after:
                await self._daemon.records.drop_old_words(age)
            await self._daemon.passed.drop_old()
            self._words_dropped_at = now

    async def harvest(self) -> None:
        settings = self._daemon.read_config().settings.harvest
        if self.harvests.is_due(settings):
            await self.harvests.run()
        self.faults.pop("harvesting", None)
        if self.harvests.fault and settings.automatic:
            self.faults["harvesting"] = self.harvests.fault

    async def check_golden(self) -> None:
        """Whenever the rules, the profile, the model or the corrections have changed."""
        rows, now = await self._daemon.records.golden_cases()
        if now == self._golden_checked_under:
            return
        broken = [str(row.id) for row in rows if (await self._daemon.records.check_golden_case(row)).state == "broken"]
        self._golden_checked_under = now
        self.faults.pop("golden", None)
        if broken:
            self.faults["golden"] = (
                f"A mistake that you corrected would be made again ({', '.join(broken)}). See `decisis golden`."
            )
            log.warning("%s", self.faults["golden"])
