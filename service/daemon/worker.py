"""Runs the desk on its one thread, and the memory's chores beside it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from ledger.errors import LedgerError
from service.base.errors import Stopping
from service.base.threads import in_thread
from service.engine.engine import CacheStale, Engine

log = logging.getLogger(__name__)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_CHORES_AWAITED = 4


class EngineWorker:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._thread = ThreadPoolExecutor(1, "desk")
        self._chore: asyncio.Task[None] | None = None
        self.stopping = asyncio.Event()
        # Why the last chore failed.
        self.fault: str | None = None
        engine.leaves_chores = True

    async def at_desk(
        self, call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """The disk never stalls the event loop, and the desk needs no locks.

        A call that needs one of the memory's chores waits for it here, so that it holds up no other.
        """
        work, awaited = partial(call, *args, **kwargs), 0
        while awaited < _CHORES_AWAITED:
            try:
                return await self._on_thread(work)
            except CacheStale:
                # Rereading takes many chores, and is sure to end.
                awaited += not self._engine.cache.outdated
            await self.unless_stopping(self._end_of_chore())
        # The past keeps changing, so the desk stops to catch up.
        return await self._on_thread(partial(self._engine.with_chores, work))

    async def unless_stopping(self, work: Awaitable[Result]) -> Result:
        """Raises `Stopping` as soon as the daemon begins to stop."""
        task, stop = asyncio.ensure_future(work), asyncio.create_task(self.stopping.wait())
        try:
            await asyncio.wait((task, stop), return_when=asyncio.FIRST_COMPLETED)
            if stop.done():
                raise Stopping
            return task.result()
        finally:
            task.cancel()
            stop.cancel()

    async def close(self) -> None:
        self.stopping.set()
        if self._chore:
            self._chore.cancel()
        await self._on_thread(self._engine.close)
        self._thread.shutdown()

    async def _on_thread(self, work: Callable[[], Result]) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        finally:
            self._start_chore()

    async def _end_of_chore(self) -> None:
        if self._chore:
            await asyncio.shield(self._chore)
            if self.fault:
                raise LedgerError(self.fault)

    def _start_chore(self) -> None:
        if not (self._chore or self.stopping.is_set()) and self._engine.cache.has_chore:
            self._chore = asyncio.create_task(self._do_chore())

    async def _do_chore(self) -> None:
        try:
            if chore := await self._on_thread(self._engine.cache.chore):
                await self._on_thread(await in_thread(chore))
        except LedgerError as error:
            if self.fault != str(error):
                log.error("%s", error)
            self.fault = str(error)
            return  # the next call at the desk tries again
        finally:
            self._chore = None
        self.fault = None
        self._start_chore()
