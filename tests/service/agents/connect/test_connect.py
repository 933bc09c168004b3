import json
import subprocess
import sys

import pytest

from service.agents import connector_for, connectors
from service.agents.common.change import connect, plan_connect
from service.agents.common.connector import Wiring
from service.agents.common.launcher import Launcher
from service.base.config import load_config
from service.base.errors import UserError
from service.base.home import Home
from service.hook_file import bundled_hook
from tests.support.connecting import program, write

NAMES = [agent.name for agent in connectors()]
THEIRS = {"hooks": [{"type": "command", "command": "say decisis hooked"}]}
HERMES = """\
# My model
model:
    default:   'big'   # aligned
    fallback: ~
    verbose: True
toolsets:
- web
"""
CONFIGS = [
    ("claude-code", ""),
    ("claude-code", "{}"),
    ("claude-code", '{"hooks": {}}\n'),
    ("claude-code", '{"hooks": {"Stop": []}, "model": "opus"}'),
    ("claude-code", json.dumps({"env": {"A": "é"}, "hooks": {"Stop": [THEIRS]}}, indent="\t")),
    ("claude-code", '\ufeff{\r\n    "allow": ["a", "b"]\r\n}\r\n'),
    ("codex", json.dumps({"hooks": {"PermissionRequest": [THEIRS]}}, indent=1)),
    ("gemini", '// mine\n{\n  /* "hooks": 1 */\n  "url": "http://x" // why\n}\n'),
    ("cursor", '{"hooks": {"beforeShellExecution": [{"command": "./audit.sh"}]}}'),
    ("hermes", HERMES),
    ("hermes", HERMES.replace("\n", "\r\n")),
    ("hermes", "# nothing yet"),
    ("hermes", "hooks: {}\nmodel: big\n"),
    ("hermes", "hooks:\n# later\nmodel: big"),
    ("hermes", "hooks:\n  pre_tool_call:\n    - command: audit  # mine\n\n# Model\nmodel: big\n"),
]


def files_in(folder):
    return sorted(folder.rglob("*"))


@pytest.mark.parametrize("name", NAMES)
def test_what_connect_made_is_gone_after_disconnect(cli, user, home, name):
    agent = connector_for(name)
    assert cli("connect", name, "--yes").code == 0
    assert json.loads((home / "connections.json").read_text()) == {name: {"folder": str(agent.folder)}}
    text = agent.file.read_text()
    assert all(Launcher.within(one.words) == Launcher.current() for one in agent.installed(text))
    assert "already connected" in cli("connect", name).out
    assert agent.file.read_text() == text
    assert cli("disconnect", name, "--yes").code == 0
    assert files_in(user) == []
    assert json.loads((home / "connections.json").read_text()) == {}
    assert "not connected" in cli("disconnect", name).out


@pytest.mark.parametrize(("name", "text"), CONFIGS)
def test_a_config_comes_back_byte_for_byte(cli, home, name, text):
    agent = connector_for(name)
    write(agent.file, text)
    ran = cli("connect", name, "--yes")
    assert ran.code == 0, ran.err
    assert agent.installed(agent.file.read_bytes().decode())
    [backup] = (home / "backups" / "agents").glob(f"*-{agent.file.name}")
    assert backup.read_bytes() == text.encode()
    write(home / "config.toml", '[agents]\nwait_for = "1h"\n')
    assert cli("connect", name, "--yes").code == cli("disconnect", name, "--yes").code == 0
    assert agent.file.read_bytes() == text.encode()


@pytest.mark.parametrize("is_there_already", [False, True])
def test_the_copies_of_a_config_are_private(cli, home, is_there_already):
    folder = home / "backups" / "agents"
    if is_there_already:
        folder.parent.mkdir(mode=0o700, parents=True)
        folder.mkdir()
        folder.chmod(0o755)
    write(connector_for("codex").file, "{}").chmod(0o644)
    cli("connect", "codex", "--yes")
    assert [path.stat().st_mode & 0o777 for path in (folder.parent, folder)] == [0o700, 0o700]
    assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o600, 0o600]


