import pytest
from hypothesis import given
from hypothesis import strategies as st

from resolver.conversation.reading import read
from resolver.conversation.vocabulary import limit_forms, topics
from tests.support.person import Person

EXAMPLES = [example for topic in topics().values() for example in topic.examples]


@pytest.mark.parametrize("message", [message for form in limit_forms() for message in form.matches])
def test_each_form_of_limit_is_read(message):
    assert read(message).limits


@pytest.mark.parametrize("message", [message for form in limit_forms() for message in form.spares])
def test_its_look_alikes_are_no_limit(message):
    assert read(message).limits == ()


@pytest.mark.parametrize(("order", "limit", "command"), EXAMPLES)
def test_each_topic_is_limited_and_ordered_as_its_example_says(order, limit, command):
    assert Person().says(limit).verdict(command, session="now").limit.sentence == limit
    if order:
        assert Person().says(order).verdict(command, session="now").basis == "instructed"


WORDS = "don't no push commit run only the tests `make x` ` \" ' , . ? : ; \n and or but leave a.py alone ``` é \ud83d"


@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=14).map(" ".join))
def test_any_message_can_be_read_and_lifts_no_hard_rule(message):
    assert Person().says(message).outcome("git push --force", session="now") == "ask"
