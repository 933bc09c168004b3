"""Lets the page wait until something has changed."""

import asyncio
import secrets
from contextlib import suppress


class Changes:
    def __init__(self) -> None:
        self._run, self._count = secrets.token_hex(4), 0
        self._happened = asyncio.Event()

    def note(self) -> None:
        self._count += 1
        self._happened.set()
        self._happened = asyncio.Event()

    async def after(self, version: str | None, seconds: float) -> str:
        """The present version, once it differs from the given one or the time is up."""
        if seconds and version == f"{self._run}-{self._count}":
            with suppress(TimeoutError):
                await asyncio.wait_for(self._happened.wait(), seconds)
        return f"{self._run}-{self._count}"
