"""The files that a release wrote, kept in `released/`, and a working copy of them."""

import json
import shutil
import sys
from pathlib import Path

from tests.support.daemon import DECISIS, Daemon
from tests.support.ports import dead_address
from tests.support.processes import bare_environment

RELEASED = Path(__file__).with_name("released")
# The file that `connect` writes for each.
AGENTS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "opencode": ".config/opencode/plugins/decisis.js",
    "copilot": ".copilot/hooks/decisis.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "hermes": ".hermes/config.yaml",
}
USER, PROJECT = "/home/dev", "/work/shop"
STANDING, PENDING = "make lint", "make deploy"


def stand_ins(user: Path, program: list[str]) -> dict[str, str]:
    """Each path or address of this run, and what the stored files have in its place."""
    return {
        dead_address(): "127.0.0.1:11434",
        str(user): USER,
        sys.executable: "/opt/decisis/bin/python",
        program[-1]: "/opt/decisis/decisis.py",
    }


def replace_in_texts(folder: Path, replacements: dict[str, str]) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix != ".db":
            text = path.read_text()
            for old, new in replacements.items():
                text = text.replace(old, new)
            path.write_text(text)


def make_real(user: Path, program: list[str]) -> None:
    replace_in_texts(user, {stored: real for real, stored in stand_ins(user, program).items()})


def daemon_of(user: Path, program: list[str] = DECISIS) -> Daemon:
    daemon = Daemon(user / "decisis", config=None)
    daemon.program = program
    # With these, no real desktop or service manager is found.
    nowhere = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={user}/no-bus", "XDG_RUNTIME_DIR": user / "no-runtime"}
    daemon.env = bare_environment(HOME=user, DECISIS_HOME=daemon.home, **nowhere)
    return daemon


def unpack(folder: Path) -> Path:
    """The user's home folder, as if this code had been installed over the release."""
    user = shutil.copytree(RELEASED / "home", folder / "dev")
    make_real(user, DECISIS)
    return user


def run(daemon: Daemon, *arguments: str, input: str = "") -> str:
    done = daemon.cli(*arguments, input=input)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def views(daemon: Daemon) -> dict[str, list]:
    """What the home holds, as its person can see it."""
    return {
        "export": [json.loads(line) for line in run(daemon, "export").splitlines()],
        "rules": json.loads(run(daemon, "profile", "list", "--json", "--all")),
        "escalations": daemon.owner.get("/v1/escalations").raise_for_status().json()["items"],
        "evidence": daemon.agent.get("/v1/profile/evidence").raise_for_status().json()["items"],
    }
