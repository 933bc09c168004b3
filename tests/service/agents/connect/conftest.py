import io

import pytest

from tests.support.connecting import user

__all__ = ["user"]


@pytest.fixture(autouse=True)
def _no_real_agents_or_ollama(user, scripted_ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", scripted_ollama.host)


@pytest.fixture
def keyboard(monkeypatch):
    """`keyboard("y", "")` types those lines on a terminal."""

    def type_lines(*lines):
        stdin = io.StringIO("".join(f"{line}\n" for line in lines))
        stdin.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", stdin)

    return type_lines
