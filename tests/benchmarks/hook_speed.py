"""The whole-process time of the hook for a settled request, beside nah's for a command that it allows.

usage: python -m tests.benchmarks.hook_speed [--runs N] [--nah PROGRAM]

Without --nah it installs nah from PyPI into a temporary environment. Both run in a temporary home folder, in turn, so
that both meet the same load. It exits 1 if the hook takes more than half of nah's time.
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


def install_nah(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", NAH], check=True)
    return folder / "bin/nah"


def timed(command: list, event: str | None, session: str, project: Path, env: dict[str, str]) -> float:
    """Milliseconds. Each run is a new session, so that none is taken for a repeat of the one before."""
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(project), "permission_mode": "default"}
    is_prompt = event == "UserPromptSubmit"
    payload |= {"prompt": PROMPT} if is_prompt else {"tool_name": "Bash", "tool_input": {"command": COMMAND}}
    request = json.dumps(payload).encode()
    start = time.perf_counter()
    done = subprocess.run(command, input=request, cwd=project, env=env, capture_output=True, check=True)
    elapsed = time.perf_counter() - start
    if event and not is_prompt and b'"allow"' not in done.stdout:
        sys.exit(f"{command[0]} did not allow `{COMMAND}`: {done.stdout!r} {done.stderr!r}")
    return elapsed * 1000


def measure(folder: Path, nah: Path, runs: int) -> dict[str, list[float]]:
    project, data = folder / "shop", folder / "decisis"
    env = {"PATH": os.defpath, "HOME": str(folder), "DECISIS_HOME": str(data)}
    subprocess.run(["git", "init", "-q", project], env=env, check=True)
    decisis = Path(sysconfig.get_path("scripts")) / "decisis"
    copied = folder / "decisis-hook.py"
    copied.write_text(bundled_hook())
    contenders = {
        "decisis hook": ([decisis, "hook", "claude-code"], "PermissionRequest"),
        "copied file": ([sys.executable, "-I", "-S", str(copied), "claude-code"], "PermissionRequest"),
        "prompt hook": ([decisis, "hook", "claude-code"], "UserPromptSubmit"),
        "nah": ([nah, "_claude-hook"], "PreToolUse"),
        "empty Python": ([sys.executable, "-c", ""], None),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with Daemon(data, env=env) as daemon:
        for _ in range(3):
            daemon.answer(daemon.post(command=COMMAND, **hook.workplace(str(project)))["id"], "approve")
        for run in range(WARM_UP + runs):
            for name, (command, event) in contenders.items():
                times[name].append(timed(command, event, f"{name}-{run}", project, env))
    return {name: taken[WARM_UP:] for name, taken in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--nah", type=Path, help="an installed nah program")
    options = parser.parse_args()
    if options.runs < 2:
        parser.error("--runs must be at least 2")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        times = measure(folder, options.nah.absolute() if options.nah else install_nah(folder / "nah"), options.runs)
    for name, taken in times.items():
        low, median, high = statistics.quantiles(taken)
        print(f"{name:14} median {median:6.1f} ms   quartiles {low:.1f} to {high:.1f}")
    ratio = statistics.median(times["decisis hook"]) / statistics.median(times["nah"])
    print(f"The hook takes {ratio:.2f} of nah's time ({options.runs} runs each, load {os.getloadavg()[0]:.1f}).")
    sys.exit(ratio > 0.5)


if __name__ == "__main__":
    main()
