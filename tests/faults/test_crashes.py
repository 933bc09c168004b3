"""kill -9 in the middle of posts, answers and compaction. DECISIS_TEST_KILLS sets the number of rounds."""

import os
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from random import Random

import httpx

from ledger.compaction import compacted_answers
from ledger.database import Database
from ledger.scorecard import scorecard
from tests.faults.support import FIXTURES, run_first, sql
from tests.support.daemon import QUIET_CONFIG, Daemon
from tests.support.processes import eventually

ROUNDS = int(os.environ.get("DECISIS_TEST_KILLS", 3))
AGENTS = 4


def test_every_acknowledged_answer_survives_exactly_once(home):
    posted, answered, numbers, random = set(), {}, count(), Random(0)

    def work():
        with suppress(httpx.TransportError):
            for number in numbers:
                id = daemon.post(command=f"./step-{number}.sh", project="/src/shop")["id"]
                posted.add(id)
                answered[id] = daemon.answer(id, ("approve", "skip", "takeover")[number % 3])["answer"]

    with Daemon(home, config=f'mode = "paused"\n{QUIET_CONFIG}') as daemon, ThreadPoolExecutor(AGENTS) as pool:
        for _ in range(ROUNDS):
            before, workers = len(answered), [pool.submit(work) for _ in range(AGENTS)]
            try:
                eventually(lambda before=before: len(answered) > before, "a first answer")
                time.sleep(random.uniform(0, 0.2))
            finally:
                daemon.kill()
            for worker in workers:
                worker.result()
            daemon.stop()
            # The daemon is the first to open what the crash left.
            daemon.start()
            _check(home / "ledger.db", posted, answered)
        assert daemon.owner.get("/v1/precedents").json()["total"] >= len(answered)
    assert "Traceback" not in daemon.output
    print(f"{ROUNDS} kills, {len(posted)} acknowledged blockers, {len(answered)} acknowledged answers")


# The daemon compacts at once, a few at a time. It stops for good at the end of one transaction, before the commit.
_COMPACT_THEN_HANG = """
import itertools, pathlib, threading
from ledger import compaction
from service.daemon.jobs import Jobs
compaction.LATEST_KEPT, compaction.BATCH = 0, 3
every, keep, batches = Jobs.every, compaction._keep_for_harvest, itertools.count()
Jobs.every = lambda self, seconds, *jobs, at_once=False: every(self, seconds, *jobs, at_once=at_once or seconds == 600)
def hang():
    pathlib.Path({marker!r}).touch()
    threading.Event().wait()
def keep_and_hang(session, *rest):
    keep(session, *rest)
    if next(batches) == 2:
        session.flush()
        session.commit = hang
compaction._keep_for_harvest = keep_and_hang
"""


def test_a_kill_during_compaction_loses_nothing(home, tmp_path, monkeypatch):
    ledger, copies, marker = home / "ledger.db", 7 * ROUNDS, tmp_path / "hangs"
    shutil.copytree(FIXTURES / "format-0005", home)
    for number in range(copies):
        sql(
            ledger,
            f"""INSERT INTO escalations (id, created_at, closed_at, status, blocker, verdict, request, rules)
            SELECT 'copy{number}', {number}, {number}, status, json_set(blocker, '$.agent', 'a', '$.session', 's'),
            verdict, request, rules FROM escalations WHERE status = 'auto' LIMIT 1""",
        )

    def state():
        with closing(Database(ledger)) as database:
            times = [at for *_, at in compacted_answers(database, "a", "s")]
            card = scorecard(database, "")
        times += [at for (at,) in sql(ledger, "SELECT closed_at FROM escalations WHERE id GLOB 'copy*'")]
        theirs = sql(ledger, "SELECT id, reply FROM escalations WHERE status != 'auto' OR reply NOT NULL")
        return card, sorted(times), theirs, sql(ledger, "SELECT id, answer FROM precedents")

    before = state()
    run_first(monkeypatch, _COMPACT_THEN_HANG.format(marker=str(marker)))
    for round in range(1, ROUNDS + 1):
        with Daemon(home, config=f'{QUIET_CONFIG}\n[backups]\nevery = "never"\n') as daemon:
            try:
                eventually(marker.exists, "a compaction that is about to commit")
            finally:
                daemon.kill()
        marker.unlink()
        assert sql(ledger, "PRAGMA integrity_check") == [("ok",)]
        assert sql(ledger, "SELECT count(*) FROM escalations WHERE id GLOB 'copy*'") == [(copies - 6 * round,)]
        assert state() == before


def _check(ledger, posted, answered):
    assert sql(ledger, "PRAGMA integrity_check") == [("ok",)]
    statuses = dict(sql(ledger, "SELECT id, status FROM escalations"))
    precedents = sql(ledger, "SELECT escalation_id, answer FROM precedents")
    assert posted <= statuses.keys()
    assert answered.items() <= set(precedents)
    # An answer that was not acknowledged is there whole, or not at all.
    assert Counter(id for id, _ in precedents) == Counter(id for id in statuses if statuses[id] == "answered")
