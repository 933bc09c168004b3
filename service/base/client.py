"""The HTTP client for the running daemon. It uses the standard library, which starts quickly and ignores proxies."""

import http.client
import json
import os
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from service.base.errors import NoDaemon, Refused, UserError
from service.base.home import Home, Role

_PATIENCE = 90


class Client:
    """Makes requests to the daemon with one token."""

    def __init__(self, role: Role, home: Home | None = None) -> None:
        home = home or Home.find()
        self._socket: socket.socket | None = None
        self._has_hung_up = False
        url, token = os.environ.get("DECISIS_URL"), os.environ.get("DECISIS_TOKEN")
        if not url and (port := home.running_port()):
            url = f"http://127.0.0.1:{port}"
        if not url:
            raise NoDaemon("The Decisis daemon is not running. Start it with `decisis serve`.")
        try:
            self.url, parts = url, urlsplit(url if "//" in url else f"http://{url}")
            self._host, self._port = parts.hostname or "", parts.port or 80
        except ValueError as error:
            raise UserError(f"DECISIS_URL is not a URL: {error}.") from error
        if parts.scheme != "http" or self._host not in ("127.0.0.1", "localhost", "::1"):
            raise UserError("DECISIS_URL must begin http://127.0.0.1. To reach another machine, forward a port.")
        try:
            self._token = (token or home.token_file(role).read_text()).strip()
        except OSError as error:
            raise UserError(f"{error.filename} cannot be read ({error.strerror}). Set DECISIS_TOKEN.") from error

    def call(self, method: str, *path: str, body: object = None, **query: Any) -> Any:
        query = {name: value for name, value in query.items() if value is not None}
        route = "/v1/" + "/".join(quote(part, safe="", errors="replace") for part in path)
        connection = http.client.HTTPConnection(self._host, self._port, timeout=_PATIENCE + query.get("wait", 0))
        try:
            content = None if body is None else json.dumps(body)
            connection.request(
                method, f"{route}?{urlencode(query)}", content, {"Authorization": f"Bearer {self._token}"}
            )
            self._socket = connection.sock
            if self._has_hung_up:
                self.hang_up()
            response = connection.getresponse()
            reply = json.loads(response.read())
        except (OSError, http.client.HTTPException) as error:
            raise NoDaemon(f"The Decisis daemon at {self.url} does not answer ({error}).") from error
        except ValueError as error:
            raise UserError(f"What answers at {self.url} is not a working Decisis daemon.") from error
        finally:
            connection.close()
        if response.status >= 400:
            raise Refused(response.status, str(reply.get("detail")))
        return reply

    def hang_up(self) -> None:
        """Ends a call that another thread is waiting in."""
        self._has_hung_up = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
