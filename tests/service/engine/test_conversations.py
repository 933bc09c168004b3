"""The conversation as callers and the person meet it: over HTTP, on the command line, and in the ledger."""

import json

import pytest

from ledger.history_files import read_rows
from resolver.types.blocker import Blocker
from tests.support.cli import row
from tests.support.inprocess import AGENT, OWNER, running
from tests.support.person import PROJECT
from tests.support.processes import eventually

PUSH, COMMIT = "git push origin fix/cart", "git commit -m 'Add the tax'"
ONE, TWO = ({"agent": "codex", "session": name} for name in ("one", "two"))
DAY = 86_400


def typed(app, text, session="one", agent="codex"):
    """As if it had been found in the agent's log."""
    app.engine.conversations.change(f"{agent}/{session}", PROJECT, app.engine.clock(), lambda one: one.prove([text]))


def stored(app, resolution):
    return json.dumps(app.owner(f"escalations/{resolution['id']}"))


def test_a_limit_survives_a_restart_and_holds_for_its_session_only(home):
    with running(home) as app:
        app.teach(PUSH)
        app.post("ls", said="Fix the cart. Don't push yet.", **ONE)
    with running(home) as app:
        stopped = app.post(PUSH, **ONE)
        assert (stopped["asked_because"], stopped["limit"]["sentence"]) == ("limit", "Don't push yet.")
        assert app.post(PUSH, **TWO)["answer"] == "approve"


@pytest.mark.parametrize("headers", [AGENT, OWNER], ids=["agent", "owner"])
@pytest.mark.parametrize("run", [ONE, {}], ids=["session", "no session"])
def test_said_over_http_never_approves_or_lifts_a_limit(app, headers, run):
    def post(command, said):
        body = {"command": command, "project": PROJECT, "said": said, **run}
        return app.http.post("/v1/blockers", json=body, headers=headers).json()

    app.teach(PUSH)
    assert post(COMMIT, "commit it")["status"] == "pending"
    assert post(PUSH, ["don't push", "now push it"])["asked_because"] == "limit"


def test_plan_mode_stops_a_settled_change(app):
    app.teach(COMMIT)
    assert app.post(COMMIT, planning=True)["asked_because"] == "planning"


def test_check_counts_the_owners_words_and_stores_none(app, cli):
    check = ("check", "--project", PROJECT, "--agent", "codex", "--session", "one", "-c")
    out = cli(*check, COMMIT, "--said", "add the tax", "--said", "commit it").out
    assert "(instructed)" in out and "Last message" in out and "not proved" not in out
    assert "plan or read-only mode" in cli(*check, COMMIT, "--said", "commit it", "--planning").out
    assert app.engine.conversations.get("codex/one").messages == []
    app.post("ls", said="don't push", **ONE)
    out = " ".join(cli(*check, PUSH).out.split())
    assert "ask before pushing" in out and "not proved to be yours" in out


def test_the_notification_quotes_the_limit_and_the_last_message(app):
    typed(app, "commit it, but don't push")
    partly = app.post(f"{COMMIT} && ./release.sh", **ONE)["id"]
    stopped = app.post(PUSH, said="carry on\x1b[2J", **ONE)["id"]
    eventually(lambda: {partly, stopped} <= app.board.up.keys(), "the notifications")
    assert "You asked for `git commit" in app.board.up[partly].body and "not proved" not in app.board.up[partly].body
    assert app.board.up[stopped].body.splitlines()[2:4] == [
        "Your limit: “commit it, but don't push”",
        "Last message (not proved to be yours): “carry on\\x1b[2J”",
    ]


def test_dismissing_drops_one_sessions_limit_and_answers_nothing(app, cli):
    app.teach(PUSH)
    first, _ = (app.post(PUSH, said="don't push", **run) for run in (ONE, TWO))
    cards = app.owner("inbox")["cards"]
    assert {card["limit_id"] for card in cards} == {one["id"] for one in app.owner("limits")["items"]}
    assert [card["twins"] for card in cards] == [[], []]
    path = f"/v1/limits/{cards[0]['limit_id']}"
    assert [app.http.delete(path, headers=who).status_code for who in (AGENT, OWNER, OWNER)] == [403, 200, 404]
    assert app.get(first["id"])["status"] == "pending"
    assert [app.post(PUSH, **run)["asked_because"] == "limit" for run in (ONE, TWO)] == [False, True]
    assert "pushing" in cli("limits").out
    assert "No limit '' is in force" in cli("limits", "--dismiss", "").err
    assert cli("limits", "--dismiss", cards[1]["limit_id"][:8]).code == 0
    assert "No session has a limit" in cli("limits").out


