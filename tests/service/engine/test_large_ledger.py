"""A large ledger starts from a saved index, and answers early after a change of rules. Neither may approve more."""

import json
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest

from ledger.derive import Rules
from ledger.history import ReplayRow
from ledger.reading import Reading
from resolver.evidence import index, retrieve
from resolver.evidence.in_force import in_force
from resolver.evidence.record import WINDOW
from resolver.types.blocker import Answer, Blocker
from service.base.home import Home
from service.daemon import worker
from service.engine import cache, saved_index
from service.engine.engine import CacheStale, Engine
from service.tasks.harvest import forget
from tests.faults.support import sql
from tests.support.inprocess import running
from tests.support.person import PROJECT
from tests.support.precedents import merge, row, weigh

# Few requests, so that their answers meet: how often each is refused, and its command.
COMMANDS = [
    (0, "npm test"),
    (0.02, "npm test -- slow"),
    (0, "cat README.md"),
    (0.03, "cargo build"),
    (0.03, "make docs"),
    (0.05, "cargo build && npm test"),
    (0.05, "git push origin next"),
    (0.1, "make docs && git push origin next"),
    (0.05, "npm install left-pad"),
    (0.9, "docker compose up"),
    (0.02, "sed -i s/a/b/ src/app.py"),
    (0, "echo done"),
]
PLACES = [{"project": project, "branch": branch} for project in ("/src/a", "/src/b") for branch in ("main", "next")]
PROBES = [Blocker(command=command, **place) for _, command in COMMANDS for place in PLACES]
REACHES = [None, {"what": "exact"}, {"what": "kind", "where": "everywhere"}]


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(cache, "LARGE", 50)
    monkeypatch.setattr(cache, "_FEW", 10)
    monkeypatch.setattr(cache, "_SAVE_AGAIN_SECONDS", 0)
    monkeypatch.setattr(cache, "_REASSESSED_AT_ONCE", 100)


def opened(folder):
    return closing(Engine(Home(folder, folder)))


def generated(seed, size=500):
    random, rows = Random(seed), []
    for place in range(size):
        refused, command = random.choice(COMMANDS)
        fields = {"answer": "skip" if random.random() < refused else "approve", **random.choice(PLACES)}
        if random.random() < 0.01:
            fields |= {"always": True, "reach": random.choice(REACHES)}
        if random.random() < 0.3:
            fields |= {"session": f"s{place // 40}", "said": random.choice(["run the tests", "fix the bug", "push it"])}
        rows.append(ReplayRow(command=command, at=datetime.fromtimestamp(1.6e9 + 60 * place, UTC), **fields))
    return rows


def with_a_grant_taken_back(engine, random):
    grant = random.choice(list(in_force(engine.current_index(), time.time())))
    engine.precedents.take_back(grant.notes(1.6e9 + 60 * 450))


def decided(engine, blocker):
    verdict = engine.check(blocker, None)[1]
    return verdict.automatic and verdict.automatic.answer


def weighed(engine):
    return [(one.covers, one.odds, one.supported) for one in map(engine.gather, PROBES)]


def as_an_earlier_release_read_it(ledger, random):
    """That release took some commands for others, and some refused ones for something else again."""
    stored = sql(ledger, "SELECT number, answer, request FROM precedents")
    steps = {json.loads(request)[0]: json.loads(request)[8] for _, _, request in stored}
    mistaken = {text: random.choice(list(steps.values())) for text in random.sample(sorted(steps), 3)}
    with closing(sqlite3.connect(ledger)) as connection, connection:
        for number, answer, request in stored:
            features = json.loads(request)
            features[8] = mistaken.get(features[0], features[8])
            if answer != "approve" and random.random() < 0.5:
                features[8] = [["unknown", *features[8][0][1:]]]
            update = "UPDATE precedents SET request = ?, rules = 'older' WHERE number = ?"
            connection.execute(update, (json.dumps(features), number))


