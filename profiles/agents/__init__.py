"""One module for each agent. A module that is put here is found by itself."""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from profiles.harvest.logs import Log, Places
from profiles.harvest.session import Session


class Reader(Protocol):
    NAME: str

    def find(self, places: Places) -> Iterable[Path]: ...

    def read(self, log: Log) -> Iterable[Session]:
        """Raises `Unreadable` for a format that it does not know."""


@cache
def readers() -> dict[str, Reader]:
    modules = (cast(Reader, import_module(f"{__name__}.{one.name}")) for one in pkgutil.iter_modules(__path__))
    return {module.NAME: module for module in modules}
