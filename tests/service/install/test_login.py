"""The login service. No test reaches a real service manager: PATH holds only stand-ins."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from service.base.home import Home
from service.install import login
from service.install.login.launchd import Launchd
from service.install.login.manager import ROOT, Launch
from service.install.login.systemd import Systemd
from service.install.login.windows import TaskScheduler
from tests.support.processes import bare_environment, end, eventually, require

ODD = "my files & 100%h $HOME ${x} é"
NAMES = ["plain", "a b & 50%h", ODD, 'o\'brien "q" back\\slash <x>']
TASK = {"": "http://schemas.microsoft.com/windows/2004/02/mit/task"}
STAND_IN = """#!{python} -IS
import json, pathlib, sys
folder, line = pathlib.Path(sys.argv[0]).parent, " ".join([pathlib.Path(sys.argv[0]).name, *sys.argv[1:]])
earlier = (folder / "calls").read_text()
(folder / "calls").write_text(earlier + line + "\\n")
for words, after, code, text in json.loads((folder / "replies").read_text()):
    if words in line and after in earlier:
        print(text, file=sys.stderr if code else sys.stdout)
        sys.exit(code)
"""


class StandIns:
    def __init__(self, folder):
        self.folder, self._replies = folder, []
        folder.mkdir()
        (folder / "calls").touch()
        (folder / "replies").write_text("[]")
        for name in ("systemctl", "loginctl", "journalctl", "launchctl", "schtasks"):
            (folder / name).write_text(STAND_IN.format(python=sys.executable))
            (folder / name).chmod(0o755)

    def reply(self, words, text="", code=0, after=""):
        self._replies.insert(0, (words, after, code, text))
        (self.folder / "replies").write_text(json.dumps(self._replies))

    @property
    def changes(self):
        return [
            line
            for line in (self.folder / "calls").read_text().splitlines()
            if not re.search(" show| print|/Query", line)
        ]


@pytest.fixture
def system(tmp_path, monkeypatch):
    stand_ins = StandIns(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(stand_ins.folder))
    monkeypatch.setenv("LOGNAME", "ann")
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
    monkeypatch.setitem(login._MANAGERS, sys.platform, Systemd)
    return stand_ins


@pytest.fixture
def mac(system, monkeypatch):
    monkeypatch.setitem(login._MANAGERS, sys.platform, Launchd)
    system.reply("/local.decisis", "Could not find service", 113)
    system.reply("enable")
    system.reply("bootstrap")
    return system


@pytest.fixture
def windows(system, monkeypatch):
    monkeypatch.setitem(login._MANAGERS, sys.platform, TaskScheduler)
    return system


def unit_file():
    return Path.home() / ".config/systemd/user/decisis.service"


def launch_in(folder):
    folder.mkdir()
    (folder / "python").symlink_to(sys.executable)
    return Launch(str(folder / "python"), str(folder / "decisis.py"), {"DECISIS_HOME": str(folder)})


def verify(tmp_path, unit):
    require("systemd-analyze")
    (tmp_path / "run").mkdir(mode=0o700)
    (tmp_path / "decisis.service").write_text(unit)
    command = ["systemd-analyze", "--user", "verify", "--recursive-errors=no", str(tmp_path / "decisis.service")]
    # At this level it prints the unit as it understood it.
    environment = bare_environment(HOME=Path.home(), XDG_RUNTIME_DIR=tmp_path / "run", SYSTEMD_LOG_LEVEL="debug")
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("name", NAMES)
def test_systemd_reads_the_unit_as_it_was_meant(tmp_path, name):
    launch = launch_in(tmp_path / name)
    checked = verify(tmp_path, Systemd(Home.find()).render(launch))
    assert checked.returncode == 0, checked.stderr
    assert f"Environment: DECISIS_HOME={tmp_path / name}\n" in checked.stdout
    assert f"Environment: DBUS_SESSION_BUS_ADDRESS=unix:path={tmp_path}/run/bus\n" in checked.stdout
    assert "Restart: on-failure" in checked.stdout
    # systemd turns $$ into $ only as it starts the program.
    words = shlex.split(re.search("Command Line: (.*)", checked.stdout)[1].replace("\\$", "$").replace("$$", "$"))
    assert words[-3:] == [launch.python, launch.script, "serve"]


def test_the_check_notices_a_bad_unit(tmp_path):
    unit = Systemd(Home.find()).render(Launch.of(Home.find()))
    assert verify(tmp_path, unit.replace("on-failure", "on-failur")).returncode == 1


@pytest.mark.parametrize("name", NAMES)
def test_the_launchd_agent_parses(tmp_path, name):
    launch = launch_in(tmp_path / name)
    agent = plistlib.loads(Launchd(Home(tmp_path / name, tmp_path / name)).render(launch).encode())
    assert agent["ProgramArguments"] == [launch.python, launch.script, "serve"]
    assert agent["EnvironmentVariables"] == launch.environment
    assert agent["StandardErrorPath"] == str(tmp_path / name / "daemon.log")
    assert (agent["Label"], agent["RunAtLoad"], agent["KeepAlive"]) == (
        "local.decisis",
        True,
        {"SuccessfulExit": False},
    )


def test_the_windows_task_parses_and_its_command_serves(windows, cli, tmp_path, monkeypatch):
    home = tmp_path / "a b & %PATH% $(Arg0) é"
    home.mkdir()
    (home / "config.toml").write_text('port = 0\n[model]\nname = "off"\n')
    monkeypatch.setenv("DECISIS_HOME", str(home))
    assert cli("service", "install").code == 0
    assert windows.changes[1:] == [
        f"schtasks /Create /TN Decisis for ann /XML {home}/decisis-task.xml /F",
        "schtasks /Run /TN Decisis for ann",
    ]
    task = ElementTree.parse(home / "decisis-task.xml")
    assert task.findtext("Triggers/LogonTrigger/UserId", namespaces=TASK) == "ann"
    assert task.findtext("Principals/Principal/LogonType", namespaces=TASK) == "InteractiveToken"
    assert task.findtext("Settings/ExecutionTimeLimit", namespaces=TASK) == "PT0S"
    assert task.findtext("Settings/RestartOnFailure/Interval", namespaces=TASK) == "PT1M"
    line = " ".join(task.findtext(f"Actions/Exec/{part}", namespaces=TASK) for part in ("Command", "Arguments"))
    assert not {"%", "$"} & set(line)
    environment = bare_environment(HOME=Path.home(), DBUS_SESSION_BUS_ADDRESS=f"unix:path={tmp_path}/no-bus")
    daemon = subprocess.Popen(shlex.split(line), env=environment, cwd="/")
    try:
        eventually(lambda: "Decisis is listening" in cli("service", "logs").out, "the greeting in the log")
        assert cli("status").code == 0
    finally:
        end(daemon)


def test_windows_refuses_a_program_path_that_it_would_expand(windows, cli, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/opt/%PATH%/python")
    assert "would expand a variable" in cli("service", "install").err
    assert windows.changes == []


@pytest.mark.parametrize(("word", "running"), [("Running", True), ("Ready", False), ("Wird ausgeführt", None)])
def test_windows_status_and_uninstall(windows, cli, word, running):
    cli("service", "install")
    windows.reply("/Query /TN", f'"\\Decisis for ann","N/A","{word}"')
    assert login.state(Home.find()).running is running
    assert cli("service", "uninstall").code == 0
    assert windows.changes[-1] == "schtasks /Delete /TN Decisis for ann /F"
    assert not login.state(Home.find()).installed


def test_install_status_and_uninstall_under_systemd(system, cli, home, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:11500")
    monkeypatch.setenv("DECISIS_TOKEN", "not-for-the-unit")
    assert cli("service", "status").code == 6
    installed = cli("service", "install")
    assert "Started the service" in installed.out and "--linger" in installed.out
    assert system.changes == [
        "systemctl --user daemon-reload",
        f"systemctl --user enable {unit_file()}",
        "systemctl --user restart decisis.service",
    ]
    unit = unit_file().read_text()
    assert f'"DECISIS_HOME={home}"' in unit and '"OLLAMA_HOST=127.0.0.1:11500"' in unit and "TOKEN" not in unit
    system.reply("show decisis", "ActiveState=active\nSubState=running\nUnitFileState=enabled")
    assert cli("service", "status", "--json").lines[0]["running"] is True
    system.reply("show decisis", "ActiveState=activating\nSubState=auto-restart\nUnitFileState=enabled\nNRestarts=4")
    failing = cli("service", "status")
    assert failing.code == 6 and "restarts: 4" in failing.out and "service logs" in failing.out
    assert "Removed" in cli("service", "uninstall").out
    assert system.changes[3:5] == ["systemctl --user stop decisis.service", "systemctl --user disable decisis.service"]
    assert not unit_file().exists() and home.exists()
    assert "not installed" in cli("service", "uninstall").out


def test_the_usual_folders_follow_the_shell(system, cli, tmp_path, monkeypatch):
    monkeypatch.delenv("DECISIS_HOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    cli("service", "install")
    unit = (tmp_path / "settings/systemd/user/decisis.service").read_text()
    assert f"XDG_CONFIG_HOME={tmp_path}/settings" in unit and "DECISIS_HOME" not in unit


def test_lingering_is_offered_at_a_terminal_and_a_refusal_is_explained(system, cli, monkeypatch):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question: "log out" in question)
    assert "Lingering is on" in cli("service", "install").out
    assert system.changes[-1] == "loginctl enable-linger"
    system.reply("enable-linger", "Access denied", 1)
    refused = cli("service", "install", "--linger")
    assert refused.code == 0 and "Access denied" in refused.out and "sudo loginctl" in refused.out


@pytest.mark.parametrize("cause", ["Failed to connect to bus", "systemctl is not installed"])
def test_with_no_manager_the_file_is_written_and_the_rest_is_said(system, cli, cause):
    system.reply("systemctl", cause, 1)
    if "not installed" in cause:
        (system.folder / "systemctl").unlink()
    installed = cli("service", "install")
    assert installed.code == 0 and unit_file().exists()
    assert all(words in installed.out for words in ("not started", cause, "enable --now", "decisis serve"))
    assert login.state(Home.find()).running is None
    assert "Nothing was stopped" in cli("service", "uninstall").out
    assert not unit_file().exists()


def test_a_refusal_is_an_error_that_keeps_the_file(system, cli):
    system.reply("restart", "Unit decisis.service is masked.", 1)
    failed = cli("service", "install")
    assert failed.code == 1 and "is masked" in failed.err
    system.reply("stop", "Access denied", 1)
    assert "Access denied" in cli("service", "uninstall").err
    assert unit_file().exists()


def test_an_edited_file_is_kept(system, cli, home):
    cli("service", "install")
    assert "kept as" not in cli("service", "install").out
    unit_file().write_text("mine")
    assert "kept as" in cli("service", "install").out
    assert (home / "decisis.service.previous").read_text() == "mine"


def test_bad_settings_install_nothing(system, cli, home, monkeypatch):
    home.mkdir()
    (home / "config.toml").write_text("mode = 3")
    assert "config.toml" in cli("service", "install").err
    monkeypatch.setenv("OLLAMA_HOST", "localhost\nsecond line")
    assert "OLLAMA_HOST holds a control character" in cli("service", "install").err
    assert not unit_file().exists() and system.changes == []


def test_install_warns_of_a_daemon_run_by_hand_and_of_a_separate_bus(system, cli, tmp_path, monkeypatch):
    Home.find().prepare()
    Home.find().publish(1, None)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/other")
    said = cli("service", "install").out
    assert "takes over once you stop it" in said and "session bus of its own" in said


def test_logs_come_from_the_journal_as_plain_text(system, cli):
    system.reply("journalctl", "listening \x1b[2J")
    assert cli("service", "logs", "-n", 5, "-f").out == "listening \\x1b[2J\n"
    assert system.changes == ["journalctl --user-unit=decisis.service --lines=5 --no-pager --follow"]
    system.reply("journalctl", "No journal files were opened", 1)
    assert cli("service", "logs").code == 1


def test_launchd_loads_reloads_and_logs(mac, cli, home):
    domain, plist = f"gui/{os.getuid()}", Path.home() / "Library/LaunchAgents/local.decisis.plist"
    assert "Started" in cli("service", "install").out
    assert mac.changes == [f"launchctl enable {domain}/local.decisis", f"launchctl bootstrap {domain} {plist}"]
    assert "has not run yet" in cli("service", "logs").err
    (home / "daemon.log").write_text("one\ntwo\nthree\n")
    assert cli("service", "logs", "-n", 2).out == "two\nthree\n"
    followed = Launchd(Home.find()).logs(1, follow=True)
    assert next(followed) == "three\n"
    with (home / "daemon.log").open("a") as log:
        log.write("four\n")
    assert next(followed) == "four\n"
    mac.reply(f"print {domain}/", "local.decisis = {\n\tstate = running\n}")
    mac.reply(f"print {domain}/", "Could not find service", 113, after="bootout")
    assert cli("service", "status").code == 0
    assert cli("service", "install").code == 0
    assert [change.split()[1] for change in mac.changes[2:]] == ["bootout", "enable", "bootstrap"]
    assert cli("service", "uninstall").code == 0 and not plist.exists()


def test_the_templates_are_found_among_what_the_wheel_holds(system, tmp_path):
    site = tmp_path / "site packages"
    site.mkdir()
    for name in tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"][
        "only-include"
    ]:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, site / name)
    subprocess.run([sys.executable, site / "decisis.py", "service", "install"], stdin=subprocess.DEVNULL, check=True)
    assert f'"{site}/decisis.py" "serve"' in unit_file().read_text()


def test_the_service_outlasts_a_reinstall_under_another_python(tmp_path, monkeypatch):
    monkeypatch.setattr("sysconfig.get_path", {"scripts": str(tmp_path), "purelib": str(ROOT)}.get)
    assert Launch.of(Home.find()).script == str(ROOT / "decisis.py")
    (tmp_path / "decisis").touch()
    assert Launch.of(Home.find()).script == str(tmp_path / "decisis")
