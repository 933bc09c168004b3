"""Loopback ports that no other test, and no other program, can take."""

import atexit
import socket
import sys
from collections import deque
from functools import cache

_MOST_HELD = 200
_held: deque[socket.socket] = deque()


def reserved_port() -> int:
    """A port for a server that is yet to start, or that will start again. The server must set SO_REUSEADDR.

    Linux lets it share the port with our socket, which never listens, and meanwhile gives the port to nobody else.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    _held.append(holder)
    _release(keep=_MOST_HELD if sys.platform == "linux" else 0)
    return port


@cache
def dead_address() -> str:
    """A `host:port` that refuses every connection for as long as the tests run."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    atexit.register(holder.close)
    return f"127.0.0.1:{holder.getsockname()[1]}"


@atexit.register
def _release(keep: int = 0) -> None:
    while len(_held) > keep:
        _held.popleft().close()
