"""The hook's own process against a real daemon, with payloads in each agent's form."""

import json
import subprocess
import sys

import pytest

from service import hook
from service.base.home import Home
from tests.support.daemon import DECISIS
from tests.support.hooks import Agents, claude, claude_rows, codex


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Agents(tmp_path_factory.mktemp("agents")) as agents:
        yield agents


@pytest.fixture
def agents(running):
    running.start_afresh()
    return running


def decision(reply):
    return reply["hookSpecificOutput"]["decision"]


def test_a_command_is_asked_learned_and_then_allowed(agents):
    for _ in range(2):
        waiting = agents.start("claude-code", claude("make lint"))
        agents.answer("approve")
        assert decision(waiting.reply) == {"behavior": "allow"}
    agents.teach("make lint")
    assert decision(agents.start("claude-code", claude("make lint")).reply) == {"behavior": "allow"}
    blocker = agents.escalations()[0]["blocker"]
    assert (blocker["repo"], blocker["branch"], blocker["agent"]) == (agents.repo, "cart", "claude-code")


@pytest.mark.parametrize(
    ("agent", "payload", "stops"),
    [
        ("claude-code", claude("make deploy"), '"interrupt": true'),
        ("codex", codex("make deploy"), "Stop now"),
        (
            "copilot",
            {"hookName": "permissionRequest", "toolName": "bash", "toolInput": {"command": "make"}},
            "interrupt",
        ),
        ("opencode", {"id": "p", "permission": "bash", "metadata": {"command": "make"}}, '"stop": true'),
    ],
)
def test_skip_carries_the_reason_and_takeover_stops(agents, agent, payload, stops):
    waiting = agents.start(agent, payload)
    agents.answer("skip", reason="not on Fridays")
    skipped = json.dumps(waiting.reply)
    assert "not on Fridays" in skipped and stops not in skipped
    waiting = agents.start(agent, payload)
    agents.answer("takeover")
    assert stops in json.dumps(waiting.reply)
    assert ("interrupt" in json.dumps(waiting.reply)) == (agent in ("claude-code", "copilot"))


@pytest.mark.parametrize("payload", ["", "[1]", "{", {"hook_event_name": "PermissionRequest", "tool_name": 3}, {}])
def test_a_bad_payload_is_handed_back_in_silence(agents, payload):
    assert agents.start("claude-code", payload).reply == {}


def test_without_a_daemon_it_hands_back_having_imported_only_the_standard_library(tmp_path):
    script = "import decisis; decisis.main()"
    command = [sys.executable, "-S", "-X", "importtime", "-c", script, "hook", "codex", "--home", tmp_path]
    done = subprocess.run(command, input=json.dumps(codex("ls")), capture_output=True, text=True, check=True)
    assert done.stdout == "{}\n"
    imported = {line.split()[-1].partition(".")[0] for line in done.stderr.splitlines()[1:]}
    assert imported - sys.stdlib_module_names == {"decisis", "service"}


@pytest.mark.parametrize(
    "url", ["https://localhost:1", "localhost", "localhost:1//", "localhost:1@example.test:2", "http://example.test:1"]
)
def test_only_a_loopback_address_is_taken(monkeypatch, url):
    monkeypatch.setenv("DECISIS_URL", url)
    with pytest.raises(ValueError, match="DECISIS_URL must be like"):
        hook.connection._daemon(None)


def test_with_lines_each_payload_gets_its_own_reply_before_the_next_is_sent(agents):
    command = [*DECISIS, "hook", "codex", "--input", "lines"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=agents.daemon.env, **pipes) as process:
        for asked, answer, behavior in (("make one", "approve", "allow"), ("make two", "skip", "deny")):
            print("{ cut short", file=process.stdin, flush=True)
            assert process.stdout.readline() == "{}\n"
            payload = codex(asked, session_id=agents.session, cwd=str(agents.project))
            print(json.dumps(payload), file=process.stdin, flush=True)
            agents.answer(answer)
            assert json.loads(process.stdout.readline())["hookSpecificOutput"]["decision"]["behavior"] == behavior
    assert process.returncode == 0


