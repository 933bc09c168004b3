"""Turns the decisions in a log into precedents, and recognises the same decision when it is seen again."""

import hashlib
import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from ledger.history import ReplayRow
from profiles.calls import precedent_id
from profiles.harvest.events import storable
from profiles.harvest.session import Decision, Session

# A blocker's `cwd`, `project` and `repo`, for a folder.
Locate = Callable[[str], Mapping[str, str]]
# An id this long is unique beyond its session.
_GLOBAL_ID = 20


def subject_of(fields: Mapping[str, Any]) -> str:
    target = fields.get("target")
    return str(fields.get("command") or (target[0] if isinstance(target, list) else target) or fields.get("summary"))


def digest_of(agent: str, decision: Decision) -> str:
    """Identifies a decision, even in a resumed or forked session, which copies its parent's rows under a new name."""
    call = decision.call
    identity = agent, call.id, decision.part, subject_of(decision.request), len(call.id) < _GLOBAL_ID and decision.at
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:20]


def id_of(agent: str, session: Session, decision: Decision) -> str:
    return precedent_id(agent, session.id, decision.call.id, decision.part)


def row_of(agent: str, session: Session, decision: Decision, place: Mapping[str, str], now: float) -> ReplayRow:
    fields = {
        **place,
        **decision.request,
        **decision.answer.model_dump(),
        "id": id_of(agent, session, decision),
        "agent": agent,
        "session": session.id,
        "branch": decision.call.branch,
        "source": f"harvest:{agent}",
    }
    at = {"at": datetime.fromtimestamp(min(decision.at, now), UTC)}
    try:
        return ReplayRow.model_validate(fields | at)
    except ValueError:  # perhaps only half of a surrogate pair
        return ReplayRow.model_validate(json.loads(storable(json.dumps(fields, ensure_ascii=False))) | at)
