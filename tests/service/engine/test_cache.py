"""A large ledger's past is learned again in the background, and no blocker is answered from the old one."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest

from resolver.evidence.coverage import SETTLING, cover, is_settled
from resolver.evidence.index import Memory
from resolver.types.blocker import Answer, Blocker
from service.base.home import Home
from service.engine import cache
from service.engine.engine import Behind, Desk
from tests.benchmarks.workload import answered, history
from tests.support.inprocess import OWNER, running
from tests.support.precedents import LONG_AGO, merge, row, weigh


def fill(desk):
    merge(desk, history(600))
    merge(desk, [row("cargo test", id=f"cargo{number}") for number in range(3)])
    merge(desk, [row(f"npm test -- case{number}") for number in range(70)])
    desk.catch_up()


@pytest.fixture
def desk(tmp_path):
    with closing(Desk(Home(tmp_path, tmp_path))) as desk:
        fill(desk)
        desk.leaves_chores = True
        yield desk


def test_only_the_blockers_that_a_retraction_bears_on_wait_for_it(desk):
    desk.precedents.retract("cargo0")
    assert weigh(desk, "npm test").settled
    with pytest.raises(Behind):
        weigh(desk, "cargo test")
    desk.recall.chore()()()
    weighing = weigh(desk, "cargo test")
    assert not weighing.settled
    assert "cargo0" not in [match.precedent.id for match in weighing.matches]


def test_an_old_refusal_holds_up_the_very_same_request_and_not_its_settled_neighbours(desk):
    merge(desk, [row("npm test -- slow", "skip", at=LONG_AGO)])
    assert weigh(desk, "npm test -- quick").settled
    with pytest.raises(Behind):
        weigh(desk, "npm test -- slow")


def test_an_amendment_to_a_recent_answer_holds_up_its_whole_shape(desk):
    desk.precedents.amend(desk.precedents.page(1, 20)[0].id, Answer(answer="skip"), time.time())
    with pytest.raises(Behind):
        weigh(desk, "npm test")


def test_a_sweeping_change_holds_up_everything(desk):
    merge(desk, history(50, "older"))
    with pytest.raises(Behind):
        weigh(desk, "npm test")


def test_what_changes_during_a_chore_is_not_lost(desk):
    desk.precedents.retract("cargo0")
    desk.follow()
    adopt = desk.recall.chore()()
    merge(desk, [row("npm test", "skip")])
    desk.follow()
    desk.precedents.retract("cargo1")
    desk.follow()
    adopt()
    with pytest.raises(Behind):
        weigh(desk, "cargo test")
    desk.recall.chore()()()
    assert [one.id for one in weigh(desk, "cargo test").cited] == ["cargo2"]
    assert not weigh(desk, "npm test").settled


def test_a_relearned_memory_weighs_as_a_restarted_one_does(desk):
    desk.recall.memory.index.refresh()
    old = desk.precedents.page(300)
    for one in old[::40]:
        desk.precedents.retract(one.id)
    desk.precedents.amend(old[205].id, Answer(answer="takeover"), time.time())
    merge(desk, history(20, "older"))
    desk.catch_up()
    with closing(Desk(desk.home)) as restarted:
        for fields, _ in islice(answered("probes"), 100):
            ours, theirs = desk.weigh(Blocker(**fields)), restarted.weigh(Blocker(**fields))
            assert (ours.covers, ours.odds, ours.supported) == (theirs.covers, theirs.odds, theirs.supported)
            assert {one.id for one in old[::40]}.isdisjoint(match.precedent.id for match in ours.matches)


def test_the_quick_test_for_settled_agrees_with_the_cover(desk):
    memory = Memory()
    for precedent in desk.precedents.since(cache.Mark(), desk.rules).changed.values():
        for step in (request := precedent.request).steps:
            assert is_settled(step, request, memory.records) == (cover(step, request, memory.records).kind in SETTLING)
        memory.learn(precedent)


def test_the_daemon_answers_others_while_one_blocker_waits_for_the_chore(tmp_path, monkeypatch):
    with running(tmp_path / "home") as app, ThreadPoolExecutor(1) as pool:
        app.run(app.daemon.at_desk, fill, app.desk)
        began, may_end = threading.Event(), threading.Event()

        def slowly(*arguments):
            began.set()
            may_end.wait(60)
            return Memory(*arguments)

        monkeypatch.setattr(cache, "Memory", slowly)
        assert app.http.delete("/v1/precedents/cargo0", headers=OWNER).status_code == 200
        waiting = pool.submit(app.post, "cargo test")
        assert began.wait(60)
        assert app.post("npm test")["basis"] == "settled"
        assert not waiting.done()
        may_end.set()
        assert waiting.result()["basis"] != "settled"
        assert "cargo0" not in waiting.result()["precedents"]