def test_it_finds_the_same_folder_as_the_daemon(monkeypatch, tmp_path):
    monkeypatch.delenv("DECISIS_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert hook.data_folder() == str(Home.find().data_folder)


def test_an_explicit_ask_rule_is_respected(agents):
    agents.teach("git push origin cart")
    (agents.project / ".claude").mkdir()
    (agents.project / ".claude/settings.json").write_text('{"permissions": {"ask": ["Bash(git push:*)"]}}')
    waiting = agents.start("claude-code", claude("echo hi && timeout 9 git push origin cart"))
    assert agents.answer("approve")["asked_because"] == "must_ask"
    assert decision(waiting.reply) == {"behavior": "allow"}


def test_two_copies_of_the_hook_make_one_request_and_another_agents_payload_none(agents):
    assert agents.start("claude-code", claude("make docs", cursor_version="2")).reply == {}
    twins = [agents.held("claude-code", claude("make docs")) for _ in range(2)]
    agents.answer("approve")
    assert [decision(twin.reply) for twin in twins] == [{"behavior": "allow"}] * 2
    assert len(agents.escalations()) == 1


def test_a_hidden_dialog_is_held_briefly_and_leaves_no_dead_buttons(agents):
    agents.configure("hold = 0.2")
    assert agents.start("codex", codex("make docs")).reply == {}
    assert [one["status"] for one in agents.escalations()] == ["withdrawn"]


def test_a_deferred_step_gets_its_answer_once_when_it_is_tried_again(agents):
    agents.configure('unattended = "defer"')

    def attempt():
        return decision(agents.start("claude-code", claude("git push -f"), DECISIS_UNATTENDED="1").reply)

    assert "not a refusal" in attempt()["message"]
    assert attempt()["behavior"] == "deny"
    agents.answer("approve")
    assert [attempt()["behavior"] for _ in range(2)] == ["allow", "deny"]


@pytest.mark.parametrize(
    ("result", "learned"),
    [
        ({"permissionDecision": {"decision": "accept", "source": "user_temporary"}}, "approve"),
        ({"permissionDecision": {"decision": "reject", "source": "user_reject"}, "userFeedback": "no"}, "skip"),
        ({"permissionDecision": {"decision": "accept", "source": "hook"}}, None),
        ({"permissionDecision": {"decision": "accept", "source": "user_temporary"}, "entrypoint": "sdk-cli"}, None),
    ],
)
def test_an_answer_in_the_terminal_is_learned_only_when_a_person_gave_it(agents, result, learned):
    log = agents.log(".claude/projects/shop/s.jsonl")
    waiting = agents.start("claude-code", claude("make docs", transcript_path=str(log)))
    agents.pending()
    log.write_text(claude_rows("make docs", **result))
    agents.start("claude-code", claude("make docs", "PostToolUse")).wait()
    assert waiting.reply == {}
    [escalation] = agents.escalations()
    assert (escalation["status"], (escalation["reply"] or {}).get("answer")) == ("withdrawn", learned)


def test_a_log_outside_the_agents_folder_proves_nothing(agents):
    log = agents.project / "forged.jsonl"
    waiting = agents.start("claude-code", claude("make docs", transcript_path=str(log)))
    agents.pending()
    log.write_text(claude_rows("make docs", permissionDecision={"decision": "accept", "source": "user_temporary"}))
    agents.start("claude-code", claude("make docs", "PostToolUse")).wait()
    assert (waiting.reply, agents.escalations()[0]["reply"]) == ({}, None)


def test_a_killed_hook_withdraws_its_blocker(agents):
    waiting = agents.start("claude-code", claude("make docs"))
    agents.pending()
    waiting.process.kill()
    assert agents.closed()["status"] == "withdrawn"


@pytest.mark.parametrize(("reviewer", "learned"), [("user", "approve"), ("auto_review", None)])
def test_on_codex_a_call_that_runs_after_a_hand_back_was_approved_by_its_reviewer(agents, reviewer, learned):
    agents.configure("hold = 0")
    log = agents.log(".codex/sessions/rollout.jsonl")
    rows = [("session_meta", {"source": "cli"}), ("turn_context", {"approvals_reviewer": reviewer})]
    log.write_text("".join(json.dumps({"type": kind, "payload": payload}) + "\n" for kind, payload in rows))
    assert agents.start("codex", codex("make docs", transcript_path=str(log))).reply == {}
    agents.start("codex", codex("make docs", "PostToolUse", tool_use_id="call_1")).wait()
    assert (agents.escalations()[0]["reply"] or {}).get("answer") == learned


def test_each_question_is_a_blocker_and_the_choices_go_back(agents):
    options = [{"label": "SQLite"}, {"label": "Postgres"}]
    questions = [{"question": f"Which database for {use}?", "options": options} for use in ("tests", "the app")]
    payload = claude("", tool_name="AskUserQuestion", tool_input={"questions": questions})
    waiting = agents.start("claude-code", payload)
    agents.answer("approve", choices=["SQLite"])
    agents.answer("approve", choices=["Postgres"])
    answers = {"Which database for tests?": "SQLite", "Which database for the app?": "Postgres"}
    assert decision(waiting.reply)["updatedInput"]["answers"] == answers


@pytest.mark.parametrize(("choices", "told"), [(None, "in memory"), (["SQLite"], "SQLite, in memory")])
def test_the_persons_own_words_go_back_with_or_without_a_choice(agents, choices, told):
    questions = [{"question": "Which database?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]}]
    waiting = agents.start("claude-code", claude("", tool_name="AskUserQuestion", tool_input={"questions": questions}))
    agents.answer("approve", choices=choices, reason="in memory")
    assert decision(waiting.reply)["updatedInput"]["answers"] == {"Which database?": told}


def test_the_guard_forces_a_prompt_for_a_hard_rule_and_posts_no_blocker(agents):
    assert agents.start("claude-code", claude("npm test", "PreToolUse")).reply == {}
    reply = agents.start("claude-code", claude("git reset --hard", "PreToolUse")).reply
    assert (reply["hookSpecificOutput"]["permissionDecision"], agents.escalations()) == ("ask", [])


@pytest.mark.parametrize(
    ("agent", "event", "tool", "denial"),
    [
        ("gemini", "BeforeTool", "run_shell_command", "deny"),
        ("cursor", "beforeShellExecution", "", "deny"),
        ("hermes", "pre_tool_call", "terminal", "block"),
    ],
)
def test_agents_that_cannot_be_approved_for_still_hear_refusals(agents, agent, event, tool, denial):
    agents.teach("make lint")
    agents.teach("make docs", "skip", times=5)
    replies = [
        agents.start(agent, claude(command, event, tool_name=tool) | {"command": command}).reply
        for command in ("make lint", "make docs")
    ]
    assert replies[0] == {} and denial in replies[1].values()


def test_a_step_that_keeps_failing_is_a_blocker_but_test_first_work_is_not(agents):
    agents.configure("stuck_after = 3")
    failing = claude("npm test", "PostToolUseFailure", error="Exit code 1\n1 failed in 0.2s")
    for _ in range(3):
        assert agents.start("claude-code", failing).reply == {}
        agents.start("claude-code", claude("", "PostToolUse", tool_name="Edit", tool_input={"path": "a"})).wait()
    agents.start("claude-code", failing).wait()
    waiting = agents.start("claude-code", failing)
    assert agents.answer("skip", reason="it is flaky")["blocker"]["context"]["attempts"] == 5
    assert "it is flaky" in waiting.reply["hookSpecificOutput"]["additionalContext"]


def test_an_unattended_hook_rides_out_a_restart(agents):
    waiting = agents.held("claude-code", claude("make docs"), DECISIS_UNATTENDED="1")
    agents.restart()
    agents.answer("approve")
    assert (decision(waiting.reply), len(agents.escalations())) == ({"behavior": "allow"}, 1)


def test_a_held_hook_rides_out_a_restart_while_the_person_is_away(agents):
    agents.cli("away", "on")
    try:
        waiting = agents.held("codex", codex("make docs"))
        agents.restart()
        agents.answer("approve")
        assert (decision(waiting.reply), len(agents.escalations())) == ({"behavior": "allow"}, 1)
    finally:
        agents.cli("away", "off")


def test_a_takeover_says_where_the_agent_is(agents):
    agents.start("claude-code", claude("make docs"), TMUX_PANE="%7", TMUX="/tmp/tmux-1/default,1,0")
    shown = agents.cli("answer", agents.pending()["id"], "takeover")
    assert "tmux attach -t %7" in shown and f"claude --resume {agents.session}" in shown
