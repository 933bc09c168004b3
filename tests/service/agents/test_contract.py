"""What every agent must do. It also runs over `made_up/acme.py`, to show that one new file is enough."""

import json
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pytest

from resolver.types.blocker import Blocker
from service import agents
from service.agents.common import change
from service.agents.common.adapter import Outcome, PermissionRequest, PreToolUse, Report
from service.agents.common.takeover import whereabouts
from service.base.home import Home
from service.engine.engine import Engine

SAMPLES, MADE_UP = (Path(__file__).with_name(name) for name in ("samples", "made_up"))
HOW = (
    'a list of {"payload": what the agent gives its hook, "event": the class that the adapter reads it as, '
    '"command": the command in it, "replies": {"skip": what the hook prints when the message is "Why.", ...}}, '
    "with at least one PermissionRequest or PreToolUse"
)


def forget_agents():
    agents.agent_names.cache_clear()
    agents.adapters.cache_clear()


@pytest.fixture(params=dict.fromkeys([*agents.agent_names(), "acme"]))
def agent(request, home, monkeypatch):
    if request.param not in agents.agent_names():
        monkeypatch.setattr(agents, "__path__", [*agents.__path__, str(MADE_UP)])
        request.addfinalizer(lambda: sys.modules.pop("service.agents.acme"))
        request.addfinalizer(forget_agents)
        forget_agents()
    agent = agents.agent_named(request.param)
    assert agent.name == request.param, "An agent's name must be its file's name, with - for _."
    if agent.folder.variable:
        monkeypatch.delenv(agent.folder.variable, raising=False)
    return agent


def samples_of(agent):
    folder = MADE_UP if sys.modules[agent.adapter.__module__].__file__.startswith(str(MADE_UP)) else SAMPLES
    path = folder / f"{agent.name}.json"
    samples = json.loads(path.read_text()) if path.exists() else []
    assert any("replies" in sample for sample in samples), f"{agent.title} needs samples. Put in {path} {HOW}."
    return samples


def test_its_samples_are_read_and_answered(agent):
    adapter = agents.adapters()[agent.name]
    for sample in samples_of(agent):
        report = Report(payload=sample["payload"])
        event = adapter.read(report)
        assert (event and type(event).__name__) == sample["event"]
        assert event is None or event.session
        if not isinstance(event, PermissionRequest | PreToolUse):
            continue
        is_guard = isinstance(event, PreToolUse)
        request = event.request if is_guard else event.requests[0]
        assert Blocker(**request).command == sample.get("command")
        assert adapter.is_guarding(report) == is_guard, "List the events read as PreToolUse in `guard_events`."
        for answer, reply in sample["replies"].items():
            assert adapter.reply(report, Outcome(answer, "Why.")) == reply
        for refusal in ("skip", "takeover", "defer"):
            reply = adapter.reply(report, Outcome(refusal, "Why."))
            assert "Why." in json.dumps(reply), "A refusal must pass its message on."
            assert is_guard or reply != adapter.reply(report, Outcome("approve", "Why."))


def test_it_connects_once_and_disconnects_without_a_trace(agent, home):
    home, connector = Home(home, home), agents.connector_for(agent.program)
    change.connect(home, change.plan_connect(home, connector))
    hooks = connector.installed(connector.file.read_text())
    assert hooks and all(f" hook {agent.name} " in " ".join(hook.words) for hook in hooks)
    assert not change.plan_connect(home, connector).is_needed
    change.disconnect(home, change.plan_disconnect(home, connector))
    assert not connector.folder.exists()


def test_its_settings_and_its_program_are_under_the_referee_rule(agent, home, tmp_path):
    home, usual = Home(home, home), agents.connector_for(agent.name)
    moved = usual.in_folder(tmp_path / "moved")
    change.connect(home, change.plan_connect(home, moved))
    with closing(Engine(home)) as engine:

        def hard_rule(**fields):
            return engine.check(Blocker(project=str(tmp_path / "shop"), **fields), None)[1].risk.hard_rule

        for connector in (usual, moved):
            for name in (connector.file_name, *agent.protected):
                path = connector.folder / name.replace("*", "")
                assert hard_rule(tool="Edit", target=str(path)) == "referee", f"List {name} in `protected`."
            assert hard_rule(command=f"rm -r {shlex.quote(str(connector.folder))}") == "referee"
            assert hard_rule(tool="Edit", target=str(connector.folder / "notes.md")) != "referee"
        if variable := agent.protection.variable:
            assert hard_rule(tool="Edit", target=f"${variable}/{usual.file_name}") == "referee"
            assert hard_rule(command=f"echo x > ${variable}/{usual.file_name}") == "referee"
        for arguments in ("--yolo", "config set hooks off"):
            assert hard_rule(command=f"{agent.program} {arguments}") == "referee"
        assert hard_rule(command=f"{agent.program} mcp list") is None


def test_a_takeover_gives_its_resume_command(agent):
    assert whereabouts({"agent": agent.name, "session": "s 1"}) == {"Resume": f"{agent.resume} 's 1'"}
