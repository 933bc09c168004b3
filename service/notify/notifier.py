"""What every way of reaching the person implements, and how they are found."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from typing import ClassVar

from resolver.types.blocker import Answer, Decision
from service import notify
from service.base.config import NotificationSettings
from service.base.home import Home
from service.notify.notice import Notice

# Takes a blocker's id, and the answer whose button was pressed.
OnAnswer = Callable[[str, Decision], Awaitable[None]]


class Inbox(ABC):
    """The pending blockers, for a notifier whose notices outlast the daemon or take answers in words."""

    home: Home
    clock: Callable[[], float]

    @property
    @abstractmethod
    def is_away(self) -> bool: ...

    @property
    @abstractmethod
    def wants_remote_notices(self) -> bool:
        """True while the person is away, outside quiet hours."""

    @abstractmethod
    def settings(self) -> NotificationSettings:
        """As the config has them at this moment."""

    @abstractmethod
    def notices(self) -> Iterator[Notice]:
        """All that waits, oldest first."""

    @abstractmethod
    def notice(self, id: str) -> Notice | None:
        """None unless it still waits."""

    @abstractmethod
    async def until_changed(self, seconds: float) -> None:
        """Returns once anything has changed since the last call, or the time is up."""

    @abstractmethod
    async def answer(self, id: str, answer: Answer) -> bool:
        """False if it is too late. Raises `UserError` if the answer was not recorded."""

    @abstractmethod
    async def taken(self, id: str) -> tuple[Notice, Answer] | None:
        """The request and its answer, if `answer` has recorded one in time, also before a restart."""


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
        """Takes down every notice whose buttons stop working with the daemon."""

    async def serve(self, inbox: Inbox) -> None:
        """Runs for as long as the daemon does. Only a notifier that needs the inbox has anything to do here."""
        return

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
