"""The life of a blocker in the running daemon: deciding, waking the person, and releasing the agent."""

import asyncio
import hashlib
import hmac
import json
import logging
import threading
import webbrowser
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from ledger.errors import Conflict, LedgerError
from ledger.escalations import Escalation, IdempotencyKey
from resolver.types.action import Assessment
from resolver.types.blocker import Answer, Blocker, Decision
from resolver.types.case import Case
from resolver.types.context import Limit
from resolver.types.verdict import Verdict
from service.agents.common.takeover import whereabouts
from service.base import limits
from service.base.config import Config, NotificationSettings, Settings, add_exemption, change_settings
from service.daemon.ahead import WorkAhead
from service.daemon.away import Away
from service.daemon.hinting import Hinting
from service.daemon.listener import Listener
from service.daemon.passed_calls import PassedCalls
from service.daemon.pending import Changes, Waiting, notice_of
from service.daemon.records import Records
from service.daemon.sessions import Sessions
from service.daemon.sign_ins import SignIns
from service.daemon.summary import Summary, notice_of_summary, summarise
from service.daemon.worker import EngineWorker
from service.engine.engine import Consultation, Engine
from service.model.queue import ModelQueue
from service.notify.notice import Notice
from service.notify.notifier import Notifier, find_notifiers
from service.notify.policy import NotificationPolicy

log = logging.getLogger(__name__)

# A caller that does not wait for the person still gets the model's opinion, if it comes this soon.
_OPINION_GRACE = 5.0
# These say who asks. Every other field of a blocker says what is asked.
_CALLER = {"agent", "session", "terminal", "unattended", "key"}


