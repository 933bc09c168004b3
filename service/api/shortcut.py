"""Takes a well-formed blocker straight to the daemon. The framework's routing costs a fifth of its time.

Anything else goes on to the route in `blockers.py`, which documents the request and says what is wrong with it.
"""

import json
import re

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from resolver.types.blocker import Blocker
from service.api.faults import STATUSES, response_to
from service.daemon.dispatcher import Dispatcher

# Five digits are within the longest wait.
_USUAL_QUERY = re.compile(rb"(?:wait=(\d{1,5}))?")


class Shortcut:
    """It must lie within the guard, which checks the token and reads the body."""

    def __init__(self, app: ASGIApp, daemon: Dispatcher) -> None:
        self._app, self._daemon = app, daemon

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._response(scope) or self._app)(scope, receive, send)

    async def _response(self, scope: Scope) -> Response | None:
        if (scope.get("method"), scope.get("path")) != ("POST", "/v1/blockers"):
            return None
        if not (query := _USUAL_QUERY.fullmatch(scope["query_string"])):
            return None
        try:
            blocker = Blocker.model_validate(json.loads(scope["body"]))
        except (ValueError, RecursionError):
            return None
        try:
            escalation = await self._daemon.post(blocker, float(query[1]) if query[1] else None)
        except tuple(STATUSES) as error:
            return response_to(error)
        return Response(escalation.resolution.model_dump_json(), media_type="application/json")
