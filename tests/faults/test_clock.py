"""A clock that jumps, and a laptop that sleeps, which to a program is a jump forwards."""

import time
from datetime import datetime, timedelta

import pytest
from apscheduler.schedulers import base

from ledger.backups import back_up_if_due, backups_in
from tests.faults.support import FIXTURES
from tests.support.inprocess import OWNER, running
from tests.support.processes import eventually

DAY, YEAR = 86_400, 365 * 86_400


@pytest.fixture
def jump(app, monkeypatch):
    """Moves the daemon's clock and its scheduler's together."""

    class Jumping(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(seconds=app.skew)

    monkeypatch.setattr(base, "datetime", Jumping)
    return lambda seconds: setattr(app, "skew", app.skew + seconds)


@pytest.mark.parametrize("seconds", [3 * DAY, 30 * YEAR])
def test_after_a_sleep_what_waited_has_expired_and_releases_nobody(app, jump, seconds):
    first, second = app.post("make one")["id"], app.post("make two")["id"]
    jump(seconds)
    late = app.answer(first).json()
    assert (late["status"], late["answer"], app.get(second)["status"]) == ("expired", None, "expired")
    third = app.post("make three")["id"]
    jump(2 * DAY)
    eventually(lambda: app.get(third)["status"] == "expired", "the scheduler to go on")


def test_jobs_go_on_after_the_clock_is_set_back(app, jump):
    jump(-YEAR)
    app.home.config.write_text('[pending]\nexpire_after = "0.1s"')
    id = app.post()["id"]
    eventually(lambda: app.get(id)["status"] == "expired", "the scheduler to go on")


def test_a_blocker_from_before_the_clock_was_set_back_is_still_reminded_of(app, jump):
    app.home.config.write_text('[pending]\nremind_after = "0.1s"')
    jump(YEAR)
    id = app.post()["id"]
    jump(-YEAR)
    eventually(lambda: id in app.board.up and app.board.up[id].note == "Reminder", "a reminder")


def test_answers_given_under_a_wrong_clock_can_still_be_exported_and_imported(home, cli, tmp_path, monkeypatch):
    with running(home) as app:
        app.skew = 10 * YEAR
        app.answer(app.post()["id"], always=True)
        app.skew = 0
        app.http.put(
            f"/v1/precedents/{app.owner('precedents')['items'][0]['id']}",
            json={"answer": "approve"},
            headers=OWNER,
        ).raise_for_status()
        app.teach(answer="skip", times=1)
    (tmp_path / "rows.jsonl").write_text(cli("export").out)
    monkeypatch.setenv("DECISIS_HOME", str(tmp_path / "another"))
    assert cli("import", tmp_path / "rows.jsonl").err == ""
    assert [one["answer"] for one in cli("export").lines] == ["approve", "skip"]


def test_a_backup_from_the_future_does_not_flush_out_the_others(tmp_path):
    def back_up(now):
        return back_up_if_due(FIXTURES / "format-0001/ledger.db", tmp_path / "backups", every=DAY, keep=4, now=now)

    now = time.time()
    yesterday, _, today = back_up(now - DAY - 1), back_up(now + YEAR), back_up(now)
    assert [back_up(now + minutes * 60) for minutes in range(1, 9)] == [None] * 8
    assert list(backups_in(tmp_path / "backups", now))[-2:] == [yesterday.with_suffix(".db.gz"), today]
