"""Runs the hook as an agent would, beside a real daemon."""

import json
import subprocess
from datetime import UTC, datetime

from tests.support.daemon import DECISIS, QUIET_CONFIG, Daemon
from tests.support.processes import PATIENCE, bare_environment, eventually
from tests.support.relay import Relay


def claude(command, event="PermissionRequest", **fields):
    return {"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": command}, **fields}


def codex(command, event="PermissionRequest", **fields):
    return claude(command, event, turn_id="turn", **fields)


def claude_rows(command, **result):
    """A call and its result, as a transcript has them."""
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": command}}
    outcome = {"type": "tool_result", "tool_use_id": "toolu_1", "content": ""}
    rows = [{"message": {"content": [call]}}, {"message": {"content": [outcome]}, "entrypoint": "cli", **result}]
    return "".join(json.dumps(row) + "\n" for row in rows)


class Hook:
    def __init__(self, process):
        self.process = process
        self._reply = None

    def wait(self):
        if self._reply is None:
            assert (self.process.wait(PATIENCE), self.process.stderr.read()) == (0, "")
            self._reply = json.loads(self.process.stdout.read())
        return self._reply

    reply = property(wait)


class Agents:
    """One daemon for many tests, each of which gets a project and a session of its own."""

    def __init__(self, folder):
        self.user, self._count, self._hooks = folder / "user", 0, []
        self.daemon = Daemon(folder / "decisis")
        self.daemon.env = bare_environment(HOME=self.user, DECISIS_HOME=self.daemon.home)

    def __enter__(self):
        self.daemon.__enter__()
        self._relay = Relay(self.daemon.port).__enter__()
        return self

    def __exit__(self, *_):
        for hook in self._hooks:
            hook.process.kill()
            hook.process.communicate()
        self._relay.__exit__()
        self.daemon.stop()

    def start_afresh(self):
        self._count += 1
        self.session, self.repo = f"session-{self._count}", f"git@example.com:acme/shop-{self._count}.git"
        self.project, self._since = self.user / f"shop-{self._count}", datetime.now(UTC)
        (self.project / ".git").mkdir(parents=True)
        (self.project / ".git/HEAD").write_text("ref: refs/heads/cart\n")
        (self.project / ".git/config").write_text(f'[remote "origin"]\n\turl = {self.repo}\n')
        self.configure("")

    def configure(self, settings):
        # Other tests' refusals must not hold back this one's settled answers.
        bars = "[bars]\ndefault = 0.5\nrisky = 0.5"
        # The long hold keeps a slow machine from handing back before the test has answered.
        hold = "" if "hold" in settings else "hold = 120"
        # In one step, since the daemon may be reading it.
        (new := self.daemon.home / "config.new").write_text(f"{QUIET_CONFIG}\n{bars}\n[agents]\n{hold}\n{settings}\n")
        new.replace(self.daemon.home / "config.toml")

    def log(self, path):
        log = self.user / path.replace(".jsonl", f"-{self._count}.jsonl")
        log.parent.mkdir(parents=True, exist_ok=True)
        return log

    def start(self, agent, payload, **variables):
        if isinstance(payload, dict):
            key = {"copilot": "sessionId", "opencode": "sessionID"}.get(agent, "session_id")
            payload = json.dumps({key: self.session, "cwd": str(self.project), **payload})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([*DECISIS, "hook", agent], env=self.daemon.env | variables, text=True, **pipes)
        process.stdin.write(payload)
        process.stdin.close()
        process.stdin = None
        self._hooks.append(Hook(process))
        return self._hooks[-1]

    def held(self, agent, payload, **variables):
        """Starts a hook, and waits until it has heard that the daemon holds its request."""
        before = self._relay.accepted
        hook = self.start(agent, payload, DECISIS_URL=self._relay.url, **variables)
        eventually(lambda: self._relay.accepted > before, "the daemon to hold the hook")
        return hook

    def escalations(self):
        """This test's, newest first."""
        items = self.daemon.owner.get("/v1/escalations").json()["items"]
        return [one for one in items if datetime.fromisoformat(one["created_at"]) >= self._since]

    def pending(self):
        return eventually(lambda: [one for one in self.escalations() if one["status"] == "pending"], "a blocker")[-1]

    def closed(self):
        return eventually(lambda: [one for one in self.escalations() if one["status"] != "pending"], "its end")[0]

    def answer(self, answer, **more):
        escalation = self.pending()
        self.daemon.answer(escalation["id"], answer, **more)
        return escalation

    def teach(self, command, answer="approve", times=3):
        row = json.dumps({"command": command, "answer": answer, "repo": self.repo, "project": str(self.project)})
        assert self.daemon.cli("import", "-", input=f"{row}\n" * times).returncode == 0

    def restart(self):
        self.daemon.kill()
        self.daemon.start()

    def cli(self, *arguments):
        return self.daemon.cli(*arguments).stdout
