"""Runs the engine on one thread, and the rebuilds of its index on another."""

import asyncio
import logging
import time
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

_REBUILDS_AWAITED = 6
# The seconds after which a blocker goes to the person, rather than wait for a long rebuild.
_PATIENCE = 4.25


class EngineWorker:
    """Runs every `Engine` call on one thread. Rebuilds run on another, so only the calls that need them wait."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._thread = ThreadPoolExecutor(1, "engine")
        self._rebuild: asyncio.Task[None] | None = None
        self.stopping = asyncio.Event()
        # Why the last rebuild failed.
        self.fault: str | None = None
        engine.rebuilds_in_background = True

    async def run(self, call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Makes a call on the engine's thread, so that the disk never stalls the event loop.

        A call that needs a rebuild waits for it here, where it holds up no other, and is then made again.
        """
        work, awaited, until = partial(call, *args, **kwargs), 0, time.monotonic() + _PATIENCE
        while awaited < _REBUILDS_AWAITED:
            has_waited = time.monotonic() >= until
            try:
                return await self._on_thread(partial(self._engine.after_waiting, work) if has_waited else work)
            except CacheStale:
                is_rereading = self._engine.is_rereading
            has_ended = await self.unless_stopping(self._end_of_rebuild(None if has_waited else until))
            # Reassessing under new rules takes many rebuilds, and is sure to end.
            awaited += has_ended and not is_rereading
            self._engine.read_config()  # the person may have paused Decisis meanwhile
        # The past keeps changing, so the engine stops for this call and rebuilds.
        return await self._on_thread(partial(self._engine.with_rebuilds, work))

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
        if self._rebuild:
            self._rebuild.cancel()
        await self._on_thread(self._engine.close)
        self._thread.shutdown()

    async def _on_thread(self, work: Callable[[], Result]) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        finally:
            self._start_rebuild()

    async def _end_of_rebuild(self, until: float | None) -> bool:
        """False if the time came first."""
        if rebuild := self._rebuild:
            if not (await asyncio.wait([rebuild], timeout=until and until - time.monotonic()))[0]:
                return False
            rebuild.result()
            if self.fault:
                raise LedgerError(self.fault)
        return True

    def _start_rebuild(self) -> None:
        if not (self._rebuild or self.stopping.is_set()) and self._engine.needs_rebuild:
            self._rebuild = asyncio.create_task(self._do_rebuild())

    async def _do_rebuild(self) -> None:
        try:
            if rebuild := await self._on_thread(self._engine.next_rebuild):
                result = await in_thread(rebuild.compute)
                await self._on_thread(partial(rebuild.apply, result))
        except LedgerError as error:
            if self.fault != str(error):
                log.error("%s", error)
            self.fault = str(error)
            return  # the next call tries again
        finally:
            self._rebuild = None
        self.fault = None
        self._start_rebuild()
