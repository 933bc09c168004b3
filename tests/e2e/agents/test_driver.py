"""The driver of the agents' terminals, against clients that are slow to end a turn."""

import pytest

from tests.e2e.agents.scene import each
from tests.support.agent_clients import ClaudeCode, Codex
from tests.support.processes import eventually
from tests.support.scripted_llm import ScriptedLLM

HOOKS = {ClaudeCode: ".claude/settings.json", Codex: ".codex/hooks.json"}
PLANNING = {ClaudeCode: "Plan mode is active", Codex: "# Plan Mode"}


@pytest.fixture
def client(kind, tmp_path):
    """After the model's last words it stays busy for a second, and then adds a line to `~/ended`."""
    with ScriptedLLM() as llm, kind(tmp_path, llm) as client:
        slow = {"type": "command", "command": "sleep 1; echo >> ~/ended"}
        client.write(HOOKS[kind], {"hooks": {"Stop": [{"hooks": [slow]}]}})
        yield client


def talked(client, words):
    turn = client.say(client.talk(), words)
    client.terminal.wait_for(turn.closing)
    return turn


@each(ClaudeCode, Codex)
def test_each_prompt_gets_a_turn_of_its_own_and_no_stray_key(client):
    client.open().press("y")
    words = 'Don\'t push "main", ' + "and read on " * 15 + "please."
    first = talked(client, words)
    assert "Don't push" in first.request and "yDon't" not in first.request

    second = client.say(client.shell("touch made"))
    assert (client.home / "ended").exists()
    client.choose(client.yes)
    eventually(lambda: second.result, "the command to end")
    client.finish(second)
    assert (client.project / "made").exists()


@each(ClaudeCode, Codex)
def test_plan_mode_is_entered_even_if_the_client_was_wrongly_taken_for_idle(client, kind):
    assert PLANNING[kind] not in talked(client, "Hello there").request
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "is_idle", lambda: True)
        client.start_planning()
    assert PLANNING[kind] in talked(client, "What would you do?").request
