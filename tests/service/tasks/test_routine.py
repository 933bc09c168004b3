import io
import json
import sqlite3
from contextlib import closing

import pytest

from ledger.history import HistoryRow
from profiles.patterns import observe
from service.cli.local import open_engine
from service.tasks.harvest import open_offers
from tests.support.transcripts import BY_RULE, START, YES, Transcript

SHOP = "/work/shop"


def edit(path):
    return {"file_path": f"{SHOP}/{path}", "old_string": "a", "new_string": "b"}


def ran(log, *commands, times=4):
    for command in commands * times:
        log.call(command, **BY_RULE)
    return log


@pytest.fixture
def routine():
    log = ran(Transcript(), "git status", "pytest -q", "git add . && git commit -m Fix", "git push -f", "npm install x")
    for name in "abc":
        log.call(edit(f"src/{name}.py"), tool="Edit", **BY_RULE)
    return log.call("cargo build", **BY_RULE)


@pytest.fixture
def approved(cli, history):
    def among(*requests, project=SHOP, **fields):
        rows = ({"command": one} if isinstance(one, str) else one for one in requests)
        file = history(*({"project": project, **fields, **row} for row in rows))
        return [
            one["answer"] == "approve" for one in cli("replay", file, "--rows", "--continue", "--model", "off").lines
        ]

    return among


@pytest.fixture
def typing(cli, monkeypatch):
    def harvest(text):
        cli("harvest", "--yes")
        monkeypatch.setattr("sys.stdin", stdin := io.StringIO(text))
        stdin.isatty = lambda: True
        return cli("harvest")

    return harvest


@pytest.fixture
def meant(cli):
    def after_harvest():
        cli("harvest", "--yes")
        return [row.get("meant") for row in cli("export").lines if row["answer"] == "skip"]

    return after_harvest


NEW_EDIT = {"tool": "Edit", "target": "lib/new.py"}


def test_the_routine_answers_only_once_it_is_confirmed(cli, routine, approved):
    requests = "git diff", "ruff check .", "git commit -m Other", NEW_EDIT, "git push -f", "npm install x", "rm a.py"
    assert "--accept" in cli("harvest", "--yes").out
    cli("harvest", "--yes", "--accept", "--dry-run")
    assert not any(approved(*requests))
    assert "[x] Edit files, in /work/shop: ran 3 times, never refused" in cli("harvest", "--yes", "--accept").out
    assert approved(*requests) == [True] * 4 + [False] * 3
    assert approved(NEW_EDIT, project="/work/other") == approved("git commit -m A", said="don't commit") == [False]
    assert {(row["source"], row.get("always")) for row in cli("export").lines} == {("confirmed", None)}


def test_any_line_can_be_unticked_and_stays_so(cli, routine, approved, typing):
    assert "Nothing was confirmed" in typing("n\n").out
    assert cli("export").lines == []
    screen = typing("99\n?2\n2\n\n")
    assert "from 1 to" in screen.err and "edit inside the project, in /work/shop" in screen.out
    assert cli("harvest", "--yes", "--accept", "--json").lines[0]["confirmed"] == []
    assert approved("git diff", NEW_EDIT) == [True, False]


def test_a_step_of_a_chain_is_confirmed_without_the_rest(cli, approved):
    ran(Transcript(), "cd /tmp && rm -rf trial && git push")
    cli("harvest", "--yes", "--accept")
    assert approved("rm -rf /tmp/other", "git push", "rm -rf trial") == [True, False, False]


def test_the_screen_names_folders_outside_and_offers_no_questions(cli):
    log = ran(Transcript(), "cat /work/notes/plan.md")
    for _ in range(4):
        log.call({"questions": []}, tool="AskUserQuestion").call({"plan": "Add a page"}, tool="ExitPlanMode")
        log.call({"skill": "review"}, tool="Skill")
    screen = cli("harvest", "--yes", "--accept").out
    assert "read /work/notes" in screen and "Confirmed 1 of 1" in screen


def test_what_was_taken_back_is_not_confirmed_again(cli, routine, approved):
    for offer in cli("harvest", "--yes", "--accept", "--json").lines[0]["confirmed"]:
        if offer["title"] == "Edit files":
            cli("retract", *offer["precedents"])
    cli("harvest", "--yes", "--accept")
    assert approved("git diff", NEW_EDIT) == [True, False]


def test_a_task_is_confirmed_as_it_is_on_disk(cli, approved, tmp_path):
    def define(lint):
        (project / "package.json").write_text(json.dumps({"scripts": {"lint": lint}}))

    (project := tmp_path / "shop").mkdir()
    define("eslint .")
    ran(Transcript(cwd=str(project)), "npm run lint", "pytest")
    cli("harvest", "--yes", "--accept")
    assert approved("npm run lint", project=str(project)) == [True]
    define("eslint src")
    assert approved("npm run lint", project=str(project)) == [False]


