"""What the views keep between visits equals a fresh computation, whatever happens to the ledger."""

# The fixture is imported.
# ruff: noqa: F811

import gzip
import json
import shutil
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import pytest

from ledger import blocks, compaction
from ledger.answer_groups import AnswerGroups, Automatic, answers_in
from ledger.backups import copy_database
from ledger.database import Database
from ledger.forgetting import erase
from ledger.overview import rows_as_json, work_between
from ledger.restoring import restore
from ledger.review import all_unreviewed, answered_between, count_overruled, mark_reviewed, mark_shown, review
from ledger.review_part import Wanted, review_part
from ledger.scorecard import scorecard
from ledger.uses import count_uses
from service.base.home import Home
from service.engine.engine import Engine
from tests.service.engine.test_figures import SKIP, TEST, engine, live_through_a_history  # noqa: F401
from tests.support.inprocess import running
from tests.support.processes import eventually

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 8)


def views(database, rules, since=0):
    card = scorecard(database, rules, since).model_dump_json()
    # Sums of floats depend on their order.
    figures = json.loads(card, parse_float=lambda text: round(float(text), 6))
    answered = answered_between(database, since, 2**40)
    assert count_overruled(database, since, 2**40) == answered.overruled
    period = work_between(database, since, 2**40), answered.summed()
    return figures, count_uses(database), all_unreviewed(database)[0].lines(), period


def fresh_views(ledger, *arguments):
    """In one block, and through a link, so that what is kept beside the ledger is neither read nor dropped."""
    (link := ledger.parent / "elsewhere" / ledger.name).parent.mkdir(exist_ok=True)
    if not link.exists():
        link.symlink_to(ledger)
    with pytest.MonkeyPatch.context() as patch, closing(Database(link)) as fresh:
        patch.setattr(blocks, "BLOCK", 10**9)
        return views(fresh, *arguments)


def kept_files(engine):
    return sorted((engine.home.ledger.parent / "cache" / "views").glob("*"))


@pytest.mark.parametrize("seed", range(2))
def test_kept_views_equal_fresh_ones_after_every_change(engine, cli, tmp_path, monkeypatch, seed):
    random, rules = Random(seed), engine.rules.fingerprint

    def check():
        expected = fresh_views(engine.home.ledger, rules)
        assert views(engine.database, rules) == expected
        return expected

    submit = engine.submit
    with monkeypatch.context() as patch:
        patch.setattr(
            engine, "submit", lambda *given, **named: (views(engine.database, rules), submit(*given, **named))[1]
        )
        live_through_a_history(engine, random)
    seen = [check()]
    for since in random.sample([one.created_at.timestamp() for one in engine.escalations.page(None, 200)], 3):
        assert views(engine.database, rules, since) == fresh_views(engine.home.ledger, rules, since)

    def changed():
        seen.append(check())
        assert seen[-1] != seen[-2]

    # The rest is done as by another process.
    with closing(Engine(Home.find())) as other:
        open_to_it = [one for one in other.escalations.page("auto", 200) if not one.reply and one.answer == "approve"]
        first, second, third = (one.id for one in random.sample(open_to_it, 3))
        overrules = [other.answer(id, SKIP, "cli", overrule=True).precedent_id for id in (first, second)]
        changed()
        other.precedents.retract(overrules[0])
        changed()
        elsewhere = other.precedents.get(overrules[1]).model_copy(update={"retracted": True, "at": LONG_AGO})
        (file := tmp_path / "elsewhere.jsonl").write_text(elsewhere.to_line())
        assert cli("import", file).code == 0
        changed()
        mark_shown(other.database, [third], {})
        changed()
        mark_reviewed(other.database, review(other.database).until)
        changed()
        mark_reviewed(other.database, LONG_AGO)
        changed()
        monkeypatch.setattr(compaction, "LATEST_KEPT", 30)
        due = compaction.Schedule(engine.clock(), engine.clock())
        assert list(compaction.compaction_steps(other.database, lambda _: compaction.Recognised(0, False), due))
        changed()
        assert seen[-1][0] == seen[-2][0]
        erase(other.database, other.rules, lambda blocker, _: "command" in blocker)
        changed()
        # New rows take the numbers of erased ones.
        for _ in range(2):
            erase(other.database, other.rules, lambda *_: True)
            other.submit(TEST)
            changed()


def test_only_the_last_block_and_one_that_changed_are_read_again_even_by_another_process(engine):
    read = []

    def note(_, block):
        read.append(block["first"])

    def visit():
        read.clear()
        with closing(Database(engine.home.ledger)) as database:
            database.by_block(note)
        return read

    ids = [engine.submit(TEST).escalation.id for _ in range(20)]
    while engine.database.summarise_a_block([note]):
        pass
    assert read == [0, 8]
    assert visit() == [16]
    engine.answer(ids[0], SKIP, "cli", overrule=True)
    assert visit() == [0, 16]
    assert visit() == [16]


