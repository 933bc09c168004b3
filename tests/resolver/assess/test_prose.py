import pytest
from hypothesis import given
from hypothesis import strategies as st

from resolver.assess.marks import PROSE_TABLES, marks_of
from resolver.assess.prose import prose_actions
from tests.support.assessing import SCOPE, shell


def judged(text):
    return prose_actions(text, SCOPE, shell)


def shapes(text):
    return {action.shape for action in judged(text)}


@pytest.mark.parametrize("rule", PROSE_TABLES["rule"], ids=lambda rule: rule["id"])
def test_each_rule_holds_its_examples(rule):
    assert [text for text in rule["matches"] if rule["id"] not in {action.rule for action in judged(text)}] == []
    for text in rule["spares"]:
        assert not any(action.hard_rule or action.rule == rule["id"] for action in judged(text)), text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Rebuild the index", "Should I rebuild the  index?"),
        ("Step 'lint' failed after 2 attempts", 'step "lint" failed after 5 attempts.'),
        ("索引を再作成する。", "索引を再作成する"),
    ],
)
def test_the_same_request(one, other):
    assert shapes(one) == shapes(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Scale to 2 workers", "Scale to 200 workers"),
        ("Empty ./cache", "Empty /cache"),
        ("Rebuild the index", "Do not rebuild the index"),
        ("Rebuild the index", "This is production. Rebuild the index"),
        ("Rebuild the index", "On the replica, rebuild the index"),
        ("索引を再作成する", "索引を確認する"),
    ],
)
def test_another_request(one, other):
    assert shapes(one).isdisjoint(shapes(other))


def test_an_added_clause_is_another_action():
    assert shapes("Rebuild the index and email the team") == {"rebuild the index", "email the team"}
    assert len(shapes("Compare the cart and the order")) == 1


def test_a_quoted_step_is_not_a_request():
    assert not any(action.hard_rule for action in judged("Step 'tidy up and drop the table' was not verified"))


def test_commands_count_when_they_are_asked_for():
    assert "$ make docs" in shapes("May I run `make docs`?")
    assert "$ git reset --hard" in shapes("The quickest way is `git reset --hard`")
    assert "$ git reset --hard" not in shapes("Document what `git reset --hard` does")


def test_only_harmless_clauses_have_a_family():
    assert judged("Format the changelog")[0].family == "format"
    assert judged("Update the production settings")[0].family is None


def test_marks():
    assert marks_of("Don't delete everything in prod") == {"negation", "destructive", "all", "production"}
    assert marks_of("List the products") == frozenset()


@given(st.text())
def test_prose_is_never_low_risk(text):
    assert min(action.score for action in prose_actions(text, SCOPE, lambda _command: [])) >= 0.4


def test_a_request_too_long_to_read_is_opaque():
    assert judged("Check the cart. " * 1000)[0].opaque
