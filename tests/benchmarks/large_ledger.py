"""The parts of `make bench` about a long history: a million precedents, edits to the rules, and an upgrade."""

import shutil
import sqlite3
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

from tests.benchmarks.rig import NO_SPOT_CHECKS, Rig, report, report_times, running, work
from tests.benchmarks.workload import answered
from tests.support.processes import end

# The kind of entry, its keys, a command that it is about, and what the resolution then says.
EDITS = [
    ("rule", 'command = "zig build"\nanswer = "approve"', "zig build", "rule e0"),
    ("boundary", 'command = "terraform plan"', "terraform plan", "boundary"),
    ("boundary", 'command = "git push"', "git push origin next", "boundary"),
    ("rule", 'command = "cargo build"\nscore = 0.62', "cargo build", "0.62"),
]
_PROJECT = next(answered("history"))[0]["project"]


def million(cache: Path) -> None:
    with running(cache, 10_000) as small, running(cache, 1_000_000) as large:
        rigs = {"10,000": small, "1,000,000": large}
        for size, rig in rigs.items():
            end(rig.process)
            report(f"{size}, ready", rig.start(), "s", 10)
            rig.wait_until_idle()
        # In turns, so that both meet the same swings of the machine.
        streams, times = {size: (rig.caller(), answered("new")) for size, rig in rigs.items()}, defaultdict(list)
        for _ in range(21):
            for size, stream in streams.items():
                times[size] += work(*stream, 100)["together"]
        most = None
        for size, rig in rigs.items():
            most = 1.5 * report_times(f"{size}, a blocker", times[size][100:], most)
            report(f"{size}, most resident", rig.megabytes("VmHWM"), "MB", 1000)
        _edit(large, EDITS[-1:], None)
        report("most resident, with that edit", large.megabytes("VmHWM"), "MB", 1000)
        end(large.process)
        shutil.rmtree(large.home / "cache")
        report("ready, with the saved index lost", large.start(), "s")
        large.wait_until_idle()
        report("most resident, until it is saved anew", large.megabytes("VmHWM"), "MB", 1000)


def rules(cache: Path) -> None:
    with running(cache, 100_000, config=NO_SPOT_CHECKS) as rig:
        caller, request = rig.caller(), {"command": "deno task lint", "project": _PROJECT}
        id, began = caller.post(request)["id"], time.perf_counter()
        caller.call("POST", f"/v1/blockers/{id}/answer", {"answer": "approve", "always": True})
        assert caller.post(request)["basis"] == "standing"
        report("an always holds after", time.perf_counter() - began, "s", 1)
        _edit(rig, EDITS, 1)
        report("most resident", rig.megabytes("VmHWM"), "MB", 500)


def upgrade(cache: Path) -> None:
    """Every precedent is assessed again, and the saved index is of no use."""
    for size in (10_000, 100_000):
        with running(cache, size, config=NO_SPOT_CHECKS) as rig:
            end(rig.process)
            shutil.rmtree(rig.home / "cache")
            with closing(sqlite3.connect(rig.home / "ledger.db")) as ledger, ledger:
                ledger.execute("UPDATE precedents SET rules = 'older'")
            report(f"{size:,}, ready", rig.start(), "s")
            _meanwhile(rig, f"{size:,}", 5)


def _edit(rig: Rig, edits: list[tuple[str, str, str, str]], most: float | None) -> None:
    caller, config = rig.caller(), NO_SPOT_CHECKS
    for place, (kind, keys, command, sign) in enumerate(edits):
        config += f'[[{kind}]]\nid = "e{place}"\nbecause = "matters"\n{keys}\n'
        (rig.home / "config.toml").write_text(config)
        began = time.perf_counter()
        while sign not in str(resolution := caller.post({"command": command, "project": _PROJECT})):
            assert time.perf_counter() - began < 60, resolution
        report(f"a {kind} on `{command}` holds after", time.perf_counter() - began, "s", most)
        _meanwhile(rig, "  then", 5)


def _meanwhile(rig: Rig, name: str, most: float) -> None:
    """Ten blockers a second, each from an agent of its own, and the same again once all is learned."""
    blockers, began = [blocker for blocker, _ in islice(answered("meanwhile"), 0, 2000, 20)], time.perf_counter()

    def post(blocker: dict) -> tuple[str | None, float]:
        resolution = (caller := rig.caller()).post(blocker)
        seconds = caller.milliseconds / 1000
        if resolution["status"] == "pending":
            caller.call("DELETE", f"/v1/blockers/{resolution['id']}")
        return resolution["answer"], seconds

    with ThreadPoolExecutor(len(blockers)) as pool:
        posts = [time.sleep(0.1) or pool.submit(post, blocker) for blocker in blockers]
        early, waits = zip(*(one.result() for one in posts), strict=True)
    rig.wait_until_idle()
    report(f"{name}, at rest after (10 s at the least)", time.perf_counter() - began, "s")
    pairs = list(zip(early, (post(blocker)[0] for blocker in blockers), strict=True))
    report(f"{name}, a blocker's wait: median of {len(waits)}", statistics.median(waits), "s")
    report(f"{name}, the longest", max(waits), "s", most)
    needless = sum(before is None and after is not None for before, after in pairs)
    report(f"{name}, asked, of the {sum(after is not None for _, after in pairs)} later answered", needless, "")
    report(f"{name}, answered otherwise than later", sum(before not in (None, after) for before, after in pairs), "", 0)
