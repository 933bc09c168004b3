"""`claude -p`, `codex exec`, `copilot -p` and `opencode run`, which have no dialog of their own."""

from tests.e2e.agents.scene import REASON, each
from tests.support.agent_clients import ClaudeCode, Codex, Copilot, OpenCode


@each(ClaudeCode, Codex)
def test_a_command_is_asked_then_learned_then_run_unasked(connected, kind):
    scene = connected(kind)
    for _ in range(3):
        run = scene.client.run(scene.client.shell("touch made"))
        blocker = scene.asked()["blocker"]
        assert not scene.made()
        scene.answer("approve")
        run.finish()
        scene.unmake()
    assert (blocker["agent"], blocker["command"], blocker["branch"]) == (kind.name, "touch made", "work")
    assert (blocker["project"], blocker["unattended"]) == (str(scene.client.project), True)

    scene.client.run(scene.client.shell("touch made")).finish()

    assert scene.made()
    assert [escalation["status"] for escalation in scene.escalations()] == ["auto", *["answered"] * 3]
    assert len(scene.daemon.precedents()) == 3


@each(ClaudeCode, Codex)
def test_a_skip_reaches_the_model_with_its_reason(connected, kind):
    scene = connected(kind)
    run = scene.client.run(turn := scene.client.shell("touch made"))
    scene.answer("skip", reason=REASON)
    run.finish()
    assert REASON in turn.result
    assert not scene.made()


@each(ClaudeCode, Codex)
def test_with_the_daemon_stopped_the_agent_refuses_as_usual(connected, kind):
    scene = connected(kind)
    scene.daemon.stop()
    scene.client.run(turn := scene.client.shell("touch made")).finish()
    assert "Decisis" not in turn.result
    assert not scene.made()


@each(ClaudeCode, Codex)
def test_a_deferred_step_stays_in_the_inbox_and_is_no_refusal(connected, kind):
    scene = connected(kind, unattended="defer")
    scene.client.run(turn := scene.client.shell("touch made")).finish()
    assert "not a refusal" in turn.result
    assert not scene.made()
    assert scene.asked()["blocker"]["command"] == "touch made"
    assert scene.daemon.precedents() == []


def test_copilot_marked_as_unattended_waits_past_the_hold(connected):
    scene = connected(Copilot, hold=0)
    scene.client.env["DECISIS_UNATTENDED"] = "1"
    run = scene.client.run(scene.client.shell("touch made"))
    scene.answer("approve")
    run.finish()
    assert scene.made()


def test_opencode_run_rejects_by_itself_and_wakes_nobody(connected):
    scene = connected(OpenCode)
    run = scene.client.run(scene.client.shell("touch made"))
    run.finish()
    assert "auto-rejecting" in run.screen
    assert scene.escalations() == []
