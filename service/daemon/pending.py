"""A pending blocker, as the running daemon holds it."""

import asyncio
import json
from dataclasses import dataclass, field
from pathlib import PurePath

from ledger.escalations import Escalation
from resolver.types.blocker import Blocker
from service.notify.notice import Notice


@dataclass
class Waiting:
    created_at: float
    notice: Notice
    notified_at: float
    # The same for requests that one answer may settle: see `Daemon.identity`.
    identity: str
    # None until the first try has ended.
    delivered: bool | None = None
    closed: asyncio.Event = field(default_factory=asyncio.Event)

    @classmethod
    def of(cls, escalation: Escalation, identity: str, now: float) -> "Waiting":
        return cls(escalation.created_at.timestamp(), notice_of(escalation), now, identity)


def notice_of(escalation: Escalation) -> Notice:
    blocker, risk = escalation.blocker, escalation.risk
    return Notice(
        id=escalation.id,
        agent=blocker.agent,
        project=PurePath(blocker.project or blocker.repo or blocker.cwd or "").name or None,
        request=_whole_request(blocker),
        score=risk.score,
        category=risk.category,
        hard_rule=risk.hard_rule,
        suggestion=escalation.suggestion,
        confidence=escalation.confidence,
        note="Spot check" if escalation.asked_because == "spot_check" else None,
        options=blocker.options,
    )


def _whole_request(blocker: Blocker) -> str:
    """With the arguments that the headline leaves out, such as what an edit writes."""
    shown = (*blocker.targets, blocker.command)
    rest = {name: value for name, value in (blocker.input or {}).items() if value not in shown}
    is_left_out = rest and (blocker.targets or blocker.command)
    return f"{blocker.headline} {json.dumps(rest, ensure_ascii=False)}" if is_left_out else blocker.headline
