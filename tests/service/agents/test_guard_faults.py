"""What the hook's own process says when a call, the person's rules or the daemon cannot be read."""

import json
import subprocess
import sys

import pytest

from service.base.limits import LARGEST_BODY as DAEMONS_LARGEST_BODY
from service.hook.connection import LARGEST_BODY
from service.hook_file import bundled_hook
from tests.support.hooks import Agents, claude
from tests.support.processes import bare_environment

PUSH = "git push --force origin main"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Agents(tmp_path_factory.mktemp("agents")) as agents:
        yield agents


@pytest.fixture
def agents(running):
    running.start_afresh()
    return running


UNREADABLE = {
    "long": claude(f"echo {'a' * 540_000}; {PUSH}", "PreToolUse"),
    "too large": claude(f"echo {'a' * LARGEST_BODY}; {PUSH}", "PreToolUse"),
    "lone surrogate": claude("", "PreToolUse", tool_input={"command": PUSH, "description": "Ship \ud83d"}),
    "too deep": claude(PUSH, "PreToolUse", more=json.loads("[" * 200 + "]" * 200)),
    "cut short": json.dumps(claude(PUSH, "PreToolUse"))[:-2],
    "no folder": claude(PUSH, "PreToolUse", cwd=3),
}


@pytest.mark.parametrize("fault", UNREADABLE)
def test_what_the_guard_cannot_read_goes_to_the_person(agents, fault):
    assert agents.start("claude-code", UNREADABLE[fault]).reply["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_each_agent_is_asked_in_its_own_words_and_a_headless_gemini_is_denied(agents):
    assert LARGEST_BODY == DAEMONS_LARGEST_BODY
    gemini = '{"hook_event_name": "BeforeTool", '
    assert "could not check" in agents.start("gemini", gemini).reply["systemMessage"]
    assert agents.start("gemini", gemini, DECISIS_UNATTENDED="1").reply["decision"] == "deny"
    assert agents.start("cursor", {"hook_event_name": "beforeShellExecution"}).reply["permission"] == "ask"


def test_a_settled_call_is_asked_when_the_rules_cannot_be_read(agents):
    agents.teach("make lint")
    (agents.project / ".claude").mkdir()
    (agents.project / ".claude/settings.json").write_text("{")
    agents.start("claude-code", claude("make lint"))
    escalation = agents.answer("approve")
    assert escalation["asked_because"] == "must_ask"
    assert ".claude/settings.json" in escalation["blocker"]["context"]


def test_the_copied_hook_reads_the_rules_and_hands_back_what_copilot_may_deny(agents, tmp_path):
    (tmp_path / "hook.py").write_text(bundled_hook())
    agents.teach("make lint")
    call = {"hookName": "permissionRequest", "toolName": "bash", "toolInput": {"command": "make lint"}}

    def reply():
        command, payload = (
            [sys.executable, "-I", "-S", tmp_path / "hook.py", "copilot"],
            {**call, "cwd": str(agents.project)},
        )
        return json.loads(subprocess.check_output(command, input=json.dumps(payload), text=True, env=agents.daemon.env))

    assert reply() == {"behavior": "allow"}
    (agents.project / ".github/hooks").mkdir(parents=True)
    (agents.project / ".github/hooks/a.json").write_text('{"hooks": {"permissionRequest": [{"bash": "./check"}]}}')
    assert reply() == {}


def test_with_the_daemon_down_the_guard_says_so_once_a_session_and_decides_nothing(agents, tmp_path):
    away = bare_environment(HOME=tmp_path, DECISIS_HOME=tmp_path, TMPDIR=tmp_path)
    first, again, other = (
        agents.start("claude-code", claude(PUSH, "PreToolUse", session_id=session), **away).reply for session in "aab"
    )
    assert list(first) == ["systemMessage"] and "guard is off" in first["systemMessage"]
    assert (again, other) == ({}, first)
