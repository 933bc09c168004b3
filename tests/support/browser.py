"""A real Chromium, signed in to a daemon's page."""

import shutil
from contextlib import contextmanager
from datetime import datetime, timedelta

from playwright.sync_api import expect, sync_playwright

from tests.support.processes import eventually, require
from tests.support.quick import not_quick

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    not_quick()
    require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        yield browser
        browser.close()


@contextmanager
def signed_in(browser, daemon, view="inbox", *, still=False, **options):
    """Fails on any script error, any breach of the content policy, and any request that leaves the daemon.

    With `still`, the page's clock moves only when the test moves it.
    """
    faults = []
    with browser.new_context(**{"viewport": {"width": 1360, "height": 800}, **options}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: daemon.url in request.url or faults.append(request.url))
        if still:
            page.clock.pause_at(datetime.now() + timedelta(days=1))
        page.goto(f"{daemon.owner.post('/v1/sign-ins').json()['url']}&view={view}")
        yield page
    assert faults == []


@contextmanager
def held(page, pattern):
    """Keeps the matching requests from the daemon until the block ends. Yields a function that waits for the first."""
    routes, is_holding = [], True
    page.route(pattern, lambda route: routes.append(route) if is_holding else route.continue_())
    # Playwright runs handlers only during one of its own calls.
    yield lambda: eventually(lambda: page.evaluate("1") and routes, f"a request to {pattern}")
    is_holding = False
    for route in routes:
        route.continue_()


def pause(page):
    """Lets the page's still clock run until held buttons are free."""
    page.clock.run_for(600)


def press(button):
    """Clicks a button after a pause, again if it was held anew meanwhile. The page's clock must be still."""
    expect(button).to_be_visible()
    button.scroll_into_view_if_needed()
    # One script tests and clicks, so no reply can move the button in between.
    click = "button => !button.ariaDisabled && !button.disabled && (button.click(), true)"
    eventually(lambda: pause(button.page) or button.evaluate(click), "the button to be free")
