"""The bytes that a call leaves in the ledger and in a compressed backup, and a year extrapolated from them."""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ledger import compaction
from ledger.backups import copy_database, pack
from profiles.harvest.record import recognise
from resolver.types.blocker import Answer, Blocker
from service.base.home import Home
from service.engine.engine import Engine
from tests.benchmarks.workload import answered, copy_of_ledger

YEAR, CALLS, AGENTS = 365 * 86_400, 2_000_000, 6


class Size(NamedTuple):
    plain: float
    packed: float

    def each_above(self, other: "Size", number: int) -> "Size":
        return Size((self.plain - other.plain) / number, (self.packed - other.packed) / number)


def size_of(ledger: Path) -> Size:
    """Free pages are left out, since later rows fill them."""
    copy_database(ledger, copy := ledger.with_name("copy.db"))
    pack(copy, packed := ledger.with_name("copy.db.gz"))
    with closing(sqlite3.connect(copy)) as connection:
        query = "SELECT (page_count - freelist_count) * page_size"
        (used,) = connection.execute(
            f"{query} FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
    return Size(used, packed.stat().st_size)


def work(engine: Engine, calls: int) -> tuple[int, int]:
    """How many were answered automatically, and how many by the person."""
    agents, asked = [answered(f"agent {number}") for number in range(AGENTS)], 0
    start = engine.clock()
    for number in range(calls):
        engine.clock = lambda number=number: start + (number + 1) * YEAR / CALLS
        blocker, answer = next(agents[number % AGENTS])
        if (one := engine.submit(Blocker(**blocker)).escalation).status == "pending":
            engine.answer(one.id, Answer(answer=answer), "cli")
            asked += 1
    return calls - asked, asked


def compact(engine: Engine) -> None:
    compaction.LATEST_KEPT, after, seconds = 0, 0, []
    while True:
        start = time.perf_counter()
        if not (after := compaction.compact_batch(engine.database, recognise, engine.clock() + 1, after=after)):
            break
        seconds.append(time.perf_counter() - start)
    print(f"{len(seconds)} transactions: median {median(seconds) * 1000:.0f} ms, longest {max(seconds) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    parser.add_argument("--cache", type=Path, help="where generated ledgers are kept")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = copy_of_ledger(options.cache or Path(scratch), 2000, Path(scratch, "home"))
        with closing(Engine(Home(folder, folder))) as engine:
            engine.refresh_blocking()
            ledger, settings = engine.home.ledger, engine.settings
            at_first = size_of(ledger)
            automatic, asked = work(engine, options.calls)
            whole = size_of(ledger)
            compact(engine)
            compacted = size_of(ledger)
        with closing(sqlite3.connect(ledger)) as connection:
            connection.executescript(
                "PRAGMA secure_delete = ON; DELETE FROM compacted_totals; DELETE FROM compacted_answers"
            )
        theirs = size_of(ledger)
    each = {
        "automatic answer": whole.each_above(theirs, automatic),
        "compacted answer": compacted.each_above(theirs, automatic),
        "question with its precedent": theirs.each_above(at_first, asked),
    }
    print(f"{automatic:,} automatic answers and {asked:,} questions")
    for name, size in each.items():
        print(f"One {name}: {size.plain:,.0f} bytes, {size.packed:,.0f} compressed")
    recent = (settings.retention.compact_after or YEAR) / YEAR
    for a_day in (10, 50, 100, 250):
        questions = a_day * 365
        numbers = (CALLS - questions) * recent, (CALLS - questions) * (1 - recent), questions
        plain, packed = (sum(n * size[kind] for n, size in zip(numbers, each.values(), strict=True)) for kind in (0, 1))
        home = 2 * plain + (settings.backups.keep - 1) * packed
        print(f"Extrapolated to a year, {a_day} questions a day: ledger {plain / 1e6:.0f} MB, home {home / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
