"""One call to the model at a time, since Ollama serves no more by default."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from resolver.consult.consult import Reply

Call = Callable[[], Coroutine[Any, Any, Reply]]


class CallQueue:
    """Urgent calls go first. One interrupts a background call, which starts again afterwards."""

    def __init__(self) -> None:
        self._turn, self._background_turn = asyncio.Lock(), asyncio.Lock()
        self._urgent = 0
        self._background: asyncio.Task[Reply] | None = None

    async def run(self, call: Call, *, urgent: bool) -> asyncio.Task[Reply]:
        """The finished call, which holds its reply or its error."""
        return await (self._run_urgent(call) if urgent else self._run_background(call))

    async def _run_urgent(self, call: Call) -> asyncio.Task[Reply]:
        self._urgent += 1
        if self._background:
            self._background.cancel()
        try:
            async with self._turn:
                return await _finished(asyncio.create_task(call()))
        finally:
            self._urgent -= 1

    async def _run_background(self, call: Call) -> asyncio.Task[Reply]:
        async with self._background_turn:
            while True:
                # The lock is fair, so each round goes behind the urgent calls that wait.
                async with self._turn:
                    if not self._urgent:
                        self._background = asyncio.create_task(call())
                        if not (task := await _finished(self._background)).cancelled():
                            return task


async def _finished(task: asyncio.Task[Reply]) -> asyncio.Task[Reply]:
    """A caller that gives up hangs up too, which frees Ollama for the next call."""
    await asyncio.gather(task, return_exceptions=True)
    return task
