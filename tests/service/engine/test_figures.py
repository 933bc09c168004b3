"""The scorecard's figures, the export that they can be recomputed from, and the preview of a bar."""

import json
import math
from collections import Counter
from contextlib import closing
from random import Random
from typing import get_args

import pytest

from ledger import compaction
from ledger.overview import rows_as_json
from profiles.harvest.record import recognise
from resolver.types.blocker import Answer, Blocker
from resolver.types.opinion import Opinion
from resolver.types.verdict import AskedBecause, Forecast, WithoutEmbedding
from service.base.home import Home
from service.cli.figures import ASKED_BECAUSE
from service.engine.engine import Engine
from tests.support.cli import row
from tests.support.person import PROJECT

TEST = Blocker(command="npm test", project=PROJECT)
WORDS = Blocker(summary="Rename the time helper in the billing module", project=PROJECT)
QUESTION = Blocker(summary="Which browsers?", kind="question", options=["a", "b"], project=PROJECT)
PLAN = Blocker(summary="First the tests, then the code", kind="plan", project=PROJECT)
PUSH = Blocker(command="git push --force", project=PROJECT)
APPROVE, SKIP = Answer(answer="approve"), Answer(answer="skip")


@pytest.fixture
def engine(cli, history):
    things = ("date", "mail", "user", "tax", "file", "name")
    alike = (row(None, summary=f"Rename the {one} helper in the billing module") for one in things)
    cli("import", history(*alike, row(), row(), row()))
    with closing(Engine(Home.find())) as engine:
        configure(engine)
        yield engine


def configure(engine, mode="auto", bar=0.9, spot_rate=0):
    engine.home.config.write_text(f'mode = "{mode}"\n[bars]\ndefault = {bar}\n[checks]\nspot_rate = {spot_rate}\n')
    engine.read_config(is_whole=True)


def recorded(engine, blocker=TEST, **changes):
    """Stores a blocker with a verdict that the test has changed."""
    case, verdict = engine.check(blocker, None)
    return engine.escalations.add(case, verdict.model_copy(update=changes), None, engine.rules, engine.clock())


def check(engine, bar, right, wrong):
    case, verdict = engine.check(TEST, None)
    forecast = Forecast(answer="approve", basis="settled")
    verdict = verdict.model_copy(update={"bar": bar, "asked_because": "spot_check", "forecast": forecast})
    for answer in [APPROVE] * right + [SKIP] * wrong:
        id = engine.escalations.add(case, verdict, None, engine.rules, engine.clock()).id
        engine.escalations.reply(id, answer, "cli", engine.clock())


def test_one_answer_to_five_identical_requests_counts_once(engine):
    configure(engine, "shadow")
    first, *twins = (engine.submit(TEST).escalation.id for _ in range(5))
    engine.answer(first, SKIP, "page", also=twins)
    overall = engine.scorecard().overall
    assert (overall.blockers, overall.would_have, overall.checked, overall.wrong) == (1, 1, 1, 1)


@pytest.mark.parametrize("undo", [["retract"], ["amend", "approve"]])
def test_an_overrule_that_was_undone_counts_nowhere(cli, engine, undo):
    configure(engine, bar=0.6)
    automatic = engine.submit(WORDS).escalation
    overruled = engine.answer(automatic.id, SKIP, "cli", overrule=True)

    def state():
        return engine.scorecard().overall.overruled, engine.resolver.calibration.factor(automatic.risk.category) < 1

    assert state() == (1, True)
    assert cli(undo[0], overruled.precedent_id, *undo[1:]).code == 0
    assert state() == (0, False)


def test_the_order_of_choices_is_no_error(engine):
    forecast = Forecast(answer="approve", basis="settled", choices=["a", "b"])
    asked = recorded(engine, QUESTION, asked_because="shadow", forecast=forecast)
    engine.answer(asked.id, Answer(answer="approve", choices=["b", "a"]), "cli")
    overall = engine.scorecard().overall
    assert (overall.checked, overall.wrong) == (1, 0)


@pytest.mark.parametrize(
    ("checks", "verdict", "words"),
    [
        ([(0.5, 1, 0), (0.9, 22, 6)], "broken", "broken at the bar of 90%"),
        ([(0.5, 40, 0), (0.9, 4, 4)], "broken", "broken at the bar of 90%"),
        ([(0.5, 40, 0), (0.9, 8, 2)], "unproved", "at most 42.0%, with each answer held to its own bar, is not proved"),
        ([(0.5, 0, 1), (0.8, 30, 0)], "kept", "at most 21.0%, with each answer held to its own bar, is kept"),
    ],
)
def test_each_answer_is_judged_against_its_own_bar(cli, engine, checks, verdict, words):
    for one in checks:
        check(engine, *one)
    assert engine.scorecard().overall.verdict == verdict
    assert words in " ".join(cli("stats").out.split())


