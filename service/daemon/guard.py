"""The guard: what to do with a call that the agent may be about to make without asking anyone."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from ledger.errors import LedgerError
from resolver.explain import as_clause
from resolver.types.action import DANGEROUS, Assessment
from resolver.types.blocker import Blocker
from resolver.types.case import Case
from resolver.types.policy import ALWAYS_ASK
from resolver.types.verdict import Verdict
from service.agents.common.adapter import Adapter, Outcome, PermissionRequest, PreToolUse, Report, deferral, outcome_of
from service.base.errors import Stopping
from service.base.limits import Crowded
from service.daemon.dispatcher import Dispatcher

log = logging.getLogger(__name__)

Ask = Callable[[Adapter, Report, PermissionRequest], Awaitable[Outcome | None]]
_SETTLED = ("rule", "standing", "settled", "confirmed")


class Guard:
    """Stops the calls that must not run unasked. `ask` puts a request in the inbox."""

    def __init__(self, daemon: Dispatcher, ask: Ask) -> None:
        self._daemon, self._ask = daemon, ask

    async def judge(self, adapter: Adapter, report: Report, event: PreToolUse, blocker: Blocker) -> Outcome | None:
        """None leaves the call to the agent."""
        is_for_limits = event.only_limits and not self._daemon.away.is_on
        if is_for_limits or event.prompt_is_hooked:
            # Here no precedent can stop a harmless call, so none is looked for.
            case = await self._daemon.assess(blocker)
            is_harmless = case.assessment.score < DANGEROUS and not _concern(case.assessment)
            if not case.context.limit and (is_for_limits or is_harmless):
                return self._pass(case)
        case, verdict = await self._daemon.check(blocker)
        is_refused = not event.prompt_is_hooked and verdict.automatic and verdict.automatic.answer == "skip"
        limit = case.context.limit
        concern = _concern(case.assessment)
        if limit:
            told = f'You told the agent: "{limit.sentence}"{" (as the model read it)" if limit.by_model else ""}'
            concern = f"Decisis leaves this to you. {told} {concern or ''}".strip()
        danger = None if concern else _unsettled_danger(verdict)
        # A hooked prompt comes to the inbox by itself, and the agent can wait there for the answer.
        is_prompt_heard = event.prompt_is_hooked or (event.can_prompt and event.session in report.editor_sessions)
        is_unseen = report.unattended or (self._daemon.away.is_on and not is_prompt_heard)
        if (is_unseen and (concern or danger or is_refused)) or (limit and not event.can_prompt):
            outcome = await self._through_inbox(adapter, report, event) or deferral(limit)
            return outcome if outcome.answer != "approve" or event.prompt_is_hooked else None
        if is_refused:
            escalation = await self._daemon.submit(blocker, 0)
            if escalation.answer == "skip":
                return outcome_of([escalation])
            await self._daemon.close(escalation.id, "withdrawn")
            return Outcome("ask", "Decisis: you have refused this before.")
        if not (event.can_prompt and (reason := concern or danger)):
            return self._pass(case)
        if concern or is_prompt_heard:
            return Outcome("ask", reason)
        # Decisis never hears the answer to this agent's prompt, so the person needs another way to settle it.
        escalation = await self._daemon.record_unasked(blocker)
        if answered := outcome_of([escalation]):
            return None if answered.answer == "approve" else answered
        return Outcome("ask", f"{reason} To allow it for good: decisis answer {escalation.id[:8]} approve --always")

    def _pass(self, case: Case) -> Outcome | None:
        self._daemon.passed.note(case)
        return None

    async def _through_inbox(self, adapter: Adapter, report: Report, event: PreToolUse) -> Outcome | None:
        """A guard cannot wait for the person, or long for the model: an agent runs the call when its hook times out."""
        asking = PermissionRequest(
            event.session, "guarded", [event.request], has_dialog=False, subagent=event.subagent, must_be_answered=True
        )
        asked = asyncio.ensure_future(self._ask(adapter, report.model_copy(update={"patience": 0}), asking))
        await asyncio.wait([asked], timeout=report.patience / 2 or None)
        if asked.done():
            return asked.result()
        self._daemon.spawn(_finish(asked))
        return None


async def _finish(asked: Awaitable[Outcome | None]) -> None:
    """The agent has been told to try later, and the request must still reach the inbox."""
    try:
        await asked
    except (LedgerError, Crowded, Stopping) as error:
        log.warning("A call that the guard stopped is not in the inbox (%s).", type(error).__name__)


def _unsettled_danger(verdict: Verdict) -> str | None:
    """Why a dangerous call must not run unasked. None if the person has settled each dangerous part of it."""
    # A settled skip has the same kinds of cover as a settled approval.
    refusals = {match.id for match in verdict.matches if match.answer != "approve"}
    counts = verdict.bar < ALWAYS_ASK and verdict.asked_because not in ("fault", "paused")
    for action in sorted(verdict.actions, key=lambda one: -one.score):
        is_settled = counts and action.cover in _SETTLED and refusals.isdisjoint(action.precedents)
        if action.score >= DANGEROUS and not is_settled:
            return f"Decisis calls this dangerous (risk {action.score:.2f}): {as_clause(action.reason)}"
    return None


def _concern(assessment: Assessment) -> str | None:
    """Why a call must not run unasked, in words for the person."""
    if skip := next((one.stated for one in assessment.actions if one.stated and one.stated.answer == "skip"), None):
        return f"Decisis leaves this to you. Your rule {skip.rule} says to skip it: {skip.because}"
    if assessment.hard_rule:
        return f"Decisis leaves this to you: {as_clause(assessment.reasons[0])}"
    unread = next((action for action in assessment.actions if action.opaque), None)
    return f"Decisis cannot judge this safely: {as_clause(unread.reason)}" if unread else None
