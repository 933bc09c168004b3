"""Starting, awaiting and ending the real programs that tests use."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from typing import TypeVar

import pytest

from tests.support.ports import dead_address

# Seconds. It only keeps a broken test from hanging, so it allows for a slow and busy machine.
PATIENCE = 180
Result = TypeVar("Result")


def require(*programs: str) -> None:
    """Skips the test, naming the programs that are not installed."""
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


def eventually(check: Callable[[], Result], what: str, seconds: float = PATIENCE) -> Result:
    """Polls until `check` gives something true."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def end(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.wait(60)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def bare_environment(**variables: object) -> dict[str, str]:
    """An environment with nothing of the machine's desktop, proxies, logins or Ollama in it."""
    given = {name: str(value) for name, value in variables.items()}
    return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "OLLAMA_HOST": dead_address(), **given}
