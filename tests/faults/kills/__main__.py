"""Kills the real daemon at random moments, and checks what each kill leaves. See docs/testing.md."""

import argparse
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.faults.kills import planted, talking, upkeep
from tests.faults.kills.forked import Broken, Operation, Run, until
from tests.support.inprocess import running
from tests.support.processes import bare_environment

# A planted fault that this many kills do not show counts as missed.
_MOST_FOR_A_PLANT = 500
_IMPORTED_LATE = (
    *("service.api.server", "sklearn.feature_extraction.text", "httpcore", "desktop_notifier.backends.dbus"),
    *(f"uvicorn.{part}" for part in ("lifespan.on", "protocols.http.h11_impl", "protocols.websockets.auto")),
)


class Scenario(NamedTuple):
    """`live` takes one new home through some kills."""

    live: Callable
    operations: list[Operation]
    fault: Callable


SCENARIOS = {
    "answers": Scenario(
        talking.answers, [talking.BLOCKER, talking.ANSWER], planted.an_answer_is_committed_before_its_precedent
    ),
    "migration": Scenario(upkeep.migration, [upkeep.MIGRATION], planted.each_statement_is_committed_by_itself),
    "compaction": Scenario(upkeep.compacting, [upkeep.COMPACTION], planted.each_statement_is_committed_by_itself),
    "backup": Scenario(upkeep.backing_up, [upkeep.BACKUP], planted.a_backup_is_written_under_its_final_name),
    "limits": Scenario(talking.limits, [talking.SAID, talking.PROMPT], planted.limits_are_kept_only_in_memory),
    "phone": Scenario(talking.phone, [talking.PHONE], planted.a_replayed_press_approves_the_oldest_request),
}


def _load_everything():
    """What each daemon would otherwise import or compile for itself."""
    for name in _IMPORTED_LATE:
        import_module(name)
    with running(Path.home() / "warm") as app:
        app.post(agent="a", session="s", said="Don't push.")
        app.run(app.daemon.listener.warm_up)
    until(lambda: threading.active_count() == 1, "its threads to end")


def _live_through(scenario, run):
    """What broke, if anything did."""
    while not run.is_done:
        with TemporaryDirectory(dir=Path.home()) as folder:
            try:
                scenario.live(Path(folder, "decisis"), run)
            except Broken as error:
                return f"after {run.kills.total()} kills, {error}"
    return None


def _kill(names, kills, seed):
    """Shares the kills equally among the operations."""
    operations, made, inside, is_sound = [one for name in names for one in SCENARIOS[name].operations], 0, 0, True
    shares = {one: len(range(at, kills, len(operations))) for at, one in enumerate(operations)}
    for name in names:
        scenario, began, used = SCENARIOS[name], time.monotonic(), sum(os.times()[:4])
        run = Run(sum(map(shares.get, scenario.operations)), scenario.operations, Random(f"{seed} {name}"))
        broken = _live_through(scenario, run)
        took = f"{time.monotonic() - began:.0f} s, and {sum(os.times()[:4]) - used:.0f} s of processor time"
        print(f"{name}: {f'BROKEN {broken}' if broken else 'ok'} ({took})")
        for one in scenario.operations:
            print(f"  {run.kills[one]} kills, {run.inside[one]} inside {one.name}")
        print(f"  checked: {', '.join(f'{number:,} {what}' for what, number in run.checked.items())}")
        made, inside, is_sound = made + run.kills.total(), inside + run.inside.total(), is_sound and not broken
    print(f"{made:,} kills, {inside:,} inside their operation: {'nothing lost or approved' if is_sound else 'BROKEN'}")
    return is_sound


def _plant(names, seed):
    caught = []
    for name in names:
        scenario = SCENARIOS[name]
        run = Run(_MOST_FOR_A_PLANT, scenario.operations, Random(f"{seed} {name}"), scenario.fault)
        caught.append(broken := _live_through(scenario, run))
        fault = scenario.fault.__name__.replace("_", " ")
        print(f"{name}, where {fault}: {f'caught {broken}' if broken else 'MISSED'}")
    return all(caught)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.kills", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)}; default: all")
    parser.add_argument("--kills", type=int, default=1000, help="in all; default: 1000")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--planted", action="store_true", help="plant a fault in each scenario, which must be caught")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SCENARIOS):
        parser.error(f"there is no scenario {min(unknown)!r}; choose from {', '.join(SCENARIOS)}")
    names = options.names or [*SCENARIOS]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no daemon is left running
    with TemporaryDirectory() as user:
        no_bus = {f"DBUS_{kind}_BUS_ADDRESS": f"unix:path={user}/no-bus" for kind in ("SESSION", "SYSTEM")}
        environment = bare_environment(HOME=user, **no_bus)
        os.environ.clear()
        os.environ.update(environment)
        _load_everything()
        has_passed = _plant(names, options.seed) if options.planted else _kill(names, options.kills, options.seed)
    sys.exit(0 if has_passed else 1)


if __name__ == "__main__":
    main()
