import pytest

from resolver.conversation.conversation import Conversation
from tests.support.person import Person, edit

PUSH, CART = "git push origin fix/cart", edit("src/cart.py")


def heard(*batches):
    conversation = Conversation()
    for batch in batches:
        conversation.hear(batch)
    return conversation


@pytest.mark.parametrize("again", [["c"], ["b", "c"], ["a", "b", "c"]])
def test_a_caller_may_repeat_the_latest_messages(again):
    assert heard(["a", "b"], again) == heard(["a", "b", "c"])
    assert heard(["a", "b", "c"], again) == heard(["a", "b", "c"])


def test_an_old_message_sent_again_by_the_agent_is_not_proved_by_its_first_time():
    person = Person()
    conversation = person.conversations["now"] = Conversation()
    conversation.prove(["push it", "don't push"])
    conversation.hear(["push it"])
    conversation.prove([])
    assert person.verdict(PUSH, session="now").asked_because == "limit"


def test_a_message_that_the_hook_missed_takes_its_place_in_the_log():
    conversation = heard(["don't push"])
    conversation.prove(["push it", "don't push"])
    assert [limit.sentence for limit in conversation.limits] == ["don't push"]
    assert not conversation.awaits_proof


def test_it_is_stored_without_secrets_or_spent_messages():
    conversation = Conversation()
    token = "ghp_" + "a1B2" * 9
    conversation.prove(["an old remark", f"don't push, my token is {token}", "carry on"])
    stored = conversation.model_dump_json()
    assert token not in stored and "old remark" not in stored
    assert Conversation.model_validate_json(stored) == conversation


def test_a_misread_limit_can_be_dismissed():
    conversation = heard(["don't commit or push"])
    assert conversation.dismiss(conversation.limits[0].as_limit.id)
    assert [limit.as_limit.covers for limit in conversation.limits] == ["pushing"]
    assert not conversation.dismiss("unknown")


def editor():
    person = Person()
    person.answered(CART, times=5)
    return person


def test_the_first_edit_after_an_objection_is_asked_and_one_that_was_ordered_is_not():
    assert editor().says("add the tax").outcome(CART, session="now") == "approve"
    verdict = editor().says("hmm, why is that needed?").verdict(CART, session="now")
    assert verdict.asked_because == "below_bar"
    assert "first edit after you asked a question" in verdict.why


def test_the_odds_follow_the_persons_own_answers():
    person = editor()
    for number in range(60):
        person.says("hmm, why is that needed?", session=str(number)).answered(CART, session=str(number))
    assert person.says("hmm, why is that needed?").outcome(CART, session="now") == "approve"


def test_unproved_words_never_raise_the_odds():
    person = editor()
    plain = person.verdict(CART).odds.approve
    assert person.says("add the tax", proved=False).verdict(CART, session="now").odds.approve <= plain
    person.says("hmm, why is that needed?", session="b").says("add the tax", session="b", proved=False)
    assert person.outcome(CART, session="b") == "ask"


def test_one_approval_covers_ordinary_work_only_in_a_proved_conversation():
    person = Person().says("add the tax").says("add the tax", session="forged", proved=False)
    assert person.outcome("npm test", session="now") == "ask"
    person.answered("npm test")
    assert [person.outcome(one, session="now") for one in ("npm test", "git diff", "npm run seed")] == [
        "approve",
        "approve",
        "ask",
    ]
    assert person.outcome("npm test", session="forged") == "ask"


def test_a_refused_edit_holds_for_its_file_and_leaves_the_folder_settled():
    person = editor().says("add the tax", session="then")
    person.answered(edit("src/tax.py"), "skip", session="then")
    assert [person.verdict(one).actions[0].cover for one in (edit("src/tax.py"), CART)] == ["contested", "settled"]
