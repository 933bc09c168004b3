import pytest

from resolver.types.blocker import Reach
from tests.support.person import Person, edit

PUSH, OTHER_PUSH = "git push origin fix/a", "git push origin fix/b"
ELSEWHERE = {"project": "/home/dev/other"}


def granted(what, where, answer="approve"):
    person = Person()
    person.answered(PUSH, answer, always=True, reach=Reach(what=what, where=where), session="s")
    return person


@pytest.mark.parametrize("answer", ["approve", "skip"])
@pytest.mark.parametrize(
    ("what", "where", "reached"),
    [
        ("exact", "session", [True, False, False, False, True]),
        ("kind", "session", [True, True, False, False, True]),
        ("kind", "hour", [True, True, True, False, False]),
        ("exact", "project", [True, False, True, False, True]),
        ("kind", "project", [True, True, True, False, True]),
        ("kind", "everywhere", [True, True, True, True, True]),
    ],
)
def test_always_goes_as_far_as_the_person_chose(what, where, reached, answer):
    person = granted(what, where, answer)
    found = [person.outcome(PUSH, session="s"), person.outcome(OTHER_PUSH, session="s")]
    found += [person.outcome(PUSH, session="t"), person.outcome(PUSH, session="s", **ELSEWHERE)]
    person.now += 3601
    assert [*found, person.outcome(PUSH, session="s")] == [answer if one else "ask" for one in reached]


@pytest.mark.parametrize(("answer", "later"), [("approve", "skip"), ("skip", "approve")])
def test_a_later_answer_against_it_ends_it(answer, later):
    person = granted("kind", "everywhere", answer)
    person.answered(OTHER_PUSH, later)
    assert person.outcome(PUSH) == "ask"


def test_a_plain_always_on_a_deletion_is_for_that_file_alone():
    person = Person()
    person.answered("rm notes.txt", always=True)
    assert [person.outcome("rm notes.txt"), person.outcome("rm main.py")] == ["approve", "ask"]


def test_no_reach_lifts_a_hard_rule():
    person = Person()
    person.answered("git push -f", always=True, reach=Reach(what="family", where="everywhere"))
    assert person.outcome("git push -f") == "ask"


def test_a_confirmed_routine_is_ordinary_evidence():
    person = Person(spot_rate=1)
    person.answered(edit("src/cart.py"), reach=Reach(what="family"))
    verdict = person.verdict(edit("lib/tax.py"))
    assert (verdict.asked_because, verdict.forecast.basis) == ("spot_check", "settled")
    assert person.verdict(edit("lib/tax.py"), **ELSEWHERE).forecast is None
    person.answered(edit("lib/tax.py"), "skip")
    assert [bool(person.verdict(edit(one)).forecast) for one in ("lib/rate.py", "src/cart.py")] == [False, True]


def test_a_refusal_from_a_log_counts_only_against_what_it_was_meant_for():
    person = Person()
    person.answered("git status && make seed", "skip", times=6, meant=("make seed",))
    person.answered("git status", "skip", times=6, meant=())
    assert person.verdict("make seed").actions[0].cover == "contested"
    assert person.verdict("git status").odds == Person().verdict("git status").odds


def test_what_is_always_skipped_is_not_approved_in_a_chain():
    person, chain = Person(), f"git status && {PUSH}"
    person.answered(chain, times=30, **ELSEWHERE)
    person.answered(PUSH, "skip", always=True, reach=Reach(what="kind", where="everywhere"))
    assert [person.outcome(one, **ELSEWHERE) for one in (PUSH, chain, "git status")] == ["skip", "ask", "approve"]
    person.answered(chain, **ELSEWHERE)
    assert person.outcome(chain, **ELSEWHERE) == "approve"