def test_stats_say_in_plain_words_why_the_person_was_asked(cli, engine):
    engine.submit(Blocker(command="make deploy", project=PROJECT))
    assert "You had answered too little like it" in cli("stats").out
    assert set(ASKED_BECAUSE) == set(get_args(AskedBecause))


def test_a_bar_near_one_is_not_called_certain(cli, engine):
    configure(engine, bar=0.9995)
    shown = cli("why", engine.submit(TEST).escalation.id).out
    assert shown.count("99.95%") == 2 and "100%" not in shown


def test_a_lower_bar_is_previewed_on_the_record_and_not_saved(cli, engine):
    configure(engine, bar=0.9995)
    ids = [engine.submit(one).escalation.id for one in (TEST, TEST, TEST, PUSH)]
    engine.answer(ids[0], APPROVE, "cli")
    engine.answer(ids[1], SKIP, "cli")
    before = engine.home.config.read_text()
    preview = cli("stats", "--bar", "run=0.8", "--json").lines[0]
    assert [preview[name] for name in ("blockers", "more", "checked", "wrong")] == [4, 3, 2, 1]
    assert "npm test" in cli("stats", "--bar", "run=0.8").out
    assert [engine.preview_bars(bars).more for bars in ({"git": 0.5}, {"default": None})] == [0, 3]
    assert not engine.preview_bars({"run": 1}).lowers
    for bad, cause in (("run", "a name and a number"), ("run=0.2", "0.5"), ("rnu=0.8", "rnu")):
        assert cause in cli("stats", "--bar", bad).err
    assert engine.home.config.read_text() == before


def live_through_a_history(engine, random):
    def any_answer(blocker):
        answer = random.choices(["approve", "skip", "takeover"], [12, 2, 1])[0]
        choices = random.sample(["a", "b"], random.choice([1, 2, 2, 2])) if blocker.options else None
        return Answer(answer=answer, choices=choices if answer == "approve" else None)

    now = [engine.clock()]
    engine.clock = lambda: now[0]
    for _ in range(60):
        now[0] += random.uniform(0, 86_400)
        blocker = random.choice([TEST, TEST, WORDS, WORDS, QUESTION, PLAN, PUSH])
        configure(engine, random.choice(["auto", "auto", "shadow"]), random.choice([0.5, 0.6, 0.9]), 0.2)
        opinion = random.choice([None, None, Opinion("judge", random.choice(["approve", "skip"]), waited=2)])
        opinion = Opinion("judge", None, error="late") if random.random() < 0.1 else opinion
        one, *twins = (engine.submit(blocker, opinion=opinion).escalation for _ in range(random.choice([1, 1, 3])))
        if random.random() < 0.3:
            alone = WithoutEmbedding(
                name="vectors", approve_without=0.8, answer_without=random.choice([None, "approve"])
            )
            engine.escalations.revise(
                one.id,
                engine.check(blocker, None)[1].model_copy(
                    update={name: getattr(one, name) for name in ("asked_because", "forecast", "model")}
                    | {"embedding": alone}
                ),
            )
        ending = random.choice(["answer"] * 6 + ["late", "terminal", "expired", "withdrawn", "none"])
        if ending in ("late", "expired", "withdrawn"):
            engine.escalations.close(one.id, "withdrawn" if ending == "withdrawn" else "expired", now[0])
        if ending not in ("answer", "late", "terminal"):
            continue
        is_automatic = one.status == "auto"
        witnessed_as = f"seen-{one.id}" if ending == "terminal" and not is_automatic else None
        also = [twin.id for twin in twins]
        answer = any_answer(blocker)
        id = engine.answer(
            one.id, answer, "cli", overrule=is_automatic, witnessed_as=witnessed_as, also=also
        ).precedent_id
        if id and (draw := random.random()) < 0.15:
            engine.precedents.retract(id)
        elif id and draw < 0.3:
            engine.precedents.amend(id, any_answer(blocker), now[0])


# What follows is written from the table in docs/measuring.md, and uses none of the product's code.


def differs(one):
    theirs, ours = (sorted(json.loads(one[name] or "[]")) for name in ("reply_choices", "forecast_choices"))
    return bool(one["reply"]) and (one["reply"], theirs) != (one["forecast"], ours)


def interval(checks):
    n, p, z = len(checks), sum(map(differs, checks)) / len(checks), 1.96
    margin = z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    return [(p + z * z / (2 * n) + sign * margin) / (1 + z * z / n) for sign in (-1, 1)]


def promise(rows):
    return sum(1 - one["bar"] for one in rows) / len(rows)


def by(rows, column, summary):
    values = {one[column] for one in rows} - {None}
    return {str(value): summary([one for one in rows if one[column] == value]) for value in values}