def test_only_an_agents_latest_copies_are_kept(cli, home):
    folder, path = home / "backups" / "agents", connector_for("codex").file
    write(connector_for("cursor").file, "{}")
    cli("connect", "cursor", "--yes")
    write(folder / "codex-1-mine-hooks.json", "{}")
    others, replaced = set(folder.iterdir()), []
    for number in range(4):
        write(path, json.dumps({"round": number}))
        for command in ("connect", "disconnect"):
            replaced.append(path.read_text())
            assert cli(command, "codex", "--yes").code == 0
    assert others <= set(folder.iterdir())
    assert [copy.read_text() for copy in sorted(set(folder.iterdir()) - others)] == replaced[-5:]


def test_a_config_comes_back_after_its_first_copy_has_gone(cli, home):
    path = write(connector_for("claude-code").file, '{"hooks": {}}')
    for flag in ("--guard", "--no-guard") * 3:
        cli("connect", "claude-code", "--yes", flag)
    assert all("decisis" in copy.read_text() for copy in home.glob("backups/agents/*-settings.json"))
    cli("disconnect", "claude-code", "--yes")
    assert path.read_text() == '{"hooks": {}}'


def test_the_new_copy_outlasts_those_from_a_clock_that_ran_ahead(cli, home):
    for day in range(1, 7):
        write(home / f"backups/agents/codex-2999010{day}-120000-000000-hooks.json", "{}")
    write(connector_for("codex").file, '{"mine": 1}')
    cli("connect", "codex", "--yes")
    copies = sorted(home.glob("backups/agents/*-hooks.json"))
    assert [copy.read_text() for copy in copies] == ['{"mine": 1}', *["{}"] * 4]


def test_yaml_keeps_every_line_as_written(cli, user):
    path = write(user / ".hermes/config.yaml", HERMES)
    cli("connect", "hermes", "--yes")
    assert path.read_text().startswith(HERMES + "hooks:\n    pre_tool_call:\n    - command: ")
    write(path, path.read_text() + "\n# Added since\nlater:   yes\n")
    cli("disconnect", "hermes", "--yes")
    assert path.read_text() == HERMES + "\n# Added since\nlater:   yes\n"


def test_later_edits_survive_disconnect(cli, user):
    path = user / ".codex/hooks.json"
    cli("connect", "codex", "--yes")
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"].append(THEIRS)
    settings["hooks"]["Interrupt"][0]["hooks"] += THEIRS["hooks"]
    write(path, json.dumps(settings))
    assert "by position" in cli("disconnect", "codex", "--yes").out
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [THEIRS], "Interrupt": [THEIRS]}}


def test_a_stale_hook_is_updated_where_it_stands(cli, user):
    stale = {"hooks": [{"type": "command", "command": "/old/decisis hook codex", "statusMessage": "Asking"}]}
    hooks = {"PermissionRequest": [THEIRS, stale, THEIRS, stale], "Stop": [THEIRS], "SessionStart": [stale]}
    path = write(user / ".codex/hooks.json", json.dumps({"hooks": hooks}))
    assert "trust" in cli("connect", "codex", "--yes").out
    hooks = json.loads(path.read_text())["hooks"]
    first, ours, last = hooks["PermissionRequest"]
    assert first == last == hooks["Stop"][0] == THEIRS
    assert (ours["hooks"][0]["timeout"], ours["hooks"][0]["statusMessage"]) == (8 * 3600 + 30, "Asking")
    assert "/old/" not in path.read_text()
    assert "SessionStart" not in hooks


