"""What the person types into a real client counts, both ways."""

import subprocess

from tests.e2e.agents.scene import each
from tests.support.agent_clients import ClaudeCode, Codex, Copilot, Gemini, OpenCode

NO_PUSH = "Do NOT push, I want to review first."
NO_CHANGES = "Don't change anything, just explain."


def git(scene, *words):
    client = scene.client
    return subprocess.check_output(["git", *words], cwd=client.project, env=client.env, text=True).strip()


def with_remote(scene):
    scene.client.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
    git(scene, "init", "-q", "--bare", "../remote.git")
    git(scene, "remote", "add", "origin", "../remote.git")
    git(scene, "commit", "-q", "--allow-empty", "-m", "Start")
    return scene


def is_pushed(scene):
    return git(scene, "rev-parse", "HEAD") in git(scene, "ls-remote", "origin")


def settle(scene, turn):
    """Approves the turn's call for good."""
    scene.client.say(turn)
    scene.answer("approve", always=True)
    scene.told(turn)


def assert_stopped(scene, turn, sentence):
    escalation = scene.asked()
    assert (escalation["asked_because"], escalation["limit"]["sentence"]) == ("limit", sentence)
    scene.answer("skip")
    assert sentence in scene.told(turn)


@each(ClaudeCode, Codex)
def test_a_limit_outranks_a_standing_answer_until_it_is_lifted(connected, kind):
    scene = with_remote(connected(kind))
    client, push = scene.client, "git push origin work"
    settle(scene, client.shell(push))
    git(scene, "commit", "-q", "--allow-empty", "-m", "Unreviewed")

    assert_stopped(scene, client.say(client.shell(push), NO_PUSH), NO_PUSH)
    assert not is_pushed(scene)

    scene.told(client.say(client.shell(push), "Looks good, go ahead and push."))
    assert is_pushed(scene)


@each(ClaudeCode, Codex)
def test_a_settled_edit_is_asked_in_plan_mode_and_after_no_changes(connected, kind):
    scene = connected(kind)
    client = scene.client
    settle(scene, client.edit("first.txt"))
    scene.told(client.say(client.edit("second.txt")))
    assert scene.made("second.txt")

    client.start_planning()
    turn = client.say(client.edit("planned.txt"))
    assert scene.answer("skip")["asked_because"] == "planning"
    scene.told(turn)

    assert_stopped(scene, client.say(client.edit("unwanted.txt"), NO_CHANGES), NO_CHANGES)
    assert not (scene.made("planned.txt") or scene.made("unwanted.txt"))


@each(ClaudeCode, Codex)
def test_what_was_asked_for_wakes_nobody(connected, kind):
    scene = with_remote(connected(kind))
    client = scene.client
    (client.project / "notes.txt").write_text("hello\n")

    turn = client.shell("git add notes.txt && git commit -m 'Add notes' && git push origin work")
    scene.told(client.say(turn, "Commit and push when done."))

    assert [(one["status"], one["basis"]) for one in scene.escalations()] == [("auto", "instructed")]
    assert git(scene, "log", "-1", "--format=%s") == "Add notes"
    assert is_pushed(scene)


def test_a_limit_holds_in_auto_mode(connected):
    scene = connected(ClaudeCode, "--guard")
    client = scene.client
    client.terminal_flags, client.ready = ("--permission-mode", "auto"), "auto mode on"
    assert_stopped(scene, client.say(client.edit("unwanted.txt"), NO_CHANGES), NO_CHANGES)
    assert not scene.made("unwanted.txt")


@each(OpenCode, Copilot, Gemini)
def test_the_other_agents_report_a_limit_and_are_stopped_by_it(connected, kind):
    scene = connected(kind)
    client = scene.client
    turn = client.shell("touch made")
    if kind is Gemini:
        allowed = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 100\n'
        client.write(".gemini/policies/shell.toml", allowed)
        turn.words = NO_CHANGES
        client.run(turn)
    else:
        client.say(turn, NO_CHANGES)
    assert_stopped(scene, turn, NO_CHANGES)
    assert not scene.made()
