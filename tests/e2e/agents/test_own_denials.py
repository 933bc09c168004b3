"""The real Gemini CLI and Copilot CLI keep their person's denials, and the guard says when it is off."""

import json

from tests.support.agent_clients import ClaudeCode, Copilot, Gemini

POLICIES = """\
[[rule]]
toolName = "run_shell_command"
commandPrefix = "git push"
decision = "deny"
denyMessage = "Pushing is for people"
priority = 200

[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 100
"""


def test_gemini_keeps_its_denial_shows_the_reason_for_a_prompt_and_says_when_the_guard_is_off(connected):
    scene = connected(Gemini)
    client = scene.client
    client.write(".gemini/policies/mine.toml", POLICIES)
    assert "Pushing is for people" in scene.told(client.say(client.shell("git push --force origin main")))

    turn = client.say(client.shell("git clean -f"))
    client.terminal.wait_for("Decisis leaves this to you")
    client.choose(client.yes)
    scene.told(turn)

    scene.daemon.kill()
    scene.told(client.say(client.shell("touch made")))
    client.terminal.wait_for("guard is off")
    assert scene.made()


def test_a_headless_gemini_is_denied_a_hard_rule_call_and_ends(connected):
    scene = connected(Gemini)
    client = scene.client
    client.headless_flags = ("--yolo", *client.headless_flags)
    (client.project / "made").touch()
    turn = client.shell("git clean -f")
    client.run(turn).finish()
    assert "blocked" in turn.result and scene.made()


def test_copilot_keeps_a_denying_flag_and_another_hooks_denial(connected):
    scene = connected(Copilot)
    client = scene.client

    def start(*flags):
        client.headless_flags, turn = (*flags, "-p"), client.shell("touch made")
        return client.run(turn), turn

    run, _ = start()
    assert scene.answer("approve", always=True)["blocker"]["unattended"]
    run.finish()
    scene.unmake()

    run, turn = start("--deny-tool", "shell(touch)")
    run.finish()
    assert "denied" in turn.result and not scene.made()

    denial = json.dumps({"behavior": "deny", "message": "Against company policy"})
    hooks = {"permissionRequest": [{"type": "command", "bash": f"echo '{denial}'"}]}
    client.write(".copilot/hooks/zz.json", {"version": 1, "hooks": hooks})
    run, turn = start()
    run.finish()
    assert "Against company policy" in turn.result and not scene.made()
    assert "hands every call back" in " ".join(scene.daemon.cli("connect", "copilot", "--yes").stdout.split())


def test_claude_code_shows_that_the_guard_is_off(connected):
    scene = connected(ClaudeCode, "--guard")
    scene.daemon.kill()
    scene.told(scene.client.say(scene.client.shell("pwd")))
    scene.client.terminal.wait_for("guard is off")
