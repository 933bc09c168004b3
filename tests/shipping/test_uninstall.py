from pathlib import Path

import pytest

from profiles.installing import InstructionChange
from profiles.store import Store
from service.base.home import Home
from service.install import login
from tests.support.cli import cli, history, row

__all__ = ["cli", "history"]
SETTINGS, NOTES = '{\n  "model": "opus"\n}\n', "# Shop\n\nUse tabs.\n"


@pytest.fixture
def installed(home, cli, history, tmp_path, monkeypatch):
    """Two agents, one of them in a folder of its own choosing; two profile blocks; and the service."""
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "HERMES_HOME"):
        monkeypatch.delenv(name, raising=False)
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text(SETTINGS)
    (tmp_path / "AGENTS.md").write_text(NOTES)
    (tmp_path / "codex").mkdir()
    with monkeypatch.context() as moved:
        moved.setenv("CODEX_HOME", str(tmp_path / "codex"))
        assert cli("connect", "codex", "--yes").code == cli("connect", "claude-code", "--yes").code == 0
    assert cli("service", "install").code == cli("import", history(row())).code == 0
    store = Store(home / "profile.md")
    for path in (tmp_path / "AGENTS.md", Path.home() / ".claude/CLAUDE.md"):
        InstructionChange.plan(store, path, "- Ask first.\n").apply(store)


def test_everything_is_put_back_and_the_data_stays(home, cli, installed, tmp_path):
    done = cli("uninstall", "--yes")
    assert (done.code, f"Your data, in {home}" in done.out, "pip uninstall decisis" in done.out) == (0, True, True)
    assert {path.name: path.read_text() for path in Path.home().rglob("*") if path.is_file()} == {
        "settings.json": SETTINGS
    }
    assert ((tmp_path / "AGENTS.md").read_text(), list((tmp_path / "codex").iterdir())) == (NOTES, [])
    assert len(cli("export").lines) == 1
    assert "No hook" in cli("uninstall").out


def test_nothing_happens_without_consent(home, cli, installed):
    refused = cli("uninstall", "--delete-data")
    assert (refused.code, "for good" in refused.out, "--yes" in refused.err) == (1, True, True)
    assert login.state(Home(home, home)).installed and (home / "ledger.db").exists()


def test_only_its_own_files_are_deleted(home, cli, installed):
    (home / "thesis.txt").write_text("mine")
    assert "Other files" in cli("uninstall", "--yes", "--delete-data").out
    assert [path.name for path in home.iterdir()] == ["thesis.txt"]
    (home / "thesis.txt").unlink()
    assert (cli("uninstall", "--yes", "--delete-data").code, home.exists()) == (0, False)


def test_every_file_that_a_home_names_is_deleted(home, cli):
    named = [getattr(Home(home, home), name) for name, member in vars(Home).items() if isinstance(member, property)]
    home.mkdir(exist_ok=True)
    for path in named:
        path.touch()
    assert {"imported.json", "signed-out"} < {path.name for path in named}
    assert (cli("uninstall", "--yes", "--delete-data").code, list(home.glob("*"))) == (0, [])


def test_the_data_is_not_deleted_under_a_daemon(home, cli, installed):
    with Home(home, home).exclusively():
        assert "Stop it" in cli("uninstall", "--yes", "--delete-data").err
    assert (home / "ledger.db").exists()


def test_one_broken_file_is_named_and_stops_only_the_deletion(home, cli, installed, tmp_path):
    (Path.home() / ".claude/settings.json").write_text("{broken")
    (Path.home() / ".gemini").mkdir()
    (Path.home() / ".gemini/settings.json").write_text("{never connected")
    done = cli("uninstall", "--yes", "--delete-data")
    assert (done.code, ".claude/settings.json" in done.err, ".gemini" in done.err) == (1, True, False)
    assert (tmp_path / "AGENTS.md").read_text() == NOTES and (home / "ledger.db").exists()


def test_with_nothing_installed_nothing_is_made(home, cli):
    assert (cli("uninstall", "--yes", "--delete-data").code, home.exists()) == (0, False)


def test_what_init_made_is_deleted_too(home, cli, installed, scripted_ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", scripted_ollama.host)
    assert cli("init", "--yes", "--no-agents").code == 0
    said = cli("uninstall", "--yes", "--delete-data").out
    assert (home.exists(), "Done: Delete" in said, "untouched" in said) == (False, True, False)
