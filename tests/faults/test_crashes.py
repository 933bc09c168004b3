"""kill -9: a few rounds of the run in `kills/`, and one moment of compaction that chance seldom finds."""

import re
import shutil
import subprocess
import sys
from contextlib import closing

from ledger.compaction import compacted_answers
from ledger.database import Database
from ledger.scorecard import scorecard
from tests.faults.support import FIXTURES, run_first, sql
from tests.support.daemon import QUIET_CONFIG, Daemon
from tests.support.processes import eventually, require
from tests.support.quick import not_quick

ROUNDS = 3


def kill_run(*arguments):
    """In a process of its own, since it forks."""
    not_quick()
    require("ntfy")
    command = [sys.executable, "-m", "tests.faults.kills", *arguments]
    done = subprocess.run(command, cwd=FIXTURES.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_kills_inside_each_operation_lose_nothing_and_approve_nothing():
    printed = kill_run("--kills", "16")
    inside = [int(number) for number in re.findall(r"^  \d+ kills, (\d+) inside", printed, re.MULTILINE)]
    assert len(inside) == 8 and all(inside) and "nothing lost or approved" in printed


def test_each_scenario_catches_its_planted_fault():
    assert kill_run("--planted").count(": caught after") == 6


# The daemon compacts at once, a few at a time. It stops for good at the end of one transaction, before the commit.
_COMPACT_THEN_HANG = """
import itertools, pathlib, threading
from ledger import compaction
from service.daemon.jobs import Jobs
compaction.LATEST_KEPT, compaction.BATCH = 0, 3
every, last_step, batches = Jobs.every, compaction.erase_marks, itertools.count()
Jobs.every = lambda self, seconds, *jobs, at_once=False: every(self, seconds, *jobs, at_once=at_once or seconds == 600)
def hang():
    pathlib.Path({marker!r}).touch()
    threading.Event().wait()
def finish_and_hang(session, *rest):
    last_step(session, *rest)
    if next(batches) == 2:
        session.flush()
        session.commit = hang
compaction.erase_marks = finish_and_hang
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
    config = f'{QUIET_CONFIG}\n[backups]\nevery = "never"\n[retention]\ncompact_notable_after = "7d"\n'
    run_first(monkeypatch, _COMPACT_THEN_HANG.format(marker=str(marker)))
    for round in range(1, ROUNDS + 1):
        with Daemon(home, config=config) as daemon:
            try:
                eventually(marker.exists, "a compaction that is about to commit")
            finally:
                daemon.kill()
        marker.unlink()
        assert sql(ledger, "PRAGMA integrity_check") == [("ok",)]
        assert sql(ledger, "SELECT count(*) FROM escalations WHERE id GLOB 'copy*'") == [(copies - 6 * round,)]
        assert state() == before