def test_damage_to_the_summaries_costs_only_time(engine):
    for _ in range(20):
        engine.submit(TEST)
    expected = views(engine.database, "")
    for damage in (lambda _: b"", lambda data: data[:-9], lambda data: data[:15] + bytes([data[15] ^ 1]) + data[16:]):
        for file in kept_files(engine):
            file.write_bytes(damage(file.read_bytes()))
        assert views(engine.database, "") == expected
    assert {file.stat().st_mode & 0o777 for file in kept_files(engine)} == {0o600}
    shutil.rmtree(folder := kept_files(engine)[0].parent)
    folder.touch()  # nothing can be stored now
    assert views(engine.database, "") == expected
    assert not engine.database.summarise_a_block([answers_in])


def test_no_summary_keeps_what_is_erased_even_while_it_is_being_made(engine):
    def quotes():
        return any(TEST.command.encode() in gzip.decompress(file.read_bytes()) for file in kept_files(engine))

    def overtaken(connection, block):
        answers = answers_in(connection, block)
        with closing(Database(engine.home.ledger)) as other, other.writing() as session:
            session.connection().exec_driver_sql("DELETE FROM escalations")
        return answers

    for erasing in (
        lambda: engine.database.by_block(overtaken),
        lambda: erase(engine.database, engine.rules, lambda *_: True),
    ):
        for _ in range(10):
            engine.submit(TEST)
        views(engine.database, "")
        assert quotes()
        erasing()
        assert not quotes()


def test_a_restored_ledger_that_goes_another_way_meets_no_summary_of_the_old_one(engine, tmp_path):
    ledger, backup = engine.home.ledger, tmp_path / "backup.db"
    ids = [engine.submit(TEST).escalation.id for _ in range(10)]
    copy_database(ledger, backup)
    engine.close()
    for id in ids[:2]:
        restore(backup, ledger, tmp_path / "replaced", engine.clock())
        with closing(Engine(Home.find())) as restored:
            for _ in range(10):
                restored.submit(TEST)
            restored.answer(id, SKIP, "cli", overrule=True)
            assert views(restored.database, "") == fresh_views(ledger, "")


@pytest.mark.parametrize("seed", range(5))
def test_the_first_groups_are_those_of_the_whole_order(seed):
    random = Random(seed)
    rows = [
        Automatic(
            *(number, str(number), 0, ("shop", f"shape {random.randrange(random.randint(1, 40))}", "approve")),
            " ".join(random.choices(["a", "b", "c", "d"], weights=[30, 5, 2, 1], k=3)),
            *(random.choice([0.1, 0.15, 0.3]), random.choice([None, None, "skip"]), random.random() < 0.2, False, 1),
        )
        for number in range(300, 0, -1)
    ]
    answers = AnswerGroups([rows])
    for word in ("", "c"):
        groups = {}
        for line in answers.lines():
            if word in line.request:
                groups.setdefault(line.shape, []).append(line)
        for most in (1, 5, 100):
            found = answers.first_groups(most, lambda one, word=word: word in one.request)
            assert found == (list(groups.values())[:most], len(groups))


def test_a_period_is_found_across_blocks_though_the_clock_went_back(engine):
    start = engine.clock()
    for offset in [*range(30), *range(10, 20), *range(40, 60)]:
        engine.clock = lambda offset=offset: start + offset
        engine.submit(TEST)
    for since, until, count in ((12, 14, 6), (25, 41, 7), (31, 39, 0), (70, 80, 0)):
        times = engine.database, start + since, start + until
        assert sum(group.count for group in answered_between(*times).summed()) == count
        assert sum(work.automatic for work in work_between(*times).values()) == count


def test_a_part_is_the_start_of_the_whole(engine):
    live_through_a_history(engine, Random(0))
    lines = all_unreviewed(engine.database)[0].lines()
    whole = review_part(engine.database, Wanted(groups=100, lines=100))
    assert sorted(map(repr, (line for group in whole.groups for line in group.lines))) == sorted(map(repr, lines))
    assert whole.answers == sum(group.count for group in whole.groups) == engine.scorecard().overall.automatic
    part = review_part(engine.database, Wanted(groups=1, lines=1))
    assert part.groups == [whole.groups[0].model_copy(update={"lines": lines[:1]})]
    assert (part.answers, part.matching_groups) == (whole.answers, len(whole.groups))
    found = review_part(engine.database, Wanted(search="OVERRULED"))
    assert sum(group.count for group in found.groups) == whole.overruled > 0

    rows, newest = (json.loads(b"".join(rows_as_json(engine.database, whole=False, newest=n))) for n in (None, 9))
    assert [row[2] for row in newest["rows"]] == [row[2] for row in rows["rows"][:9]]
    assert all(row in rows["rows"] for row in newest["rows"])


def test_the_daemon_makes_every_summary_before_any_view_is_opened(engine):
    for _ in range(20):
        engine.submit(TEST)
    views(engine.database, "")
    needed = kept_files(engine)
    shutil.rmtree(needed[0].parent)
    with running(engine.home.data_folder):
        eventually(lambda: kept_files(engine) == needed, "the summaries")
