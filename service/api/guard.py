"""What every request passes before it reaches a route: Host, Origin, token and size."""

import hmac
import re
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.home import Role
from service.page.sessions import KEY_HEADER, Sessions

LARGEST_BODY = 2 * 1024 * 1024
# Any port, since a forward such as `ssh -R` changes it.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)
_ON_EVERY_RESPONSE = [
    (b"cache-control", b"no-store"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


class Guard:
    def __init__(self, app: ASGIApp, tokens: Mapping[Role, str], sessions: Sessions) -> None:
        self._app = app
        self._tokens, self._sessions = tokens, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        scope["role"] = self._role(headers)
        refusal = _refusal(scope, headers)
        body = None if refusal else await _body(receive)
        if body is None:
            status, detail = refusal or (413, f"The body is over the limit of {LARGEST_BODY // 1024**2} MiB.")
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            return await JSONResponse({"detail": detail}, status, challenge)(scope, receive, send)
        # `curl -d` labels JSON as a form. Origin and token are checked, so the label protects nothing.
        scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
        scope["headers"].append((b"content-type", b"application/json"))
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_ON_EVERY_RESPONSE]
            await send(message)

        await self._app(scope, replay, send_guarded)

    def _role(self, headers: Headers) -> Role | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        for role, token in self._tokens.items():
            if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode()):
                return role
        cookie = cookie_parser(headers.get("cookie", "")).get(self._sessions.cookie_name)
        return (
            "owner" if cookie and not given and self._sessions.is_valid(cookie, headers.get(KEY_HEADER, "")) else None
        )


def _refusal(scope: Scope, headers: Headers) -> tuple[int, str] | None:
    host = headers.get("host", "")
    # Another name that resolves to loopback is how a web page would get in.
    if not _LOOPBACK.fullmatch(host):
        return 403, "The Host header must be 127.0.0.1 or localhost."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "Requests from other web pages are refused."
    if scope["path"].startswith("/v1/") and scope["role"] is None:
        return 401, "Send `Authorization: Bearer <token>`, with the text of agent.token or owner.token."
    return None


async def _body(receive: Receive) -> bytes | None:
    body = bytearray()
    while len(body) <= LARGEST_BODY:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= LARGEST_BODY:
            return bytes(body)
    return None
