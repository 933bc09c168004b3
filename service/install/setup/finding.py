"""What `doctor` has to say of one link."""

from dataclasses import dataclass
from typing import Literal

# A note is a limit worth knowing. A fault is something that was set up and does not work.
Level = Literal["ok", "note", "fault"]


@dataclass(frozen=True)
class Finding:
    link: str
    level: Level
    text: str
    mend: str | None = None
