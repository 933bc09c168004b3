"""What the release offered and wrote still works. These tests import nothing of the product."""

import json
import subprocess
import sys

import pytest

from tests.compatibility import surface
from tests.compatibility.release import AGENTS, PENDING, PROJECT, RELEASED, STANDING, daemon_of, unpack, views
from tests.support.hooks import claude, codex
from tests.support.processes import PATIENCE, eventually

SURFACE, HELD = (json.loads((RELEASED / f"{name}.json").read_text()) for name in ("surface", "held"))
# The rest is worked out anew, or is prose.
KEPT = {
    "escalations": ("id", "blocker", "status", "answer", "reason", "choices", "basis", "created_at", "replied_via"),
    "rules": ("id", "do", "because", "status", "boundary", "evidence"),
}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with daemon_of(unpack(tmp_path_factory.mktemp("released"))) as daemon:
        yield daemon, views(daemon)


@pytest.fixture
def daemon(started):
    return started[0]


@pytest.mark.parametrize("part", surface.PARTS, ids=lambda part: part.__name__)
def test_nothing_of_the_public_surface_is_gone(daemon, part):
    released = SURFACE[part.__name__]
    present = part(daemon, released)
    assert released.keys() - present.keys() == set()
    assert [(name, fact) for name, facts in released.items() for fact in facts if fact not in present[name]] == []


@pytest.mark.parametrize("view", HELD)
def test_the_home_opens_whole(started, view):
    present = {item["id"]: item for item in started[1][view]}
    for item in HELD[view]:
        kept = {key: item[key] for key in KEPT.get(view, item)}
        assert narrowed(present[item["id"]], kept) == kept


def narrowed(value, like):
    """Without the fields that were added since."""
    if isinstance(value, dict) and isinstance(like, dict):
        return {key: narrowed(value[key], like[key]) for key in like if key in value}
    if isinstance(value, list) and isinstance(like, list) and len(value) == len(like):
        return list(map(narrowed, value, like))
    return value


def test_its_pending_blocker_can_be_answered(daemon):
    [id] = [one["id"] for one in HELD["escalations"] if one["blocker"]["command"] == PENDING]
    daemon.answer(id, "skip", reason="not today")
    assert [daemon.get(id)[field] for field in ("status", "answer", "reason")] == ["answered", "skip", "not today"]


@pytest.mark.parametrize("command", [STANDING, "cargo test", "ls"])
def test_its_standing_answers_and_config_still_answer(daemon, command):
    resolution = daemon.post(command=command, project=PROJECT, session=command)
    assert (resolution["answer"], resolution["basis"]) == ("approve", "standing")


@pytest.mark.parametrize("command", ["make payroll", "touch migrations/0001.py"], ids=["profile", "config"])
def test_its_boundaries_still_hold(daemon, command):
    assert daemon.post(command=command, project=PROJECT)["risk"]["hard_rule"]


def hook(command, env, payload, session):
    payload = json.dumps({**payload, "session_id": session, "cwd": PROJECT})
    process = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process.stdin.write(payload)
    process.stdin.close()
    return process


def decision(process):
    with process:
        process.wait(PATIENCE)
        return json.load(process.stdout)["hookSpecificOutput"]["decision"]


@pytest.mark.parametrize(("agent", "payload"), [("claude-code", claude), ("codex", codex)])
def test_its_installed_hooks_reach_the_daemon(daemon, agent, payload):
    settings = json.loads((daemon.home.parent / AGENTS[agent]).read_text())
    [installed] = settings["hooks"]["PermissionRequest"][0]["hooks"]
    env = {name: value for name, value in daemon.env.items() if name != "DECISIS_HOME"}
    asking = hook(["sh", "-c", installed["command"]], env, payload("cargo test"), f"installed-{agent}")
    assert decision(asking) == {"behavior": "allow"}


@pytest.mark.parametrize(("agent", "payload"), [("claude-code", claude), ("codex", codex)])
def test_its_copied_hook_file_gets_automatic_answers_and_the_persons(daemon, tmp_path, agent, payload):
    env = {"HOME": str(tmp_path), "DECISIS_URL": daemon.url, "DECISIS_TOKEN": "agent-token-for-tests"}
    command, session = [sys.executable, "-I", "-S", RELEASED / "hook-file", agent], f"copied-{agent}"
    assert decision(hook(command, env, payload("cargo test"), session)) == {"behavior": "allow"}

    def pending():
        items = daemon.owner.get("/v1/escalations", params={"status": "pending"}).json()["items"]
        return [one for one in items if one["blocker"]["session"] == session]

    waiting = hook(command, env, payload("git push --force origin main"), session)
    [escalation] = eventually(pending, "the blocker")
    daemon.answer(escalation["id"], "skip", reason="others build on main")
    refusal = decision(waiting)
    assert refusal["behavior"] == "deny" and "others build on main" in refusal["message"]


def test_status_names_its_hooks_until_they_are_connected_again(tmp_path):
    with daemon_of(unpack(tmp_path)) as daemon:
        assert "Run `decisis connect claude-code`, `decisis connect codex`" in daemon.cli("status").stdout
        for agent in daemon.owner.get("/v1/status").json()["outdated_hooks"]:
            assert daemon.cli("connect", agent, "--yes").returncode == 0
        assert "Hooks:" not in daemon.cli("status").stdout


def test_its_installed_hooks_can_be_taken_out(tmp_path):
    user = unpack(tmp_path)
    done = daemon_of(user).cli("uninstall", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    left = {agent: (user / file).read_text() for agent, file in AGENTS.items() if (user / file).exists()}
    assert [agent for agent, text in left.items() if "decisis" in text.lower()] == []
    assert json.loads(left["claude-code"]) == {"theme": "dark"}
