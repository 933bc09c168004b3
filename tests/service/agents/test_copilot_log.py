"""Rows of Copilot's log, as version 1.0.102 wrote them."""

import pytest

from service.agents import adapters

REQUEST = {"kind": "shell", "fullCommandText": "mkdir out"}
ASKED = {"type": "permission.requested", "data": {"requestId": "r1", "permissionRequest": REQUEST}}
CANCELLED = {"type": "permission.completed", "data": {"requestId": "r1", "result": {"kind": "cancelled"}}}
ESCAPE = {"type": "abort", "data": {"reason": "user_initiated"}}
NEXT_PROMPT = {"type": "user.message", "data": {"content": "go on"}}


@pytest.mark.parametrize("rows", [[ESCAPE, CANCELLED], [CANCELLED, ESCAPE]], ids=["before", "after"])
def test_an_escape_is_a_skip_on_either_side_of_the_cancellation(rows):
    [seen] = adapters()["copilot"].answers_in_log([], [ASKED, *rows])
    assert (seen.call_id, seen.answer.answer) == ("r1", "skip")


@pytest.mark.parametrize("rows", [[CANCELLED], [CANCELLED, NEXT_PROMPT, ESCAPE]], ids=["alone", "in a later turn"])
def test_a_cancellation_without_its_own_escape_teaches_nothing(rows):
    assert list(adapters()["copilot"].answers_in_log([], [ASKED, *rows])) == []