@pytest.mark.parametrize("seed", range(6))
def test_after_an_upgrade_nothing_is_answered_that_a_full_rebuild_would_ask(tmp_path, seed):
    random, folder = Random(seed), tmp_path / "upgraded"
    with opened(folder) as engine:
        merge(engine, generated(seed))
        with_a_grant_taken_back(engine, random)
        engine.home.config.write_text("read_only = true\n" * (seed % 2))
        right = [decided(engine, probe) for probe in PROBES]
    as_an_earlier_release_read_it(folder / "ledger.db", random)
    with opened(folder) as engine:
        engine.rebuilds_in_background = True
        engine.refresh()
        engine.next_rebuild().run()
        early = [engine.after_waiting(lambda probe=probe: decided(engine, probe)) for probe in PROBES]
        assert engine.outdated_precedents == 500
        assert [probe for probe, ours, full in zip(PROBES, early, right, strict=True) if ours not in (None, full)] == []
        assert "approve" in early
        engine.refresh_blocking()
        assert [decided(engine, probe) for probe in PROBES] == right


EVERYWHERE = {"always": True, "reach": {"what": "kind", "where": "everywhere"}, "project": "/src/other"}
# The command that is always approved, a later refusal, and the request that it stands against.
REFUSED_INDIRECTLY = {
    "a part": ("make docs", ReplayRow(command="make docs", answer="skip", **EVERYWHERE), "cargo test && make docs"),
    "what implies it": ("touch /tmp/a", row("touch /tmp/b", "skip"), "cat /tmp/a"),
}


@pytest.mark.parametrize("refused", REFUSED_INDIRECTLY)
def test_a_refusal_that_had_another_shape_stops_an_early_approval(home, refused):
    approved, refusal, command = REFUSED_INDIRECTLY[refused]
    blocker = Blocker(command=command, project=PROJECT)
    with opened(home) as engine:
        merge(engine, [*[row("cargo test", always=True)] * 60, row(approved, always=True)])
        assert decided(engine, blocker) == "approve"
        merge(engine, [refusal])
        assert decided(engine, blocker) is None
    reshaped = "json_set(request, '$[8][0][0]', 'unknown', '$[8][0][5]', NULL)"
    sql(
        home / "ledger.db",
        f"UPDATE precedents SET rules = 'older', request = iif(answer = 'skip', {reshaped}, request)",
    )
    with opened(home) as engine:
        engine.rebuilds_in_background = True
        engine.refresh()
        engine.next_rebuild().run()
        assert engine.after_waiting(lambda: decided(engine, blocker)) is None


@pytest.fixture
def upgraded(home):
    with opened(home) as engine:
        merge(engine, [row("cargo test")] * 60 + [row("docker compose up", "skip")] * 5)
    sql(home / "ledger.db", "UPDATE precedents SET rules = 'older'")
    return home


def test_a_refusal_meanwhile_counts_at_once(upgraded):
    with opened(upgraded) as engine:
        engine.rebuilds_in_background, blocker = True, Blocker(command="cargo test", project=PROJECT)
        engine.refresh()
        rebuild = engine.next_rebuild()
        exceptions = rebuild.compute()
        merge(engine, [row("cargo test && zig build", "skip")])
        engine.refresh()
        rebuild.apply(exceptions)
        with pytest.raises(CacheStale):
            decided(engine, blocker)
        merge(engine, [row("cargo test", id=id) for id in "abc"])
        assert (decided(engine, blocker), engine.is_rereading) == ("approve", True)


def test_an_index_too_large_for_two_makes_way_and_only_a_written_skip_goes_ahead(upgraded, monkeypatch):
    monkeypatch.setattr(cache, "_TOO_LARGE_FOR_TWO", 60)
    (upgraded / "config.toml").write_text('[[rule]]\nid = "no"\nbecause = "no"\ncommand = "make"\nanswer = "skip"\n')
    test, make = (Blocker(command=command, project=PROJECT) for command in ("cargo test", "make"))
    with opened(upgraded) as engine:
        engine.rebuilds_in_background = True
        engine.refresh()
        while engine.outdated_precedents:
            engine.next_rebuild().run()
        relearning = engine.next_rebuild()
        assert (engine.after_waiting(lambda: decided(engine, test)), decided(engine, make)) == (None, "skip")
        relearning.run()
        assert (decided(engine, test), engine.is_rereading) == ("approve", False)


