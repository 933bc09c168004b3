"""The hook as one copied file on another machine, which reaches the daemon through a forwarded port."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from service.hook_file import bundled_hook
from tests.support.agent_clients import ClaudeCode, Codex
from tests.support.daemon import Daemon
from tests.support.processes import eventually
from tests.support.relay import Relay
from tests.support.scripted_llm import ScriptedLLM

REQUEST = {"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "npm test"}}


class Remote:
    def __init__(self, folder: Path, daemon: Daemon, url: str) -> None:
        self.daemon, self.project = daemon, folder / "shop"
        (self.project / ".git").mkdir(parents=True)
        (self.project / ".git/HEAD").write_text("ref: refs/heads/work\n")
        self.file = folder / "decisis-hook.py"
        self.file.write_text(bundled_hook())
        token = (daemon.home / "agent.token").read_text()
        self.env = {"HOME": str(folder), "DECISIS_URL": url, "DECISIS_TOKEN": token}

    def ask(self, session: str = "one") -> subprocess.Popen:
        payload = self.project.with_name(f"{session}.json")
        payload.write_text(json.dumps({**REQUEST, "session_id": session, "cwd": str(self.project)}))
        # With -I and -S it can import neither Decisis nor any installed package.
        command = [sys.executable, "-I", "-S", self.file, "claude-code", "--timeout", "120"]
        with payload.open() as stdin:
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            return subprocess.Popen(command, env=self.env, cwd=self.project, stdin=stdin, **output)

    def pending(self) -> list[dict]:
        return self.daemon.owner.get("/v1/escalations", params={"status": "pending"}).json()["items"]


def reply(process: subprocess.Popen) -> dict:
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    return json.loads(output)


@pytest.fixture
def remote(home, tmp_path):
    with Daemon(home) as daemon, Relay(daemon.port) as relay:
        yield Remote(tmp_path / "remote", daemon, relay.url)


def test_it_waits_for_an_answer_and_then_gets_it_unasked(remote):
    waiting = remote.ask()
    [escalation] = eventually(remote.pending, "the blocker")
    assert (escalation["blocker"]["project"], escalation["blocker"]["branch"]) == (str(remote.project), "work")
    remote.daemon.answer(escalation["id"], "approve", always=True)
    for process in (waiting, remote.ask("two")):
        assert reply(process)["hookSpecificOutput"]["decision"] == {"behavior": "allow"}


def test_a_hook_that_is_killed_leaves_no_blocker(remote):
    with remote.ask() as waiting:
        eventually(remote.pending, "the blocker")
        waiting.kill()
    eventually(lambda: remote.pending() == [], "the blocker to be withdrawn")


def test_it_hands_back_silently_with_a_wrong_token_or_no_daemon(remote):
    token, remote.env["DECISIS_TOKEN"] = remote.env["DECISIS_TOKEN"], "wrong"
    assert reply(remote.ask()) == {}
    assert remote.pending() == []

    remote.env["DECISIS_TOKEN"] = token
    remote.daemon.stop()
    assert reply(remote.ask()) == {}


@pytest.mark.parametrize(("kind", "file"), [(ClaudeCode, ".claude/settings.json"), (Codex, ".codex/hooks.json")])
def test_the_documented_settings_work_in_the_real_client(remote, tmp_path, kind, file):
    page = (Path(__file__).parents[3] / "docs/agents.md").read_text()
    [settings] = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    with ScriptedLLM() as llm, kind(tmp_path, llm) as client:
        client.write(file, settings.replace("claude-code", kind.name))
        shutil.copy(remote.file, client.home)
        client.env = {**remote.env, **client.env, "PATH": f"{client.env['PATH']}:{Path(sys.executable).parent}"}
        run = client.run(client.shell("touch made"))
        [escalation] = eventually(remote.pending, "the blocker")
        remote.daemon.answer(escalation["id"], "approve")
        run.finish()
        assert (client.project / "made").exists()
