"""Going away and coming back."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, StrictBool

from service.api.shared import OWNER, TheDaemon, problems
from service.base.absence import Absence
from service.base.errors import UserError
from service.daemon.summary import Summary

router = APIRouter(prefix="/v1", tags=["The person"], dependencies=OWNER, responses=problems(401, 403, 422, 503))
_Groups = Annotated[int | None, Query(ge=0, description="List only so many of `answered`.")]


class AwaySwitch(BaseModel, extra="forbid"):
    """Whether the person is away from now on."""

    on: StrictBool


@router.get("/away")
async def read_the_absence(daemon: TheDaemon) -> Absence:
    """Whether the person is away, and since when."""
    return daemon.away.absence


@router.get("/away/summary")
async def sum_up_the_absence(daemon: TheDaemon, groups: _Groups = None) -> Summary:
    """What each agent did in the present or latest absence, what was answered for the person, and what still waits."""
    return await daemon.summary(groups)


@router.put("/away", responses=problems(400, 413))
async def go_away_or_come_back(switch: AwaySwitch, daemon: TheDaemon) -> Absence:
    """While the person is away, agents wait for them. Coming back hands held calls to their terminals."""
    try:
        daemon.away.switch(switch.on)
    except UserError as error:
        raise HTTPException(503, f"Nothing has changed. {error}") from error
    await daemon.away.until_handed_back()
    return daemon.away.absence