def test_the_routine_can_be_drawn_from_the_logs_up_to_a_time(cli):
    ran(Transcript(), "git status")
    ran(Transcript("later", at=START + 9000), "pytest")
    cli("harvest", "--yes", "--accept")
    with open_engine() as engine:
        assert [offer.title for offer in open_offers(engine, START + 5000)] == ["Read and search"]


@pytest.mark.parametrize(
    ("command", "words", "then", "blamed"),
    [
        ("git status", "what does lint say now?", None, []),
        ("pytest", None, None, []),
        ("pytest", "don't run the tests", None, ["pytest"]),
        ("git status && make seed", None, None, ["make seed"]),
        ("git status && make seed", "one moment", "make seed", []),
        ("git stash && npm install x", "do not stash anything", None, ["git stash"]),
    ],
)
def test_a_refusal_is_read_in_its_context(meant, command, words, then, blamed):
    log = Transcript().refuse(command)
    if words:
        log.row("user", words)
    if then:
        log.call(then, **BY_RULE)
    assert meant() == [blamed]


def test_a_refusal_that_only_steered_is_listed_as_such(cli, meant):
    Transcript().refuse("git status", "what does lint say now?")
    assert meant() == [[]]
    assert "only steered" in cli("precedents").out


def test_a_refusal_is_set_against_the_times_that_it_ran(meant):
    ran(Transcript("earlier"), "make seed")
    Transcript(at=START + 9000).refuse("make seed").refuse("make wipe")
    assert meant() == [[], ["make wipe"]]


def test_beside_approvals_of_its_kind_a_refusal_is_an_ordinary_answer(meant):
    Transcript().call("make seed", **YES).refuse("make seed")
    assert meant() == [None]


def test_forbidden_files_never_skip_their_neighbours(cli, meant):
    log = Transcript()
    for name in "abcdef":
        log.refuse(edit(f"src/{name}.py"), f"don't touch src/{name}.py", tool="Edit")
    assert meant() == [[f"src/{name}.py"] for name in "abcdef"]
    assert cli("check", "--command", "touch src/g.py", "--project", SHOP, "--json").lines[0]["answer"] is None


@pytest.mark.parametrize("is_log_gone", [False, True])
def test_an_earlier_harvest_is_mended_but_for_what_the_person_changed(cli, meant, home, is_log_gone):
    log = Transcript().refuse("git status", "what now?").refuse("git diff").refuse("git log")
    meant()
    with closing(sqlite3.connect(home / "ledger.db")) as ledger:
        ledger.executescript("UPDATE precedents SET meant = NULL")
    with closing(sqlite3.connect(home / "evidence.db")) as evidence:
        evidence.executescript("""
            DROP TABLE calls; DELETE FROM settled WHERE precedent IS NULL; UPDATE files SET stamp = '1 old';
            CREATE TABLE commands (source, session, agent, project, command, ran, refused); PRAGMA user_version = 1;
            INSERT INTO commands VALUES ('gone', 'old', 'codex', '/work/shop', 'pytest', 12, 0)""")
    _, amended, retracted = (row["id"] for row in cli("export").lines)
    assert cli("amend", amended, "skip", "--reason", "never").code == cli("retract", retracted).code == 0
    if is_log_gone:
        log.path.unlink()
    assert meant() == [[], None, None]
    assert "Tests and checks, in /work/shop: ran 12 times" in cli("harvest", "--yes", "--accept").out


def test_accepting_the_routine_does_not_grant_again_what_was_taken_back(cli, routine, approved, history):
    cli("import", history(*[{"command": "pytest -q", "project": SHOP, "answer": "approve"}] * 3))
    [[grant]] = cli("grants", "--json").lines
    cli("grants", "--take-back", grant["id"])
    cli("harvest", "--yes", "--accept")
    assert approved("pytest -q", "git status") == [False, True]
    assert "routine that you confirmed" in cli("grants").out


def test_profile_rules_see_only_what_a_refusal_was_meant_for():
    refusal = {"command": "git stash && npm install x", "project": SHOP, "answer": "skip"}
    rows = [HistoryRow(**refusal, meant=meant) for meant in ([], ["git stash"])]
    with open_engine() as engine:
        assert [one.action.text for one in observe(rows, engine.rules.assessor)] == ["git stash"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_mended_refusal_wins_a_merge(cli, history, order):
    refusal = {"id": "a", "command": "git status", "answer": "skip"}
    for row in [refusal, refusal | {"meant": []}][::order]:
        cli("import", history(row))
    assert cli("export").lines[0]["meant"] == []
