"""The pending blockers, as a notifier that takes answers from another device sees them."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from ledger.errors import BadAnswer, Conflict, LedgerError, NotFound
from resolver.types.blocker import Answer
from service.base.config import NotificationSettings
from service.base.errors import UserError
from service.daemon.dispatcher import Dispatcher
from service.daemon.pending import notice_of
from service.notify.notice import Notice
from service.notify.notifier import Inbox

log = logging.getLogger(__name__)


def serve_notifiers(daemon: Dispatcher) -> None:
    """Call it once the daemon holds what was pending, or the notifiers would take all of that for closed."""
    for notifier in daemon.notifications.notifiers:
        daemon.spawn(notifier.serve(_DaemonInbox(daemon)))


class _DaemonInbox(Inbox):
    def __init__(self, daemon: Dispatcher) -> None:
        self._daemon, self.home, self.clock = daemon, daemon.home, daemon.clock
        self._version: str | None = None

    @property
    def is_away(self) -> bool:
        return self._daemon.away.is_on

    @property
    def wants_remote_notices(self) -> bool:
        return self.is_away and not self._daemon.notifications.is_quiet

    def settings(self) -> NotificationSettings:
        config = self._daemon.read_config()
        settings = config.settings.notifications
        # The edit that broke the file may be the one that takes this back.
        return settings.model_copy(update={"phone_approves_hard_rules": False}) if config.fault else settings

    def notices(self) -> Iterator[Notice]:
        return (waiting.notice for waiting in self._daemon.waiting.values())

    def notice(self, id: str) -> Notice | None:
        return waiting.notice if (waiting := self._daemon.waiting.get(id)) else None

    async def until_changed(self, seconds: float) -> None:
        self._version = await self._daemon.changes.after(self._version, seconds)

    async def answer(self, id: str, answer: Answer) -> bool:
        try:
            await self._daemon.expire_overdue()
            return id in self._daemon.waiting and (await self._daemon.answer(id, answer, "phone")).status == "answered"
        except Conflict:
            return False
        except BadAnswer as error:
            raise UserError("That answer does not fit the request, which still waits.") from error
        except LedgerError as error:
            log.error("The answer to %s was not recorded. %s", id, error)
            raise UserError("Your answer was not saved, and the request still waits.") from error

    async def taken(self, id: str) -> tuple[Notice, Answer] | None:
        with suppress(LedgerError, NotFound):
            escalation = await self._daemon.get(id)
            if escalation.reply and (escalation.status, escalation.replied_via) == ("answered", "phone"):
                return notice_of(escalation), escalation.reply
        return None
