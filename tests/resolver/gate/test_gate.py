import pytest

from resolver.consult.consult import ModelError
from tests.support.person import Person, edit
from tests.support.scripted_model import ScriptedModel, agree, veto

# A new folder, from someone who has approved edits in several others.
JUDGMENT_CALL = edit("lib/prices.py")


def editor(**settings):
    person = Person(**settings)
    for folder in ("src", "app", "web"):
        person.answered(edit(f"{folder}/prices.py"), times=4)
    return person


def broken(_answers):
    raise ModelError("no reply")


def test_a_judgment_call_is_automatic_only_because_the_model_agrees():
    assert editor().outcome(JUDGMENT_CALL) == "ask"
    verdict = editor(model=ScriptedModel(agree)).verdict(JUDGMENT_CALL)
    assert (verdict.automatic.answer, verdict.basis) == ("approve", "model")
    assert verdict.model.precedent in verdict.precedents


def test_a_broad_unbroken_record_covers_a_new_folder_without_a_model():
    person = editor()
    person.answered(edit("api/prices.py"), times=3)
    assert person.verdict(JUDGMENT_CALL).basis == "estimate"
    person.answered(edit("web/prices.py"), "skip")
    person.answered(edit("src/prices.py"), times=10)
    assert person.outcome(JUDGMENT_CALL) == "ask"


def test_agreement_lifts_a_judgment_call_over_the_bar():
    person = Person()
    person.answered("git status", times=3)
    person.answered("npm test", times=3)
    person.answered("git push origin feature/cart", times=2)
    assert person.verdict("git push origin feature/cart").asked_because == "below_bar"
    person.model = ScriptedModel(agree)
    assert person.verdict("git push origin feature/cart").basis == "model"


def test_two_approvals_and_a_model_are_not_enough_on_the_first_day():
    person = Person(model=ScriptedModel(agree))
    person.answered("npm test", times=2)
    assert person.outcome("npm test") == "ask"


@pytest.mark.parametrize(("decide", "because"), [(veto, "model_disagrees"), (broken, "model_error")])
def test_a_veto_or_a_fault_sends_to_the_person_what_the_estimate_would_answer(decide, because):
    person = editor()
    person.answered(JUDGMENT_CALL, times=2)
    assert person.verdict(JUDGMENT_CALL).basis == "estimate"
    person.model = ScriptedModel(decide)
    assert person.verdict(JUDGMENT_CALL).asked_because == because


def test_the_model_cannot_approve_what_no_evidence_covers():
    person = editor(model=ScriptedModel(agree))
    assert person.outcome({"tool": "Edit", "target": "/home/dev/other/src/prices.py"}) == "ask"


def test_settled_matters_skip_the_model_unless_it_is_told_to_see_them():
    assert editor(model=ScriptedModel(veto)).verdict(edit("src/cart.py")).model is None
    watched = editor(model=ScriptedModel(veto), model_sees_settled=True)
    assert watched.verdict(edit("src/cart.py")).asked_because == "model_disagrees"


def test_a_categorys_bar_binds_settled_matters_but_not_standing_answers():
    person = editor(category_bars={"edit": 0.999})
    verdict = person.verdict(edit("src/cart.py"))
    assert (verdict.asked_because, verdict.bar) == ("below_bar", 0.999)
    person.answered(edit("src/cart.py"), always=True)
    assert person.outcome(edit("src/cart.py")) == "approve"


def test_shadow_mode_asks_and_records_what_it_would_have_said():
    verdict = editor(mode="shadow").verdict(edit("src/cart.py"))
    assert (verdict.automatic, verdict.forecast.answer, verdict.forecast.basis) == (None, "approve", "settled")


def test_paused_mode_answers_nothing_and_consults_no_model():
    person = editor(mode="paused", model=ScriptedModel(agree))
    person.answered("npm test", always=True)
    assert person.outcome("npm test") == person.outcome(JUDGMENT_CALL) == "ask"
    assert person.model.prompts == []
