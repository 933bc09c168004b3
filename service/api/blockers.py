"""The routes that agents use."""

from typing import Annotated

from fastapi import APIRouter, Query

from ledger.errors import Conflict
from ledger.escalations import Resolution
from resolver.types.blocker import Blocker
from service.api.shared import AGENT, TheDaemon, problems

router = APIRouter(prefix="/v1/blockers", tags=["Agents"], dependencies=AGENT, responses=problems(401, 403, 422, 503))

LONGEST_WAIT = 7 * 86_400
Wait = Annotated[float | None, Query(ge=0, le=LONGEST_WAIT, description="Seconds to hold a pending blocker open.")]


@router.post("", responses=problems(400, 409, 413))
async def post_a_blocker(blocker: Blocker, daemon: TheDaemon, wait: Wait = None) -> Resolution:
    """Answers it from precedent, or wakes the person. The same `key` with another body gets 409."""
    return (await daemon.submit(blocker, wait)).resolution


@router.get("/{id}", responses=problems(404))
async def read_a_blocker(id: str, daemon: TheDaemon, wait: Wait = None) -> Resolution:
    """The resolution as it stands."""
    return (await daemon.get(id, wait or 0)).resolution


@router.delete("/{id}", responses=problems(404, 409))
async def withdraw_a_blocker(id: str, daemon: TheDaemon) -> Resolution:
    """Takes a pending blocker back. It teaches nothing."""
    escalation = await daemon.close(id, "withdrawn")
    if escalation.answer:
        raise Conflict(f"Blocker {id} was already answered: {escalation.answer}.")
    return escalation.resolution
