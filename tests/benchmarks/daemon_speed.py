"""The daemon's speed and size against their targets. It needs Linux, and exits 1 if a target is missed.

usage: python -m tests.benchmarks.daemon_speed [--cache FOLDER] [PART ...]
"""

import argparse
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from operator import methodcaller
from pathlib import Path

from ledger.conversations import Conversations
from ledger.database import Database
from tests.benchmarks.disk_use import disk
from tests.benchmarks.harvest_speed import harvest
from tests.benchmarks.hook_speed import hook
from tests.benchmarks.large_ledger import million, rules, upgrade
from tests.benchmarks.page_speed import page
from tests.benchmarks.rig import (
    NO_SPOT_CHECKS,
    Caller,
    Rig,
    is_settled,
    missed,
    pace,
    report,
    report_times,
    running,
    work,
)
from tests.benchmarks.workload import answered, history
from tests.support.processes import end
from tests.support.scripted_ollama import ScriptedOllama

SMALL, LARGE = 10_000, 100_000
MEDIAN, P99 = 5, 25
MEDIAN_IN_CONVERSATION = 10
AGENTS, PENDING = 64, 1000
MESSAGES = (
    "Add the tax to the cart. Don't push, and leave billing.py alone.",
    "run the tests, then commit",
    "why does the total change?",
    "ok, fix it without adding any dependencies",
    "looks good, commit it",
)


def sorted_out(caller: Caller, count: int) -> tuple[list[dict], list[dict]]:
    """Some settled blockers, and the others."""
    settled, others = [], []
    for blocker, _ in islice(answered("sorted"), count):
        resolution = caller.post(blocker)
        (settled if is_settled(resolution) else others).append(blocker)
        if resolution["status"] == "pending":
            caller.call("DELETE", f"/v1/blockers/{resolution['id']}")
    return settled, others


def times_of(caller: Caller, blockers: list[dict], go_on: Callable[[list], bool], pause: float = 0) -> list[float]:
    times: list[float] = []
    for blocker in cycle(blockers):
        caller.post(blocker)
        times.append(caller.milliseconds)
        if not go_on(times):
            break
        time.sleep(pause)
    return times


def latency(cache: Path) -> None:
    limits = dict.fromkeys(("settled", "unsettled", "together"), MEDIAN)
    for size in (SMALL, LARGE):
        with running(cache, size) as rig:
            caller, blockers = rig.caller(), answered("new")
            work(caller, blockers, 100)
            before = rig.cpu_seconds()
            times = work(caller, blockers, 5000)
            for kind, limit in limits.items():
                limits[kind] = 2 * report_times(f"{size:,}, {kind}", times[kind], limit, P99 if size == SMALL else None)
            report_times(f"{size:,}, the person's answers", times["answers"])
            report(f"{size:,}, the daemon's CPU time a blocker", (rig.cpu_seconds() - before) / 5, "ms")
            report(f"{size:,}, most resident", rig.megabytes("VmHWM"), "MB", 250 if size == SMALL else 500)


def _in_conversation(rig: Rig, blockers: Iterator[tuple[dict, str]]) -> Iterator[tuple[dict, str]]:
    """The person types before every tenth blocker. Each message is stored as proved, as if read from a log."""
    with closing(Database(rig.home / "ledger.db")) as database:
        for message in cycle(MESSAGES):
            for place, (blocker, answer) in enumerate(islice(blockers, 10)):
                if place == 0:
                    run, prove = f"{blocker['agent']}/{blocker['session']}", methodcaller("prove", [message])
                    Conversations(database).change(run, blocker["project"], time.time(), prove)
                yield blocker, answer


def conversation(cache: Path) -> None:
    """Blockers in sessions that have limits and instructions."""
    with running(cache, SMALL) as rig:
        caller, blockers = rig.caller(), _in_conversation(rig, answered("new"))
        work(caller, blockers, 100)
        before = rig.cpu_seconds()
        times = work(caller, blockers, 2000)
        report_times(f"{SMALL:,}, in a conversation", times["together"], MEDIAN_IN_CONVERSATION, P99)
        report("the daemon's CPU time a blocker, with its answer", (rig.cpu_seconds() - before) / 2, "ms")


def corrections(cache: Path) -> None:
    """Blockers go on while the daemon takes in a change to the past."""
    with running(cache, LARGE, config=NO_SPOT_CHECKS) as rig:
        caller = rig.caller()
        blockers = [blocker for blocker, _ in islice(answered("meanwhile"), 0, 2000, 10)]
        old = caller.call("GET", f"/v1/precedents?limit=1000&offset={LARGE // 2}")["items"]
        first, second, *_ = (row for row in old if (row["command"] or "").startswith("npm install"))
        rows = [row.to_line() for row in history(1000, "older")]
        (older := rig.home / "older.jsonl").write_text("\n".join(rows))
        changes = {
            "a retraction": lambda: caller.call("DELETE", f"/v1/precedents/{first['id']}"),
            "an amendment": lambda: caller.call("PUT", f"/v1/precedents/{second['id']}", {"answer": "skip"}),
            "importing 1,000 older rows": lambda: rig.cli("import", str(older)),
        }
        for name, change in changes.items():
            change()
            times = _at_a_steady_rate(rig, blockers)
            report(f"after {name}: median of {len(times)}", statistics.median(times), "ms")
            report(f"after {name}: share that took over 0.2 s", 100 * sum(t > 200 for t in times) / len(times), "%", 0)
            report(f"after {name}: slowest", max(times), "ms")
            rig.wait_until_idle()
        caller.call("DELETE", f"/v1/precedents/{second['id']}")
        caller.post({"command": second["command"], "project": second["project"]})
        report("the very request whose answer was just retracted", caller.milliseconds, "ms", P99)
        rig.wait_until_idle()
        report("most resident", rig.megabytes("VmHWM"), "MB", 500)


