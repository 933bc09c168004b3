"""Starting, awaiting and ending the real programs that tests use."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from typing import TypeVar

import pytest

Result = TypeVar("Result")


def require(*programs: str) -> None:
    """Skips the test, naming the programs that are not installed."""
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check: Callable[[], Result], what: str, seconds: float = 60) -> Result:
    """Polls until `check` gives something true. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def end(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def bare_environment(**variables: object) -> dict[str, str]:
    """An environment with nothing of the machine's desktop, proxies or logins in it."""
    return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **{name: str(value) for name, value in variables.items()}}
