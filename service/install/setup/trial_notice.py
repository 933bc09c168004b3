"""A test notification, shown as the daemon shows its own."""

import asyncio
from contextlib import suppress

from resolver.types.blocker import Decision
from service.base.errors import UserError
from service.notify.notice import Notice
from service.notify.notifier import screen_notifier


class _Trial(Notice):
    @property
    def title(self) -> str:
        return "Decisis can reach you"

    @property
    def body(self) -> str:
        return "This is a test. An agent that needs you will look like this. No button here does anything."


async def _ignore(id: str, decision: Decision) -> None:
    """No notice is shown, so none is answered."""


async def notification_problem() -> str | None:
    return await screen_notifier(_ignore).problem()


async def show_trial(seconds: float) -> bool:
    """Whether a button was pressed in time. The notice is then taken down, to leave no dead buttons."""
    pressed = asyncio.Event()

    async def on_answer(id: str, decision: Decision) -> None:
        pressed.set()

    notifier = screen_notifier(on_answer)
    try:
        if not await notifier.show(_Trial("test", None, None, "test", 0, "read")):
            raise UserError("The test notification could not be shown. Blockers wait in `decisis inbox`.")
        with suppress(TimeoutError):
            await asyncio.wait_for(pressed.wait(), seconds)
    finally:
        await notifier.close()
    return pressed.is_set()
