"""How the MCP tools reach the daemon."""

import os
import secrets
from functools import partial
from typing import Any

import anyio

from service.base.client import Client
from service.base.home import Home


class DaemonLink:
    """One agent's connection to the daemon.

    The address is looked up for each call: the daemon may start later, or move.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self.session = os.environ.get("CLAUDE_CODE_SESSION_ID") or f"mcp-{secrets.token_hex(6)}"

    async def call(self, method: str, *path: str, body: object = None, **query: Any) -> Any:
        client = Client("agent", self._home)
        try:
            request = partial(client.call, method, *path, body=body, **query)
            return await anyio.to_thread.run_sync(request, abandon_on_cancel=True)
        finally:
            client.hang_up()
