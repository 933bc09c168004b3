"""After the risk rules change, precedents are assessed again in the background, and nothing rests on an old shape."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice

import pytest

from ledger.derive import Rules
from ledger.forgetting import erase
from ledger.lookup import by_id
from ledger.reading import Reading
from ledger.tables import PrecedentRow
from resolver.types.blocker import Blocker
from service.base.home import Home
from service.engine import cache
from service.engine.engine import CacheStale, Engine
from tests.benchmarks.workload import answered, history
from tests.faults.support import sql
from tests.support.inprocess import AGENT, running
from tests.support.person import PROJECT
from tests.support.precedents import LONG_AGO, merge, row, weigh
from tests.support.processes import eventually

RAISED = '[[rule]]\nid = "slow"\nbecause = "is slow"\ncommand = "cargo test"\nscore = 0.8\nmatches = ["cargo test"]\n'


@pytest.fixture
def folder(home, monkeypatch):
    """A ledger from an earlier release, whose oldest answers are about cargo."""
    monkeypatch.setattr(cache, "_REASSESSED_AT_ONCE", 50)
    with closing(Engine(Home(home, home))) as engine:
        merge(engine, [row("cargo test", id=f"cargo{number}", at=LONG_AGO) for number in range(3)])
        merge(engine, [row("cargo bench", "skip", always=True, at=LONG_AGO), row("make docs", id="docs", at=LONG_AGO)])
        merge(engine, history(400))
    sql(home / "ledger.db", "UPDATE precedents SET rules = 'older'")
    return home


@pytest.fixture
def engine(folder):
    with closing(Engine(Home(folder, folder))) as engine:
        engine.rebuilds_in_background = True
        yield engine


def rebuild_once(engine):
    engine.refresh()
    engine.next_rebuild().run()


def once_it_goes_ahead(engine, command):
    while True:
        try:
            return weigh(engine, command)
        except CacheStale:
            rebuild_once(engine)


def had_the_shape_of(engine, id, command):
    request = engine.rules.features_of(Blocker(command=command, project=PROJECT)).to_json()
    with engine.database.writing() as session:
        by_id(session, PrecedentRow, id).request = request


def test_only_what_the_person_must_decide_goes_ahead_before_the_end(engine):
    assert weigh(engine, "git push --force").case.assessment.hard_rule
    assert engine.outdated_precedents
    assert once_it_goes_ahead(engine, "cargo test").settled
    assert sql(engine.home.ledger, "SELECT DISTINCT rules FROM precedents") == [(engine.rules.fingerprint,)]


def test_an_approval_that_only_had_this_shape_under_the_old_rules_settles_nothing(engine):
    engine.precedents.retract("cargo0")
    had_the_shape_of(engine, "docs", "cargo test")
    assert not once_it_goes_ahead(engine, "cargo test").settled


def test_a_refused_chain_is_not_put_down_to_a_part_that_only_looks_unsettled(engine):
    push = "git push origin feature-{}".format
    merge(engine, [row(push("y")) for _ in range(3)] + [row(f"cargo test && {push('x')}", "skip")])
    merge(engine, [row(push("y")) for _ in range(5)])
    engine.refresh_blocking()
    engine.home.config.write_text(RAISED.replace("0.8", "0.25"))
    assert once_it_goes_ahead(engine, push("x")).supported is None


def test_corrections_and_another_edit_meanwhile_are_not_lost(engine):
    engine.refresh_blocking()
    # A pattern like this could be about any request, so the work takes several batches.
    engine.home.config.write_text('[[rule]]\nid = "all"\nbecause = "is slow"\nwords = "."\nscore = 0.8\n')
    for _ in range(3):
        rebuild_once(engine)
    engine.precedents.retract("cargo0")
    engine.home.config.write_text("")
    engine.read_config(is_whole=True)
    assert [one.id for one in once_it_goes_ahead(engine, "cargo test").cited] == ["cargo2", "cargo1"]


def test_after_an_edit_to_the_rules_it_weighs_as_a_restarted_one_does(engine):
    engine.refresh_blocking()
    engine.home.config.write_text(RAISED + RAISED.replace("slow", "npm").replace("cargo", "npm"))
    once_it_goes_ahead(engine, "npm test")
    with closing(Engine(engine.home)) as restarted:
        restarted.refresh_blocking()
        restarted.resolver.index.text_search.refresh()
        for fields, _ in islice(answered("probes"), 100):
            ours, theirs = engine.gather(Blocker(**fields)), restarted.gather(Blocker(**fields))
            assert (ours.covers, ours.odds) == (theirs.covers, theirs.odds)
            assert [one.precedent for one in ours.matches] == [one.precedent for one in theirs.matches]


def test_a_repeated_request_is_assessed_once_and_keeps_its_own_run(engine):
    merge(engine, [row("zig build", session=session) for session in "abc"])
    stored = list(Reading(engine.database, engine.rules))[-3:]
    sql(engine.home.ledger, "UPDATE precedents SET rules = 'older'")
    assessed = []
    rules = replace(engine.rules, blind_case_of=lambda one: assessed.append(one) or engine.rules.blind_case_of(one))
    assert list(Reading.among(engine.database, rules, "id", [one.id for one in stored])) == stored
    assert (len(assessed), len({one.features.run for one in stored})) == (1, 3)


def test_what_is_forgotten_meanwhile_is_not_written_back(engine):
    reading = Reading.among(engine.database, engine.rules, "number", range(1, 6))
    assert "docs" in [one.id for one in reading]
    erase(engine.database, engine.rules, lambda blocker, _: blocker.get("command") == "make docs")
    reading.store()
    assert "docs" not in sql(engine.home.ledger, "SELECT request FROM precedents WHERE id = 'docs'")[0][0]


def test_the_daemon_serves_the_person_meanwhile(folder, monkeypatch):
    may_go_on, rederive = threading.Event(), Rules.rederive
    monkeypatch.setattr(Rules, "rederive", lambda *arguments: may_go_on.wait(60) and rederive(*arguments))
    with running(folder) as app, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(app.post, "cargo bench")
        assert app.owner("status")["rereading"] == 405
        assert app.answer(app.post("git push --force")["id"], "skip").status_code == 200
        assert not waiting.done()
        may_go_on.set()
        assert waiting.result()["answer"] == "skip"
        assert app.owner("status")["rereading"] == 0


def test_a_damaged_row_is_named_and_approves_nothing(folder):
    sql(folder / "ledger.db", "UPDATE precedents SET blocker = '{' WHERE answer = 'skip'")
    with running(folder) as app:
        refused = app.http.post("/v1/blockers", json={"command": "cargo test", "project": PROJECT}, headers=AGENT)
        assert (refused.status_code, "damaged row" in refused.text) == (503, True)
        eventually(lambda: "damaged row" in str(app.owner("status")["problems"]), "the problem to be named")
