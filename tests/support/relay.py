"""A forwarded loopback port, which also shows a test how far a client has got with the daemon."""

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    """As `ssh -R` does, it accepts a connection before it knows whether anything listens at the other end."""

    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target, self.url = port, f"http://127.0.0.1:{self.server_address[1]}"
        # What has been passed on, to the daemon and from it.
        self.sent: list[bytes] = []
        self.received: list[bytes] = []

    def __enter__(self) -> "Relay":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def accepted(self) -> int:
        """How many requests the daemon has answered, or said that it holds."""
        return sum(part.startswith(b"HTTP/1.1 200 ") for part in list(self.received))


class _Connection(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as daemon:
            threading.Thread(target=_pump, args=(self.request, daemon, self.server.sent.append), daemon=True).start()
            _pump(daemon, self.request, self.server.received.append)


def _pump(source: socket.socket, sink: socket.socket, note: Callable[[bytes], None]) -> None:
    with suppress(OSError):
        while part := source.recv(1 << 16):
            sink.sendall(part)
            note(part)
        sink.shutdown(socket.SHUT_WR)
