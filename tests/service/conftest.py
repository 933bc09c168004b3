import pytest

from tests.support.cli import cli, history
from tests.support.inprocess import running

__all__ = ["cli", "history"]


@pytest.fixture
def app(home):
    with running(home) as app:
        yield app
