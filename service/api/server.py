"""Starting the daemon: one to a home, on loopback."""

import asyncio
import errno
import gc
import logging
import os
import shlex
import shutil
import signal
import socket
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import uvicorn

from ledger.backups import backups_in
from ledger.errors import DamagedRow, LedgerError
from service.api import create_app
from service.base.config import DEFAULT_CONFIG, load_config
from service.base.errors import UserError
from service.base.home import Home, Role, write_privately
from service.daemon.dispatcher import Dispatcher
from service.engine.engine import Engine

LOOPBACK = "127.0.0.1"


def serve(home: Home, port: int | None, model: str | None) -> None:
    with home.exclusively():
        if not home.config.exists():
            write_privately(home.config, DEFAULT_CONFIG.read_text())
        tokens: dict[Role, str] = {"agent": home.ensure_token("agent"), "owner": home.ensure_token("owner")}
        if tokens["agent"] == tokens["owner"]:
            raise UserError(f"agent.token and owner.token in {home.data_folder} are the same. Delete one of them.")
        port = load_config(home.config).settings.port if port is None else port
        with _bind(port) as listener, closing(Engine(home, listener.getsockname()[1])) as engine:
            _try_the_ledger(engine)
            _run(Dispatcher(engine, tokens["owner"], model), tokens, listener)


def _try_the_ledger(engine: Engine) -> None:
    """One that cannot be read stops the start. One that cannot be written may mend, and requests say why meanwhile."""
    try:
        engine.refresh()
        engine.escalations.page("pending", -1)
    except ValueError as error:
        raise DamagedRow(engine.home.ledger) from error
    try:
        engine.database.set_note("started", str(engine.clock()))
    except LedgerError as error:
        print(f"{error} Until then, agents get no answers from Decisis.", file=sys.stderr, flush=True)
    if not engine.resolver.index.size and backups_in(engine.home.backups, engine.clock()):
        print("The ledger is empty, yet it has backups. See `decisis restore --list`.", file=sys.stderr, flush=True)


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


def _run(daemon: Dispatcher, tokens: dict[Role, str], listener: socket.socket) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    # A blocker takes the interpreter's lock some twenty times, and by default waits 5 ms each time for a busy thread.
    sys.setswitchinterval(0.0002)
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
        daemon.home.address.unlink(missing_ok=True)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, daemon: Dispatcher, port: int) -> None:
        super().__init__(config)
        self._daemon, self._port = daemon, port

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._daemon.home.publish(self._port, self._daemon.model_queue.override)
        await super().startup(sockets)
        # `serve` switched the collector off for the start. What was made then is kept for good.
        gc.freeze()
        gc.set_threshold(10_000)
        gc.enable()
        if self.started:
            print(await self._greeting(), flush=True)
            # The import takes a second, which neither the start nor the first search should pay.
            # After an upgrade, blockers wait for more pressing work, and the refit that follows it imports it.
            if not self._daemon.outdated_precedents:
                asyncio.get_running_loop().run_in_executor(None, _import_scikit_learn)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._daemon.release_waiters()
        await asyncio.sleep(0)
        await super().shutdown(sockets)

    async def _greeting(self) -> str:
        daemon, url = self._daemon, f"http://{LOOPBACK}:{self._port}"
        token = shlex.quote(str(daemon.home.token_file("agent")))
        return f"""Decisis is listening on {url} (API reference: {url}/docs)
  Mode:           {daemon.settings.mode}
  Precedents:     {await daemon.records.count_precedents()}, and {len(daemon.waiting)} pending
  Model:          {daemon.model_queue.state}
  Notifications:  {await daemon.notifications.screen_problem() or "on"}
  Config:         {daemon.home.config}

Send a first blocker from another terminal:

  curl -s '{url}/v1/blockers?wait=300' -H "Authorization: Bearer $(cat {token})" \\
    -d '{{"agent": "me", "project": "/src/shop", "command": "npm test"}}'

Answer it from the notification, or on the page that `{_own_command()} open` shows."""


def _import_scikit_learn() -> None:
    # In the order of `TfIdf`, so that a fit on another thread waits for this import and never meets half of it.
    import_module("sklearn")
    import_module("sklearn.feature_extraction.text")


def _own_command() -> str:
    """How to run this program from another terminal."""
    program = Path(sys.argv[0])
    return "decisis" if shutil.which("decisis") or program.suffix == ".py" else shlex.quote(str(program.absolute()))
