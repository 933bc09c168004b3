"""A guard replies before its hook times out, since the agent would then run the call."""

import asyncio
from types import SimpleNamespace

from resolver.types.blocker import Blocker
from service.agents.common.adapter import DEFERRED, PreToolUse, Report
from service.daemon.guard import Guard


def test_a_slow_decision_defers_the_call_and_goes_on():
    async def scene():
        model_is_done, decided = asyncio.Event(), asyncio.Event()

        async def assess(_):
            assessment = SimpleNamespace(actions=[], score=0.9, hard_rule="data", reasons=["drops a table"])
            return SimpleNamespace(assessment=assessment, context=SimpleNamespace(limit=None))

        async def check(blocker):
            return await assess(blocker), None

        async def ask(*_):
            await model_is_done.wait()
            decided.set()

        guard = Guard(SimpleNamespace(assess=assess, check=check, spawn=asyncio.create_task), ask)
        report, event = Report(payload={}, unattended=True, patience=0.01), PreToolUse("s", {}, prompt_is_hooked=True)
        assert await guard.judge(None, report, event, Blocker(command="dropdb shop")) == DEFERRED
        model_is_done.set()
        await asyncio.wait_for(decided.wait(), 60)

    asyncio.run(scene())
