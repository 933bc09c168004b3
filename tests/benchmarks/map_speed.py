"""The page on a large ledger, in a real Chromium."""

import shutil
import time
from collections.abc import Callable
from functools import partial

from tests.benchmarks.rig import Rig, report
from tests.support.browser import chromium

# What each view has once it is drawn.
_VIEWS = {"sessions": "h1", "away": ".examples", "grants": ".grant", "scorecard": ".tiles", "map": ".body .tr"}
_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def time_the_page(rig: Rig) -> None:
    if not shutil.which("chromium"):
        print("  The page was not timed: it needs chromium.")
        return
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 800})
        link = rig.caller().call("POST", "/v1/sign-ins")["url"]

        def timed(name: str, action: Callable[[], object]) -> None:
            start = time.perf_counter()
            action()
            page.evaluate(_PAINTED)
            report(name, (time.perf_counter() - start) * 1000, "ms")

        def visit(view: str, drawn: str) -> None:
            page.evaluate("(view) => { location.hash = `#/${view}` }", view)
            page.wait_for_selector(f"section.{view} {drawn}", timeout=120_000)

        page.goto(link)
        for view, drawn in _VIEWS.items():
            timed(f"open {view}", partial(visit, view, drawn))
        older = page.get_by_role("button", name="older rows").or_(page.get_by_role("button", name="Show all"))
        timed("map: show all", lambda: (older.dispatch_event("click"), older.wait_for(state="hidden", timeout=120_000)))
        print(f"  the map shows {page.inner_text('.toolbar [role=status]')}")
        timed("map: filter by answer", lambda: page.get_by_label("Any answer").select_option("approve"))
        timed("map: type 6 letters", lambda: page.get_by_label("Search requests").press_sequentially("pytest"))
        timed("map: clear the filters", lambda: page.get_by_role("button", name="Clear").click())
        timed("map: scroll to the last row", lambda: page.evaluate("document.querySelector('.rows').scrollTop = 1e9"))
        timed("map: pick a row", lambda: page.locator(".body .tr").last.click())