def test_a_symlink_and_its_mode_stay(cli, user):
    target = write(user / "dotfiles/claude.json", "{}\n")
    target.chmod(0o664)
    link = user / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(target)
    cli("connect", "claude-code", "--yes")
    assert link.is_symlink()
    assert "PermissionRequest" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o664


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("claude-code", '{\n"a": 1,\n}', "a trailing comma on line 2"),
        ("gemini", '{ // mine\n"a": ",]",\n"b": 1, // last\n}', "a trailing comma on line 3"),
        ("claude-code", '{"a": "//" 1}', "not valid JSON: Expecting"),
        ("claude-code", "{} // no comments here", "a comment on line 1"),
        ("claude-code", '{"hooks": {}, "hooks": {}}', "twice"),
        ("claude-code", "[]", "table of settings"),
        ("claude-code", '{"hooks": []}', "table of events"),
        ("codex", '{"hooks": {"Stop": {}}}', "hooks.Stop"),
        ("codex", '{"hooks": {"Stop": [{"command": "x"}]}}', "hooks.Stop"),
        ("cursor", '{"version": 2}', "version 2"),
        ("hermes", "a: 1\nb: [", "not valid YAML"),
        ("hermes", "hooks:\n  pre_tool_call: audit", "hooks.pre_tool_call"),
        ("opencode", "export const Mine = 1", "did not write"),
    ],
)
def test_a_config_that_is_not_understood_is_refused(cli, name, text, cause):
    path = write(connector_for(name).file, text)
    ran = cli("connect", name, "--yes")
    assert (ran.code, path.read_text()) == (1, text)
    assert cause in ran.err
    assert str(path) in ran.err


def test_it_shows_the_change_and_asks(cli, user, home, keyboard):
    ran = cli("connect", "codex", "--unattended", "defer")
    assert (ran.code, "--yes" in ran.err, '+    "PermissionRequest": [' in ran.out) == (1, True, True)
    keyboard("n")
    assert cli("connect", "codex", "--unattended", "defer").code == 1
    assert (files_in(user), home.exists()) == ([], False)
    keyboard("y")
    assert cli("connect", "codex", "--unattended", "defer").code == 0
    assert load_config(home / "config.toml").settings.agents.unattended == "defer"


def test_an_edit_made_while_it_asks_is_not_overwritten():
    agent = connector_for("claude-code")
    change = plan_connect(Home.find(), agent)
    write(agent.file, '{"model": "opus"}')
    with pytest.raises(UserError, match="in the meantime"):
        connect(Home.find(), change)
    assert agent.file.read_text() == '{"model": "opus"}'


def test_the_guard_stays_as_it_was_last_set(cli, user):
    for flags, is_on in [((), False), (("--guard",), True), ((), True), (("--no-guard",), False)]:
        cli("connect", "claude-code", "--yes", *flags)
        assert ("PreToolUse" in (user / ".claude/settings.json").read_text()) == is_on
    assert "Claude Code only" in cli("connect", "codex", "--yes", "--guard").err


def test_an_unknown_agent_gets_the_list(cli):
    assert "claude-code, codex" in cli("connect", "clod").err


@pytest.mark.parametrize(
    ("name", "variable", "file"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "plugins/decisis.js"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/decisis.js"),
        ("copilot", "COPILOT_HOME", "hooks/decisis.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("hermes", "HERMES_HOME", "config.yaml"),
    ],
)
def test_an_agents_own_variable_moves_its_config(cli, user, monkeypatch, name, variable, file):
    monkeypatch.setenv(variable, str(user / "work"))
    cli("connect", name, "--yes")
    assert (user / "work" / file).exists()
    monkeypatch.delenv(variable)
    cli("disconnect", name, "--yes")
    assert files_in(user) == []


@pytest.mark.parametrize("name", ["claude-code", "codex", "copilot", "gemini", "cursor"])
def test_the_command_survives_odd_paths_and_an_uninstall(user, name):
    agent, own = connector_for(name), program(user / "Jo's $HOME tools/decisis", 'printf "%s\\n" "$@"')
    settings = agent.settings(agent.with_hooks(None, Wiring(Launcher((str(own),), "/my home"), 60)))
    _, _, handlers, index = next(agent.places(settings))
    command = ["/bin/sh", "-c", handlers[index][agent.command_key]]
    words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert (words[:2], words[-2:]) == (["hook", name], ["--home", "/my home"])
    own.unlink()
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "{}\n", "")


def test_the_program_is_the_one_that_was_started(user, monkeypatch):
    monkeypatch.chdir(program(user / "tools/decisis", "").parent)
    monkeypatch.setattr(sys, "argv", ["./decisis"])
    assert Launcher.current().program == (str(user / "tools/decisis"),)


def test_hook_file_is_the_hook(cli):
    assert cli("hook-file").out == bundled_hook()
