"""What the views keep between visits equals a fresh computation, whatever happens to the ledger."""

# The fixture is imported.
# ruff: noqa: F811

import json
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import pytest

from ledger import blocks, compaction
from ledger.database import Database
from ledger.forgetting import erase
from ledger.overview import rows_as_json, work_between
from ledger.review import all_unreviewed, answered_between, mark_reviewed, mark_shown, review
from ledger.review_part import Wanted, review_part
from ledger.scorecard import scorecard
from ledger.uses import count_uses
from service.base.home import Home
from service.engine.engine import Engine
from tests.service.engine.test_figures import SKIP, TEST, engine, live_through_a_history  # noqa: F401

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 8)


def views(database, rules):
    card = scorecard(database, rules).model_dump_json()
    # Sums of floats depend on their order.
    figures = json.loads(card, parse_float=lambda text: round(float(text), 6))
    return figures, count_uses(database), all_unreviewed(database)


@pytest.mark.parametrize("seed", range(2))
def test_kept_views_equal_fresh_ones_after_every_change(engine, cli, tmp_path, monkeypatch, seed):
    random, rules = Random(seed), engine.rules.fingerprint

    def check():
        with monkeypatch.context() as patch, closing(Database(engine.home.ledger)) as fresh:
            patch.setattr(blocks, "BLOCK", 10**9)
            expected = views(fresh, rules)
        assert views(engine.database, rules) == expected
        return expected

    submit = engine.submit
    with monkeypatch.context() as patch:
        patch.setattr(
            engine, "submit", lambda *given, **named: (views(engine.database, rules), submit(*given, **named))[1]
        )
        live_through_a_history(engine, random)
    seen = [check()]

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
        assert compaction.compact_batch(other.database, lambda _: compaction.Recognised(0, False), engine.clock())
        changed()
        assert seen[-1][0] == seen[-2][0]
        erase(other.database, other.rules, lambda blocker, _: "command" in blocker)
        changed()
        # New rows take the numbers of erased ones.
        for _ in range(2):
            erase(other.database, other.rules, lambda *_: True)
            other.submit(TEST)
            changed()


def test_only_a_block_that_changed_is_read_again(engine):
    read = []

    def note(_, block):
        read.append(block["first"])

    ids = [engine.submit(TEST).escalation.id for _ in range(20)]
    engine.database.by_block(note)
    engine.database.by_block(note)
    assert read == [0, 8, 16]
    engine.answer(ids[0], SKIP, "cli", overrule=True)
    engine.submit(TEST)
    engine.database.by_block(note)
    assert read[3:] == [0, 16]


def test_a_period_is_found_across_blocks_though_the_clock_went_back(engine):
    start = engine.clock()
    for offset in [*range(30), *range(10, 20), *range(40, 60)]:
        engine.clock = lambda offset=offset: start + offset
        engine.submit(TEST)
    for since, until, count in ((12, 14, 6), (25, 41, 7), (31, 39, 0), (70, 80, 0)):
        times = engine.database, start + since, start + until
        assert sum(group.count for group in answered_between(*times)) == count
        assert sum(work.automatic for work in work_between(*times).values()) == count


def test_a_part_is_the_start_of_the_whole(engine):
    live_through_a_history(engine, Random(0))
    lines, _ = all_unreviewed(engine.database)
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
