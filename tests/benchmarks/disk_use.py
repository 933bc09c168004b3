"""A year of six busy agents on a fake clock: the home's size, and blockers' times while the daemon compacts.

Some blockers are really decided and answered, and SQL then copies their rows, with new ids, sessions and times.
Compacting, dropping and backing up are the daemon's own code, with its default settings.
"""

import argparse
import json
import secrets
import sqlite3
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import cycle, islice
from operator import methodcaller
from pathlib import Path
from random import Random
from types import SimpleNamespace

from ledger import passed
from ledger.backups import back_up_if_due
from ledger.compaction import LATEST_KEPT, MOST_NOTABLE
from ledger.conversations import Conversations
from ledger.retention import drop_old_words
from ledger.unseen import compacted_unseen
from profiles.harvest.events import Event
from profiles.harvest.evidence import CallTally, EvidenceStore, open_evidence
from resolver.types.blocker import Answer, Blocker
from service.base.home import Home
from service.daemon.records import compaction_under
from service.engine.engine import Engine
from tests.benchmarks.rig import Caller, Rig, missed, report, report_times
from tests.benchmarks.workload import answered, copy_of_ledger
from tests.support.daemon import DECISIS
from tests.support.processes import end

DAY, DAYS, AGENTS = 86_400, 365, 6
CALLS_A_DAY = 5480
# The first month has three times as many. One in ten is withdrawn unanswered.
QUESTIONS_A_DAY = 100
# As in one developer's real transcripts: the calls of a session, and how many of them differ.
SESSION_CALLS, SESSION_TALLIES = 84, 46
# Enough passed calls to fill their table, and a judgment event for each of the person's questions.
PASSED_A_DAY = 1400
CACHE_FOR_A_PRECEDENT = 300
DECIDED, TAUGHT = 800, 2000
_SESSION = "0" * 36

_COPY_BLOCKER = f"""INSERT INTO escalations (id, created_at, closed_at, status, blocker, verdict, request, rules,
        reply, replied_at, replied_via, precedent_id)
    SELECT :id, :at, :at, :status, replace(blocker, '{_SESSION}', :session), verdict,
        replace(request, '{_SESSION}', :session), rules,
        iif(:precedent NOT NULL, reply, NULL), iif(:precedent NOT NULL, :at, NULL),
        iif(:precedent NOT NULL, replied_via, NULL), :precedent
    FROM decided WHERE rowid = :model"""
_COPY_PRECEDENT = """INSERT INTO precedents
        (id, change, at, blocker, answer, always, source, version, retracted, escalation_id, request, rules)
    SELECT :precedent, (SELECT max(change) + 1 FROM precedents), :at, blocker, json_extract(reply, '$.answer'), 0,
        replied_via, 1, 0, id, request, rules FROM escalations WHERE id = :id"""
_COPY_PASSED = f"""INSERT INTO passed_calls (id, first_at, last_at, count, risk, blocker)
    SELECT :id, :at, :at, 1, 0.2,
        json_set(replace(blocker, '{_SESSION}', :session), '$.summary', json_extract(request, '$[0]'))
    FROM decided WHERE rowid = :model"""
_COPY_CONVERSATION = """INSERT OR REPLACE INTO conversations (run, agent, session, updated_at, state)
    VALUES ('bench/' || :session, 'bench', :session, :at, :state)"""
_MESSAGES = ["Add the tax to the cart. Don't push, and leave billing.py alone.", "run the tests, then commit"]