def test_a_correction_is_waited_for_unless_learning_everything_takes_long(saved, monkeypatch):
    with opened(saved) as engine:
        engine.refresh()
        engine.rebuilds_in_background = True
        engine.precedents.retract(engine.precedents.page(1)[0].id)
        with pytest.raises(CacheStale):
            engine.after_waiting(lambda: decided(engine, PROBES[0]))
        monkeypatch.setattr(cache, "_SLOW_TO_LEARN", 100)
        assert engine.after_waiting(lambda: engine.check(PROBES[0], None))[1].asked_because == "rereading"


def test_only_an_agent_with_nobody_to_ask_waits_for_the_end(upgraded, monkeypatch):
    may_go_on, rederive = threading.Event(), Rules.rederive
    monkeypatch.setattr(Rules, "rederive", lambda *arguments: may_go_on.wait(60) and rederive(*arguments))
    monkeypatch.setattr(worker, "_PATIENCE", 0.01)
    with running(upgraded) as app:
        asked = app.post("docker compose up")
        assert (asked["status"], asked["asked_because"]) == ("pending", "rereading")
        assert "being learned again" in asked["why"]
        threading.Timer(0.2, may_go_on.set).start()
        assert app.post("docker compose up", unattended=True)["answer"] == "skip"


def test_a_blocker_does_not_wait_once_more_to_learn_whether_a_limit_matters(upgraded):
    with opened(upgraded) as engine:
        engine.rebuilds_in_background = True
        assert engine.may_approve_change(Blocker(command="cargo test", project=PROJECT), None)


def test_a_blocker_that_has_waited_does_not_wait_for_the_search_too(home, monkeypatch):
    monkeypatch.setattr(cache, "_LONG_BACKLOG", 10)
    with opened(home) as engine:
        merge(engine, [row(f"zig build-{number}") for number in range(60)])
        engine.rebuilds_in_background, blocker = True, Blocker(command="zig fmt", project=PROJECT)
        with pytest.raises(CacheStale):
            engine.check(blocker, None)
        assert engine.after_waiting(lambda: engine.check(blocker, None))[1].asked_because == "rereading"


@pytest.fixture
def saved(home):
    with opened(home) as engine:
        merge(engine, generated("saved", 200))
        engine.refresh_blocking()
    return home


def without_cache(folder, copy):
    with opened(shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("cache"))) as engine:
        return weighed(engine)


def test_a_start_learns_only_what_came_after_the_saved_index(saved, tmp_path, monkeypatch):
    with opened(saved) as engine:
        merge(engine, [ReplayRow(command="npm test", answer="skip", **PLACES[0])])
    right, learned, learn = without_cache(saved, tmp_path / "copy"), [], index.PrecedentIndex.learn
    monkeypatch.setattr(index.PrecedentIndex, "learn", lambda self, one: learned.append(one) or learn(self, one))
    with opened(saved) as engine:
        assert (weighed(engine), len(learned)) == (right, 1)
    assert (saved / "cache" / "index").stat().st_mode & 0o077 == 0


def test_an_index_saved_by_a_daemon_that_outlived_an_upgrade_is_not_the_new_releases(home, monkeypatch):
    monkeypatch.setattr(saved_index, "_code", lambda: "old")
    with opened(home) as engine:
        monkeypatch.setattr(saved_index, "_code", lambda: "new")
        merge(engine, [row("cargo test")] * 60)
        engine.refresh_blocking()
        assert (home / "cache" / "index").exists()
        assert saved_index.SavedIndex(engine.database, home / "cache").load() is None


def test_a_save_that_an_answer_spoils_is_made_again(home):
    with opened(home) as engine:
        merge(engine, [row("cargo test")] * 60)
        engine.refresh()
        saving = engine.next_rebuild()
        digest = saving.compute()
        merge(engine, [row("zig build")])
        saving.apply(digest)
        engine.refresh_blocking()
        assert saved_index.SavedIndex(engine.database, home / "cache").load().learned.size == 61


def _amend(engine):
    engine.precedents.amend(engine.precedents.page(1, 3)[0].id, Answer(answer="takeover"), time.time())


