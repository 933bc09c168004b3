"""A real Chromium, signed in to a daemon's page."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.processes import require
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
def signed_in(browser, daemon, view="inbox", **options):
    """Fails on any script error, any breach of the content policy, and any request that leaves the daemon."""
    faults = []
    with browser.new_context(**{"viewport": {"width": 1360, "height": 800}, **options}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: daemon.url in request.url or faults.append(request.url))
        page.goto(f"{daemon.owner.post('/v1/sign-ins').json()['url']}&view={view}")
        yield page
    assert faults == []
