"""Finding the daemon, and one request to it."""

from __future__ import annotations

import _socket
import json
import os
import re
import time

from .files import data_folder, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A daemon that holds a request sends a space every second, or a tab while the person is away.
AWAY = b"\t"
# Giving up on a daemon that is only busy would leave the agent at a dialog which nobody sees.
_SILENCE, _SILENCE_WHILE_AWAY = 5.0, 60.0
# The daemon hangs up on a larger body, perhaps before its refusal can be read.
LARGEST_BODY = 2 * 1024 * 1024
# These say that the daemon takes no call from this hook, whatever the call is.
_OFF = (b"401", b"403", b"404", b"503")


class CallNotChecked(Exception):
    """The daemon is there, and did not judge this call."""


def _daemon(home: str | None) -> tuple[str, int, str]:
    """Its host and port, and the agent token."""
    folder, url = data_folder(home), os.environ.get("DECISIS_URL")
    token = (os.environ.get("DECISIS_TOKEN") or read_text(folder, "agent.token")).strip()
    if url:
        # The token travels in the clear, so it never leaves loopback.
        found = re.fullmatch(r"(?:http://)?(127\.0\.0\.1|localhost|\[::1\]):(\d+)/?", url.strip())
        if not found:
            raise ValueError("DECISIS_URL must be like http://127.0.0.1:7347")
        return "::1" if found[1] == "[::1]" else "127.0.0.1", int(found[2]), token
    address = json.loads(read_text(folder, "daemon.json") or "null")
    if address is None:
        raise ConnectionRefusedError("the daemon is not running")
    if os.name == "posix":
        # If it has gone, whoever has its port now must not get the token.
        os.kill(address["pid"], 0)
    return "127.0.0.1", address["port"], token


def post(agent: str, body: bytes, home: str | None, deadline: float) -> Any:
    """The daemon's response, or the bytes that it had sent if it stopped while it held the request."""
    host, port, token = _daemon(home)
    connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    received = b""
    try:
        connection.settimeout(_SILENCE)
        connection.connect((host.encode(), port))
        if len(body) > LARGEST_BODY:
            raise CallNotChecked("it is too large")
        head = f"POST /v1/hooks/{agent} HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        while True:
            silence = _SILENCE_WHILE_AWAY if received.endswith(AWAY) else _SILENCE
            connection.settimeout(max(min(silence, deadline - time.monotonic()), 0.01))
            part = connection.recv(1 << 16)
            received += part
            if not part:
                break
            if time.monotonic() > deadline:
                raise CallNotChecked("it took too long to judge")
    except _socket.timeout:
        if received:
            raise CallNotChecked("it took too long to judge") from None
        raise
    finally:
        connection.close()
    status, _, content = received.partition(b"\r\n\r\n")
    code = status[9:12]
    if code != b"200":
        failure = CallNotChecked if code.isdigit() and code not in _OFF else ValueError
        raise failure(f"the daemon said {code.decode()}: {content[:300].decode(errors='replace')!r}")
    return json.loads(content) if content.strip() else content
