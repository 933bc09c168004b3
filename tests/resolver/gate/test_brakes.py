from resolver.types.policy import Policy
from tests.support.person import Person, edit

FAILURE = {"kind": "failure", "summary": "Step 'update screenshots' not verified after 2 attempts"}


def test_a_refusal_makes_it_careful_in_that_run_for_a_while():
    person = Person(wary_seconds=0)
    person.answered(edit("src/cart.py"), times=3)
    person.answered("git status", times=3)
    person.answered(edit("docs/guide.md"), "skip", session="a")
    careful, calm = person.verdict(edit("src/cart.py"), session="a"), person.verdict(edit("src/cart.py"), session="b")
    assert (careful.asked_because, calm.basis) == ("recent_refusal", "settled")
    assert careful.odds.approve < calm.odds.approve
    assert person.outcome("git status", session="a") == "approve"
    person.now += Policy().careful_seconds
    assert person.outcome(edit("src/cart.py"), session="a") == "approve"


def test_after_a_refused_edit_new_runs_and_new_files_are_asked_for_a_while():
    person = Person()
    person.answered(edit("src/cart.py"), times=3)
    person.answered(edit("docs/guide.md"), "skip", session="a")
    edits = [edit("src/cart.py"), edit("src/cart.py"), edit("src/tax.py"), edit("src/tax.py")]
    assert [bool(person.faces(one, "approve", session="b").automatic) for one in edits] == [False, True, False, True]
    person.now += Policy().wary_seconds
    assert person.outcome(edit("src/new.py"), session="c") == "approve"


def test_the_same_failing_step_accepted_again_and_again_brings_the_person_in():
    person = Person()
    person.answered(FAILURE, times=3)
    outcomes = [person.faces(FAILURE, "approve", session="a").asked_because for _ in range(5)]
    assert outcomes == [None, None, None, "brake", None]


def test_a_run_of_borderline_answers_brings_the_person_in():
    person = Person(borderline_run=3)
    for folder in ("src", "app", "web", "api"):
        person.answered(edit(f"{folder}/prices.py"), times=3)
    person.answered(edit("lib/prices.py"), times=2)
    person.resolver.policy = person.resolver.policy.at_bar(person.verdict(edit("lib/prices.py")).confidence - 0.005)
    outcomes = [person.verdict(edit("lib/prices.py"), session="a").asked_because for _ in range(4)]
    assert outcomes == [None, None, None, "brake"]
    assert (
        person.outcome(edit("lib/prices.py"), session="b") == person.outcome(edit("src/a.py"), session="a") == "approve"
    )


def test_a_spot_check_is_marked_and_spares_standing_answers():
    person = Person(spot_rate=1)
    person.answered("npm test", times=3)
    person.answered("cargo build", always=True)
    verdict = person.verdict("npm test")
    assert (verdict.asked_because, verdict.forecast.answer, "spot check" in verdict.why) == (
        "spot_check",
        "approve",
        True,
    )
    assert person.outcome("cargo build") == "approve"
