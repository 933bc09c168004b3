"""For tests of `connect`, `init` and `doctor`."""

import os
from pathlib import Path

import pytest

from service.agents import all_agents


@pytest.fixture
def user(home, tmp_path, monkeypatch):
    """The home folder of someone who has no agent yet, on PATH or anywhere else."""
    for agent in all_agents():
        if agent.folder.variable:
            monkeypatch.delenv(agent.folder.variable, raising=False)
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return Path(os.environ["HOME"])


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def program(path: Path, body: str) -> Path:
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return path