class Agents:
    """Writes each day's rows."""

    def __init__(self, engine: Engine, questions: int) -> None:
        self._questions, self._random, self.written = questions, Random(0), Counter[str]()
        engine.refresh_blocking()
        for blocker, answer in islice(answered("year"), DECIDED):
            if (one := engine.submit(Blocker(**blocker | {"session": _SESSION})).escalation).status == "pending":
                engine.answer(one.id, Answer(answer=answer), "cli")
            self.written["auto" if one.status == "auto" else "answered"] += 1
        conversations = Conversations(engine.database)
        conversations.change("bench/first", None, engine.clock(), methodcaller("prove", _MESSAGES))
        self._state = conversations.get("bench/first").model_dump_json()
        self.ledger = sqlite3.connect(engine.home.ledger)
        self.ledger.executescript("PRAGMA synchronous = OFF; CREATE TEMP TABLE decided AS SELECT * FROM escalations")
        rows = self.ledger.execute("SELECT rowid, status, blocker FROM decided").fetchall()
        self._automatic = cycle([model for model, status, _ in rows if status == "auto"])
        self._asked = cycle([model for model, status, _ in rows if status != "auto"])
        self._requests = [json.dumps(json.loads(blocker) | {"session": None}) for *_, blocker in rows]

    def work(self, day: int, start: float, evidence: EvidenceStore) -> None:
        random, rows = self._random, []
        share = self._questions * (3 if day < 30 else 1) / CALLS_A_DAY
        for place in range(CALLS_A_DAY):
            at = start + DAY * (place + random.random()) / CALLS_A_DAY
            if place % (AGENTS * SESSION_CALLS) == 0:
                sessions = [self._new_session(at, evidence) for _ in range(AGENTS)]
            status = "auto" if random.random() >= share else "answered" if random.random() < 0.9 else "withdrawn"
            row = {"id": secrets.token_hex(8), "at": at, "status": status, "session": sessions[place % AGENTS]}
            row["model"] = next(self._automatic if status == "auto" else self._asked)
            row["precedent"] = secrets.token_hex(8) if status == "answered" else None
            rows.append(row)
        answers = [row for row in rows if row["precedent"]]
        with self.ledger:
            self.ledger.executemany(_COPY_BLOCKER, rows)
            self.ledger.executemany(_COPY_PRECEDENT, answers)
            self.ledger.executemany(_COPY_PASSED, rows[:PASSED_A_DAY])
        for row in answers:
            proposed, said = ("".join(random.choices(self._requests, k=k)) for k in (2, 1))
            where = "bench", row["session"], "/src/shop", row["at"], _log_of(row["session"])
            evidence.add_event(Event(row["id"], "typed", *where, proposed, said, ("correction",), 3))
        evidence.commit()
        self.written.update(row["status"] for row in rows)

    def _new_session(self, at: float, evidence: EvidenceStore) -> str:
        session = str(uuid.uuid4())
        self.ledger.execute(_COPY_CONVERSATION, {"session": session, "at": at, "state": self._state})
        calls = [CallTally("/src/shop", one, 2, 0, at) for one in self._random.sample(self._requests, SESSION_TALLIES)]
        evidence.note_file(_log_of(session), "log", "bench", str(at), None)
        evidence.note_session(_log_of(session), session, "bench", "/src/shop", str(at), calls)
        evidence.note_bookmark(_log_of(session), SimpleNamespace(to_bytes=lambda: secrets.token_bytes(300)))
        return session


def _log_of(session: str) -> str:
    return f"/home/dev/.claude/projects/-home-dev-src-shop/{session}.jsonl"


def megabytes(path: Path) -> float:
    total = 0
    for file in (path, *path.rglob("*")):
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total / 1e6


@contextmanager
def sizes_of(folder: Path) -> Iterator[list[float]]:
    """Sampled all the while, since the peak comes in the middle of a backup."""
    sizes, is_over = [0.0], threading.Event()

    def sample() -> None:
        while not is_over.wait(0.25):
            sizes.append(megabytes(folder))

    (thread := threading.Thread(target=sample)).start()
    try:
        yield sizes
    finally:
        is_over.set()
        thread.join()