def _at_a_steady_rate(rig: Rig, blockers: list[dict]) -> list[float]:
    """Forty a second, each from an agent of its own, so that one which waits delays no other."""
    with ThreadPoolExecutor(len(blockers)) as pool:
        posts = []
        for blocker in blockers:
            posts.append(pool.submit(times_of, rig.caller(), [blocker], lambda _: False))
            time.sleep(1 / 40)
        return [post.result()[0] for post in posts]


def start(cache: Path) -> None:
    with running(cache, LARGE, blockers=LARGE) as rig:
        settled, others = sorted_out(rig.caller(), 100)
        starts, used, firsts = [], [], defaultdict(list)
        for _ in range(5):
            end(rig.process)
            starts.append(rig.start())
            used.append(rig.cpu_seconds())
            for kind, blockers in (("settled", settled), ("unsettled", others)):
                firsts[kind] += times_of(rig.caller(), blockers, lambda _: False)
        report("ready at 100,000 precedents: median of 5", statistics.median(starts), "s", 3)
        report("the slowest of them", max(starts), "s")
        report("the quickest", min(starts), "s")
        report("CPU time until then", statistics.median(used), "s")
        for kind, times in firsts.items():
            report(f"then the first {kind} blocker", statistics.median(times), "ms")
        rig.wait_until_idle()
        for command in ("--help", "status"):
            taken = statistics.median(rig.cli(command) for _ in range(15))
            report(f"decisis {command}: median of 15", taken, "ms", 300)


def idle(cache: Path) -> None:
    with running(cache, LARGE, blockers=LARGE) as rig:
        before = rig.cpu_seconds()
        time.sleep(60)
        report("share of a core over 60 s, at 100,000 precedents", (rig.cpu_seconds() - before) / 0.6, "%", 0.5)


def soak(cache: Path) -> None:
    """Nothing is taught, since new precedents rightly take room."""
    with running(cache, SMALL) as rig:
        caller, blockers, sizes = rig.caller(), answered("soak"), []
        for _ in range(10):
            work(caller, blockers, 10_000, teach=False)
            sizes.append(rig.megabytes())
            report(f"resident after {len(sizes) * 10_000:,} blockers", sizes[-1], "MB")
        report("growth from 10,000 to 100,000 blockers", sizes[-1] - sizes[0], "MB", 2)


def crowd(cache: Path) -> None:
    """Agents wait on a hung model or on the person, among 1,000 pending blockers."""
    with (
        ScriptedOllama("slow") as ollama,
        running(cache, SMALL, config=NO_SPOT_CHECKS, model=ollama.model, OLLAMA_HOST=ollama.host) as rig,
    ):
        caller, stopping = rig.caller(), threading.Event()
        usual = {"project": "/src/crowd", "command": "npm test"}
        for _ in range(3):
            if (resolution := caller.call("POST", "/v1/blockers?wait=0", usual))["status"] == "pending":
                caller.call("POST", f"/v1/blockers/{resolution['id']}/answer", {"answer": "approve"})
        settled = [usual | {"command": f"npm test -- case{number}"} for number in range(100)]
        before = report_times("settled, alone", times_of(caller, settled, lambda times: len(times) < 3000, 0.002))
        report("settled, 64 agents posting without a pause", _rate(rig, settled), "/s")
        for number in range(PENDING):
            caller.call("POST", "/v1/blockers?wait=0", usual | {"command": f"git push --force origin b{number}"})
        waits: list[float] = []

        def agent(number: int) -> None:
            own = rig.caller()
            try:
                for blocker, _ in answered(number):
                    if (resolution := own.call("POST", "/v1/blockers?wait=0", blocker))["status"] == "pending":
                        waits.append(own.milliseconds)
                        own.call("GET", f"/v1/blockers/{resolution['id']}?wait=20")
            except (OSError, RuntimeError):
                if not stopping.is_set():  # the daemon's shutdown is what ends an agent
                    raise

        for number in range(AGENTS):
            threading.Thread(target=agent, args=[number], daemon=True).start()
        rig.wait_until_idle()
        until = time.monotonic() + 45
        times = times_of(caller, settled, lambda _: time.monotonic() < until, 0.002)
        report_times("settled, in the crowd", times, before * 1.25, P99)
        report("settled, in the crowd, 64 more agents without a pause", _rate(rig, settled), "/s")
        report("the longest wait for the hung model", max(waits) / 1000, "s")
        pending = caller.call("GET", "/v1/status")["escalations"]["pending"]
        print(f"  {pending:,} pending; the model was asked {len(ollama.chats)} times, and never replied")
        stopping.set()


def _rate(rig: Rig, blockers: list[dict]) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(AGENTS) as pool:
        runs = pool.map(lambda _: times_of(rig.caller(), blockers, lambda times: len(times) < 30), range(AGENTS))
        return sum(map(len, runs)) / (time.perf_counter() - began)


_ALL = latency, conversation, corrections, rules, upgrade, million, start, idle, crowd, page, soak, harvest, hook, disk
PARTS = {part.__name__: part for part in _ALL}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the generated ledgers between runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    if sys.platform != "linux":
        parser.error("it reads memory and CPU time from /proc, so it needs Linux")
    with tempfile.TemporaryDirectory() as temporary:
        cache = (options.cache or Path(temporary)).resolve()
        cache.mkdir(parents=True, exist_ok=True)
        for name in options.parts or PARTS:
            print(f"{name} (load {os.getloadavg()[0]:.1f}, pace {pace():.1f} ms)", flush=True)
            PARTS[name](cache)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
