"""The result of one of `doctor`'s checks."""

from dataclasses import dataclass
from typing import Literal

# A note is a limit worth knowing. A fault is something that was set up and does not work.
Level = Literal["ok", "note", "fault"]


@dataclass(frozen=True)
class CheckResult:
    """The result of one check: the part checked (`link`), how it stands, and how to fix it."""

    link: str
    level: Level
    text: str
    mend: str | None = None
