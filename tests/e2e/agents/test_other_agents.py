"""OpenCode, Copilot CLI and Gemini CLI. They are slow to start, so each test takes several turns."""

from tests.e2e.agents.scene import QUESTIONS, REASON, each
from tests.support.agent_clients import Copilot, Gemini, OpenCode
from tests.support.processes import eventually


@each(OpenCode, Copilot)
def test_a_command_is_allowed_one_is_denied_and_a_file_is_written(connected, kind):
    scene = connected(kind)
    client = scene.client

    turn = client.say(client.shell("touch made"))
    blocker = scene.asked()["blocker"]
    assert (blocker["agent"], blocker["command"], blocker["project"]) == (kind.name, "touch made", str(client.project))
    assert not scene.made()
    scene.answer("approve")
    scene.told(turn)
    assert scene.made()

    turn = client.say(client.shell("mkdir unwanted"))
    scene.answer("skip", reason=REASON)
    assert REASON in scene.told(turn)
    assert not scene.made("unwanted")

    notes = client.project / "notes.txt"
    turn = client.say(client.edit("notes.txt"))
    escalation = scene.answer("approve")
    assert escalation["risk"]["category"] == "edit"
    assert "notes.txt" in escalation["request"]
    scene.told(turn)
    assert notes.read_text() == "hello\n"
    assert len(scene.daemon.precedents()) == 3


def test_opencode_takes_a_choice_withdraws_for_its_dialog_and_stops_for_a_takeover(connected):
    scene = connected(OpenCode)
    client = scene.client

    turn = client.say(client.llm.script("question", QUESTIONS))
    assert scene.answer("approve", choices=["Postgres"])["blocker"]["options"] == ["SQLite", "Postgres"]
    assert "Postgres" in scene.told(turn)

    turn = client.say(client.shell("touch made"))
    scene.asked()
    client.choose(client.yes)
    scene.told(turn)
    eventually(lambda: scene.escalations()[0]["status"] == "withdrawn", "the blocker to be withdrawn")
    # Nothing proves that a person gave that answer, and not another plugin.
    assert [precedent["kind"] for precedent in scene.daemon.precedents()] == ["question"]

    turn = client.say(client.shell("mkdir unwanted"))
    scene.answer("takeover")
    client.terminal.wait_for(client.interrupted)
    assert not scene.made("unwanted")


def test_gemini_asks_about_a_hard_rule_that_its_policy_allows(connected):
    scene = connected(Gemini)
    client = scene.client
    client.write(
        ".gemini/policies/shell.toml", '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 100\n'
    )
    scene.told(client.say(client.shell("touch made")))

    turn = client.say(client.shell("git clean -f"))

    client.terminal.wait_for(client.dialog)
    assert scene.made()
    client.choose(client.yes)
    scene.told(turn)
    assert not scene.made()
