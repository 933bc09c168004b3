"""A log that is harvested as it grows gives what it gives when it is harvested whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from profiles.harvest import logs
from profiles.harvest.evidence import open_evidence
from profiles.harvest.record import Given
from profiles.harvest.run import Harvest
from tests.support.transcripts import BY_RULE, JUDGMENT, START, YES, Transcript, iso, write_lines

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


class Ledger:
    """Keeps what a harvest hands to the ledger."""

    def __init__(self):
        self.editor_sessions, self.rows, self.aftermaths = set(), {}, {}

    def known(self, ids):
        return self.rows.keys() & ids

    def given_in(self, *_):
        return Given()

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
        assert not any(figures.unreadable for figures in report.values())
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


def test_frequent_refusals_hold_the_bookmark_back_by_an_hour_only(growing, whole, lines_read):
    log = Transcript()
    for _ in range(20):
        log.refuse("make deploy").call("make").at += 1000
    growing()
    lines_read.clear()
    log.call("make")
    taken = growing()
    assert len(lines_read) <= 18
    assert taken == whole()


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


def test_a_question_answered_in_own_words_beside_another_call_counts_that_call_once(growing, whole):
    log, question = Transcript(), {"question": "Which one?", "options": [{"label": "This"}]}
    asked = {"type": "tool_use", "id": "ask", "name": "AskUserQuestion", "input": {"questions": [question]}}
    log.row("assistant", [asked]).call("make", **BY_RULE)
    answers = {"answers": {"Which one?": JUDGMENT}}
    log.row("user", [{"type": "tool_result", "tool_use_id": "ask"}], toolUseResult=answers, **YES)
    growing()
    log.call("npm test")
    assert growing() == whole()


def test_a_file_that_was_cut_short_is_read_whole(growing, whole):
    log = Transcript().call("make a")
    start = log.path.read_text()
    log.call("make b").call("make c")
    growing()
    log.path.write_text(start)
    assert growing() == whole()


def test_a_file_that_was_replaced_is_read_whole_though_its_ends_are_the_same(growing, whole):
    log = Transcript().call("make", "x" * 5000).call("make a").call("make", "x" * 5000)
    growing()
    edited = log.path.with_suffix(".new")
    edited.write_text(log.path.read_text().replace("make a", "make b"))
    edited.replace(log.path)
    log.call("make")
    assert growing() == whole()


def test_a_file_that_was_rewritten_is_read_whole(growing, whole):
    log = Transcript().call("make a").call("make b")
    growing()
    log.path.write_text(log.path.read_text().replace("make a", "make c"))
    log.call("make d")
    assert growing() == whole()


@pytest.mark.parametrize("damage", ["NULL", "7", "'0'", "x'ff'", "replace(CAST(bookmark AS TEXT), 'shop', 'ship')"])
def test_a_damaged_bookmark_costs_only_time(growing, whole, damage):
    log = Transcript().call("make").call("make")
    growing()
    with closing(sqlite3.connect(growing.path)) as database, database:
        assert database.execute(f"UPDATE bookmarks SET bookmark = {damage}").rowcount == 1
    log.call("make")
    assert growing() == whole()


def test_the_evidence_of_a_release_without_bookmarks_is_kept_and_added_to(growing, whole):
    log = Transcript().chat().call("make", **YES)
    growing()
    with closing(sqlite3.connect(growing.path)) as database:
        database.executescript("DROP TABLE bookmarks; PRAGMA user_version = 2")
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


def codex_steps(step, command):
    """Each is a few rows, as their type and payload."""
    id, words = f"call_{step}", f"{JUDGMENT} {step}"

    def message(role, text):
        return "response_item", {"type": "message", "role": role, "content": [{"text": text}]}

    def output(text):
        return "response_item", {"type": "function_call_output", "call_id": id, "output": text}

    def item(**fields):
        return "event_msg", {"type": "item_completed", "item": fields}

    arguments = json.dumps({"cmd": command, "sandbox_permissions": "require_escalated"})
    call = "response_item", {"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments}
    saved = message("developer", f"Approved command prefix saved:\n- {json.dumps(command.split())}")
    typed, said = ("event_msg", {"type": "user_message", "message": words}), message("assistant", f"Shall I {step}?")
    declined = item(type="CommandExecution", id=id, status="declined")
    return {
        "ran": [call, output("done")],
        "always": [call, output("done"), saved],
        "aborted": [call, output("aborted by user")],
        "declined": [declined, said, call, output("aborted by user")],
        "rejected": [call, output("rejected by user")],
        "talk": [said, typed],
        "typed twice": [typed, said, item(type="UserMessage", content=[{"text": words}])],
        "turn": [("turn_context", {"cwd": f"/work/{step}", "approval_policy": ("never", "on-request")[step % 2]})],
    }


def copilot_steps(step, command):
    id = f"call_{step}"
    call = "tool.execution_start", {"toolCallId": id, "toolName": "bash", "arguments": {"command": command}}
    asked = "permission.requested", {"requestId": f"ask_{step}", "permissionRequest": {"toolCallId": id}}
    said, typed = ("assistant.message", {"content": f"Shall I {step}?"}), f"{JUDGMENT} {step}"

    def completed(kind, source="human_response"):
        return "permission.completed", {"requestId": f"ask_{step}", "result": {"kind": kind}, "decisionSource": source}

    hook = "hook.end", {"output": {"decision": "block", "reason": typed}}
    return {
        "ran": [call, ("tool.execution_complete", {"toolCallId": id, "success": True})],
        "approved": [call, asked, said, completed("approved")],
        "denied": [call, asked, completed("denied-interactively-by-user")],
        "escape": [call, asked, completed("cancelled", None), said, ("abort", {"reason": "user_initiated"})],
        "talk": [said, ("user.message", {"content": typed})],
        "hook": [hook, said, ("user.message", {"content": typed})],
        "moved": [("session.context_changed", {"cwd": f"/work/{step}"})],
    }


class Codex:
    path, key, steps = ".codex/sessions/rollout.jsonl", "payload", staticmethod(codex_steps)
    first = "session_meta", {"id": "one", "cwd": "/work/shop", "source": "cli"}


class Copilot:
    path, key, steps = ".copilot/session-state/one/events.jsonl", "data", staticmethod(copilot_steps)
    first = "session.start", {"sessionId": "one", "context": {"cwd": "/work/shop"}}


def append(agent, rows, at=START):
    write_lines(agent.path, [{"type": kind, agent.key: fields, "timestamp": iso(at)} for kind, fields in rows])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("agent", [Codex, Copilot])
def test_other_agents_logs_give_the_same_however_they_grow(growing, whole, agent, seed):
    random, at = Random(seed), START
    append(agent, [agent.first])
    for step in range(40):
        at += random.choice((2, 30, 4000))
        steps = agent.steps(step, random.choice(("npm test", "make", "git status", "ls", "pytest")))
        for row in steps[random.choice([*steps, "ran", "ran"])]:
            append(agent, [row], at)
            if random.random() < 0.4:
                growing()
    taken = growing()
    assert taken == whole() and taken["calls"] and taken["answers"]


@pytest.mark.parametrize("agent", [Codex, Copilot])
def test_of_other_agents_logs_too_only_the_last_call_is_read_again(growing, lines_read, agent):
    append(agent, [agent.first, *(row for step in range(20) for row in agent.steps(step, "make")["ran"])])
    growing()
    lines_read.clear()
    append(agent, agent.steps(20, "make")["ran"])
    assert [row[5] for row in growing()["calls"]] == [21]
    assert len(lines_read) <= 5


def test_codexs_saved_prefix_holds_after_the_bookmark_which_does_not_keep_it(growing, whole):
    command = f"deploy {SECRET}"
    append(Codex, [Codex.first, *codex_steps(0, command)["always"], *codex_steps(1, "make")["ran"]])
    growing()
    append(Codex, codex_steps(2, command)["aborted"])
    assert (taken := growing()) == whole()
    assert [row.answer for row in taken["answers"].values()] == ["approve"]
    assert SECRET.encode() not in growing.path.read_bytes()
