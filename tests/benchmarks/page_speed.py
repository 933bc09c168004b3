"""Every view of the page on a large ledger, in a real Chromium."""

import shutil
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

from playwright.sync_api import Browser, Page

from service.base.absence import Absence, write_absence
from service.base.home import Home
from tests.benchmarks.rig import Rig, report, report_times
from tests.benchmarks.workload import answered, copy_of_ledger
from tests.support.browser import chromium
from tests.support.processes import end

ROWS, PENDING, STARTS = 100_000, 50, 3
_CONFIG = '[checks]\nspot_rate = 0\n[backups]\nevery = "never"\n'
_P99 = 25
# What each view has once it is drawn, in an order in which the link to each is on the page.
_VIEWS = {
    "sessions": ".session",
    "map": ".body .tr",
    "away": ".unreviewed .examples",
    "grants": ".grant",
    "scorecard": ".tiles",
    "profile": "h1",
    "benchmark": "h1",
    "inbox": ".card",
}
# By the page's own clock: from the click to the frame after the one that first has the element.
_CLICK_TO_DRAWN = """async ([link, drawn]) => {
    const [start, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
    document.querySelector(link).click();
    while (!document.querySelector(drawn)) {
        if (performance.now() - start > 120000) throw new Error(`${drawn} was never drawn`);
        await frame();
    }
    await frame(), await frame();
    return performance.now() - start;
}"""
_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
_ROUTES = (
    ("GET", "/v1/rows"),
    ("GET", "/v1/stats"),
    ("POST", "/v1/review/part", {}),
    ("GET", "/v1/grants?limit=1000000"),
)


def page(cache: Path) -> None:
    if not shutil.which("chromium"):
        print("  The page was not timed: it needs chromium.")
        return
    with _started(cache) as rig, chromium() as browser:
        settled = _put_agents_to_work(rig)
        report_times("blockers while the summaries are first made", _posted(rig, settled, 3))
        rig.wait_until_idle()
        report("CPU time to start and make them", rig.cpu_seconds(), "s")
        times, used = defaultdict(list), defaultdict(list)
        for _ in range(STARTS):
            end(rig.process)
            rig.start()
            resident = rig.megabytes()
            with _signed_in(browser, rig) as tab:
                for visit in ("first visit after a start", "next visit"):
                    for view, drawn in _VIEWS.items():
                        shown = [f'a[href="#/{view}"]', f"section.{view} {drawn}"]
                        before = rig.cpu_seconds()
                        times[view, visit].append(tab.evaluate(_CLICK_TO_DRAWN, shown))
                        used[view, visit].append(1000 * (rig.cpu_seconds() - before))
                    _posted(rig, settled, 0.5)
        for (view, visit), taken in sorted(times.items()):
            report(f"{view}, {visit}: median of {STARTS}", statistics.median(taken), "ms", 1000)
            report("  the daemon's CPU time in that", statistics.median(used[view, visit]), "ms")
        report("the slowest of all those visits", max(map(max, times.values())), "ms")
        report("resident before the first visit", resident, "MB")
        report("most resident", rig.megabytes("VmHWM"), "MB", 500)
        for call in _ROUTES:
            _time_blockers_during(rig, settled, call)
        report("most resident after those", rig.megabytes("VmHWM"), "MB", 500)
        with _signed_in(browser, rig) as tab:
            _time_the_whole_map(tab)
        end(rig.process)
        report("decisis stats, without the daemon", rig.cli("stats"), "ms")


@contextmanager
def _started(cache: Path) -> Iterator[Rig]:
    """With no summaries yet. The person is back from two weeks away, and has reviewed nothing."""
    with tempfile.TemporaryDirectory(prefix="run-", dir=cache) as folder:
        rig = Rig(copy_of_ledger(cache, ROWS, Path(folder) / "home", blockers=ROWS), "off", {})
        (rig.home / "config.toml").write_text(_CONFIG)
        now = datetime.now(UTC)
        write_absence(Home(rig.home, rig.home), Absence(since=now - timedelta(days=14), until=now))
        # The generated blockers repeat a few thousand requests, which would flatter the review. One comes every 20 s.
        with closing(sqlite3.connect(rig.home / "ledger.db")) as ledger, ledger:
            at = f"{now.timestamp()} - 20 * ({ROWS} - number)"
            ledger.execute(
                f"""UPDATE escalations SET created_at = {at}, closed_at = {at}, replied_at = {at} + 0 * replied_at,
                request = (SELECT request FROM precedents WHERE precedents.number = escalations.number)"""
            )
        rig.start()
        try:
            yield rig
        finally:
            end(rig.process)


def _put_agents_to_work(rig: Rig) -> list[dict]:
    """Leaves some blockers pending, and returns those that were settled."""
    caller, settled = rig.caller(), []
    for blocker, _ in islice(answered("sorted"), 300):
        if (resolution := caller.post(blocker))["basis"] in ("settled", "standing"):
            settled.append(blocker)
        elif resolution["status"] == "pending":
            caller.call("DELETE", f"/v1/blockers/{resolution['id']}")
    for number in range(PENDING):
        caller.post({"command": f"git push --force origin b{number}", "project": "/src/shop", "session": f"s{number}"})
    return settled


def _posted(rig: Rig, blockers: list[dict], seconds: float, go_on: Callable[[], bool] = lambda: False) -> list[float]:
    caller, times, until = rig.caller(), [], time.monotonic() + seconds
    while time.monotonic() < until or go_on():
        caller.post(blockers[len(times) % len(blockers)])
        times.append(caller.milliseconds)
        time.sleep(0.005)
    return times


def _time_blockers_during(rig: Rig, settled: list[dict], call: tuple) -> None:
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(lambda: [len(rig.caller().fetch(*call)) for _ in range(3)])
        times = _posted(rig, settled, 0.1, lambda: not reading.done())
    name = f"blockers during {call[1].partition('?')[0]} ({reading.result()[0] / 1e6:.1f} MB)"
    report_times(name, times, None, _P99)
    report(f"{name}: slowest", max(times), "ms")


@contextmanager
def _signed_in(browser: Browser, rig: Rig) -> Iterator[Page]:
    with browser.new_context(viewport={"width": 1360, "height": 800}) as context:
        tab = context.new_page()
        tab.goto(rig.caller().call("POST", "/v1/sign-ins")["url"])
        tab.wait_for_selector(".card")
        yield tab


def _time_the_whole_map(tab: Page) -> None:
    def timed(name: str, action: Callable[[], object]) -> None:
        start = time.perf_counter()
        action()
        tab.evaluate(_PAINTED)
        report(f"map: {name}", (time.perf_counter() - start) * 1000, "ms")

    tab.evaluate(_CLICK_TO_DRAWN, ['a[href="#/map"]', f"section.map {_VIEWS['map']}"])
    older = tab.locator(".toolbar button.link").first
    timed("show all", lambda: (older.dispatch_event("click"), older.wait_for(state="hidden", timeout=120_000)))
    timed("filter by answer", partial(tab.get_by_label("Any answer").select_option, "approve"))
    timed("clear the filters", tab.get_by_role("button", name="Clear").click)
    timed("scroll to the last row", partial(tab.evaluate, "document.querySelector('.rows').scrollTop = 1e9"))
    timed("pick a row", tab.locator(".body .tr").last.click)
