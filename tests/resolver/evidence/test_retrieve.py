import pytest

from resolver.evidence.retrieve import words_of
from resolver.evidence.tfidf import TfIdf
from tests.support.person import Person, blocker


def search(person, request, **fields):
    found = person.resolver.index.text_search.search(person.resolver.assess(blocker(request, **fields)).features)
    return [match.precedent.id for match in found]


@pytest.mark.parametrize(
    ("text", "word"), [("rm -f x", "rm"), ("rm -f x", "-f"), ("重新启动服务", "启动"), ("Größe", "grösse")]
)
def test_short_tokens_and_scripts_without_spaces_count(text, word):
    assert word in words_of(text)


def test_the_closest_comes_first_and_the_unrelated_not_at_all():
    person = Person()
    near = person.answered({"summary": "Restart the staging worker"})
    person.answered({"summary": "Order more coffee beans"})
    far = person.answered({"summary": "Restart the staging scheduler tomorrow"})
    assert search(person, {"summary": "Restart the staging worker now"}) == near + far


def test_a_boost_orders_but_makes_nothing_relevant():
    person = Person()
    here = person.answered("make lint")
    there = person.answered("make lint", project="/home/dev/other")
    person.answered({"summary": "Water plants"}, category="chores")
    assert search(person, "make lint") == here + there
    assert search(person, {"summary": "Reorder toner"}, category="chores") == []


def test_a_new_answer_is_found_at_once_in_a_ledger_too_large_to_refit():
    person = Person()
    for number in range(350):
        person.answered(f"make task{number}")
    index = person.resolver.index.text_search
    index.refresh()
    new = person.answered({"summary": "Regenerate the zebra fixtures"})
    assert not index.is_stale
    assert search(person, {"summary": "Regenerate zebra fixtures"}) == new


def test_a_fitted_text_weighs_the_same_when_it_is_looked_up():
    texts = [{"make", "lint"}, {"make", "test", "-j"}, {"npm", "test"}]
    fit = TfIdf(texts)
    for row, text in zip(fit.matrix.toarray(), texts, strict=True):
        assert fit.weights(text) == pytest.approx({term: row[fit.columns[term]] for term in text})


def test_an_unseen_term_makes_a_text_less_similar():
    weights = TfIdf([{"make"}, {"npm"}]).weights({"make", "deploy"})
    assert weights["deploy"] > weights["make"]
