"""What every way of reaching the person implements, and how they are found."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import ClassVar

from resolver.types.blocker import Decision
from service import notify
from service.base.config import NotificationSettings
from service.notify.notice import Notice

# Takes a blocker's id, and the answer whose button was pressed.
OnAnswer = Callable[[str, Decision], Awaitable[None]]


class Notifier(ABC):
    """One way to reach the person. Every available notifier is used, side by side.

    No method raises. Each notifier is made once, available or not, so making one must be cheap and connect to nothing.
    """

    # A notifier on this machine's screen gets a burst as one notice, and also shows takeover directions and the test
    # notice. Any other gets each blocker once, and its reminders, and is tried again after a failure.
    is_on_screen: ClassVar[bool] = False

    def __init__(
        self, on_answer: OnAnswer, settings: Callable[[], NotificationSettings] = NotificationSettings
    ) -> None:
        self.on_answer = on_answer
        # Gives the current settings, since the config can change while the daemon runs.
        self.settings = settings

    @staticmethod
    @abstractmethod
    def available(settings: NotificationSettings) -> bool:
        """Whether to use this notifier, on this system and with these settings. It is asked before each use."""

    @abstractmethod
    async def show(self, notice: Notice) -> bool:
        """Sends the notice, in place of an earlier one with the same id. True only if it was sent."""

    @abstractmethod
    async def withdraw(self, id: str) -> None:
        """Takes the notice down, if it is up."""

    @abstractmethod
    async def problem(self) -> str | None:
        """Why the person cannot be reached this way, or None. It waits a few seconds at most."""

    @abstractmethod
    async def close(self) -> None:
        """Takes every notice down, since their buttons stop working with the daemon."""

    def has_lost_notices(self) -> bool:
        """True once after notices have vanished unanswered, so that they are shown again."""
        return False


def find_notifiers() -> list[type[Notifier]]:
    """The `NOTIFIER` of each module in this package that has one."""
    names = (module.name for module in pkgutil.iter_modules(notify.__path__, f"{notify.__name__}."))
    return [module.NOTIFIER for module in map(importlib.import_module, names) if hasattr(module, "NOTIFIER")]


def screen_notifier(on_answer: OnAnswer) -> Notifier:
    """This system's on-screen notifier, for use outside the daemon."""
    settings = NotificationSettings()
    return next(kind for kind in find_notifiers() if kind.is_on_screen and kind.available(settings))(on_answer)
