"""`pytest --quick`. The support code that starts something slow says so here, so no test has to be marked."""

import pytest

LEFT_OUT = "left out by --quick"
is_on = False


def not_quick() -> None:
    """Call this before starting a real daemon, client, model, desktop or browser."""
    if is_on:
        pytest.skip(LEFT_OUT)
