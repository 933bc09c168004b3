import json
import os
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ledger.uses import Uses
from resolver.assess import Assessor
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts
from service.base.config import change_entries, load_config
from service.base.home import Home
from service.cli import harvest
from service.cli.lists import import_quietly
from service.engine.engine import Engine
from service.engine.grants import list_grants
from service.hook.rules import claude_code, codex, copilot, gemini, opencode

SETTINGS = ".claude/settings.json"


@pytest.fixture(autouse=True)
def shop(home, tmp_path, monkeypatch):
    for reader in (claude_code, codex, copilot, gemini, opencode):
        monkeypatch.setattr(reader, "MANAGED", str(tmp_path / "etc"))
    for name in ("CLAUDE_PROJECT_DIR", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    subprocess.run(["git", "init", "-q", Path.home() / "shop"], check=True)
    monkeypatch.chdir(Path.home() / "shop")


@pytest.fixture
def run(monkeypatch):
    """Harvests with `--yes`, or at a terminal on which the person types `typed`."""

    def run(*flags, typed=None):
        if typed is not None and not Home.find().evidence.exists():
            run()
        monkeypatch.setattr(harvest, "_has_terminal", lambda: typed is not None)
        result = CliRunner().invoke(harvest.commands, ["harvest", *flags, *["--yes"] * (typed is None)], input=typed)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def write(name, content):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def claude(name=SETTINGS, **lists):
    write(name, {"permissions": lists})


def own():
    return load_config(Home.find().config).own_rules


def effect(request, project="shop"):
    fields = {"command": request} if isinstance(request, str) else request
    blocker = Blocker(**fields, project=str(Path.home() / project))
    assessment = Assessor(Machine(str(Path.home()), NoFacts()), own()).assess(blocker)
    if any(one.stated and one.stated.answer == "skip" for one in assessment.actions):
        return "skip"
    if assessment.hard_rule:
        return "ask"
    return "approve" if all(one.stated for one in assessment.actions if not one.inert) else None


def fetch(url):
    return {"tool": "WebFetch", "target": url}


@pytest.mark.parametrize(
    ("name", "content", "denied", "spared"),
    [
        (
            SETTINGS,
            {"permissions": {"deny": ["Bash(git push:*)"]}},
            "ls && sudo git -C a push",
            "git commit -m 'git push'",
        ),
        (SETTINGS, {"permissions": {"deny": ["Bash(npm install)"]}}, "npm install", "pnpm install"),
        (SETTINGS, {"permissions": {"deny": ["Read(./data/*.csv)"]}}, "head data/a.csv", "head data/old/a.csv"),
        (SETTINGS, {"permissions": {"deny": ["Read(~/shop/data/**)"]}}, "head data/a.csv", "touch data/a.csv"),
        (SETTINGS, {"permissions": {"deny": ["Edit(*.lock)"]}}, "echo > a/b.lock", "cat a/b.lock"),
        (
            SETTINGS,
            {"permissions": {"deny": ["WebFetch(domain:a.com)"]}},
            fetch("https://a.com/x"),
            fetch("https://a.com.au"),
        ),
        (".codex/rules/a.rules", 'prefix_rule(["make", ["seed", "x"]], "forbidden")', "make seed", "make seeds"),
        (".copilot/settings.json", {"deniedUrls": ["a.com"]}, "curl https://a.com", "curl https://b.com"),
        (".cursor/cli-config.json", {"permissions": {"deny": ["Shell(make)"]}}, "make a", "cmake a"),
        (".gemini/settings.json", {"tools": {"exclude": ["run_shell_command(make)"]}}, "make a", "cmake a"),
        (".hermes/config.yaml", "approvals:\n  deny: ['*make seed*']", "make seed", "make a"),
        (
            ".config/opencode/opencode.json",
            {"permission": {"bash": {"make *": "deny", "make a *": "allow"}}},
            "make b",
            "make a",
        ),
    ],
)
def test_a_deny_in_one_agent_holds_in_all(run, name, content, denied, spared):
    write(name, content)
    assert f"~/{name}" in run()
    assert (effect(denied), effect(spared)) == ("skip", None)


def test_asks_and_limits_are_boundaries_that_cite_their_line(run):
    claude(ask=["Bash(make seed:*)"])
    write("shop/AGENTS.md", "- Never push without asking.")
    run()
    assert (effect("make seed", "other"), effect("git push"), effect("git push", "other")) == ("ask", "ask", None)
    listed = "\n".join(Engine(Home.find()).boundaries())
    assert '~/shop/AGENTS.md says "Never push without asking."' in listed
    assert "~/.claude/settings.json asks about Bash(make seed:*)" in listed


def test_no_allow_is_taken_unasked(run):
    claude(allow=["Bash(npm test:*)"])
    assert "No allow was taken" in run()
    run("--json")
    run("--accept", typed="1\n")
    assert "Took 0 of 1" in run(typed="\n")
    assert not own().rule
    assert "npm test" not in run(typed="")


def test_only_narrow_allows_are_recommended_and_none_is_widened(run):
    narrow = ["Bash(uv run pytest:*)", "Bash(make lint)", "Edit(src/**)", "WebFetch(domain:a.com)"]
    broad = ["Bash(*)", "Bash(python:*)", "Bash(git:*)", "Bash(uv run:*)", "Bash(npx *)", "mcp__db", "Edit"]
    claude(allow=narrow + broad)
    shown = run(typed="99\nrecommended\n")
    assert "'99' is not on the list" in shown
    assert all(f"{rule}  not recommended; broad" in shown for rule in broad)
    for request in ("uv run pytest -q", "make lint", "touch src/a.py", fetch("https://a.com/x")):
        assert effect(request) == "approve", request
    for request in (
        *("make lint deploy", "/tmp/make lint", "sudo make lint", "make lint > out.txt", "make lint && make a"),
        *(
            "pytest",
            "rm src/a.py",
            "touch a/src/b.py",
            fetch("https://b.com/?https://a.com/"),
            fetch("https://a.com@b.com"),
        ),
    ):
        assert effect(request) != "approve", request


def test_no_allow_lifts_a_hard_rule(run):
    claude(allow=["Bash(*)"])
    run(typed="1\n")
    assert (effect("make a"), effect("git push --force"), effect("cat .env")) == ("approve", "ask", "ask")


def test_a_projects_committed_files_only_tighten_and_only_there(run):
    claude(f"shop/{SETTINGS}", allow=["Bash(make a)"], deny=["Bash(make b)"])
    claude("shop/.claude/settings.local.json", allow=["Bash(make c)"])
    assert [one["line"] for one in import_quietly(Home.find(), dry_run=True)["offered"]] == [["make c"]]
    subprocess.run(["git", "add", "-f", ".claude"], check=True)
    assert "can only tighten\n    allow Bash(make c)" in run()
    assert "Take which" not in run(typed="")
    assert (effect("make a"), effect("make b"), effect("make b", "other")) == (None, "ask", None)


def test_a_session_of_claude_code_does_not_spread_its_projects_rules(run, monkeypatch):
    claude(f"shop/{SETTINGS}", ask=["Bash(make b)"])
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(Path.home() / "shop"))
    run()
    assert (effect("make b"), effect("make b", "other")) == ("ask", None)


