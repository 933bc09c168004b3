"""What the daemon does by the clock: expiring, reminding, backing up, refitting and checking golden cases."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime

from ledger.backups import back_up_if_due
from ledger.errors import LedgerError
from service.base.errors import Stopping
from service.daemon.dispatcher import Dispatcher
from service.daemon.harvest_job import HarvestJob
from service.daemon.pending import Waiting
from service.daemon.scheduler import Every, SteadyScheduler
from service.engine.golden import circumstances, golden_result, weigh_golden

log = logging.getLogger(__name__)
# Skipped runs are expected after a laptop's sleep, and each job catches up by itself.
logging.getLogger("apscheduler").setLevel(logging.ERROR)

Job = Callable[[], Awaitable[None]]

# A notice that reached no desktop is tried again this often: one may have come up since.
_RETRY_SECONDS = 30


class Jobs:
    def __init__(self, daemon: Dispatcher) -> None:
        self._daemon = daemon
        self._scheduler = SteadyScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
        self.faults: dict[str, str] = {}
        self._golden_checked_under = ""
        self.harvests = HarvestJob(daemon.engine.home, daemon.engine.clock)

    def start(self, watch_logs: Job) -> None:
        # One entry for the three, since waking the scheduler is most of an idle daemon's work.
        self.every(1, self.expire, self.remind, watch_logs)
        self.every(10, self.refit, at_once=True)
        self.every(10, self.check_golden, at_once=True)
        self.every(30, self._daemon.model_queue.probe)
        self.every(60, self.back_up, at_once=True)
        self.every(10, self.harvest)
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)
        self.harvests.stop()

    def every(self, seconds: float, *jobs: Job, at_once: bool = False) -> None:
        first = {"next_run_time": datetime.now(UTC)} if at_once else {}
        self._scheduler.add_job(self._run_each, Every(seconds), jobs, **first)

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
            self._daemon.engine.config_file.refresh()
            await self._daemon.expire_overdue()

    async def remind(self) -> None:
        """Each reminder waits as long as the blocker has already waited, so that they thin out."""
        engine = self._daemon.engine
        first, now = engine.settings.pending.remind_after, engine.clock()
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
        engine = self._daemon.engine
        every, keep = engine.settings.backups.every, engine.settings.backups.keep
        # Copies of an empty ledger would only push out the ones worth restoring.
        if every and await self._daemon.at_desk(engine.precedents.count):
            home = engine.home
            await asyncio.to_thread(
                back_up_if_due, home.ledger, home.backups, every=every, keep=keep, now=engine.clock()
            )

    async def harvest(self) -> None:
        engine = self._daemon.engine
        engine.config_file.refresh()
        if self.harvests.is_due(engine.settings.harvest):
            await self.harvests.run()
        self.faults.pop("harvesting", None)
        if self.harvests.fault and engine.settings.harvest.automatic:
            self.faults["harvesting"] = self.harvests.fault

    async def check_golden(self) -> None:
        """Whenever the rules, the profile, the model or the corrections have changed."""
        daemon, engine = self._daemon, self._daemon.engine
        await daemon.at_desk(engine.refresh)
        await daemon.model_queue.follow(engine.settings.model)
        rows, model = await daemon.at_desk(engine.precedents.corrections), daemon.model_queue.name
        if (now := circumstances(engine, model, rows)) == self._golden_checked_under:
            return
        broken = []
        for row in rows:
            evidence, opinion = await daemon.at_desk(weigh_golden, engine, row), None
            if model and evidence.supported and engine.resolver.wants_opinion(evidence):
                opinion = await daemon.model_queue.opinion(engine.brief(evidence), urgent=False)
            if (await daemon.at_desk(golden_result, engine, row, evidence, opinion)).state == "broken":
                broken.append(str(row.id))
        self._golden_checked_under = now
        self.faults.pop("golden", None)
        if broken:
            self.faults["golden"] = (
                f"A mistake that you corrected would be made again ({', '.join(broken)}). See `decisis golden`."
            )
            log.warning("%s", self.faults["golden"])

    async def refit(self) -> None:
        """Notices what other programs wrote, which starts any chore before a blocker needs it."""
        await self._daemon.at_desk(self._daemon.engine.refresh)
