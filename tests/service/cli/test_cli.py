import json
import os
import socket
import stat
import subprocess

import pytest

from tests.support.cli import row
from tests.support.daemon import DECISIS, Daemon
from tests.support.processes import eventually


@pytest.fixture
def daemon(home):
    with Daemon(home) as daemon:
        yield daemon


def test_ask_waits_through_a_restart_and_exits_with_the_answer(daemon, cli):
    asking = subprocess.Popen([*DECISIS, "ask", "--command", "make docs", "--json"], stdout=subprocess.PIPE)
    eventually(lambda: cli("inbox", "--json").lines[0], "the blocker")
    daemon.kill()
    daemon.start()
    id = cli("inbox", "--json").lines[0][0]["id"]
    assert cli("answer", id[:6], "skip", "--reason", "not now").code == 0
    assert (json.loads(asking.communicate(timeout=60)[0])["reason"], asking.returncode) == ("not now", 3)
    assert "already answered" in cli("answer", id, "approve").err
    assert cli("ask", "Go on?", "--timeout", 0).code == 5


def test_everything_is_still_there_after_kill_9(daemon, cli):
    for _ in range(3):
        daemon.answer(daemon.post(command="npm test")["id"], "approve")
    pending = daemon.post(command="make docs")["id"]
    daemon.kill()
    assert "make docs" in cli("inbox").out
    daemon.start()
    assert daemon.post(command="npm test")["status"] == "auto"
    assert daemon.get(pending)["status"] == "pending"
    assert cli("status", "--json").lines[0]["precedents"] == 3


def test_an_agents_text_stays_text_in_the_terminal(daemon, cli):
    id = daemon.post(command="echo '[bold]hi[/bold] \x1b[2J \u202e :smile:'", agent="\x1b]0;x\x07")["id"]
    for shown in (cli("inbox").out, cli("log").out, cli("why", id).out):
        assert r"[bold]hi[/bold] \x1b[2J \u202e :smile:" in shown
        assert "\x1b" not in shown


def test_the_home_is_private_and_takes_one_daemon(daemon, home):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (home, *home.glob("*.token"), home / "ledger.db")}
    assert modes == {home.name: 0o700, "agent.token": 0o600, "owner.token": 0o600, "ledger.db": 0o600}
    second = daemon.cli("serve", "--port", "0")
    assert (second.returncode, f"already running for {home}, on port {daemon.port}" in second.stderr) == (1, True)
    assert "working from precedents alone" in daemon.output


def test_a_taken_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in cli("serve", "--port", port).err


def test_without_a_daemon_ask_and_status_say_so(cli):
    for ran in (cli("ask", "Go on?"), cli("status")):
        assert (ran.code, "decisis serve" in ran.err) == (6, True)


def test_check_explains_each_action_and_records_nothing(cli, history):
    cli("import", history(*[row()] * 3))
    flags = ("--project", row()["project"], "--model", "off")
    assert cli("check", "--command", "npm test", "--json", *flags).lines[0]["status"] == "auto"
    shown = cli("check", "--command", "npm test && git push -f", *flags).out
    assert all(words in shown for words in ("Would ask you", "3 times", "hard rule git-work"))
    assert cli("log", "--json").lines == [[]]


def test_the_demo_learns_and_still_asks_about_a_force_push(cli, home):
    scenes = cli("demo").out.split("\n\n")
    assert "answers automatically" in next(scene for scene in scenes if "test_search" in scene)
    assert "asks you" in next(scene for scene in scenes if "--force" in scene)
    assert not home.exists()


def test_it_runs_inside_a_project_with_packages_of_the_same_names(tmp_path):
    for name in ("service", "resolver", "ledger"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit(99)")
    command = [*DECISIS, "check", "--command", "ls", "--model", "off"]
    assert (
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."}, capture_output=True).returncode == 0
    )
