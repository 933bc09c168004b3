"""Kills while the daemon migrates, compacts or backs up. Each scenario lives through some rounds in one home."""

import shutil
import time
from contextlib import closing

from ledger import compaction
from ledger.backups import PACKED, backups_in, unused_name
from ledger.database import FORMATS, Database
from ledger.restoring import restore
from ledger.scorecard import scorecard
from service.daemon.jobs import COMPACT_SECONDS, Jobs
from tests.faults.kills.forked import Forked, Operation, require, until
from tests.faults.kills.homes import NO_BACKUPS, contents, left_in, taught, whole_backups
from tests.faults.support import FIXTURES, sql

MIGRATION = Operation("the migration from format 0001", "ledger.database.Database._migrate")
COMPACTION = Operation("a batch of compaction", "ledger.compaction._compact")
BACKUP = Operation("the backup job", "service.daemon.jobs.back_up_if_due")

_AUTOMATIC, _BATCH, _ROUNDS, _KEPT = 200, 10, 10, 2
_OLD = {"project": "/home/dev/shop"}
_SCHEMA = "SELECT sql FROM sqlite_master UNION SELECT version_num FROM alembic_version"


def migration(home, run):
    """It is killed again for as long as the ledger is in the old format."""
    shutil.copytree(FIXTURES / "format-0001", home)
    with left_in(home) as ledger:
        before, old_schema = contents(ledger), sql(ledger, _SCHEMA)

    def is_migrated():
        with left_in(home) as ledger:
            require(contents(ledger) == before, "the blockers or the answers have changed")
            is_new = sql(ledger, "SELECT version_num FROM alembic_version") == [(FORMATS[-1],)]
            require(is_new or sql(ledger, _SCHEMA) == old_schema, "the ledger is half migrated")
        copies = [one for one in whole_backups(home, before) if one.name.startswith("before-format")]
        require(copies or not is_new, "the ledger was migrated with no backup")
        run.checked["backups on offer"] += len(copies)
        return is_new

    with Forked(home, run) as daemon:
        for operation in run.rounds(3):
            daemon.fork()
            daemon.kill_during(operation)
            if is_migrated():
                break
        daemon.start()
        require(is_migrated(), "the restart did not migrate")
        require(daemon.post("make deploy", **_OLD)["answer"] is None, "what was never approved was answered")
        require(daemon.post("make lint", **_OLD)["answer"] == "approve", "what was learnt is lost")
    run.checked["upgrades finished"] += 1


def _compact_at_once():
    """The real job, but at the start, in small batches, and sparing none for being among the latest."""
    compaction.LATEST_KEPT, compaction.BATCH, start = 0, _BATCH, Jobs.start

    def start_and_compact(jobs, *arguments):
        start(jobs, *arguments)
        jobs.every(COMPACT_SECONDS, jobs._daemon.records.compact, at_once=True)

    Jobs.start = start_and_compact


def _totals(ledger):
    """The scorecard, when each automatic answer was given, compacted or not, and all that the person answered."""
    with closing(Database(ledger)) as database:
        times = [at for name in ("s0", "s1", "s2") for *_, at in compaction.compacted_answers(database, "a", name)]
        card = scorecard(database, "")
    times += [at for (at,) in sql(ledger, "SELECT closed_at FROM escalations WHERE status = 'auto'")]
    # An old blocker loses only its list of similar precedents.
    kept = "id, status, blocker, json_remove(verdict, '$.matches'), reply, replied_at, replied_via, precedent_id"
    theirs = sql(ledger, f"SELECT {kept} FROM escalations WHERE status != 'auto' OR reply NOT NULL")
    return card, sorted(times), theirs, contents(ledger)[1]


def _due(ledger):
    return sql(ledger, "SELECT count(*) FROM escalations WHERE status = 'auto' AND reply IS NULL")[0][0]


def compacting(home, run):
    taught(home, f'{NO_BACKUPS}[retention]\ncompact_notable_after = "7d"\n', automatic=_AUTOMATIC)
    with left_in(home) as ledger:
        before, due = _totals(ledger), _due(ledger)
    run.checked["answers compacted"] += due
    with Forked(home, run, _compact_at_once) as daemon:
        for operation in run.rounds(_AUTOMATIC):
            daemon.fork()
            daemon.kill_during(operation, after=run.random.randrange(2))
            with left_in(home) as ledger:
                require(_totals(ledger) == before, "the totals, or the person's answers, have changed")
                if _due(ledger) <= 2 * _BATCH:
                    break
        daemon.start()
        until(lambda: not _due(home / "ledger.db"), "the compaction to finish")
        require(_totals(home / "ledger.db") == before, "the totals, or the person's answers, have changed")


def _let_a_day_pass(folder):
    """By dating each backup two days earlier."""
    for backup, at in backups_in(folder, time.time()).items():
        name = unused_name(folder / "none", "ledger", at - 2 * 86_400).name
        backup.rename(folder / f"{name}{PACKED if backup.suffix == PACKED else ''}")


def backing_up(home, run):
    """Each start finds a backup due, an earlier one to compress, and the oldest to drop."""
    taught(home, f'[backups]\nkeep = {_KEPT}\n[retention]\ncompact_after = "never"\n', automatic=_AUTOMATIC)
    folder, ledger = home / "backups", home / "ledger.db"
    before, totals = contents(ledger), _totals(ledger)
    folder.mkdir(mode=0o700)
    for age in range(_KEPT):
        shutil.copy(ledger, unused_name(folder, "ledger", time.time() - 3600 * (age + 1)))

    def check():
        offered = whole_backups(home, before)
        require(len(set(offered.values())) >= _KEPT, "a backup was dropped before another had taken its place")
        run.checked["backups on offer"] += len(offered)
        return [*offered]

    with Forked(home, run) as daemon:
        for operation in run.rounds(_ROUNDS):
            _let_a_day_pass(folder)
            daemon.fork()
            daemon.kill_during(operation)
            check()
        _let_a_day_pass(folder)
        daemon.start()
        daemon.await_end_of(BACKUP)
    offered = check()
    require(sorted(folder.iterdir()) == sorted(offered), "a finished backup left the remains of a killed one")
    require(_totals(ledger) == totals, "the totals have changed")
    restore(offered[0], ledger, folder, time.time())
    require(_totals(ledger) == totals, "a restored backup has other totals")
    run.checked["restores"] += 1
