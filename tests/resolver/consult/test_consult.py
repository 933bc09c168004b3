import json
from dataclasses import dataclass
from math import log

import pytest

from resolver.consult.consult import ModelError, Reply, Token, consult
from resolver.types.opinion import Opinion
from tests.support.briefs import EXAMPLES, brief
from tests.support.scripted_model import ScriptedModel, agree, veto


@dataclass
class Says:
    reply: Reply
    name: str = "says"

    def complete(self, prompt):
        return self.reply


def opinion_of(tokens=(), **changes):
    fields = {"decision": "approve", "confidence": 80, "precedent": "P1", **changes}
    return consult(Says(Reply(json.dumps(fields), tokens)), brief())


def test_the_citation_becomes_the_precedents_id():
    assert consult(ScriptedModel(agree), brief()) == Opinion("scripted", "approve", 0.95, None, "id-lint")
    assert opinion_of(decision="skip", precedent="P2").precedent == "id-deploy"


def test_a_model_can_object_when_every_precedent_approves():
    assert consult(ScriptedModel(veto), brief(examples=EXAMPLES[:1])) == Opinion("scripted", "takeover", 0.95)


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"precedent": "P3"}, "not retrieved"),
        ({"precedent": ["P1"]}, "not retrieved"),
        ({"precedent": "P2"}, "whose answer was skip"),
        ({"decision": "takeover"}, "whose answer was approve"),
        ({"precedent": "none"}, "without citing"),
        ({"precedent": None}, "without citing"),
        ({"decision": "yes"}, "no decision"),
        ({"decision": {}}, "no decision"),
        *(({"confidence": stated}, "no confidence") for stated in (101, -1, "high", None, True, float("nan"))),
    ],
)
def test_a_faulty_reply_is_void(changes, error):
    opinion = opinion_of(**changes)
    assert error in opinion.error
    assert opinion == Opinion("says", error=opinion.error)


@pytest.mark.parametrize("text", ["", "approve", "[]", '{"decision": "appro', "[" * 100_000], ids=len)
def test_babble_is_void(text):
    opinion = consult(Says(Reply(text)), brief())
    assert opinion.error
    assert opinion.decision is None


@pytest.mark.parametrize(("stated", "confidence"), [(85, 0.85), (0.85, 0.85), (1, 0.01), (1.0, 1.0), (100, 1.0)])
def test_confidence_is_a_fraction(stated, confidence):
    assert opinion_of(confidence=stated).confidence == confidence


@pytest.mark.parametrize(
    ("raised", "error"), [(ModelError("down"), "down"), (OSError("password=hunter2"), "OSError: password=[masked]")]
)
def test_an_exception_is_a_masked_error(raised, error):
    def fail(_answers):
        raise raised

    assert consult(ScriptedModel(fail), brief()) == Opinion("scripted", error=error)


def test_probability_is_renormalised_over_the_decisions():
    options = (("appro", log(0.2)), ("approve", log(0.1)), ("yes", log(0.5)), ("skip", log(0.06)), ("take", log(0.04)))
    tokens = (Token('{"decision": "'), Token("appro", options), Token('ve", "confidence": 80}'))
    assert opinion_of(tokens).probability == pytest.approx(0.75)


def test_the_decisions_token_may_hold_the_quote():
    tokens = (Token('{"decision":'), Token('"approve', (('"approve', log(0.3)), ('"skip', log(0.3)))), Token('"}'))
    assert opinion_of(tokens).probability == pytest.approx(0.5)


def test_there_is_no_probability_when_the_schema_forced_the_word():
    tokens = (Token('{"decision": "'), Token("approve", (("The", log(0.9)), ("approve", log(0.001)))), Token('"}'))
    assert opinion_of(tokens).probability is None
