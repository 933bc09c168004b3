"""The routes for what is answered without asking."""

from typing import Annotated

from fastapi import APIRouter, Query

from service.api.shared import OWNER, Offset, Page, TheDaemon, problems
from service.engine.grants import Grant

router = APIRouter(prefix="/v1/grants", tags=["The person"], dependencies=OWNER, responses=problems(401, 403, 422, 503))
# Each request works out the whole list, so one may have it all.
_Limit = Annotated[int, Query(ge=1, le=1_000_000)]


@router.get("")
async def list_grants(daemon: TheDaemon, limit: _Limit = 100, offset: Offset = 0) -> Page[Grant]:
    """All that is answered without asking, the most used first. Those that were taken back come last."""
    found = await daemon.records.list_grants()
    return Page(items=found[offset : offset + limit], total=len(found))


@router.delete("/{id}", responses=problems(404, 409))
async def take_a_grant_back(id: str, daemon: TheDaemon) -> Grant:
    """Its like is asked again, from the next blocker."""
    return await daemon.records.switch_grant(id, take_back=True)


@router.put("/{id}", responses=problems(404, 409))
async def restore_a_grant(id: str, daemon: TheDaemon) -> Grant:
    """Undoes taking it back."""
    return await daemon.records.switch_grant(id, take_back=False)
