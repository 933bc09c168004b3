"""The `hook` part of `make bench`: the hook as a whole process, as `decisis connect` writes it, beside nah's.

It needs `uv` and `pipx` on PATH, and installs the working tree's wheel and nah with each.
"""

import json
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from uuid import uuid4

from service.hook import workplace
from service.hook_file import bundled_hook
from tests.benchmarks.rig import Rig, report, running
from tests.shipping.wheel_check import build, install, run, snapshot

NAH, SHARE = "nah==0.11.0", 0.25
PRECEDENTS, WARM_UP, RUNS = 10_000, 5, 40
COMMAND = "npm test"
CALL = {"tool_name": "Bash", "tool_input": {"command": COMMAND}}
PROMPT = "Fix the rounding in src/cart{}.py, then run the tests. Do not push, I want to review first."
RULES = {"allow": [f"Bash(make task{n}:*)" for n in range(20)], "ask": ["Bash(git push:*)"], "deny": ["Read(.env)"]}
ALLOW = b'"allow"'
# In the order of a turn. Its first call has the daemon find the prompt in the agent's log.
TURN = {
    "prompt": ("UserPromptSubmit", b"{}"),
    "guard, first of a turn": ("PreToolUse", b"{}"),
    "permission": ("PermissionRequest", ALLOW),
    "after a call": ("PostToolUse", b"{}"),
    "guard": ("PreToolUse", b"{}"),
}
# Within half a second, the daemon would take a request for a copy of the last one, and not decide it.
SHORTEST_TURN = 0.6


def hook(cache: Path) -> None:
    with tempfile.TemporaryDirectory(dir=cache) as name:
        source = Path(name, "source")
        wheel = build(source, snapshot(source))
        for tool in ("uv", "pipx"):
            (folder := Path(name, tool)).mkdir()
            for package in (wheel, NAH):
                install(tool, package, sys.executable, folder)
            with running(cache, PRECEDENTS, config="[checks]\nspot_rate = 0\n") as rig:
                _compare(tool, folder / "bin", rig)


def _compare(tool: str, programs: Path, rig: Rig) -> None:
    user = rig.home.parent
    project, copied = _settled_project(rig), user / "decisis-hook.py"
    copied.write_text(bundled_hook())
    run(programs / "decisis", "connect", "claude-code", "--guard", "--yes", env=rig.env)
    hooks = json.loads((user / ".claude/settings.json").read_text())["hooks"]
    ours = {name: (hooks[event][0]["hooks"][0]["command"], event, reply) for name, (event, reply) in TURN.items()}
    python = shlex.quote(sys.executable)
    others = {
        "nah": (f"exec {shlex.quote(str(programs / 'nah'))} _claude-hook", "PreToolUse", ALLOW),
        "the copied file": (f"exec {python} -I -S {shlex.quote(str(copied))} claude-code", "PermissionRequest", ALLOW),
        "Python with nothing to do": (f"exec {python} -I -S -c ''", "", b""),
    }
    rig.wait_until_idle()
    times = defaultdict(list)
    sessions = _new_session(user, project), _new_session(user, project)
    # One after the other, so that all meet the same load.
    for number in range(WARM_UP + RUNS):
        end, prompt = time.monotonic() + SHORTEST_TURN, PROMPT.format(number)
        for contenders, session in zip((ours, others), sessions, strict=True):
            for name, (command, event, reply) in contenders.items():
                fields = {"prompt": prompt} if name == "prompt" else CALL
                times[name].append(_timed(rig, command, {**session, **fields, "hook_event_name": event}, reply))
                if name == "prompt":
                    _log(session, prompt)
        time.sleep(max(end - time.monotonic(), 0))
    medians = {name: [*map(statistics.median, zip(*taken[WARM_UP:], strict=True))] for name, taken in times.items()}
    for name, (wall, cpu) in medians.items():
        report(f"{tool}, {name}: median ({cpu:.1f} ms of own CPU)", wall, "ms")
    for name in ours:
        report(f"{tool}, {name}: share of nah's time", medians[name][0] / medians["nah"][0], "", SHARE)


def _settled_project(rig: Rig) -> Path:
    """A repository with Claude Code's three settings files, in which the command has been approved."""
    user, caller = rig.home.parent, rig.caller()
    project = user / "shop"
    run("git", "init", project, env=rig.env)
    run("git", "remote", "add", "origin", "git@example.com:team/shop.git", cwd=project, env=rig.env)
    for folder, name in ((user, "settings.json"), (project, "settings.json"), (project, "settings.local.json")):
        (folder / ".claude").mkdir(exist_ok=True)
        (folder / ".claude" / name).write_text(json.dumps({"permissions": RULES}))
    while (asked := caller.post({"command": COMMAND, **workplace(str(project))}))["status"] == "pending":
        caller.call("POST", f"/v1/blockers/{asked['id']}/answer", {"answer": "approve"})
    return project


def _new_session(user: Path, project: Path) -> dict:
    """The fields that all its events have."""
    session = str(uuid4())
    log = user / f".claude/projects/shop/{session}.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    return {"session_id": session, "transcript_path": str(log), "cwd": str(project), "permission_mode": "default"}


def _log(session: dict, prompt: str) -> None:
    row = {"type": "user", "sessionId": session["session_id"], "message": {"role": "user", "content": prompt}}
    with Path(session["transcript_path"]).open("a") as log:
        print(json.dumps(row), file=log)


def _timed(rig: Rig, command: str, payload: dict, reply: bytes) -> tuple[float, float]:
    """Milliseconds until it has ended, and of its own processor time."""
    options = {"input": json.dumps(payload).encode(), "cwd": payload["cwd"], "env": rig.env | {"DECISIS_DEBUG": "1"}}
    start, cpu = time.perf_counter(), _cpu_of_children()
    done = subprocess.run(command, shell=True, capture_output=True, check=True, **options)
    taken = 1000 * (time.perf_counter() - start), 1000 * (_cpu_of_children() - cpu)
    # With DECISIS_DEBUG, a hook that failed says why.
    if reply not in done.stdout or b"decisis hook:" in done.stderr:
        raise RuntimeError(f"`{command}` did not say {reply!r}: {done.stdout!r} {done.stderr!r}")
    return taken


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
