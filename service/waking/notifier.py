"""Wakes the person with a desktop notification, and takes their answer from its buttons."""

import asyncio
import html
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from desktop_notifier import Button, Capability, DesktopNotifier, Icon, Urgency

from resolver.blocker import Decision
from service.waking.notice import LABELS, Notice

log = logging.getLogger(__name__)
# Having no desktop is ordinary, and `problem` says so in a line. The library would log a traceback each time.
logging.getLogger("desktop_notifier").setLevel(logging.ERROR)

_PATIENCE_SECONDS = 3.0


class Notifier(Protocol):
    """No method raises, or waits more than a few seconds."""

    async def show(self, notice: Notice) -> bool:
        """True only if the notice was dispatched. It replaces an earlier one with the same id."""

    async def withdraw(self, id: str) -> None:
        """Takes the notice down, if it is up."""

    async def problem(self) -> str | None:
        """Why the person cannot be notified, or None."""

    async def close(self) -> None:
        """Takes every notice down, since their buttons will no longer work."""


class Desktop:
    """Implements `Notifier` with desktop-notifier. Use it from one event loop."""

    def __init__(self, on_answer: Callable[[str, Decision], Awaitable[None]]) -> None:
        self._on_answer = on_answer
        self._connection: _Connection | None = None
        # The library's identifier for each notice that is up.
        self._shown: dict[str, str] = {}
        # Keeps a withdrawal from overtaking the notice that it withdraws.
        self._turn = asyncio.Lock()
        self._presses: set[asyncio.Task[None]] = set()
        self._has_lost = False

    def has_lost_notices(self) -> bool:
        """True once after a restart of the server or the bus has taken notices off the screen."""
        if self._connection and self._connection.is_lost and not self._turn.locked():
            self._disconnect()
        has_lost, self._has_lost = self._has_lost, False
        return has_lost

    async def show(self, notice: Notice) -> bool:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._turn:
                await self._take_down(notice.id)
                return await self._send(notice)
        except Exception as error:
            log.debug("No notification for %s: %r", notice.id, error)
            return False

    async def withdraw(self, id: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS), self._turn:
                await self._take_down(id)

    async def problem(self) -> str | None:
        # A connection of its own, because the library remembers the first reply for good.
        try:
            probe = _Connection()
            try:
                abilities = await asyncio.wait_for(probe.notifier.get_capabilities(), _PATIENCE_SECONDS)
            finally:
                probe.disconnect()
        except Exception:
            return "No desktop notification server answers. Blockers wait in `decisis inbox`."
        if not abilities:
            return "This Python cannot show notifications on this system. Blockers wait in `decisis inbox`."
        if Capability.BUTTONS not in abilities:
            return "This desktop's notifications have no buttons. Click one, or run `decisis open`."
        return None

    async def close(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                if self._presses:
                    await asyncio.wait(self._presses)
                async with self._turn:
                    for id in list(self._shown):
                        await self._take_down(id)
        self._disconnect()

    async def _send(self, notice: Notice) -> bool:
        if self._connection is None or self._connection.is_lost:
            self._disconnect()
            self._connection = _Connection()
        connection = self._connection
        # The library's stand-in for an unsupported system can do nothing, yet reports every dispatch as done.
        if not await connection.notifier.get_capabilities():
            return False
        dispatched = asyncio.Event()
        server_id: int | None = None

        def pressed(decision: Decision) -> None:
            self._shown.pop(notice.id, None)
            task = asyncio.create_task(self._answer(notice.id, decision, connection.remove(server_id)))
            self._presses.add(task)
            task.add_done_callback(self._presses.discard)

        # Windows calls back on another thread.
        on_loop = asyncio.get_running_loop().call_soon_threadsafe
        identifier = await connection.notifier.send(
            notice.title,
            # On Linux the body is markup: unescaped, `sort <in >out` would be shown as `sort out`.
            html.escape(notice.body, quote=False) if sys.platform == "linux" else notice.body,
            urgency=Urgency.Critical,
            buttons=[Button(LABELS[answer], partial(on_loop, pressed, answer)) for answer in notice.answers],
            on_clicked=partial(on_loop, notice.on_click) if notice.on_click else None,
            on_dispatched=dispatched.set,
            timeout=0,
        )
        if dispatched.is_set():
            server_id = connection.server_id(identifier)
            self._shown[notice.id] = identifier
            connection.note_server()
        return dispatched.is_set()

    async def _answer(self, id: str, decision: Decision, removal: Awaitable[None]) -> None:
        try:
            await self._on_answer(id, decision)
        except Exception:
            log.exception("The answer to %s from its notification was not recorded", id)
        with suppress(Exception):
            await asyncio.wait_for(removal, _PATIENCE_SECONDS)

    async def _take_down(self, id: str) -> None:
        # A new server gives the old one's ids to other programs' notifications.
        if self._connection and not self._connection.is_lost and (identifier := self._shown.get(id)):
            # It raises if the person has dismissed the notification already, or the server has gone.
            with suppress(Exception):
                await self._connection.notifier.clear(identifier)
            self._shown.pop(id, None)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.disconnect()
        self._connection, self._has_lost = None, self._has_lost or bool(self._shown)
        self._shown.clear()


class _Connection:
    """A `DesktopNotifier`, and the only code that reaches into its D-Bus backend for what it does not offer."""

    def __init__(self) -> None:
        self.notifier = DesktopNotifier(app_name="Decisis", app_icon=Icon(name="dialog-question"))
        self._backend: Any = self.notifier._backend
        self._server: str | None = None

    def note_server(self) -> None:
        self._server = self._server or self._current_server()

    def _current_server(self) -> str | None:
        """The bus library follows who has the name."""
        return getattr(getattr(self._backend, "bus", None), "_name_owners", {}).get("org.freedesktop.Notifications")

    @property
    def is_lost(self) -> bool:
        bus = getattr(self._backend, "bus", None)
        has_changed = self._server is not None and self._server != self._current_server()
        return has_changed or (bus is not None and not (bus.connected and self._backend.interface))

    def server_id(self, identifier: str) -> int | None:
        ids = getattr(self._backend, "_platform_to_interface_notification_identifier", None)
        return ids.inverse.get(identifier) if ids else None

    async def remove(self, server_id: int | None) -> None:
        """After a press the library forgets the notification, while some servers leave it up."""
        if server_id is not None:
            await self._backend.interface.call_close_notification(server_id)

    def disconnect(self) -> None:
        if bus := getattr(self._backend, "bus", None):
            with suppress(Exception):
                bus.disconnect()
