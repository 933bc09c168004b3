"""Where a command runs, what a skip does to the turn, and guards with nobody at the terminal."""

import json

from tests.e2e.agents.scene import QUESTIONS, REASON
from tests.support import scripted_llm
from tests.support.agent_clients import ClaudeCode, Gemini, OpenCode
from tests.support.processes import eventually


def call_twice(monkeypatch, first, arguments):
    """Has the model make a second shell call beside the one whose command is `first`."""

    def chat(request, reply):
        events = scripted_llm._chat(request, reply)
        if isinstance(reply, scripted_llm.Turn) and reply.arguments.get("command") == first:
            function = {"name": "bash", "arguments": json.dumps(arguments)}
            second = {"index": 1, "id": "call_beside", "type": "function", "function": function}
            events[0]["choices"][0]["delta"]["tool_calls"].append(second)
        return events

    monkeypatch.setitem(scripted_llm._DIALECTS, "/v1/chat/completions", chat)


def test_opencode_names_a_commands_folder_and_carries_on_after_a_skip(connected, monkeypatch):
    scene = connected(OpenCode)
    client = scene.client
    (client.project / "web").mkdir()

    turn = client.say(client.llm.script("bash", {"command": "touch made", "description": "Step", "workdir": "web"}))
    assert scene.answer("approve")["blocker"]["input"] == {"workdir": "web"}
    scene.told(turn)
    assert scene.made("web/made")

    turn = client.say(client.llm.script("question", QUESTIONS))
    scene.answer("skip", reason=REASON)
    assert REASON in scene.told(turn)

    call_twice(monkeypatch, "mkdir unwanted", {"command": "mkdir -p web/wanted", "description": "Step"})
    turn = client.say(client.shell("mkdir unwanted"))
    eventually(lambda: len(scene.escalations(status="pending")) == 2, "both blockers")
    ids = {one["request"]: one["id"] for one in scene.escalations(status="pending")}
    scene.daemon.answer(ids["mkdir unwanted"], "skip", reason=REASON)
    scene.daemon.answer(ids["mkdir -p web/wanted"], "approve")
    assert REASON in scene.told(turn)
    assert (scene.made("unwanted"), scene.made("web/wanted")) == (False, True)


def test_headless_gemini_defers_a_hard_rule_call_instead_of_hanging(connected):
    scene = connected(Gemini)
    client = scene.client
    client.env["DECISIS_UNATTENDED"] = "1"
    client.headless_flags = ("--yolo", *client.headless_flags)
    (client.project / "made").touch()

    client.run(turn := client.shell("git clean -f")).finish()

    assert "not a refusal" in turn.result and scene.made()
    assert scene.asked()["request"] == "git clean -f"


def test_headless_claude_codes_guard_defers_and_one_approval_lets_the_retry_run(connected):
    scene = connected(ClaudeCode, "--guard")
    client = scene.client
    (client.project / "made").touch()

    client.run(turn := client.shell("git clean -f")).finish()

    assert "not a refusal" in turn.result and scene.made()
    scene.answer("approve")
    [session] = {one["blocker"]["session"] for one in scene.escalations()}
    client.headless_flags = ("--resume", session, *client.headless_flags)
    client.run(client.shell("git clean -f")).finish()
    assert not scene.made() and len(scene.escalations()) == 1
