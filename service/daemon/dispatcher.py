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
from service.agents.common.takeover import whereabouts
from service.base import limits
from service.base.config import NotificationSettings
from service.daemon.changes import Changes
from service.daemon.pending import Waiting, notice_of
from service.daemon.sessions import Sessions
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
    def __init__(
        self,
        engine: Engine,
        secret: str,
        model: str | None = None,
        notifiers: Sequence[type[Notifier]] = (),
    ) -> None:
        self.engine, self.worker = engine, EngineWorker(engine)
        self.at_desk = self.worker.at_desk
        self.model_queue = ModelQueue(engine.settings.model, model)

        def settings() -> NotificationSettings:
            return engine.settings.notifications

        made = [kind(self._pressed, settings) for kind in notifiers or find_notifiers()]
        self.notifications = NotificationPolicy(made, settings, engine.clock, self._open_page)
        self.sessions, self.changes = Sessions(secret, engine.clock, engine.home.signed_out), Changes()
        self.waiting: dict[str, Waiting] = {}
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
        return self.worker.stopping.is_set()

    async def start(self) -> None:
        await asyncio.gather(self.at_desk(self.engine.refresh), self.model_queue.probe())
        for escalation in reversed(await self.at_desk(self.engine.escalations.page, "pending", -1)):
            # Only its masked text is left, which cannot prove it equal to another.
            self._hold(escalation, identity=escalation.id)
        await self.expire_overdue()

    def release_waiters(self) -> None:
        """On shutdown, each open wait ends with its blocker still pending."""
        self.worker.stopping.set()
        self.changes.note()
        for waiting in self.waiting.values():
            waiting.closed.set()

    async def stop(self) -> None:
        self.worker.stopping.set()
        for task in self._tasks:
            task.cancel()
        await self.notifications.close()
        await self.worker.close()

    async def post(self, blocker: Blocker, wait: float | None) -> Escalation:
        attempt = self._attempt(blocker)
        self.engine.config_file.refresh()
        await self.model_queue.follow(self.engine.settings.model)
        receipt = await self.at_desk(self.engine.receive, blocker, attempt, self.model_queue.name)
        if receipt.escalation is None and receipt.consultation:
            opinion = await self.worker.unless_stopping(
                self.model_queue.opinion(receipt.consultation.brief, urgent=True)
            )
            receipt = await self.at_desk(self.engine.conclude, blocker, attempt, opinion)
        escalation = receipt.escalation
        assert escalation is not None
        if escalation.status != "pending":
            return escalation
        if receipt.assessment:
            if len(self.waiting) >= limits.MOST_PENDING:
                await self.at_desk(self.engine.escalations.turn_away, escalation.id, self.engine.clock())
                raise limits.Crowded
            self._hold(escalation, self.identity(blocker, receipt.assessment))
        if receipt.consultation:
            gathering = self.spawn(self._gather_opinion(escalation.id, receipt.consultation))
            if wait is None:
                await self._first_of(gathering, escalation.id, _OPINION_GRACE)
        return await self.get(escalation.id, wait or 0) if wait or receipt.consultation else escalation

    def identity(self, blocker: Blocker, assessment: Assessment) -> str:
        """Equal only for requests that may share an answer. The blocker must be unmasked.

        The assessment stands for what it found outside the blocker, such as a script's text and the person's rules.
        """
        return self._digest([blocker.model_dump(exclude=_CALLER), repr(assessment)])

    async def get(self, id: str, wait: float = 0) -> Escalation:
        if wait and not self.is_stopping and (waiting := self.waiting.get(id)):
            with suppress(TimeoutError):
                await asyncio.wait_for(waiting.closed.wait(), wait)
        return await self.at_desk(self.engine.escalations.get, id)

    async def until_one_closes(self, ids: list[str], seconds: float) -> None:
        if seconds > 0 and not self.is_stopping and all(id in self.waiting for id in ids):
            closings = [asyncio.create_task(self.waiting[id].closed.wait()) for id in ids]
            try:
                await asyncio.wait(closings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for closing in closings:
                    closing.cancel()

    async def answer(
        self, id: str, answer: Answer, via: str, *, overrule: bool = False, also: Sequence[str] = ()
    ) -> Escalation:
        # An overdue blocker must not release its agent just because the sweep has not come round.
        await self.expire_overdue()
        twins = [other for other in also if other in self.waiting and id in self.waiting]
        if any(self.waiting[other].identity != self.waiting[id].identity for other in twins):
            raise Conflict("Only identical requests can be answered together.")
        escalation = self._let_go(await self.at_desk(self.engine.reply, id, answer, via, overrule=overrule, also=twins))
        for other in twins:
            self._let_go(await self.get(other))
        return escalation

    async def close(self, id: str, status: Literal["expired", "withdrawn"]) -> Escalation:
        return self._let_go(await self.at_desk(self.engine.escalations.close, id, status, self.engine.clock()))

    async def expire_overdue(self) -> None:
        if limit := self.engine.settings.pending.expire_after:
            cutoff = self.engine.clock() - limit
            for id in [id for id, waiting in self.waiting.items() if waiting.created_at <= cutoff]:
                await self.close(id, "expired")

    async def notify(self, waiting: Waiting, notice: Notice) -> None:
        waiting.notified_at = self.engine.clock()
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
        waiting = Waiting.of(escalation, identity, self.engine.clock())
        self.waiting[escalation.id] = waiting
        self.changes.note()
        self.spawn(self.notify(waiting, waiting.notice))

    def _let_go(self, escalation: Escalation) -> Escalation:
        if escalation.status != "pending" and (waiting := self.waiting.pop(escalation.id, None)):
            waiting.closed.set()
            self.changes.note()
            self.spawn(self.notifications.withdraw(escalation.id))
        return escalation

    async def _first_of(self, task: asyncio.Task[None], id: str, seconds: float) -> None:
        if waiting := self.waiting.get(id):
            closed = asyncio.create_task(waiting.closed.wait())
            await asyncio.wait((task, closed), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            closed.cancel()

    async def _gather_opinion(self, id: str, consultation: Consultation) -> None:
        opinion = await self.model_queue.opinion(consultation.brief, urgent=False)
        try:
            await self.at_desk(self.engine.add_opinion, id, consultation.evidence, opinion)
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
        link = self.sessions.link(f"http://127.0.0.1:{self.engine.home.running_port()}", view)
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    def _attempt(self, blocker: Blocker) -> IdempotencyKey | None:
        """Keyed digests of the unmasked body: two requests that differ only in a secret are different requests."""
        if not blocker.key:
            return None
        scope = (blocker.host, blocker.agent, blocker.session, blocker.key)
        return IdempotencyKey(self._digest(scope), self._digest(blocker.model_dump()))

    def _digest(self, value: object) -> str:
        return hmac.new(self._secret, json.dumps(value, sort_keys=True).encode(), hashlib.sha256).hexdigest()
