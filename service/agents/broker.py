"""Between hooks and the daemon: holding a request, handing it back, and learning from the agent's own dialog."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ledger.errors import BadAnswer, Conflict
from ledger.escalations import Escalation
from profiles.calls import precedent_id
from resolver.action import READ_POOL, Assessment
from resolver.blocker import Answer, Blocker
from service.agents.adapter import DEFERRED, Adapter, Asking, Ended, Guarding, Outcome, Ran, Report, Seen, outcome_of
from service.agents.ask_rules import must_ask
from service.agents.logs import Log
from service.agents.stuck import Stuck
from service.daemon import Daemon
from service.errors import Stopping

log = logging.getLogger(__name__)

# Two copies of one hook report the same call within this time.
_TWIN_SECONDS = 0.5
# An agent writes its log a moment after it tells its hooks.
_LOG_DELAY = 10
_LONGEST_WATCH = 86_400
_ERROR_SHOWN = 4000


@dataclass(eq=False)
class _Call:
    adapter: Adapter
    asking: Asking
    opening: "asyncio.Task[list[Escalation]]"
    log: Log | None
    opened_at: float
    forget_at: float
    hooks: int = 0
    # Another report of this call is the same request, and not a new attempt.
    is_open: bool = True
    is_deferred: bool = False
    is_handed_back: bool = False


class Broker:
    def __init__(self, daemon: Daemon, on_run_end: Callable[[], None]) -> None:
        self._daemon, self._clock, self._on_run_end = daemon, daemon.desk.clock, on_run_end
        self._calls: list[_Call] = []
        self._stuck = Stuck()
        self._watching = asyncio.Lock()

    async def handle(self, adapter: Adapter, report: Report) -> dict[str, Any]:
        """The agent's reply. An empty one leaves the matter to the agent."""
        self._daemon.desk.config_file.refresh()
        outcome = None
        match event := adapter.read(report):
            case Asking():
                outcome = await self._ask(adapter, report, event)
            case Guarding():
                outcome = await self._guard(_blocker(adapter, report, event.session, event.request), event)
            case Ran():
                await self._note_ran(adapter, event)
                outcome = await self._ask_if_stuck(adapter, report, event)
            case Ended():
                self._on_run_end()
                await self._note_ended(adapter, event)
        return adapter.reply(report, outcome) if outcome else {}

    async def _assess(self, blocker: Blocker) -> Assessment:
        desk = self._daemon.desk
        await self._daemon.at_desk(desk.follow)
        return (await self._daemon.at_desk(desk.resolver.open, blocker)).assessment

    async def _guard(self, blocker: Blocker, event: Guarding) -> Outcome | None:
        case, verdict = await self._daemon.at_desk(self._daemon.desk.check, blocker, None)
        if event.repeats_refusals and (given := verdict.automatic) and given.answer == "skip":
            escalation = await self._daemon.post(blocker, 0)
            if escalation.answer == "skip":
                return outcome_of([escalation])
            await self._daemon.close(escalation.id, "withdrawn")
            return Outcome("ask", "Decisis: you have refused this before.")
        is_refused = any(action.stated and action.stated.answer == "skip" for action in case.assessment.actions)
        if verdict.risk.hard_rule or is_refused:
            return Outcome("ask", f"Decisis leaves this to you: it {verdict.risk.reasons[0]}.")
        return None

    async def _ask_if_stuck(self, adapter: Adapter, report: Report, ran: Ran) -> Outcome | None:
        limit = self._daemon.desk.settings.agents.stuck_after
        if not (limit and ran.request and (attempts := self._stuck.attempts(ran, limit))):
            return None
        context = {"attempts": attempts, "error": (ran.error or "")[-_ERROR_SHOWN:]}
        request = ran.request | {"kind": "failure", "context": context}
        return await self._ask(adapter, report, Asking(ran.session, f"{ran.call} fails", [request], has_dialog=False))

    async def _ask(self, adapter: Adapter, report: Report, asking: Asking) -> Outcome | None:
        blockers = [_blocker(adapter, report, asking.session, request) for request in asking.requests]
        if asking.maybe_unasked or report.ask_rules:
            assessment = await self._assess(blockers[0])
            if asking.maybe_unasked and all(one.inert or one.shape == READ_POOL for one in assessment.actions):
                return None
            if must_ask(report.ask_rules, blockers[0], assessment):
                blockers = [blocker.model_copy(update={"must_ask": True}) for blocker in blockers]
        call = self._call(adapter, asking, blockers, report.attempt)
        call.hooks, call.is_deferred = call.hooks + 1, False
        outcome = None
        try:
            outcome = await self._hold(call, report)
            call.is_deferred = outcome is DEFERRED
        finally:
            # Also when the hook has been killed, as it is by a No in the agent's own dialog.
            call.hooks -= 1
            if not (call.hooks or call.is_deferred or self._daemon.is_stopping):
                await asyncio.shield(self._daemon.spawn(self._leave(call, is_answered=outcome is not None)))
        return outcome

    def _call(self, adapter: Adapter, asking: Asking, blockers: list[Blocker], attempt: str | None) -> _Call:
        now = self._clock()
        self._calls = [call for call in self._calls if call.hooks or call.forget_at > now]
        for call in self._of(adapter, asking.session, asking.call):
            if call.is_open and call.asking.requests == asking.requests:
                return call
            # The call that was handed back is over, or this one would not be asked.
            call.is_handed_back, call.forget_at = False, min(call.forget_at, now + _LOG_DELAY)

        async def post_all() -> list[Escalation]:
            keyed = [one.model_copy(update={"key": attempt and f"{attempt}-{at}"}) for at, one in enumerate(blockers)]
            return [await self._daemon.post(blocker, 0) for blocker in keyed]

        first, desk = blockers[0], self._daemon.desk
        found = Log.find(adapter, asking.log, desk.home, first.project) if desk.is_here(first.host) else None
        self._calls.append(
            call := _Call(adapter, asking, asyncio.create_task(post_all()), found, now, now + _LONGEST_WATCH)
        )
        return call

    async def _hold(self, call: _Call, report: Report) -> Outcome | None:
        settings, loop = self._daemon.desk.settings.agents, asyncio.get_running_loop()
        if report.unattended:
            seconds = settings.wait_for if settings.unattended == "wait" else 0
        else:
            seconds = settings.wait_for if call.asking.has_dialog else settings.hold
        hook_ends = loop.time() + report.patience
        escalations = await asyncio.shield(call.opening)
        deadline = min(loop.time() + seconds, hook_ends)
        while (outcome := outcome_of(escalations)) is None:
            pending = [one.id for one in escalations if one.status == "pending"]
            if self._daemon.is_stopping:
                raise Stopping
            if not pending or any(one.status == "withdrawn" for one in escalations):
                break
            await self._daemon.until_one_closes(pending, deadline - loop.time())
            escalations = [await self._daemon.get(one.id) for one in escalations]
            if loop.time() >= deadline:
                if not report.unattended:
                    # An answer that beats the withdrawal still counts.
                    escalations = [await self._daemon.close(one.id, "withdrawn") for one in escalations]
                outcome = outcome_of(escalations)
                break
        is_withdrawn = any(one.status == "withdrawn" for one in escalations)
        return outcome or (DEFERRED if report.unattended and not is_withdrawn else None)

    async def _leave(self, call: _Call, *, is_answered: bool) -> None:
        """No hook waits any longer, so no button may stay up."""
        await asyncio.wait([call.opening])
        escalations = [] if call.opening.exception() else call.opening.result()
        if is_answered and all(one.status == "auto" for one in escalations):
            call.log, call.forget_at = None, call.opened_at + _TWIN_SECONDS
            return
        call.is_open, call.is_handed_back = False, not is_answered
        if is_answered or not escalations or call.log is None:
            call.log, call.forget_at = None, 0
        await self._withdraw(call)

    async def _withdraw(self, call: _Call) -> None:
        with suppress(Exception):
            for escalation in await asyncio.shield(call.opening):
                if escalation.id in self._daemon.waiting:
                    await self._daemon.close(escalation.id, "withdrawn")

    def _of(self, adapter: Adapter, session: str, call: str | None = None) -> list[_Call]:
        same = (one for one in self._calls if one.adapter is adapter and one.asking.session == session)
        return [one for one in same if call in (None, one.asking.call)]

    async def _note_ran(self, adapter: Adapter, ran: Ran) -> None:
        for call in self._of(adapter, ran.session, ran.call):
            if call.is_handed_back and call.log and ran.call_id:
                earlier, later = await asyncio.to_thread(call.log.rows)
                is_refused = any(seen.call == ran.call and seen.answer for seen in adapter.witness(earlier, later))
                if not is_refused and adapter.ran_proves_approval([*earlier, *later]):
                    await self._learn(call, Seen(ran.call, ran.call_id, Answer(answer="approve")))
            await self._settled_elsewhere(call)
        await self.watch()

    async def _note_ended(self, adapter: Adapter, ended: Ended) -> None:
        for call in self._of(adapter, ended.session):
            if not call.is_deferred and (ended.with_subagents or not call.asking.from_subagent):
                await self._settled_elsewhere(call)
        await self.watch()

    async def _settled_elsewhere(self, call: _Call) -> None:
        call.is_open = call.is_handed_back = False
        call.forget_at = min(call.forget_at, self._clock() + _LOG_DELAY)
        await self._withdraw(call)

    async def watch(self) -> None:
        """Looks in the agents' logs for answers given in their own dialogs."""
        async with self._watching:
            for call in [call for call in self._calls if call.forget_at > self._clock() and call.opening.done()]:
                if not (call.log and call.log.has_grown) or call.is_deferred:
                    continue
                try:
                    found = list(call.adapter.witness(*await asyncio.to_thread(call.log.rows)))
                except (OSError, LookupError, TypeError, AttributeError, ValueError) as error:
                    log.warning("A log of %s could not be read (%s).", call.adapter.name, type(error).__name__)
                    continue
                for seen in (seen for seen in found if seen.call == call.asking.call):
                    await self._withdraw(call)
                    if seen.answer and await self._learn(call, seen):
                        break

    async def _learn(self, call: _Call, seen: Seen) -> bool:
        """The blocker is withdrawn first, so this can never release an agent."""
        assert seen.answer
        await self._withdraw(call)
        for at, escalation in enumerate(await call.opening):
            answer, options = seen.answer, escalation.blocker.options
            if options and answer.answer == "approve":
                chosen = seen.choices.get(call.asking.requests[at]["summary"], "")
                answer = Answer(answer="approve", choices=[chosen] if chosen in options else chosen.split(", "))
            id = precedent_id(call.adapter.name, call.asking.session, seen.call_id, at)
            if await self._daemon.at_desk(self._daemon.desk.precedents.has, id):
                return False
            with suppress(Conflict, BadAnswer):
                await self._daemon.at_desk(self._daemon.desk.reply, escalation.id, answer, "terminal", witnessed_as=id)
        call.log, call.is_open = None, False
        return True


def _blocker(adapter: Adapter, report: Report, session: str, request: dict[str, Any]) -> Blocker:
    who = {"agent": adapter.name, "session": session or None, "terminal": report.terminal}
    return Blocker.model_validate({**report.place, **who, "unattended": report.unattended, **request})
