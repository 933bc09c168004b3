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

# A daemon that holds a request sends a space every second.
_SILENCE = 5.0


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
    """The daemon's response, or None if it stopped while it held the request."""
    host, port, token = _daemon(home)
    connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    try:
        connection.settimeout(_SILENCE)
        connection.connect((host.encode(), port))
        head = f"POST /v1/hooks/{agent} HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        received = b""
        while True:
            connection.settimeout(max(min(_SILENCE, deadline - time.monotonic()), 0.01))
            part = connection.recv(1 << 16)
            received += part
            if not part or time.monotonic() > deadline:
                break
    finally:
        connection.close()
    status, _, content = received.partition(b"\r\n\r\n")
    if status[8:13] != b" 200 ":
        raise ValueError(f"the daemon said {received[9:12]!r}: {content[:300]!r}")
    return json.loads(content) if content.strip() else None