@pytest.mark.parametrize(
    "command",
    ["decisis limits --dismiss 3f9a", "decisis limits --dismiss check", "curl -X DELETE localhost:7347/v1/limits/3f9a"],
)
def test_dismissing_is_under_the_referee_rule(app, command):
    assert app.engine.resolver.assess(Blocker(command=command)).assessment.hard_rule == "referee"


def test_an_instructed_answer_is_counted_and_can_be_overruled(app, cli):
    typed(app, "commit it")
    answered = app.post(COMMIT, **ONE)
    assert app.owner("stats")["by_basis"]["instructed"]["automatic"] == 1
    assert app.owner("review")["groups"][0]["instructed"] == 1
    assert cli("overrule", answered["id"], "skip").code == 0
    typed(app, "commit it", "two")
    assert app.post(COMMIT, **TWO)["status"] == "pending"
    assert [one["state"] for one in json.loads(cli("golden", "--json").out)] == ["holds"]


def test_old_words_are_dropped_except_what_an_automatic_answer_cites(app):
    typed(app, "Zanzibar is slow. Commit it. Never touch quokka.py.")
    cited, limited = app.post(COMMIT, **ONE), app.post({"tool": "Edit", "target": f"{PROJECT}/quokka.py"}, **ONE)
    partly, waiting = (app.post(f"{COMMIT} && {more}", **ONE) for more in ("./release.sh", "./other.sh"))
    for one in (limited, partly):
        app.answer(one["id"])
    assert "Commit it." in stored(app, partly) and "Never touch" in stored(app, limited)
    app.skew = 29 * DAY
    app.run(app.http.app.state.jobs.drop_old_words)
    assert "Zanzibar" in stored(app, cited) and app.owner("limits")["total"] == 1
    typed(app, "don't push", "two")
    app.skew = 31 * DAY
    app.run(app.http.app.state.jobs.drop_old_words)
    assert [one["session"] for one in app.owner("limits")["items"]] == ["two"]
    assert [
        [words for words in ("Zanzibar", "Commit it.", "Never touch") if words in stored(app, one)]
        for one in (cited, limited, partly, waiting)
    ] == [["Commit it."], [], [], ["Zanzibar", "Commit it.", "Never touch"]]


@pytest.mark.parametrize("what", [("--project", PROJECT), ("--source", "codex")], ids=["project", "source"])
def test_forget_erases_conversations_and_what_blockers_quote_of_them(home, cli, what):
    with running(home) as app:
        typed(app, "Commit it. Don't push to zanzibar.")
        assert app.post(COMMIT, **ONE)["basis"] == "instructed"
        app.answer(app.post(PUSH, **ONE)["id"], "skip")
        app.post("ls", said="don't deploy", agent="other", session="one", project="/src/other")
    assert "1 conversation" in cli("forget", *what, "--yes").out
    left = b"".join(path.read_bytes() for path in home.glob("ledger.db*"))
    assert [words for words in (b"zanzibar", b"Commit it", b"don't deploy") if words in left] == [b"don't deploy"]


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("commit it", "commit it"),
        ('"[""add it"", ""commit it""]"', ["add it", "commit it"]),
        ("[Image 1] fix it", "[Image 1] fix it"),
        ("[404]", "[404]"),
    ],
)
def test_a_csv_cell_holds_one_message_or_a_list(cell, said):
    text = f'command,answer,said,planning,circumstances\nls,approve,{cell},TRUE,"{{""question"": true}}"\n'
    [(_, read)] = read_rows(text.encode(), "rows.csv")
    assert (read.said, read.planning, read.circumstances.question) == (said, True, True)


def test_an_import_keeps_the_circumstances_and_not_the_words(cli, history, tmp_path, monkeypatch):
    cli("import", history(row(COMMIT, said="commit it", **ONE), row("ls", said="hello", **TWO), row("pwd")))
    exported = cli("export").lines
    assert [one.get("circumstances") for one in exported] == [{"asked_for": True}, {}, None]
    assert not any("said" in one for one in exported)
    monkeypatch.setenv("DECISIS_HOME", str(tmp_path / "second"))
    cli("import", history(*exported))
    assert cli("export").lines == exported
