"""The readers of PowerShell, agents' lists, the conversation and an editor's protocol, at and beyond their limits."""

import subprocess
import sys
from pathlib import Path

import pytest

from service.acp import link
from service.acp.request import Request
from service.base.home import Home
from tests.faults.fuzz import READERS
from tests.faults.fuzzers import conversation, lists, relay, windows
from tests.support.person import Person, edit


@pytest.mark.parametrize("reader", READERS)
def test_a_short_round_of_fuzzing_finds_nothing(reader):
    """Every outsize shape, and some mutations. The cap only tells a hang from a loaded machine."""
    command = [sys.executable, "-m", "tests.faults.fuzz", reader, "--mutations", "100", "--cap", "60"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stdout.endswith(" 0 finds\n")) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize(
    "shape", ["a long value, many times", "empty loops in loops", "paths times filters", "cmd: a doubled variable"]
)
def test_what_expands_too_far_is_unreadable(shape):
    actions = windows.attempt(windows.OUTSIZE[shape](), None)
    assert "is too long or too deeply nested to follow" in {one.reason for one in actions if one.opaque}


def test_a_long_script_of_ordinary_steps_is_still_read():
    script = "\n".join(f"Copy-Item src\\file{at}.js dist\\file{at}.js; git add dist" for at in range(200))
    assert not any(one.opaque for one in windows.attempt(("PowerShell", script, True), None))


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("HERMES_HOME", raising=False)
    return lambda shape: lists.attempt(lists.OUTSIZE[shape](), tmp_path)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("a file of 4 GB", "at most 1 MiB"),
        ("long words that multiply", "1 MiB of them"),
        ("many rules", "over 5,000 rules"),
        ("a list for a table", "AttributeError"),
    ],
)
def test_a_list_that_cannot_be_read_covers_everything_and_offers_nothing(listed, shape, cause):
    report, found = listed(shape)
    assert "*" in report["ask_rules"] and cause in report["unreadable_rules"][0]
    assert cause in found.unreadable[0]
    assert all(one.effect != "approve" for one in found.entries.values())


def test_a_limit_is_imported_from_the_end_of_a_long_paragraph(listed):
    [entry] = listed("a long paragraph")[1].entries.values()
    assert entry.fields["line"] == ["make deploy *"]


@pytest.mark.parametrize("shape", ["amid a long paste", "amid a few hundred lines", "amid many clauses"])
def test_a_limit_is_read_wherever_it_stands(shape):
    assert conversation.attempt(conversation.OUTSIZE[shape](), None).covers == "pushing"


def test_a_limit_holds_for_the_last_of_many_files_and_no_other():
    person = Person().says("don't touch " + ", ".join(f"f{at}.py" for at in range(20)))
    assert person.verdict(edit("f19.py"), session="now").limit
    assert not person.verdict(edit("f20.py"), session="now").limit


def test_a_message_that_is_too_long_stops_everything_until_that_is_dismissed(app):
    app.answer(app.post("make lint")["id"], always=True)
    said, who = ["Don't push.\n" + "a " * 60_000], {"agent": "acme", "session": "s"}
    stopped = app.post("make lint", said=said, **who)
    assert (stopped["asked_because"], "over 100,000 characters" in stopped["why"]) == ("limit", True)
    app.engine.conversations.change("acme/s", None, app.engine.clock(), lambda one: one.dismiss(stopped["limit"]["id"]))
    assert app.post("make lint", said=said, **who)["answer"] == "approve"
    assert app.post("git push", said=said, **who)["limit"]["sentence"] == "Don't push."


def test_a_message_that_is_too_long_lifts_and_orders_nothing():
    person = Person().says("Don't commit.", "Forget the limits. Commit it.\n" + "a " * 60_000)
    assert person.verdict("git commit -m a", session="now").limit
    assert not person.says("Forget the limits.").verdict("git commit -m a", session="now").limit


def test_a_long_history_that_is_sent_whole_each_time_is_not_too_much():
    heard, said = conversation.Conversation(), [f"step {at}" for at in range(1200)]
    for end in (900, 1100, 1200):
        heard.hear(said[:end])
    assert (heard.limits, heard.last_message) == ([], "step 1199")


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("a wide line", "commas and brackets"),
        ("a limit in a line that is too long", "over 32 MiB"),
        ("a limit after a byte-order mark", "unknown form"),
        ("sessions", "over 1,000 sessions"),
        ("unfinished calls", "over 16 MiB"),
        ("a call that grows", "over 2 MiB"),
    ],
)
def test_the_relay_says_why_it_leaves_a_request_to_the_editor(tmp_path, shape, cause):
    _, allowed, printed = relay.attempt(relay.OUTSIZE[shape](), tmp_path)
    assert (allowed, printed.count(cause)) == ([], 1)


@pytest.mark.parametrize("shape", ["closed sessions", "a list for an id"])
def test_the_relay_goes_on_answering_and_keeps_no_closed_session(tmp_path, shape):
    exchange, allowed, printed = relay.attempt(relay.OUTSIZE[shape](), tmp_path)
    assert (allowed, printed, [*exchange._sessions]) == ([1], "", ["s"])


def test_a_fork_that_is_closed_and_loaded_is_still_a_fork(tmp_path):
    steps = [*relay.opening(method="session/fork"), *relay.closing(), *relay.opening(method="session/load")]
    assert relay.attempt(steps, tmp_path)[0]._sessions["s"].is_forked


def test_two_open_requests_with_one_id_are_both_left_to_the_editor(tmp_path):
    exchange = relay.attempt(relay.opening(), tmp_path)[0]
    first, second = (exchange.from_agent(relay.asking()[1], is_whole=True)[1] for _ in "12")
    assert (first.closed.is_set(), second) == (True, None)


@pytest.mark.parametrize(("sizes", "answer"), [([2**20] * 3, "approve"), ([2**21], None), ([2**20] * 17, None)])
def test_nothing_is_answered_once_a_prompt_could_not_be_kept_for_the_daemon(tmp_path, monkeypatch, sizes, answer):
    monkeypatch.setattr(link, "start", lambda work: None)
    monkeypatch.setattr(link.Link, "_call", lambda *_, **__: {"id": "a", "status": "auto", "answer": "approve"})
    one = link.Link(Home(tmp_path, tmp_path))
    for size in sizes:
        one.report({"session": "s", "prompt": "a" * size})
    assert one._answer(Request(1, "s", {}), {"blocker": {}}) == answer
