"""The homes that the daemon is killed in, and reading what a kill has left."""

import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.backups import backups_in, unpacked
from ledger.errors import LedgerError
from resolver.types.blocker import Answer, Blocker
from service.base.home import Home
from service.engine.engine import Engine
from tests.faults.kills.forked import Broken, require
from tests.faults.support import sql
from tests.support.daemon import QUIET_CONFIG

ALWAYS, SETTLED = "git push origin cart", "git commit -m wip"
# Under a hard rule, so no history lets it be answered automatically.
ASKED = "git push --force origin main"
NO_BACKUPS = '[backups]\nevery = "never"\n'


@cache
def _taught(automatic):
    """A home in which, a month ago, `ALWAYS` and `SETTLED` were approved and then answered this many times."""
    folder = Path.home() / f"taught-{automatic}"
    folder.mkdir(mode=0o700)
    (folder / "config.toml").write_text(f'mode = "paused"\n{QUIET_CONFIG}')
    now = time.time() - 30 * 86_400
    with closing(Engine(Home(folder, folder), clock=lambda: now)) as engine:

        def submit(command, **more):
            return engine.submit(Blocker(command=command, project="/src/shop", **more)).escalation

        for command in (ALWAYS, *[SETTLED] * 20):
            engine.answer(submit(command).id, Answer(answer="approve", always=command == ALWAYS), "cli")
        (folder / "config.toml").write_text(QUIET_CONFIG)
        engine.read_config(is_whole=True)
        for number in range(automatic):
            now += 3600
            given = submit((ALWAYS, SETTLED)[number % 2], agent="a", session=f"s{number % 3}")
            assert given.status == "auto", given
        if automatic:
            engine.answer(given.id, Answer(answer="skip"), "cli", overrule=True)
    return folder


def taught(home, config=NO_BACKUPS, automatic=0):
    shutil.copytree(_taught(automatic), home)
    (home / "config.toml").write_text(f"{QUIET_CONFIG}\n{config}")


@contextmanager
def left_in(home):
    """A copy of the ledger as a kill left it, so that the next daemon is still the first to open the real one."""
    with TemporaryDirectory(dir=home.parent) as folder:
        for file in home.glob("ledger.db*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(copy := Path(folder, "ledger.db"))) as connection:
            require(connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "the ledger is damaged")
            yield copy


def contents(ledger):
    """The blockers and answers, in the columns that every format has and that nothing derives again."""
    blockers = "id, created_at, status, blocker, verdict, closed_at, reply, replied_at, replied_via, precedent_id"
    answers = "id, at, blocker, answer, reason, choices, always, source, retracted, corrects, escalation_id"
    return [
        sql(ledger, f"SELECT {columns} FROM {table} ORDER BY number")
        for table, columns in (("escalations", blockers), ("precedents", answers))
    ]


def whole_backups(home, expected):
    """Those that `decisis restore --list` offers. Each must be sound, and hold `expected`."""
    offered = backups_in(home / "backups", time.time(), kind="*")
    for backup in offered:
        try:
            with TemporaryDirectory(dir=home.parent) as folder, unpacked(Path(shutil.copy(backup, folder))) as plain:
                is_whole = sql(plain, "PRAGMA integrity_check") == [("ok",)] and contents(plain) == expected
        except (LedgerError, sqlite3.Error) as error:
            raise Broken(f"{backup.name} is offered, and cannot be read: {error}") from error
        require(is_whole, f"{backup.name} is offered, and is not whole")
    return offered


def check_answers(ledger, given, acknowledged):
    """Both have answers by blocker. One that was given and not acknowledged is there whole, or not at all."""
    since = f"created_at > {time.time() - 86_400}"
    rows = sql(ledger, f"SELECT id, json_extract(reply, '$.answer') FROM escalations WHERE reply NOT NULL AND {since}")
    precedents = sql(ledger, f"SELECT escalation_id, answer FROM precedents WHERE at > {time.time() - 86_400}")
    require(set(rows) <= given.items(), "there is an answer that the person did not give")
    require(acknowledged.items() <= set(rows), "an acknowledged answer is lost")
    require(Counter(precedents) == Counter(rows), "an answer does not have exactly one precedent")
    released = sql(ledger, f"SELECT id FROM escalations WHERE status = 'answered' AND {since}")
    require({id for (id,) in released} == dict(rows).keys(), "a blocker's status and its answer differ")
    automatic = sql(ledger, "SELECT json_extract(blocker, '$.command') FROM escalations WHERE status = 'auto'")
    require((ASKED,) not in automatic, "a request under a hard rule was answered automatically")
