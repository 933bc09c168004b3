"""`init`'s test notification, on a real notification server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from service.install.setup.trial_notice import show_trial


def test_a_press_is_heard(desktop):
    with ThreadPoolExecutor() as init:
        pressed = init.submit(asyncio.run, show_trial(60))
        desktop.wait_for(1)
        assert "Decisis can reach you" in desktop.press("Approve")
        assert pressed.result()


def test_one_that_is_ignored_is_taken_down(desktop):
    assert not asyncio.run(show_trial(0.1))
    desktop.wait_for(0)