class Dispatcher:
    """The only way from routes, hooks and jobs to the engine. It also holds the pending blockers."""

    def __init__(
        self,
        engine: Engine,
        secret: str,
        model: str | None = None,
        notifiers: Sequence[type[Notifier]] = (),
    ) -> None:
        engine.caller_reads_config = True
        self.home, self.clock = engine.home, engine.clock
        self._engine, self._worker = engine, EngineWorker(engine)
        self.waiting: dict[str, Waiting] = {}
        self.listener, self.sessions = Listener(engine, self._worker), Sessions(engine, self.waiting)
        self.model_queue = ModelQueue(engine.settings.model, model, engine.home)
        self.hinting = Hinting(engine, self._worker, model, self.spawn)
        self.ahead = WorkAhead(engine, self._worker, self.model_queue, self.spawn)
        self.passed = PassedCalls(engine.database, engine.clock, self.spawn)
        self.records = Records(engine, self._worker, self.model_queue, self.hinting, self.passed)

        def settings() -> NotificationSettings:
            return engine.settings.notifications

        made = [kind(self._pressed, settings) for kind in notifiers or find_notifiers()]
        self.notifications = NotificationPolicy(made, settings, engine.clock, self._open_page)
        self.sign_ins, self.changes = SignIns(secret, engine.clock, engine.home.signed_out), Changes()
        self.away = Away(engine.home, engine.clock, self.changes.note)
        engine.is_person_away = lambda: self.away.is_on
        self._secret = secret.encode()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def undelivered(self) -> int:
        """How many pending blockers reached no notification, outside quiet hours."""
        return (
            0 if self.notifications.is_quiet else sum(waiting.delivered is False for waiting in self.waiting.values())
        )

    @property
    def is_stopping(self) -> bool:
        return self._worker.stopping.is_set()

    async def start(self) -> None:
        await asyncio.gather(self._worker.run(self._engine.refresh), self.model_queue.probe(), self.sessions.start())
        for escalation in reversed(await self._worker.run(self._engine.escalations.page, "pending", -1)):
            # Only its masked text is left, which cannot prove it equal to another.
            self._hold(escalation, identity=escalation.id)
        await self.expire_overdue()
        self.spawn(self.listener.warm_up())
        self.spawn(self.hinting.catch_up())

    def release_waiters(self) -> None:
        """On shutdown, each open wait ends with its blocker still pending."""
        self._worker.stopping.set()
        self.changes.note()
        for waiting in self.waiting.values():
            waiting.closed.set()

    async def stop(self) -> None:
        self._worker.stopping.set()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(self.notifications.close(), self.sessions.stop())
        await self.passed.save()
        await self._worker.close()

    async def submit(self, blocker: Blocker, wait: float | None) -> Escalation:
        """Has the engine decide a blocker. If the person must answer, notifies them and waits up to `wait` seconds."""
        key = self._idempotency_key(blocker)
        blocker = await self.listener.catch_up(blocker)
        await self.model_queue.follow(self.read_config().settings.model)
        await self.ahead.wait_for_reading(blocker)
        await self.hinting.read(blocker)
        submission = await self._worker.run(self._engine.submit, blocker, key, model=self.model_queue.name)
        if submission.escalation is None and submission.consultation:
            asking = self.model_queue.opinion(submission.consultation.model_input, urgent=True)
            opinion = await self._worker.unless_stopping(asking)
            self.read_config()  # the person may have paused Decisis while the model thought
            submission = await self._worker.run(self._engine.submit, blocker, key, opinion=opinion)
        escalation, consultation, assessment = submission
        assert escalation is not None
        if assessment:
            self.sessions.note_blocker(escalation)
        if escalation.status != "pending":
            return escalation
        if assessment:
            if len(self.waiting) >= limits.MOST_PENDING:
                await self._worker.run(self._engine.escalations.turn_away, escalation.id, self.clock())
                raise limits.Crowded
            # A card shows one message and one session's limit, so requests that differ in those do not share it.
            heard = escalation.said, escalation.limit and (blocker.agent, blocker.session, escalation.limit.id)
            self._hold(escalation, self._digest([self.identity(blocker, assessment, escalation.limit), heard]))
        if consultation:
            gathering = self.spawn(self._gather_opinion(escalation.id, consultation))
            if wait is None:
                await self._first_of(gathering, escalation.id, _OPINION_GRACE)
        return await self.get(escalation.id, wait or 0) if wait or consultation else escalation

    async def check(self, blocker: Blocker) -> tuple[Case, Verdict]:
        """What would be decided without the chat model. Nothing is recorded."""
        await self.hinting.read(blocker)
        return await self._worker.run(self._engine.check, await self.listener.catch_up(blocker), None)

    async def record_unasked(self, blocker: Blocker) -> Escalation:
        """Decides without the chat model, and wakes nobody. What is left open expires, so a late answer teaches."""
        escalation = (await self._worker.run(self._engine.submit, blocker)).escalation
        assert escalation is not None
        return await self.close(escalation.id, "expired") if escalation.status == "pending" else escalation

    async def assess(self, blocker: Blocker) -> Case:
        """Its risk, and what its session's conversation says of it."""
        return await self._worker.run(self._engine.in_conversation, await self.listener.catch_up(blocker))

    def is_here(self, host: str | None) -> bool:
        return self._engine.is_here(host)

    def identity(self, blocker: Blocker, assessment: Assessment, limit: Limit | None) -> str:
        """A digest that is equal only for requests that may share an answer. The blocker must be unmasked.

        The assessment stands for what it found outside the blocker, such as a script's text and the person's rules.
        """
        caller = set() if blocker.wants_direction else _CALLER  # each agent gets its own next task
        return self._digest([blocker.model_dump(exclude=caller), repr(assessment), repr(limit)])

    async def get(self, id: str, wait: float = 0) -> Escalation:
        """The escalation, after waiting up to `wait` seconds for it to close."""
        if wait and not self.is_stopping and (waiting := self.waiting.get(id)):
            with suppress(TimeoutError):
                await asyncio.wait_for(waiting.closed.wait(), wait)
        return await self._worker.run(self._engine.escalations.get, id)

    async def until_one_closes(self, ids: list[str], seconds: float) -> None:
        """It also ends when the person leaves or returns, since that changes how long a hook waits."""
        if seconds > 0 and not self.is_stopping and all(id in self.waiting for id in ids):
            ends = [self.away.until_changed(), *(self.waiting[id].closed.wait() for id in ids)]
            closings = [asyncio.create_task(end) for end in ends]
            try:
                await asyncio.wait(closings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for closing in closings:
                    closing.cancel()

    async def answer(
        self, id: str, answer: Answer, via: str, *, overrule: bool = False, also: Sequence[str] = ()
    ) -> Escalation:
        """Records the person's answer, and releases the agents that wait for it."""
        # An overdue blocker must not release its agent just because the sweep has not come round.
        await self.expire_overdue()
        twins = [other for other in also if other in self.waiting and id in self.waiting]
        if any(self.waiting[other].identity != self.waiting[id].identity for other in twins):
            raise Conflict("Only identical requests can be answered together.")
        escalation = self._let_go(
            await self._worker.run(self._engine.answer, id, answer, via, overrule=overrule, also=twins)
        )
        for other in twins:
            self._let_go(await self.get(other))
        return escalation

    async def learn_logged_answer(self, id: str, answer: Answer, precedent_id: str) -> None:
        """Records an answer that the person gave in the agent's own dialog. It releases nobody."""
        await self._worker.run(self._engine.answer, id, answer, "terminal", witnessed_as=precedent_id)

    async def close(self, id: str, status: Literal["expired", "withdrawn"]) -> Escalation:
        return self._let_go(await self._worker.run(self._engine.escalations.close, id, status, self.clock()))

    async def expire_overdue(self) -> None:
        if (limit := self._engine.settings.pending.expire_after) and not self.away.delays_expiry(limit):
            cutoff = self.clock() - limit
            for id in [id for id, waiting in self.waiting.items() if waiting.created_at <= cutoff]:
                await self.close(id, "expired")

    # The config, and the daemon's state.

    def read_config(self) -> Config:
        """Reads config.toml. Each request and job does so once, at its start."""
        return self._engine.read_config()

    @property
    def settings(self) -> Settings:
        """As they were last read."""
        return self._engine.settings

    async def change_settings(self, changes: dict[str, Any]) -> None:
        try:
            await self._worker.run(change_settings, self.home.config, changes)
        finally:
            # After a failure too, so that the page learns of a broken file.
            self._engine.read_config(is_whole=True)
            self.changes.note()

    @property
    def file_fault(self) -> str | None:
        return self._engine.config.fault or self._engine.profile.fault

    async def add_exemption(self, entry: str) -> None:
        await self._worker.run(add_exemption, self.home.config, entry)
        self._engine.read_config(is_whole=True)
        self.changes.note()

    async def refresh(self) -> None:
        """Takes in what other programs wrote, and starts any rebuild that this calls for."""
        await self._worker.run(self._engine.refresh)

    async def boundaries(self) -> list[str]:
        return await self._worker.run(self._engine.boundaries)

    @property
    def outdated_precedents(self) -> int:
        return self._engine.outdated_precedents

    async def faults(self) -> list[str]:
        """What needs mending in the config, the profile, the notifications and the ledger."""
        files = self._engine.config.fault, self._engine.profile.fault
        notifiers = await self.notifications.other_problems()
        return list(filter(None, (*files, *notifiers, self._engine.database.fault, self._worker.fault)))

    # The person's return.

    async def summary(self, groups: int | None) -> Summary:
        await self.passed.save()
        sessions = await self.sessions.live()
        database, absence = self._engine.database, self.away.absence
        return await asyncio.to_thread(summarise, database, absence, sessions, self.clock(), groups)

    async def show_summary(self) -> None:
        await self.away.until_handed_back()
        if notice := notice_of_summary(await self.summary(groups=1)):
            await self.notifications.show_on_screen(replace(notice, on_click=lambda: self._open_page("away")))

    # Pending blockers and their notifications.

    async def notify(self, waiting: Waiting, notice: Notice) -> None:
        waiting.notified_at = self.clock()
        if not waiting.closed.is_set():
            before, waiting.delivered = waiting.delivered, await self.notifications.wake(notice)
            if waiting.delivered != (before is not False):
                self.changes.note()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _hold(self, escalation: Escalation, identity: str) -> None:
        waiting = Waiting.of(escalation, identity, self.clock())
        self.waiting[escalation.id] = waiting
        self.changes.note()
        self.spawn(self.notify(waiting, waiting.notice))

    def _let_go(self, escalation: Escalation) -> Escalation:
        if escalation.status != "pending" and (waiting := self.waiting.pop(escalation.id, None)):
            waiting.closed.set()
            self.sessions.note_blocker(escalation)
            self.changes.note()
            self.spawn(self.notifications.withdraw(escalation.id))
        return escalation

    async def _first_of(self, task: asyncio.Task[None], id: str, seconds: float) -> None:
        if waiting := self.waiting.get(id):
            closed = asyncio.create_task(waiting.closed.wait())
            await asyncio.wait((task, closed), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            closed.cancel()

    async def _gather_opinion(self, id: str, consultation: Consultation) -> None:
        opinion = await self.model_queue.opinion(consultation.model_input, urgent=False)
        try:
            await self._worker.run(self._engine.add_opinion, id, consultation.evidence, opinion)
            self.changes.note()
        except LedgerError as error:
            log.warning("The model's opinion on %s was not recorded. %s", id, error)

    async def _pressed(self, id: str, decision: Decision) -> None:
        try:
            escalation = await self.answer(id, Answer(answer=decision), "notification")
            if decision == "takeover" and (directions := whereabouts(escalation.blocker.model_dump())):
                await self.notifications.show_on_screen(
                    replace(notice_of(escalation), id=f"{id}-takeover", directions=directions)
                )
        except Conflict as error:
            log.info("%s", error)
        except LedgerError as error:
            log.error("The answer to %s was not recorded. %s", id, error)
            if waiting := self.waiting.get(id):
                self.spawn(self.notify(waiting, replace(waiting.notice, note="Your answer was not saved")))

    def _open_page(self, view: str) -> None:
        link = self.sign_ins.link(f"http://127.0.0.1:{self.home.running_port()}", view)
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    def _idempotency_key(self, blocker: Blocker) -> IdempotencyKey | None:
        """Keyed digests of the unmasked body: two requests that differ only in a secret are different requests."""
        if not blocker.key:
            return None
        scope = (blocker.host, blocker.agent, blocker.session, blocker.key)
        return IdempotencyKey(self._digest(scope), self._digest(blocker.model_dump()))

    def _digest(self, value: object) -> str:
        return hmac.new(self._secret, json.dumps(value, sort_keys=True).encode(), hashlib.sha256).hexdigest()
