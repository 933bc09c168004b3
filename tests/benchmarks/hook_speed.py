"""The whole-process time of the hook for a settled request, beside nah's for a command that it allows.

usage: python -m tests.benchmarks.hook_speed [--runs N] [--nah PROGRAM] [--decisis PROGRAM]

Without --nah it installs nah from PyPI into a temporary environment. Both run in a temporary home folder, in turn, so
that both meet the same load. It exits 1 if the hook takes more than a quarter of nah's time.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from service import hook
from service.hook_file import bundled_hook
from tests.support.daemon import Daemon

NAH = "nah==0.11.0"
COMMAND = "npm test"
PROMPT = "Fix the rounding in src/cart.py, then run the tests. Do not push, I want to review first."
WARM_UP = 5
ALLOW = b'"allow"'


def install_nah(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", NAH], check=True)
    return folder / "bin/nah"


def timed(command: list, expected: bytes, event: str | None, session: str, project: Path, env: dict[str, str]) -> float:
    """Milliseconds. Each run is a new session, so that none is taken for a repeat of the one before."""
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(project), "permission_mode": "default"}
    is_prompt = event == "UserPromptSubmit"
    payload |= {"prompt": PROMPT} if is_prompt else {"tool_name": "Bash", "tool_input": {"command": COMMAND}}
    request = json.dumps(payload).encode()
    start = time.perf_counter()
    done = subprocess.run(command, input=request, cwd=project, env=env, capture_output=True, check=True)
    elapsed = time.perf_counter() - start
    if expected not in done.stdout:
        sys.exit(f"{command[0]} did not say {expected!r}: {done.stdout!r} {done.stderr!r}")
    return elapsed * 1000


def measure(folder: Path, decisis: Path, nah: Path, runs: int) -> dict[str, list[float]]:
    project, data = folder / "shop", folder / "decisis"
    env = {"PATH": os.defpath, "HOME": str(folder), "DECISIS_HOME": str(data)}
    subprocess.run(["git", "init", "-q", project], env=env, check=True)
    copied = folder / "decisis-hook.py"
    copied.write_text(bundled_hook())
    contenders = {
        "decisis hook": ([decisis, "hook", "claude-code"], ALLOW, "PermissionRequest"),
        "copied file": ([sys.executable, "-I", "-S", str(copied), "claude-code"], ALLOW, "PermissionRequest"),
        # With the daemon out of reach, the guard would print a notice.
        "guard": ([decisis, "hook", "claude-code"], b"{}", "PreToolUse"),
        "prompt hook": ([decisis, "hook", "claude-code"], b"{}", "UserPromptSubmit"),
        "nah": ([nah, "_claude-hook"], ALLOW, "PreToolUse"),
        "empty Python": ([sys.executable, "-c", ""], b"", None),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with Daemon(data, env=env) as daemon:
        for _ in range(3):
            daemon.answer(daemon.post(command=COMMAND, **hook.workplace(str(project)))["id"], "approve")
        for run in range(WARM_UP + runs):
            for name, (command, expected, event) in contenders.items():
                times[name].append(timed(command, expected, event, f"{name}-{run}", project, env))
    return {name: taken[WARM_UP:] for name, taken in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--nah", type=Path, help="an installed nah program")
    installed = Path(sysconfig.get_path("scripts")) / "decisis"
    parser.add_argument("--decisis", type=Path, default=installed, help="an installed decisis program")
    options = parser.parse_args()
    if options.runs < 2:
        parser.error("--runs must be at least 2")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        nah = options.nah.absolute() if options.nah else install_nah(folder / "nah")
        times = measure(folder, options.decisis.absolute(), nah, options.runs)
    nahs = statistics.median(times["nah"])
    for name, taken in times.items():
        low, median, high = statistics.quantiles(taken)
        print(f"{name:14} median {median:6.1f} ms   quartiles {low:.1f} to {high:.1f}   {median / nahs:.2f} of nah")
    ratio = statistics.median(times["decisis hook"]) / nahs
    print(f"The hook takes {ratio:.2f} of nah's time ({options.runs} runs each, load {os.getloadavg()[0]:.1f}).")
    sys.exit(ratio > 0.25)


if __name__ == "__main__":
    main()
