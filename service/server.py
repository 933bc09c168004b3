"""Starting the daemon: one to a home, on loopback."""

import asyncio
import errno
import importlib
import logging
import os
import shlex
import shutil
import signal
import socket
import sys
import threading
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from service.api import create_app
from service.config import DEFAULT_CONFIG, load_config
from service.daemon import Daemon
from service.desk import Desk
from service.errors import UserError
from service.home import Home, Role, write_privately

LOOPBACK = "127.0.0.1"


def serve(home: Home, port: int | None, model: str | None) -> None:
    home.prepare()
    try:
        lock = FileLock(home.lock, mode=0o600).acquire(blocking=False)
    except Timeout:
        running = home.running_port()
        where = f", on port {running}" if running else ""
        raise UserError(f"A Decisis daemon is already running for {home.data_folder}{where}.") from None
    with lock:
        if not home.config.exists():
            write_privately(home.config, DEFAULT_CONFIG.read_text())
        tokens: dict[Role, str] = {"agent": home.ensure_token("agent"), "owner": home.ensure_token("owner")}
        if tokens["agent"] == tokens["owner"]:
            raise UserError(f"agent.token and owner.token in {home.data_folder} are the same. Delete one of them.")
        with _bind(load_config(home.config).settings.port if port is None else port) as listener:
            desk = Desk(home, listener.getsockname()[1])
            desk.catch_up()
            _run(Daemon(desk, tokens["owner"], model), tokens, listener)


def _bind(port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # on Windows this option would let two programs share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((LOOPBACK, port))
    except OSError as error:
        listener.close()
        cause = "is already in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise UserError(f"Port {port} {cause}. Choose another with --port, or `port` in config.toml.") from error
    return listener


def _run(daemon: Daemon, tokens: dict[Role, str], listener: socket.socket) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    # uvicorn raises the signal again once it has shut down. A stop that was asked for is not a failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    config = uvicorn.Config(
        create_app(daemon, tokens),
        # The hook speaks HTTP/1.0, which this parser answers without chunks.
        http="h11",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        lifespan="on",
        timeout_graceful_shutdown=3,
    )
    try:
        _Server(config, daemon, listener.getsockname()[1]).run([listener])
    finally:
        daemon.desk.home.address.unlink(missing_ok=True)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, daemon: Daemon, port: int) -> None:
        super().__init__(config)
        self._daemon, self._port = daemon, port

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._daemon.desk.home.publish(self._port, self._daemon.consultant.override)
        await super().startup(sockets)
        if self.started:
            print(await self._greeting(), flush=True)
            # Loaded now, so that the first judgment call does not wait for it.
            threading.Thread(target=importlib.import_module, args=["sklearn.feature_extraction.text"]).start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._daemon.release_waiters()
        await asyncio.sleep(0)
        await super().shutdown(sockets)

    async def _greeting(self) -> str:
        desk, url = self._daemon.desk, f"http://{LOOPBACK}:{self._port}"
        token = shlex.quote(str(desk.home.token_file("agent")))
        return f"""Decisis is listening on {url} (API reference: {url}/docs)
  Mode:           {desk.settings.mode}
  Precedents:     {desk.resolver.memory.size}, and {len(self._daemon.waiting)} pending
  Model:          {self._daemon.consultant.state}
  Notifications:  {await self._daemon.notifier.problem() or "on"}
  Config:         {desk.home.config}

Send a first blocker from another terminal:

  curl -s '{url}/v1/blockers?wait=300' -H "Authorization: Bearer $(cat {token})" \\
    -d '{{"agent": "me", "project": "/src/shop", "command": "npm test"}}'

Answer it from the notification, or on the page that `{_own_command()} open` shows."""


def _own_command() -> str:
    """How to run this program from another terminal."""
    program = Path(sys.argv[0])
    return "decisis" if shutil.which("decisis") or program.suffix == ".py" else shlex.quote(str(program.absolute()))