CHANGES = {
    "cut short": lambda engine, file: file.write_bytes(file.read_bytes()[:-9]),
    "edited": lambda engine, file: file.write_bytes(file.read_bytes().replace(b"skip", b"skap")),
    "a folder": lambda engine, file: file.unlink() or file.mkdir(),
    "no folder": lambda engine, file: shutil.rmtree(file.parent) or file.parent.touch(),
    "retraction": lambda engine, file: [engine.precedents.retract(one.id) for one in engine.precedents.page(30)],
    "amendment": lambda engine, file: _amend(engine),
    "older rows": lambda engine, file: merge(engine, generated("older", 5)),
    "boundary": lambda engine, file: engine.home.config.write_text('[[boundary]]\nid="b"\nbecause="b"\ncommand="make"'),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_damaged_or_outdated_file_costs_only_time(saved, tmp_path, change):
    with opened(saved) as engine:
        CHANGES[change](engine, saved / "cache" / "index")
    right = without_cache(saved, tmp_path / "copy")
    for _ in ("as it was left", "as it is saved anew"):
        with opened(saved) as engine:
            engine.refresh_blocking()
            assert weighed(engine) == right


def test_an_index_is_not_used_with_a_ledger_from_before_it(home, tmp_path):
    with opened(home) as engine:
        merge(engine, generated("first", 100))
    shutil.copy(home / "ledger.db", tmp_path / "backup.db")
    with opened(home) as engine:
        merge(engine, [row("zig build")] * 3)
        engine.refresh_blocking()
    shutil.copy(tmp_path / "backup.db", home / "ledger.db")
    with opened(home) as engine:
        merge(engine, [row("zig fmt")] * 3)
        assert [weigh(engine, one).settled for one in ("zig build", "zig fmt")] == [False, True]


@pytest.mark.parametrize("is_meanwhile", [False, True])
def test_what_is_forgotten_is_in_no_saved_index(home, is_meanwhile):
    with opened(home) as engine:
        merge(engine, [*generated("kept", 60), ReplayRow(command="zig swordfish", project="/src/z", answer="skip")])
        engine.refresh()
        saving = engine.next_rebuild()
        digest = saving.compute()
        if not is_meanwhile:
            saving.apply(digest)
        assert any(b"swordfish" in file.read_bytes() for file in engine.home.cache.iterdir())
        forget(engine, source=None, project=Path("/src/z"), dry_run=False)
        saving.apply(digest)
    assert not any(b"swordfish" in file.read_bytes() for file in home.glob("cache/*"))


@pytest.mark.parametrize("seed", range(2))
def test_shortened_records_weigh_as_whole_ones_do(home, monkeypatch, seed):
    with opened(home) as engine:
        merge(engine, generated(seed, 2000))
        with_a_grant_taken_back(engine, Random(seed))
        whole, said = weighed(engine), [engine.check(one, None)[1].actions for one in PROBES]
        longest = len(engine.resolver.index.records.shapes["/src/a"]["npm run test"].entries)
    monkeypatch.setattr(index, "_SHORTENED_EVERY", 50)
    with opened(home) as engine:
        assert (weighed(engine), [engine.check(one, None)[1].actions for one in PROBES]) == (whole, said)
        records = engine.resolver.index.records.shapes["/src/a"].values()
        assert longest > WINDOW
        assert any(len(one.entries) == WINDOW < one.size for one in records)


def test_an_ended_always_skip_stays_ended_however_many_answers_follow(home, monkeypatch):
    monkeypatch.setattr(index, "_SHORTENED_EVERY", 10)
    with opened(home) as engine:
        skip = row("npm test -- slow", "skip", always=True, reach={"what": "exact"})
        merge(engine, [skip, row("npm test -- slow"), *[row("npm test")] * 100])
        assert weigh(engine, "npm test -- slow").supported == "approve"


def test_the_search_keeps_the_latest_requests_and_a_fit_from_before_is_not_adopted(home, monkeypatch):
    monkeypatch.setattr(retrieve, "_SEARCHED", 4)
    with opened(home) as engine:
        merge(engine, [row(f"zig {word}") for word in ("one", "two", "three", "four", "five", "one", "six")])
        *earlier, last = Reading(engine.database, engine.rules)
    search = retrieve.TextSearch()
    for precedent in earlier:
        search.add(precedent)
    fit, adopt = search.refit()
    search.add(last)
    adopt(fit())
    found = [search.search(one.features, 1) for one in earlier]
    assert [bool(one) and one[0].similarity == 1 for one in found] == [True, False, False, True, True, True]
