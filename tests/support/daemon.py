"""The real daemon, as a subprocess."""

import os
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.ports import reserved_port
from tests.support.processes import PATIENCE, end, eventually
from tests.support.quick import not_quick

DECISIS = [sys.executable, str(Path(__file__).parents[2] / "decisis.py")]
QUIET_CONFIG = "[model]\ntimeout = 60\n\n[checks]\nspot_rate = 0\n"


class Daemon:
    """`with Daemon(home) as daemon:` then use `daemon.agent` and `daemon.owner`, which are httpx clients.

    `config` is the text of config.toml (None writes none), and `env` is added to the test's environment.
    `kill` and then `start` is a crash and a restart, on the same home and port.
    """

    agent: httpx.Client
    owner: httpx.Client
    program = DECISIS

    def __init__(
        self, home: Path, *, model: str = "off", config: str | None = QUIET_CONFIG, env: dict[str, str] | None = None
    ) -> None:
        not_quick()
        self.home = home
        self.model = model
        self.port = reserved_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {**os.environ, "DECISIS_HOME": str(home), **(env or {})}
        self._log = home.with_name(f"{home.name}-{self.port}.log")
        self._process: subprocess.Popen | None = None
        self._clients: list[httpx.Client] = []
        if config is not None:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / "config.toml").write_text(config)

    def __enter__(self) -> "Daemon":
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def output(self) -> str:
        """All that the daemon has printed."""
        return self._log.read_text()

    def start(self) -> None:
        command = [*self.program, "serve", "--port", str(self.port), "--model", self.model]
        with self._log.open("a") as log:
            # Linux shares a busy processor between sessions, and a hook gives up on a daemon that is starved.
            self._process = subprocess.Popen(
                command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        anyone = self._client()
        eventually(lambda: self._is_ready(anyone), "the daemon to start")
        self.agent, self.owner = self._client("agent.token"), self._client("owner.token")

    def kill(self) -> None:
        """As `kill -9` does."""
        self._process.kill()
        self._process.wait()

    def stop(self) -> None:
        if self._process:
            end(self._process)
        for client in self._clients:
            client.close()

    def cli(self, *arguments: str, input: str = "") -> subprocess.CompletedProcess[str]:
        """Runs a `decisis` command on this daemon's home."""
        command = [*self.program, *arguments]
        return subprocess.run(command, env=self.env, input=input, capture_output=True, text=True, timeout=PATIENCE)

    def post(self, **blocker: object) -> dict:
        """Posts a blocker as an agent, and returns its resolution."""
        return self.agent.post("/v1/blockers", json=blocker).raise_for_status().json()

    def get(self, id: str, wait: float = 0) -> dict:
        return self.agent.get(f"/v1/blockers/{id}", params={"wait": wait}).raise_for_status().json()

    def answer(self, id: str, answer: str, **more: object) -> dict:
        return self.owner.post(f"/v1/blockers/{id}/answer", json={"answer": answer, **more}).raise_for_status().json()

    def precedents(self) -> list[dict]:
        """The first page of them."""
        return self.owner.get("/v1/precedents").raise_for_status().json()["items"]

    def _client(self, token_file: str | None = None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {(self.home / token_file).read_text().strip()}"} if token_file else {}
        self._clients.append(httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False))
        return self._clients[-1]

    def _is_ready(self, client: httpx.Client) -> bool:
        assert self._process.poll() is None, f"the daemon exited:\n{self.output}"
        try:
            return client.get("/healthz").status_code == 200
        except httpx.TransportError:
            return False