def verdict(checks):
    bars = by(checks, "bar", list).values()
    if any(interval(some)[0] > promise(some) for some in (checks, *bars)):
        return "broken"
    within = all(sum(map(differs, some)) < len(some) * promise(some) + 1 - 1e-6 for some in bars)
    return "kept" if within and interval(checks)[1] <= promise(checks) else "unproved"


def figures(rows):
    forecasts = [one for one in rows if one["forecast"]]
    checks = [one for one in forecasts if one["status"] != "auto" and one["reply"]]
    return {
        "blockers": len(rows),
        "automatic": sum(one["status"] == "auto" for one in rows),
        "would_have": sum(one["asked_because"] == "shadow" for one in forecasts),
        "checked": len(checks),
        "wrong": sum(map(differs, checks)),
        "overruled": sum(one["status"] == "auto" and differs(one) for one in rows),
        "promise": pytest.approx(promise(checks or forecasts)) if forecasts else None,
        "verdict": verdict(checks) if checks else None,
        "error": sum(map(differs, checks)) / len(checks) if checks else None,
        "error_interval": pytest.approx(interval(checks), abs=1e-9) if checks else None,
    }


def opinions(rows):
    compared = [one["model_answer"] == one["reply"] for one in rows if one["model_answer"] and one["reply"]]
    errors = sum(not one["model_answer"] for one in rows)
    return {"opinions": len(rows), "errors": errors, "compared": len(compared), "matched": sum(compared)}


def effect(rows, kind):
    answers, questions = ([one for one in rows if one[f"{kind}_effect"] == what] for what in ("answered", "asked"))
    waits = [one["model_wait"] for one in rows if kind == "model" and one["model_wait"]]
    return {
        "answers": len(answers),
        "overruled": sum(map(differs, answers)),
        "questions": len(questions),
        "refused": sum(
            one["unaided_answer"] == "approve" and one["reply"] in ("skip", "takeover") for one in questions
        ),
        "waits": len(waits),
        "seconds_waited": sum(waits),
    }


def tenth(rows):
    expected = pytest.approx(sum(one["odds_approve"] for one in rows))
    return {"answers": len(rows), "expected": expected, "approved": sum(one["reply"] == "approve" for one in rows)}


def exported(engine):
    """A row for each blocker that counts, also for each that was compacted."""
    export = json.loads(b"".join(rows_as_json(engine.database, whole=True)))
    rows = [dict(zip(export["columns"], values, strict=True)) for values in export["rows"]]
    for total in export["compacted"]:
        waits = [total["seconds_waited"] / total["waits"] for _ in range(total["waits"])]
        waits += [None] * (total["number"] - total["waits"])
        rows += [dict.fromkeys(export["columns"]) | total | {"model_wait": wait} for wait in waits]
    return [one for one in rows if one["status"]]


@pytest.mark.parametrize("seed", range(4))
def test_every_figure_can_be_recomputed_from_the_export_and_outlasts_compaction(engine, seed, monkeypatch):
    live_through_a_history(engine, Random(seed))
    whole, recent = exported(engine), engine.scorecard(10).overall
    check_the_scorecard(engine, whole)
    monkeypatch.setattr(compaction, "LATEST_KEPT", 0)
    monkeypatch.setattr(compaction, "BATCH", 2)
    old, now = engine.clock() - 11 * 86_400, engine.clock() + 1
    for _ in compaction.compaction_steps(engine.database, recognise, compaction.Schedule(old, old)):
        check_the_scorecard(engine, whole)
    assert engine.scorecard(10).overall == recent
    list(compaction.compaction_steps(engine.database, recognise, compaction.Schedule(now, now)))
    left = exported(engine)
    assert any("day" in one for one in left)
    assert all(one in left for one in whole if one["status"] != "auto" or one["reply"])
    check_the_scorecard(engine, whole)
    check_the_scorecard(engine, left)


def check_the_scorecard(engine, rows):
    asked = [one for one in rows if one["status"] != "auto"]
    answered = [one for one in asked if one["reply"]]
    card = engine.scorecard().model_dump(exclude={"exemptions": True, "models": {"__all__": {"weight", "standing"}}})
    assert card["overall"]["checked"] and card["overall"]["automatic"] and len(card["by_week"]) > 1
    assert card["overall"]["overruled"] == sum(one["standing"] == "overruled" for one in rows)
    assert card == {
        "overall": figures(rows),
        "by_basis": by(rows, "basis", figures),
        "by_category": by(rows, "category_then", figures),
        "by_week": by(rows, "week", figures),
        "by_bar": by([one for one in rows if one["forecast"]], "bar", figures),
        "asked_because": Counter(one["asked_because"] for one in asked),
        "calibration": [
            tenth([one for one in answered if min(int(one["odds_approve"] * 10), 9) == n]) for n in range(10)
        ],
        "models": by(rows, "model", opinions),
        "model_effects": by(rows, "model", lambda some: effect(some, "model"))
        | by(rows, "embedding", lambda some: effect(some, "embedding")),
    }
