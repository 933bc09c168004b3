"""A real daemon on a generated ledger, a light client to time it with, and the report's lines."""

import http.client
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from tests.benchmarks.workload import copy_of_ledger
from tests.support.daemon import DECISIS
from tests.support.ports import reserved_port
from tests.support.processes import bare_environment, end

NO_SPOT_CHECKS = "[checks]\nspot_rate = 0\n"
missed: list[str] = []


def report(name: str, value: float, unit: str, most: float | None = None) -> None:
    verdict = "" if most is None else f"{'ok' if value <= most else 'MISSED':6} (at most {most:.4g})"
    print(f"  {name:58} {value:9.2f} {unit:3} {verdict}", flush=True)
    if most is not None and value > most:
        missed.append(name)


def report_times(name: str, times: list[float], median: float | None = None, p99: float | None = None) -> float:
    """Returns the median."""
    report(f"{name}: median of {len(times):,}", statistics.median(times), "ms", median)
    report(f"{name}: p99", sorted(times)[int(len(times) * 0.99)], "ms", p99)
    return statistics.median(times)


def pace() -> float:
    """The milliseconds that a fixed loop takes now. A virtual machine's varies with what else its host runs."""
    return 1000 * statistics.median(timeit.repeat("sum(n * n for n in range(100_000))", number=1, repeat=101))


class Caller:
    """One kept-alive connection. httpx would add a millisecond of its own to each call."""

    def __init__(self, port: int, token: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
        self._headers = {"Authorization": f"Bearer {token}"}
        self._used = 0.0
        # Of the last call, up to the last byte of its reply.
        self.milliseconds = 0.0

    def fetch(self, method: str, path: str, body: object = None) -> bytes:
        if time.perf_counter() - self._used > 3:  # the daemon drops an idle connection
            self._connection.close()
        content, start = None if body is None else json.dumps(body).encode(), time.perf_counter()
        self._connection.request(method, path, content, self._headers)
        response = self._connection.getresponse()
        reply, self._used = response.read(), time.perf_counter()
        self.milliseconds = (self._used - start) * 1000
        if response.status != 200:
            raise RuntimeError(f"{method} {path}: {response.status} {reply[:300]!r}")
        return reply

    def call(self, method: str, path: str, body: object = None) -> dict:
        return json.loads(self.fetch(method, path, body))

    def post(self, blocker: dict) -> dict:
        return self.call("POST", "/v1/blockers", blocker)


def is_settled(resolution: dict) -> bool:
    return resolution["basis"] in ("settled", "standing")


def work(caller: Caller, blockers: Iterator[tuple[dict, str]], count: int, *, teach: bool = True) -> dict[str, list]:
    """Each pending blocker is answered, or else withdrawn, before the next is posted."""
    times = defaultdict(list)
    for blocker, answer in islice(blockers, count):
        resolution = caller.post(blocker)
        times["settled" if is_settled(resolution) else "unsettled"].append(caller.milliseconds)
        times["together"].append(caller.milliseconds)
        if resolution["status"] == "pending" and teach:
            caller.call("POST", f"/v1/blockers/{resolution['id']}/answer", {"answer": answer})
            times["answers"].append(caller.milliseconds)
        elif resolution["status"] == "pending":
            caller.call("DELETE", f"/v1/blockers/{resolution['id']}")
    return times


class Rig:
    program = DECISIS

    def __init__(self, home: Path, model: str, env: dict[str, str]) -> None:
        self.home, self.port, self._model = home, reserved_port(), model
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = bare_environment(HOME=home.parent, DECISIS_HOME=home, **env)

    def start(self) -> float:
        """The seconds until /healthz answers."""
        command, start = [*self.program, "serve", "--port", str(self.port), "--model", self._model], time.perf_counter()
        with (self.home.parent / "log").open("w") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log, start_new_session=True)
        while self.process.poll() is None:
            try:
                Caller(self.port, "").fetch("GET", "/healthz")
                return time.perf_counter() - start
            except OSError:
                time.sleep(0.02)
        raise RuntimeError(f"The daemon exited:\n{(self.home.parent / 'log').read_text()}")

    def caller(self) -> Caller:
        return Caller(self.port, (self.home / "owner.token").read_text().strip())

    def cli(self, *arguments: str) -> float:
        """Milliseconds."""
        start = time.perf_counter()
        subprocess.run([*DECISIS, *arguments], env=self.env, check=True, capture_output=True)
        return (time.perf_counter() - start) * 1000

    def megabytes(self, field: str = "VmRSS") -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def wait_until_idle(self) -> None:
        while True:
            before = self.cpu_seconds()
            time.sleep(0.5)
            if self.cpu_seconds() - before < 0.03:
                return


@contextmanager
def running(
    cache: Path, size: int, *, blockers: int = 0, config: str = "", model: str = "off", **env: str
) -> Iterator[Rig]:
    """Its home lies in `cache`, so that writes go to the same disk."""
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=cache))
    try:
        rig = Rig(copy_of_ledger(cache, size, folder / "home", blockers=blockers), model, env)
        (rig.home / "config.toml").write_text(config)
        os.sync()  # or the daemon's first writes would wait for the copy's
        try:
            rig.start()
            rig.wait_until_idle()
            yield rig
        finally:
            end(rig.process)
    finally:
        shutil.rmtree(folder)
