"""OpenCode, Copilot CLI and Gemini CLI. They are slow to start, so each test takes several turns."""

import json
import os
import signal
from contextlib import suppress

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


def test_opencode_keeps_its_hook_between_events_and_replaces_one_that_has_died(connected):
    scene = connected(OpenCode)
    client = scene.client
    plugin, starts = client.home / ".config/opencode/plugins/decisis.js", client.home / "starts"
    noting = json.dumps(["sh", "-c", 'echo $$ >> "$0"; exec "$@"', str(starts)])
    plugin.write_text(plugin.read_text().replace("COMMAND = [", f"COMMAND = [...{noting}, "))
    (client.project / "notes.txt").write_text("hello")

    turn = client.say(client.llm.script("read", {"filePath": str(client.project / "notes.txt")}))
    assert "hello" in eventually(lambda: turn.result, "the model to hear the result")
    # The message, and before and after the call. The turn's end may have come too.
    assert len(starts.read_text().split()) < 3
    client.finish(turn)

    with suppress(ProcessLookupError):
        os.kill(int(starts.read_text().split()[-1]), signal.SIGKILL)
    turn = client.say(client.shell("touch made"))
    scene.answer("approve")
    scene.told(turn)
    assert scene.made()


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
