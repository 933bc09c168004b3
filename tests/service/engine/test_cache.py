"""A large ledger's past is learned again in the background, and no blocker is answered from the old one."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest

from ledger.reading import Reading
from resolver.evidence.coverage import SETTLING, cover, is_settled
from resolver.evidence.index import PrecedentIndex
from resolver.types.blocker import Answer, Blocker
from service.base.home import Home
from service.engine import cache
from service.engine.engine import CacheStale, Engine
from tests.benchmarks.workload import answered, history
from tests.support.inprocess import OWNER, running
from tests.support.precedents import LONG_AGO, merge, row, weigh


def fill(engine):
    merge(engine, history(600))
    merge(engine, [row("cargo test", id=f"cargo{number}") for number in range(3)])
    merge(engine, [row(f"npm test -- case{number}") for number in range(70)])
    engine.refresh_blocking()


@pytest.fixture
def engine(tmp_path):
    with closing(Engine(Home(tmp_path, tmp_path))) as engine:
        fill(engine)
        engine.rebuilds_in_background = True
        yield engine


def test_a_blocker_waits_until_a_retraction_is_learned(engine):
    engine.precedents.retract("cargo0")
    with pytest.raises(CacheStale):
        weigh(engine, "cargo test")
    engine.next_rebuild().run()
    evidence = weigh(engine, "cargo test")
    assert not evidence.settled
    assert "cargo0" not in [match.precedent.id for match in evidence.matches]


def test_an_old_refusal_counts_once_it_is_learned(engine):
    merge(engine, [row("npm test -- slow", "skip", at=LONG_AGO)])
    with pytest.raises(CacheStale):
        weigh(engine, "npm test -- slow")
    engine.next_rebuild().run()
    assert weigh(engine, "npm test -- quick").settled
    assert not weigh(engine, "npm test -- slow").settled


def test_a_blocker_waits_until_an_amendment_is_learned(engine):
    engine.precedents.amend(engine.precedents.page(1, 20)[0].id, Answer(answer="skip"), time.time())
    with pytest.raises(CacheStale):
        weigh(engine, "npm test")


def test_a_blocker_waits_until_imported_history_is_learned(engine):
    merge(engine, history(50, "older"))
    with pytest.raises(CacheStale):
        weigh(engine, "npm test")


def test_what_changes_during_a_rebuild_is_not_lost(engine):
    engine.precedents.retract("cargo0")
    engine.refresh()
    rebuild = engine.next_rebuild()
    result = rebuild.compute()
    merge(engine, [row("npm test", "skip")])
    engine.refresh()
    engine.precedents.retract("cargo1")
    engine.refresh()
    rebuild.apply(result)
    with pytest.raises(CacheStale):
        weigh(engine, "cargo test")
    engine.next_rebuild().run()
    assert [one.id for one in weigh(engine, "cargo test").cited] == ["cargo2"]
    assert not weigh(engine, "npm test").settled


def test_a_relearned_index_weighs_as_a_restarted_one_does(engine):
    engine.resolver.index.text_search.refresh()
    old = engine.precedents.page(300)
    for one in old[::40]:
        engine.precedents.retract(one.id)
    engine.precedents.amend(old[205].id, Answer(answer="takeover"), time.time())
    merge(engine, history(20, "older"))
    engine.refresh_blocking()
    with closing(Engine(engine.home)) as restarted:
        for fields, _ in islice(answered("probes"), 100):
            ours, theirs = engine.gather(Blocker(**fields)), restarted.gather(Blocker(**fields))
            assert (ours.covers, ours.odds, ours.supported) == (theirs.covers, theirs.odds, theirs.supported)
            assert {one.id for one in old[::40]}.isdisjoint(match.precedent.id for match in ours.matches)


def test_the_quick_test_for_settled_agrees_with_the_cover(engine):
    index = PrecedentIndex()
    for precedent in Reading(engine.database, engine.rules):
        for step in (request := precedent.features).steps:
            assert is_settled(step, request, index.records) == (cover(step, request, index.records).kind in SETTLING)
        index.learn(precedent)


def test_the_daemon_serves_the_person_while_a_blocker_waits_for_the_rebuild(tmp_path, monkeypatch):
    with running(tmp_path / "home") as app, ThreadPoolExecutor(1) as pool:
        app.run(app.daemon._worker.run, fill, app.engine)
        began, may_end = threading.Event(), threading.Event()

        def slowly(*arguments):
            if arguments:
                began.set()
                may_end.wait(60)
            return PrecedentIndex(*arguments)

        monkeypatch.setattr(cache, "PrecedentIndex", slowly)
        assert app.http.delete("/v1/precedents/cargo0", headers=OWNER).status_code == 200
        waiting = pool.submit(app.post, "cargo test")
        assert began.wait(60)
        assert app.owner("precedents")["total"] == 672
        assert not waiting.done()
        may_end.set()
        assert waiting.result()["basis"] != "settled"
        assert "cargo0" not in waiting.result()["precedents"]
