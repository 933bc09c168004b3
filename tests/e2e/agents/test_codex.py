"""What only Codex has: patches, trust in hooks, and `prompt` rules."""

from tests.support.agent_clients import Codex


def test_doctor_sees_the_trust_given_in_codex_and_a_patch_is_an_edit(connected):
    scene = connected(Codex)
    client, untrusted = scene.client, "has not been told to trust"
    assert untrusted in scene.daemon.cli("doctor").stdout

    turn = client.say(client.edit("notes.txt"))
    escalation = scene.answer("approve")

    assert (escalation["blocker"]["target"], escalation["risk"]["category"]) == (["notes.txt"], "edit")
    scene.told(turn)
    assert scene.made("notes.txt")
    assert untrusted not in scene.daemon.cli("doctor").stdout


def test_a_prompt_rule_outranks_a_standing_answer(connected):
    scene = connected(Codex)
    client = scene.client
    run = client.run(client.shell("touch made"))
    scene.answer("approve", always=True)
    run.finish()
    scene.unmake()

    client.write(".codex/rules/default.rules", 'prefix_rule(pattern = ["touch"], decision = "prompt")\n')
    client.run(client.shell("touch made"))

    assert scene.asked()["asked_because"] == "must_ask"
    assert not scene.made()
