import json
from contextlib import closing

import pytest

from service.base.home import Home
from service.engine.engine import Engine
from service.tasks import gain as gaining
from tests.support.connecting import user, write
from tests.support.transcripts import BY_RULE, START, YES, Transcript

__all__ = ["user"]

LATER = START + 10 * 86_400
INIT = ("init", "--yes", "--no-agents", "--no-service", "--no-notify")


@pytest.fixture(autouse=True)
def small_history(monkeypatch):
    monkeypatch.setattr(gaining, "FEWEST_PROMPTS", 1)


def ran(log, command, times=1, **fields):
    for _ in range(times):
        log.call(command, **fields)
    return log


@pytest.fixture
def week(user):
    """An empty last week, after days on which the tests ran often."""
    ran(Transcript("earlier"), "cargo test", 50)
    return Transcript("later", at=LATER)


@pytest.fixture
def measure(cli):
    def run(*flags):
        assert cli("harvest", "--yes", *flags).code == 0
        with closing(Engine(Home.find(), None)) as engine:
            return gaining.measure(engine, lambda items, *_: items)

    return run


def test_a_call_that_the_agent_would_not_ask_about_is_no_saved_prompt(week, user, measure):
    write(user / ".claude/settings.json", json.dumps({"permissions": {"allow": ["Bash(cargo build:*)"]}}))
    edit = {"file_path": "/work/shop/a.py"}
    week.call("git status").call(edit, tool="Read").call("cargo build").call("cargo test", **BY_RULE)
    week.call("cargo build && cargo test").call(edit, tool="Edit")
    week.row("user", "Go on with the cart", permissionMode="acceptEdits").call(edit, tool="Edit").call("cargo test")
    week.row("user", "Now the till", permissionMode="bypassPermissions").call("cargo test").call("make", **YES)
    gain = measure()
    assert gain.unasked == {"free": 2, "allowed": 1, "mode": 3}
    assert (gain.calls, gain.prompts, gain.proved, gain.without_mode) == (10, 4, 1, 2)


def test_only_the_routine_of_earlier_days_counts_and_only_once_confirmed(week, measure):
    ran(ran(week, "cargo test", 3), "git commit -m cart", 3)
    gain = measure()
    assert (gain.as_set_up.asked, gain.with_routine.asked) == (6, 3)
    gain = measure("--accept")
    assert (gain.as_set_up.asked, gain.with_routine) == (3, None)
    assert not any("cargo" in shape for shapes in gain.as_set_up.left.values() for shape in shapes)


def test_limits_hard_rules_and_wrong_approvals_are_shown(week, measure):
    week.call("git push --force").refuse("cargo test")
    Transcript("third", at=LATER + 3600).row("user", "Don't run the tests").call("ls").call("cargo test")
    outcome = measure("--accept").as_set_up
    assert (set(outcome.left), outcome.approved_refusals) == ({"under a hard rule", "against what you had said"}, 1)


def test_init_ends_with_the_gain_and_records_nothing(week, cli):
    ran(week, "cargo test", 2).call("cargo publish")
    cli("harvest", "--yes", "--accept")
    before = cli("export").out
    shown = " ".join(cli(*INIT).out.split())
    assert "asked 1 of 3 times, 67% fewer" in shown
    assert "the logs show only that the call ran" in shown
    assert (cli("export").out, "cargo" in cli("log").out) == (before, False)


def test_init_says_when_it_cannot_measure(cli, user):
    assert "no calls to measure on" in " ".join(cli(*INIT).out.split())
    ran(Transcript(), "cargo test", 3)
    assert "too little history" in cli(*INIT).out
    assert "Left out, since it is measured" in cli(*INIT, "--no-harvest").out


def test_a_forgotten_project_is_not_read(week, cli, measure):
    week.call("cargo test")
    Transcript("other", cwd="/work/secret", at=LATER).call("make")
    cli("forget", "--project", "/work/secret", "--yes")
    assert measure().calls == 1