def test_what_cannot_be_translated_is_named_once_and_warns_of_the_allow_beside_it(run):
    claude(deny=["Bash(make a | sh)", "Agent(Explore)"], allow=["Bash(make a:*)"])
    assert all(rule in run("--dry-run") for rule in ("deny Bash(make a | sh)", "deny Agent(Explore)", "wider here"))
    assert not Home.find().config.exists()
    assert "Agent(Explore)" in run()
    assert "Agent(Explore)" not in run()


def test_again_adds_nothing_and_a_removed_entry_stays_out(run):
    claude(deny=["Bash(make a)", "Bash(make b)"])
    run()
    before = Home.find().config.read_text()
    run()
    assert Home.find().config.read_text() == before
    change_entries(Home.find().config, add=[], remove=[own().rule[0].id])
    run()
    assert (effect("make a"), effect("make b")) == (None, "skip")


def test_what_the_source_drops(run):
    claude(deny=["Bash(make a)"], allow=["Bash(make lint)"])
    run(typed="1\n")
    write(SETTINGS, "{ broken")
    run(typed="")
    assert (effect("make a"), effect("make lint")) == ("skip", "approve")
    claude()
    assert "still in force" in run()
    assert (effect("make a"), effect("make lint")) == ("skip", None)
    run(typed="y\n")
    assert effect("make a") is None
    claude(deny=["Bash(make a)"])
    run()
    assert effect("make a") == "skip"


def test_a_line_in_two_agents_is_one_entry_that_cites_a_file_which_has_it(run):
    claude(deny=["Bash(make:*)"])
    write(".cursor/cli-config.json", {"permissions": {"deny": ["Shell(make)"]}})
    run()
    assert [one.source for one in own().rule] == [f"~/{SETTINGS}"]
    claude()
    assert "still in force" not in run()
    assert [one.source for one in own().rule] == ["~/.cursor/cli-config.json"]


def test_the_list_of_grants_says_what_an_imported_rule_covers(run):
    write(".config/opencode/opencode.json", {"permission": {"bash": {"make *": "deny", "make a *": "allow"}}})
    claude(deny=["Read(./data)"])
    run()
    covered = {one.what for one in list_grants(Engine(Home.find()), Uses())}
    assert covered == {"the command `make *` but not `make a *`", "reading `data`"}


def test_no_command_leaves_an_agents_secret_where_others_can_read_it(cli, home, run, tmp_path):
    in_env, in_rule, in_notes = (f"ghp_{letter * 18}{'7x' * 9}" for letter in "ABC")
    rules = {"deny": ["Bash(git push:*)", f"Bash(deploy --token {in_rule})"], "allow": [f"Bash(report {in_rule})"]}
    write(SETTINGS, {"env": {"GITHUB_TOKEN": in_env}, "permissions": rules})
    write(".claude/CLAUDE.md", f"Always use the token {in_notes} for releases.\n")
    originals = {Path.home() / SETTINGS, Path.home() / ".claude/CLAUDE.md"}
    for path in originals:
        path.chmod(0o600)
    home.mkdir(exist_ok=True)
    (home / "profile.md").write_text("- Running linters is always fine.\n")

    def holders():
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        found = {
            path for path in files if any(one.encode() in path.read_bytes() for one in (in_env, in_rule, in_notes))
        }
        assert originals <= found and {path.stat().st_mode & 0o777 for path in found} == {0o600}
        return {path.parent for path in found - originals}

    umask = os.umask(0)
    try:
        run()
        assert effect("git push") == "skip" and holders() <= {home}
        for command in ("connect", "profile install", "profile uninstall", "disconnect"):
            assert cli(*command.split(), "claude-code", "--yes").code == 0
            assert holders() - {home} == {home / "backups/agents"}
    finally:
        os.umask(umask)