def live(home: Home, days: int, questions: int) -> None:
    """The daemon does each chore more often, so it has fewer rows that are overdue."""
    start, seconds = time.time() - days * DAY, Counter[str]()

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        before = time.process_time()
        yield
        seconds[name] += time.process_time() - before

    with closing(Engine(home, clock=lambda: start)) as engine, open_evidence(home.evidence) as evidence:
        agents, database, settings = Agents(engine, questions), engine.database, engine.settings
        with closing(agents.ledger), sizes_of(home.data_folder) as sizes:
            for day in range(1, days + 1):
                now = start + day * DAY
                with timed("writing the rows"):
                    agents.work(day - 1, now - DAY, evidence)
                with timed("compacting, daily"):
                    list(compaction_under(settings.retention, database, now))
                    passed.drop_old(database, now)
                if day % 7 == 0:
                    with timed("dropping words and tallies, weekly"):
                        drop_old_words(database, now - settings.retention.drop_words_after)
                        evidence.drop_old_calls()
                # Backups rotate, so only the last few bear on the size.
                if day % 73 == 0 or day > days - 4:
                    with timed("backing up"):
                        back_up_if_due(home.ledger, home.backups, every=DAY / 2, keep=None, now=now)
                if day % 73 == 0 or day == days:
                    report(f"day {day}: the ledger", megabytes(home.ledger), "MB")
            sizes.append(megabytes(home.data_folder))
        counted, precedents = engine.tally(None).overall.automatic, engine.precedents.count()
        unseen = getattr(compacted_unseen(database), "count", 0)
        whole = engine.escalations.counts()["auto"]
    written = agents.written
    print(f"  {written.total():,} calls in {days} days: {dict(written)}; {whole:,} automatic answers are still whole")
    for name, took in seconds.items():
        report(f"CPU time {name}", took, "s")
    for path in sorted(home.data_folder.iterdir()):
        if (size := megabytes(path)) > 1:
            report(path.name + (f" ({len([*path.iterdir()])} files)" if path.is_dir() else ""), size, "MB")
    report("allowed for the precedents' cache", cache := precedents * CACHE_FOR_A_PRECEDENT / 1e6, "MB")
    report("the home at the end", sizes[-1] + cache, "MB", 1000)
    report("the home at its peak", max(sizes) + cache, "MB", 1000)
    report("automatic answers that the scorecard miscounts", abs(counted - written["auto"]), "", 0)
    report("automatic answers that the review miscounts", abs(whole + unseen - written["auto"]), "", 0)
    report("the person's answers that were lost", abs(TAUGHT + written["answered"] - precedents), "", 0)


def _times(caller: Caller, blockers: Iterator[dict], count: int) -> list[float]:
    times = []
    for blocker in islice(blockers, count):
        if (resolution := caller.post(blocker))["status"] == "auto":
            times.append(caller.milliseconds)
        else:
            caller.call("DELETE", f"/v1/blockers/{resolution['id']}")
        time.sleep(0.01)
    return times


def time_blockers(home: Home) -> None:
    """A real daemon on that home is told to compact the last week as well."""
    config = '[checks]\nspot_rate = 0\n[backups]\nevery = "never"\n[retention]\ncompact_after = "{}"\n'
    home.config.write_text(config.format("never"))
    rig = Rig(home.data_folder, "off", {})
    sooner = "import runpy, service.daemon.jobs as jobs; jobs.COMPACT_SECONDS = 1"
    rig.program = [sys.executable, "-c", f"{sooner}; runpy.run_path({DECISIS[-1]!r}, run_name='__main__')"]
    try:
        rig.start()
        rig.wait_until_idle()
        caller, blockers = rig.caller(), (blocker for blocker, _ in answered("meanwhile"))
        _times(caller, blockers, 100)
        report_times("blockers, before compaction", _times(caller, blockers, 500))
        home.config.write_text(config.format("1s"))
        times, deadline = [], time.monotonic() + 300
        with closing(sqlite3.connect(home.ledger)) as ledger:
            count = "SELECT count(*) FROM escalations WHERE status = 'auto'"
            while not times or ledger.execute(count).fetchone()[0] > LATEST_KEPT + MOST_NOTABLE + 200:
                if time.monotonic() > deadline:
                    raise RuntimeError("The daemon did not finish compacting in five minutes.")
                times += _times(caller, blockers, 100)
        report_times("blockers during compaction", times, 5, 25)
        report("blockers during compaction: slowest", max(times), "ms")
    finally:
        end(rig.process)


def disk(cache: Path, days: int = DAYS, questions: int = QUESTIONS_A_DAY) -> None:
    with tempfile.TemporaryDirectory(prefix="run-", dir=cache) as scratch:
        # Built anew, since a kept ledger may have the page size of an earlier release.
        folder = copy_of_ledger(Path(scratch), TAUGHT, Path(scratch, "home"))
        live(Home(folder, folder), days, questions)
        time_blockers(Home(folder, folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=int, default=DAYS, help="fewer, for a trial at the same daily rate")
    parser.add_argument("--questions", type=int, default=QUESTIONS_A_DAY, help="a day, after the first month")
    options = parser.parse_args()
    if options.days < 1 or not 0 <= options.questions <= CALLS_A_DAY / 3:
        parser.error(f"it needs at least one day, and from 0 to {CALLS_A_DAY // 3} questions")
    disk(Path(tempfile.gettempdir()), options.days, options.questions)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
