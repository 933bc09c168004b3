"""What the routes have in common."""

from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, HTTPException, Query, Request, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from service.daemon.dispatcher import Dispatcher

Item = TypeVar("Item")


class Problem(BaseModel):
    """Why a request failed."""

    detail: str


class Page(BaseModel, Generic[Item]):
    """One page of a list, with the length of the whole list."""

    items: list[Item]
    total: int


_MEANINGS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The token is not the owner's, or the Host or Origin is refused.",
    404: "There is no such id.",
    409: "Its state does not allow this.",
    413: "The body is too large.",
    422: "The request is not valid; `detail` names the field.",
    429: "Too many requests, or too many pending blockers.",
    503: "The ledger cannot be used, or the daemon is stopping; nothing was recorded.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    # Whatever takes a token is subject to the limits.
    statuses += (429,) * (401 in statuses)
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


async def _daemon(request: Request) -> Dispatcher:
    daemon: Dispatcher = request.app.state.daemon
    return daemon


# The middleware has checked the token by now. These tell OpenAPI which one a route takes.
_agent_token = HTTPBearer(
    scheme_name="agent token", description="agent.token; owner.token works too.", auto_error=False
)
_owner_token = HTTPBearer(scheme_name="owner token", description="owner.token.", auto_error=False)


async def _require_owner(request: Request, _token: Annotated[object, Security(_owner_token)]) -> None:
    if request.scope["role"] != "owner":
        raise HTTPException(403, "This needs the owner token. An agent may only post, read and withdraw a blocker.")


AGENT = [Security(_agent_token)]
OWNER = [Depends(_require_owner)]
TheDaemon = Annotated[Dispatcher, Depends(_daemon)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, lt=2**53)]
