"""The judgment map on a large ledger, in a real Chromium."""

import shutil
import time
from collections.abc import Callable

from tests.benchmarks.rig import Rig, report
from tests.support.browser import chromium

_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def time_the_map(rig: Rig) -> None:
    if not shutil.which("chromium"):
        print("  The map was not timed: it needs chromium.")
        return
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 800})
        link = rig.caller().call("POST", "/v1/sign-ins")["url"]

        def timed(name: str, action: Callable[[], object]) -> None:
            start = time.perf_counter()
            action()
            page.evaluate(_PAINTED)
            report(f"map: {name}", (time.perf_counter() - start) * 1000, "ms")

        timed("open", lambda: (page.goto(f"{link}&view=map"), page.wait_for_selector(".body .tr", timeout=120_000)))
        print(f"  the map shows {page.inner_text('.toolbar [role=status]')}")
        timed("filter by answer", lambda: page.get_by_label("Any answer").select_option("approve"))
        timed("type a search of 6 letters", lambda: page.get_by_label("Search requests").press_sequentially("pytest"))
        timed("clear the filters", lambda: page.get_by_role("button", name="Clear").click())
        timed("scroll to the last row", lambda: page.evaluate("document.querySelector('.scroller').scrollTop = 1e9"))
        timed("pick a row", lambda: page.locator(".body .tr").last.click())
