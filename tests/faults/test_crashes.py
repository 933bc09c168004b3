"""kill -9 in the middle of posts and answers. DECISIS_TEST_KILLS sets the number of rounds."""

import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random

import httpx

from tests.faults.support import sql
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


def _check(ledger, posted, answered):
    assert sql(ledger, "PRAGMA integrity_check") == [("ok",)]
    statuses = dict(sql(ledger, "SELECT id, status FROM escalations"))
    precedents = sql(ledger, "SELECT escalation_id, answer FROM precedents")
    assert posted <= statuses.keys()
    assert answered.items() <= set(precedents)
    # An answer that was not acknowledged is there whole, or not at all.
    assert Counter(id for id, _ in precedents) == Counter(id for id in statuses if statuses[id] == "answered")
