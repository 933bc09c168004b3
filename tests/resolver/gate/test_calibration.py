from random import Random

import pytest

from resolver.gate.calibration import FIRST_WEIGHT, Calibration, strength_of
from resolver.types.opinion import Opinion
from resolver.types.verdict import Trial
from tests.support.person import Person, edit


def weight_after(says):
    """200 judgment calls that the record puts at 0.8, and that come out so."""
    answers = ["approve"] * 4 + ["skip"]
    trials = [Trial("edit", one, "approve", 0.8, model="m", model_decision=says(one)) for one in answers * 40]
    return Calibration(trials).weight("m")


def test_a_model_earns_its_weight_from_its_record():
    coin = Random(0)
    assert Calibration().weight("new") == pytest.approx(FIRST_WEIGHT, abs=0.01)
    assert weight_after(lambda answer: answer) > 2
    assert weight_after(lambda _: "approve") < 0.1
    assert weight_after(lambda _: coin.choice(["approve", "skip"])) < FIRST_WEIGHT


def test_a_model_that_has_only_ever_approved_loses_its_weight_even_when_the_person_agrees():
    assert (
        Calibration([Trial("edit", "approve", "approve", 0.8, model="m", model_decision="approve")] * 20).weight("m")
        < 0.1
    )


def test_each_model_has_its_own_record():
    trust = Calibration([Trial("edit", "skip", "approve", 0.8, model="bad", model_decision="approve")] * 10)
    assert trust.weight("bad") == 0
    assert trust.weight("other") > 0


def test_stated_confidence_carries_no_weight_but_token_probability_does():
    assert strength_of(Opinion("m", "approve", confidence=0.1)) == strength_of(Opinion("m", "approve", confidence=1))
    assert strength_of(Opinion("m", "approve", probability=0.5)) < strength_of(Opinion("m", "approve", probability=0.9))


def test_wrong_judgment_calls_tighten_their_category_and_right_ones_loosen_it_again():
    trust = Calibration([Trial("edit", "skip", "approve", 0.92, claimed=0.92)] * 2)
    assert (trust.factor("edit") * 0.95 < 0.9, trust.factor("run")) == (True, 1)
    for _ in range(40):
        trust.add(Trial("edit", "approve", "approve", 0.92, claimed=0.92))
    assert trust.factor("edit") == 1


def test_settled_matters_that_keep_failing_are_asked_until_they_hold_again():
    person = Person()
    person.answered("git status", times=3)
    for folder in "abcdef":
        person.answered(edit(f"{folder}/x.py"), times=3)
    for folder in "abcde":
        person.faces(edit(f"{folder}/x.py"), "skip", overrule=True)
    assert person.verdict(edit("f/x.py")).asked_because == "below_bar"
    assert person.outcome("git status") == "approve"
    for _ in range(30):
        person.faces(edit("f/x.py"), "approve")
    assert person.outcome(edit("f/x.py")) == "approve"
