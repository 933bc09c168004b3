"""A transcript that is harvested as it grows gives what it gives when it is harvested whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from profiles.harvest import logs
from profiles.harvest.evidence import open_evidence
from profiles.harvest.run import Harvest
from tests.support.transcripts import BY_RULE, JUDGMENT, YES, Transcript, write_lines

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


class Ledger:
    """Keeps what a harvest hands to the ledger."""

    def __init__(self):
        self.ids, self.editor_sessions, self.rows, self.aftermaths = set(), set(), {}, {}

    def gave(self, *_, **__):
        return False

    def add(self, rows, _now):
        self.rows |= {row.id: row for row in rows}

    def read_refusals(self, aftermaths, *_):
        self.aftermaths |= aftermaths


class Harvester:
    def __init__(self, path):
        self.path, self.ledger = path, Ledger()

    def __call__(self):
        with open_evidence(self.path) as evidence:
            report = Harvest(logs.Places(Path.home()), evidence, lambda: self.ledger, lambda _: {}).run()
        assert not report["claude-code"].unreadable
        with closing(sqlite3.connect(self.path)) as database:
            kept = {name: sorted(database.execute(f"SELECT * FROM {name}")) for name in ("calls", "events", "sessions")}
        return kept | {"answers": self.ledger.rows, "aftermaths": self.ledger.aftermaths}


@pytest.fixture
def growing(tmp_path):
    return Harvester(tmp_path / "growing.db")


@pytest.fixture
def whole(tmp_path):
    return Harvester(tmp_path / "whole.db")


@pytest.fixture
def lines_read(monkeypatch):
    lines, parsed = [], logs.parsed
    monkeypatch.setattr(logs, "parsed", lambda line: lines.append(line) or parsed(line))
    return lines


def test_only_the_last_turn_is_read_again(growing, whole, lines_read):
    log = Transcript().chat().call("make", **BY_RULE).call("npm test", **BY_RULE)
    growing()
    for number in range(12):
        lines_read.clear()
        log.call("npm test", **YES).row("user", f"{JUDGMENT} {number}")
        taken = growing()
        assert 3 <= len(lines_read) <= 6
    assert taken == whole()
    assert (len(taken["answers"]), len(taken["events"]), sum(row[5] for row in taken["calls"])) == (12, 20, 14)


@pytest.mark.parametrize("seed", range(8))
def test_wherever_the_writing_is_interrupted_the_result_is_the_same(growing, whole, seed):
    random, log = Random(seed), Transcript()
    for step in range(60):
        log.at += random.choice((0, 0, 30, 2000))
        command = random.choice(("npm test", "make", "git status"))
        match random.randrange(10):
            case 0:
                log.refuse(command, random.choice((None, f"not in step {step}")))
            case 1:
                log.call(command, **YES)
            case 2:
                log.row("user", f"{JUDGMENT} {step}", permissionMode=random.choice(("default", "plan")))
            case 3:
                log.row("assistant", [{"type": "text", "text": f"Shall I do step {step}?"}])
            case 4:
                log.common |= {"cwd": f"/work/shop/part{step}", "gitBranch": f"branch{step}"}
            case 5:
                log.call(command, toolDenialKind="rule")
            case _:
                log.call(command, **BY_RULE)
    text = log.path.read_bytes()
    for end in sorted(random.sample(range(len(text)), 12)):
        log.path.write_bytes(text[:end])
        growing()
    log.path.write_bytes(text)
    assert growing() == whole()


def test_a_hook_that_was_logged_before_its_call_is_not_taken_for_the_person(growing):
    log, attached = Transcript(version="2.0.0"), {"type": "hook_permission_decision", "toolUseID": "toolu_2"}
    log.call("make")
    write_lines(log.path, [{"type": "attachment", "attachment": attached}])
    log.refuse("make deploy", toolDenialByPerson=False)
    growing()
    log.call("make")
    assert growing()["answers"] == {}


def test_a_session_that_turns_out_not_to_be_a_script_gives_its_earlier_messages(growing, whole):
    log = Transcript()
    for _ in range(4):
        log.row("user", "Check the queue for new work").call("make")
    assert growing()["events"] == []
    log.chat()
    assert growing() == whole()


def test_a_session_that_turns_into_a_script_gives_no_more_messages(growing):
    log = Transcript().row("user", JUDGMENT).call("make")
    before = growing()["events"]
    for _ in range(6):
        log.row("user", "Check the queue for new work").call("make")
    assert growing()["events"] == before != []


def test_another_session_in_the_same_file_is_read_too(growing, whole):
    log = Transcript().call("make")
    for session in ("two", "one", "one", "two"):
        growing()
        log.common["sessionId"] = session
        log.call("make")
    assert growing() == whole()


def test_a_file_that_was_rewritten_is_read_whole(growing, whole):
    log = Transcript().call("make a").call("make b")
    growing()
    log.path.write_text(log.path.read_text().replace("make a", "make c"))
    log.call("make d")
    assert growing() == whole()


@pytest.mark.parametrize("damage", ["", "[1]", json.dumps([0] * 6)])
def test_a_damaged_bookmark_costs_only_time(growing, whole, damage):
    log = Transcript().call("make").call("make")
    growing()
    with closing(sqlite3.connect(growing.path)) as database, database:
        assert database.execute("UPDATE bookmarks SET bookmark = ?", (damage,)).rowcount == 1
    log.call("make")
    assert growing() == whole()


def test_a_bookmark_keeps_no_secret_and_no_forgotten_folder(growing):
    Transcript("one", gitBranch=SECRET).call("make")
    log = Transcript("two").call("make")
    log.common["cwd"] = "/work/private"
    log.call("make")
    growing()
    assert SECRET.encode() not in growing.path.read_bytes()
    with open_evidence(growing.path) as evidence:
        evidence.forget(project="/work/private")
        evidence.commit()
    for _ in range(2):
        # The one mention is what bars it.
        with closing(sqlite3.connect(growing.path)) as database:
            assert "".join(database.iterdump()).count("/work/private") == 1
        log.call("make")
        growing()
