"""Installs Decisis as a user would, outside the checkout, and uses it. `make wheel-check` runs this.

It needs `uv` and `pipx` on PATH. Everything happens in a temporary folder, which is also the user's home.
"""

import argparse
import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from contextlib import closing, suppress
from pathlib import Path

from tests.support.person import PROJECT
from tests.support.processes import bare_environment, end, eventually

ROOT = Path(__file__).parents[2]
PACKAGES = ("resolver", "ledger", "profiles", "service", "deploy")
WAYS = ("uv:wheel", "uv:git", "pipx:wheel", "pipx:git")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def fetching(*command, **options):
    """Runs a command that downloads packages, which can fail for a moment."""
    for seconds in (5, 20):
        with suppress(AssertionError):
            return run(*command, **options)
        time.sleep(seconds)
    return run(*command, **options)


def snapshot(folder):
    """A repository of the working tree as it is, so that uncommitted work is checked too."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    names = [name for name in names if (ROOT / name).is_file()]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for words in (["init"], ["add", "."], ["-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-m", "x"]):
        run("git", *words, cwd=folder, env=bare_environment(HOME=folder))
    return names


def build(source, names):
    fetching(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", source.parent, source)
    [wheel] = source.parent.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    wanted = {"decisis.py", *(name for name in names if name.partition("/")[0] in PACKAGES)}
    assert not (odd := wanted ^ {name for name in packed if ".dist-info/" not in name}), f"missing or stray: {odd}"
    assert any(name.endswith("/LICENSE") for name in packed)
    return wheel


def install(tool, source, python, folder):
    """With the newest dependencies that fit, as a user gets them, and not the pinned ones."""
    places = {"UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "bin", "PIPX_HOME": "tools", "PIPX_BIN_DIR": "bin"}
    env = os.environ | {name: str(folder / place) for name, place in (places | {"PIPX_MAN_DIR": "man"}).items()}
    env |= {"UV_PYTHON_DOWNLOADS": "never", "PIPX_DEFAULT_BACKEND": "pip"}
    command = ["uv", "tool", "install"] if tool == "uv" else ["pipx", "install"]
    fetching(*command, "--python", python, source, env=env, cwd=folder)
    return env


def use(folder, removal):
    user, project = folder / "user", folder / "shop"
    for name in PACKAGES:
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text("raise SystemExit('the project was imported')")
    (user / ".claude").mkdir(parents=True)
    # With this bus and no runtime folder, systemctl finds no service manager, so none is touched.
    nowhere = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus", "XDG_RUNTIME_DIR": folder / "no-runtime"}
    where = {"cwd": project, "env": bare_environment(HOME=user, PYTHONPATH=project, **nowhere)}
    program, data = folder / "bin/decisis", user / ".local/share/decisis"

    def decisis(*arguments):
        return run(program, *arguments, **where)

    assert decisis("--version").startswith("decisis 0")
    completing = {"_DECISIS_COMPLETE": "complete_bash", "COMP_WORDS": "decisis rest", "COMP_CWORD": "1"}
    assert run(program, env=where["env"] | completing).split() == ["restore"]
    assert "answers automatically" in decisis("demo")
    assert decisis("export") == ""
    with closing(sqlite3.connect(data / "ledger.db")) as ledger:
        assert ledger.execute("SELECT version_num FROM alembic_version").fetchone()
    assert "Precedents: 11" in decisis("restore", ROOT / "tests/fixtures/format-0001/ledger.db", "--yes")
    decisis("connect", "claude-code", "--yes")
    (user / ".config/decisis/config.toml").write_text('[model]\nname = "off"\n')
    assert "Done." in decisis("init", "--yes", "--no-agents", "--no-service")
    assert "was not started" in decisis("service", "install")
    unit = (user / ".config/systemd/user/decisis.service").read_text()
    assert str(folder / "tools") in unit and str(ROOT) not in unit and "site-packages" not in unit
    [serve] = [shlex.split(line.partition("=")[2]) for line in unit.splitlines() if line.startswith("ExecStart=")]
    with (folder / "log").open("w") as log:
        # In a session of its own, it gets its share of a processor that the tests keep busy.
        daemon = subprocess.Popen([*serve, "--port=0"], stdout=log, stderr=log, start_new_session=True, **where)
    try:
        eventually(lambda: daemon.poll() is not None or "listening" in (folder / "log").read_text(), "the daemon", 180)
        assert daemon.poll() is None, (folder / "log").read_text()
        use_the_daemon(json.loads(decisis("status", "--json"))["url"], data, user, where)
        assert "/sign-in?" in decisis("open", "--no-browser")
        assert "old code" not in decisis("doctor")
    finally:
        end(daemon)
    said = (folder / "log").read_text()
    assert (daemon.returncode, "Traceback" in said) == (0, False), said
    assert removal in decisis("uninstall", "--yes", "--delete-data")
    left = [path for path in user.rglob("*") if path.is_file()]
    assert not left, f"left behind: {left}"


def use_the_daemon(url, data, user, where):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(path, body=None):
        headers = {"Authorization": f"Bearer {(data / 'agent.token').read_text().strip()}"}
        with opener.open(urllib.request.Request(url + path, body and json.dumps(body).encode(), headers)) as response:
            return response.read().decode()

    for path in ("/", "/docs", *(f"/page/{file.name}" for file in (ROOT / "service/api/page/static").iterdir())):
        assert fetch(path)
    assert json.loads(fetch("/v1/blockers", {"command": "make lint", "project": PROJECT}))["answer"] == "approve"
    assert json.loads(fetch("/v1/blockers", {"command": "npm test -- --bail", "project": PROJECT}))["precedents"]
    [hook] = json.loads((user / ".claude/settings.json").read_text())["hooks"]["PermissionRequest"][0]["hooks"]
    call = {"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "make lint"}}
    asking = {"input": json.dumps(call | {"cwd": PROJECT}), "capture_output": True, "text": True, "timeout": 60}
    env = where["env"] | {"CLAUDE_PROJECT_DIR": PROJECT}
    assert '"allow"' in subprocess.run(hook["command"], shell=True, cwd=where["cwd"], env=env, **asking).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the Python to install under")
    parser.add_argument("--way", action="append", choices=WAYS, help="default: all of them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wheel-check-") as name:
        source = Path(name, "source")
        sources = {"wheel": build(source, snapshot(source)), "git": f"git+{source.as_uri()}"}
        for way in options.way or WAYS:
            tool, kind = way.split(":")
            (folder := Path(name, f"{tool}-{kind}")).mkdir()
            env = install(tool, sources[kind], options.python, folder)
            removal = "uv tool uninstall decisis" if tool == "uv" else "pipx uninstall decisis"
            use(folder, removal)
            run(*removal.split(), env=env)
            assert not (folder / "bin/decisis").exists()
            print(f"ok: {tool}, from {kind}, on {run(options.python, '--version').strip()}", flush=True)


if __name__ == "__main__":
    main()
