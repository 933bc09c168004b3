"""The hook commands for Windows, run in a real PowerShell inside what each agent writes around them."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from service.agents import claude_code, codex, connector_for, copilot, cursor
from service.agents.common import connector, launcher
from service.agents.common.connector import Wiring
from service.agents.common.launcher import Launcher
from service.base.home import Home
from service.install.setup import agent_checks
from tests.support.connecting import program, write
from tests.support.quick import not_quick

PATH = os.environ["PATH"]
OWN = Launcher.current()
FOLDER = "Jo's \u2019new\u2019 $tools; (x86)"
PAYLOAD = '{"command": "echo \\"a b\\" $x"}'
WRAPPERS = {
    "codex": "COMMAND",
    "copilot": "COMMAND",
    "gemini": "COMMAND; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }",
    "cursor": "$OutputEncoding = [System.Text.Encoding]::UTF8; "
    "Get-Content -LiteralPath payload.json -Raw | & { $input | COMMAND }",
}
# As commit 671affe wrote them.
RELEASED = {
    "claude-code": 'test -f "{0}" && exec "{0}" hook claude-code --timeout 10 || echo \'{{}}\'',
    "codex": '"{0}" hook codex --timeout 10',
    "cursor": "if (Test-Path -LiteralPath '{0}') {{ & '{0}' hook cursor --timeout 10 }} else {{ '{{}}' }}",
    "gemini": "if (Test-Path -LiteralPath '{0}') {{ & '{0}' hook gemini --timeout 10 }} else {{ '{{}}' }}",
}


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    for module in (claude_code, codex, connector, copilot, cursor, launcher):
        monkeypatch.setattr(module, "WINDOWS", True)
    monkeypatch.setattr(copilot.CopilotConfig, "command_key", "powershell")


@pytest.fixture
def powershell(user, tmp_path, monkeypatch):
    not_quick()
    if not (found := shutil.which("pwsh", path=PATH)):
        pytest.skip("needs pwsh on PATH")
    # The user's PATH is empty, and conda's launcher needs both its own folder and the system's programs.
    program(tmp_path / "bin/pwsh", f'PATH={shlex.quote(PATH)} exec {shlex.quote(os.path.realpath(found))} "$@"')
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setattr(agent_checks, "_PATIENCE", 300)


def install_released(name, own):
    agent, handler = connector_for(name), {"command": RELEASED[name].format(own), "timeout": 10}
    event = next(iter(agent.timeouts(Wiring(OWN, 60))))
    write(agent.file, json.dumps({"hooks": {event: [{"hooks": [handler]} if agent.grouped else handler]}}))
    return agent


def use_decisis_at(path, home, monkeypatch):
    own = program(path, f'exec {shlex.join(OWN.program)} "$@"')
    monkeypatch.setattr(Launcher, "current", lambda: Launcher((str(own),), str(home)))
    return own


def faults(name):
    found = agent_checks.check_agent(Home.find(), connector_for(name))
    return " ".join(finding.text for finding in found if finding.level == "fault" and "trust" not in finding.text)


@pytest.mark.parametrize("name", WRAPPERS)
def test_the_hook_gets_its_arguments_and_payload_and_survives_an_uninstall(powershell, user, name):
    agent, own = connector_for(name), program(user / FOLDER / "decisis", 'printf "%s\\n" "$@"; /bin/cat')
    wanted = Launcher((str(own),), "C:/Jo's home")
    hook = agent.installed(agent.with_hooks(None, Wiring(wanted, 60)))[0]
    assert Launcher.within(hook.words) == wanted
    write(user / "payload.json", PAYLOAD)

    def run():
        script = WRAPPERS[name].replace("COMMAND", hook.command)
        stdin = "" if name == "cursor" else PAYLOAD
        command = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", script]
        ran = subprocess.run(command, input=stdin, cwd=user, capture_output=True, text=True)
        assert (ran.returncode, ran.stderr) == (0, "")
        return ran.stdout.replace("\ufeff", "").splitlines()

    lines = run()
    assert (lines[:2], lines[-3:]) == (["hook", name], ["--home", "C:/Jo's home", PAYLOAD])
    if name in ("cursor", "gemini"):  # they block the call when a hook fails
        program(own, "echo 'No Python' >&2; exit 103")
        assert run() == ["{}"]
    own.unlink()
    assert run() == ["{}"]


def test_claude_code_needs_no_shell(cli, user, home, monkeypatch):
    own = use_decisis_at(user / FOLDER / "decisis", home, monkeypatch)
    cli("connect", "claude-code", "--yes")
    path = user / ".claude/settings.json"
    [handler] = json.loads(path.read_text())["hooks"]["Stop"][0]["hooks"]
    assert (handler["command"], handler["args"][:2]) == (str(own), ["hook", "claude-code"])
    assert not faults("claude-code")
    monkeypatch.setattr(claude_code, "WINDOWS", False)
    cli("connect", "claude-code", "--yes")
    assert '"args"' not in path.read_text()


@pytest.mark.parametrize("name", ["codex", "cursor"])
def test_doctor_finds_a_command_that_the_agents_shell_cannot_run(powershell, cli, user, home, monkeypatch, name):
    install_released(name, use_decisis_at(user / "my tools/decisis", home, monkeypatch))
    assert "does not start" in faults(name)
    use_decisis_at(user / FOLDER / "decisis", home, monkeypatch)
    cli("connect", name, "--yes")
    assert not faults(name)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_hook_is_upgraded_in_place_or_removed(cli, name):
    agent = install_released(name, "C:/Program Files/decisis.exe")
    assert cli("disconnect", name, "--yes").code == 0
    assert "decisis" not in agent.file.read_text()
    install_released(name, "C:/Program Files/decisis.exe")
    assert cli("connect", name, "--yes").code == 0
    text = agent.file.read_text()
    assert "Program Files" not in text
    assert [hook.event for hook in agent.installed(text)] == list(agent.timeouts(Wiring(OWN, 60)))
    assert cli("disconnect", name, "--yes").code == 0
    assert "decisis" not in agent.file.read_text()
