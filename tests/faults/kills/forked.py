"""The real daemon, forked from a process that has imported it, and killed at a random moment of an operation."""

import gc
import inspect
import json
import os
import pkgutil
import select
import signal
import statistics
import subprocess
import sys
import threading
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import wraps
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from random import Random
from typing import NamedTuple

from service.cli.running import serve
from tests.support.daemon import DECISIS
from tests.support.ports import reserved_port
from tests.support.processes import PATIENCE


class Broken(Exception):
    """Something acknowledged was lost, or something was approved. Any other error is the run's own."""


def require(holds, otherwise):
    if not holds:
        raise Broken(otherwise)


class Operation(NamedTuple):
    """What a kill is aimed at. It is under way while `function` runs."""

    name: str
    function: str


class Run:
    """One scenario's kills: how many are wanted, and where they have landed."""

    def __init__(self, wanted, operations, random: Random, plant=None):
        self.operations, self.random, self.plant, self._wanted = operations, random, plant, wanted
        self.kills, self.inside, self.checked = Counter(), Counter(), Counter()
        self.durations = defaultdict(list)

    @property
    def is_done(self):
        """However few kills are wanted, one must have landed inside each operation."""
        return self.kills.total() >= self._wanted and all(self.inside[one] for one in self.operations)

    def rounds(self, most):
        """The operation to aim at in each round of one home."""
        for _ in range(most):
            if self.is_done:
                return
            yield min(self.operations, key=self.kills.__getitem__)

    def delay(self, operation):
        """Mostly within the time that it has been taking. The rest fall on its acknowledgement and what follows."""
        usual = statistics.median(self.durations[operation][-20:])
        return self.random.uniform(0, usual * self.random.choice((1, 1, 1, 3)))


class Forked:
    """One home's daemon. `prepare` is called in each new process, before it serves."""

    def __init__(self, home: Path, run: Run, prepare=None):
        self.home, self._run, self._prepare = home, run, prepare
        self._port, self._log = reserved_port(), home.with_suffix(".log")
        self._pid, self._hooks = None, []

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        for hook in self._hooks:
            with hook:
                hook.kill()
        self._end()
        assert error or "Traceback" not in self._log.read_text(), self._log.read_text()

    def fork(self):
        assert threading.active_count() == 1, "another thread's locks would stay locked in the child"
        self._marks, marking = os.pipe()
        self._unread, self._begun, self._ended = b"", defaultdict(list), Counter()
        sys.stdout.flush()
        if pid := os.fork():
            self._pid = pid
            return os.close(marking)
        try:
            self._serve(marking)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def start(self):
        """Forks, and waits until it is ready."""
        self.fork()

        def is_ready():
            assert self._read_marks(0), f"the daemon exited:\n{self._log.read_text()}"
            with suppress(ConnectionRefusedError):
                return self.call("GET", "/healthz", role=None)

        until(is_ready, "the daemon to start")

    def kill_during(self, operation, *, after=0, work=()):
        """Lets `after` runs of the operation pass, and kills during the next. Each of `work` runs on a thread."""
        run = self._run
        if work:
            self._read_marks(0)
            after += len(self._begun[operation])
        with ThreadPoolExecutor(max(len(work), 1)) as pool:
            workers = [pool.submit(_until_cut_off, one) for one in work]
            try:
                self._await(lambda: len(self._begun[operation]) > after, f"{operation.name} to begin")
                # The first one only shows how long it takes.
                self._await(lambda: run.durations[operation], f"{operation.name} to end")
                time.sleep(max(self._begun[operation][after] + run.delay(operation) - time.monotonic(), 0))
            finally:
                self._end()
                for worker in workers:
                    worker.result()
        run.kills[operation] += 1
        run.inside[operation] += len(self._begun[operation]) > self._ended[operation]

    def await_end_of(self, operation):
        self._await(lambda: self._ended[operation], f"{operation.name} to end")

    def call(self, method, path, body=None, role="owner"):
        token = {"Authorization": f"Bearer {(self.home / f'{role}.token').read_text().strip()}"} if role else {}
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE)) as connection:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json", **token})
            response = connection.getresponse()
            content = response.read()
        assert response.status == 200, f"{method} {path}: {response.status} {content}"
        return json.loads(content)

    def post(self, command, **more):
        return self.call("POST", "/v1/blockers", {"command": command, "project": "/src/shop", **more}, "agent")

    def pending(self):
        return self.call("GET", "/v1/escalations?status=pending&limit=500")["items"]

    def hook(self, session, payload):
        """Starts Claude Code's hook. It prints to standard error only if the daemon did not reply."""
        env = {**os.environ, "DECISIS_HOME": str(self.home), "DECISIS_DEBUG": "1"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._hooks.append(hook := subprocess.Popen([*DECISIS, "hook", "claude-code"], env=env, text=True, **pipes))
        with hook.stdin:
            hook.stdin.write(json.dumps({"session_id": session, "cwd": os.environ["HOME"], **payload}))
        hook.stdin = None
        return hook

    def _serve(self, marking):
        log = os.open(self._log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.setsid()  # Linux shares a busy processor between sessions, and a hook gives up on a daemon that is starved
        gc.freeze()  # a collection would copy every page that is shared with the parent
        os.environ["DECISIS_HOME"] = str(self.home)
        for change in filter(None, (self._prepare, self._run.plant)):
            change()
        for number, operation in enumerate(self._run.operations):
            _mark_each_run(operation.function, number, marking)
        serve(self._port, "off")

    def _await(self, check, what):
        deadline = time.monotonic() + PATIENCE
        while not check():
            assert self._read_marks(1) and time.monotonic() < deadline, f"awaited {what}:\n{self._log.read_text()}"

    def _read_marks(self, seconds):
        """False once the daemon has gone, and all that it wrote has been read."""
        if not select.select([self._marks], [], [], seconds)[0]:
            return True
        chunk = os.read(self._marks, 1 << 16)
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for number, began, ended in map(json.loads, lines):
            operation = self._run.operations[number]
            if ended is None:
                self._begun[operation].append(began)
            else:
                self._ended[operation] += 1
                self._run.durations[operation].append(ended - began)
        return bool(chunk)

    def _end(self):
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._pid = None
            while self._read_marks(PATIENCE):
                pass
            os.close(self._marks)


def until(check, what):
    """As `eventually`, whose longer pauses would add minutes to a thousand rounds."""
    deadline = time.monotonic() + PATIENCE
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def _until_cut_off(work):
    with suppress(ConnectionError, HTTPException):
        work()


def _mark_each_run(name, number, marking):
    """Has the function write to the pipe as it begins and as it ends."""
    function, (owner, _, attribute) = pkgutil.resolve_name(name), name.rpartition(".")

    @contextmanager
    def marked():
        began = time.monotonic()
        os.write(marking, f"[{number}, {began}, null]\n".encode())
        try:
            yield
        finally:
            os.write(marking, f"[{number}, {began}, {time.monotonic()}]\n".encode())

    @wraps(function)
    async def awaited(*arguments, **options):
        with marked():
            return await function(*arguments, **options)

    replacement = awaited if inspect.iscoroutinefunction(function) else marked()(function)
    setattr(pkgutil.resolve_name(owner), attribute, replacement)
