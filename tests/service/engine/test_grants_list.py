"""The list of what is answered without asking, taking back, and the reach of an answer."""

import io

import pytest

from tests.support.inprocess import AGENT, OWNER, running
from tests.support.person import PROJECT, edit

PUSH, OTHER_PUSH = "git push origin fix/a", "git push origin fix/b"
ELSEWHERE = {"project": "/home/dev/other"}
CONFIG = """# Mine.
read_only = true  # trusted

[[rule]]
id = "lint"
# Quick.
because = "it only checks"
command = "make lint"
answer = "approve"

# About the next one.
[[exempt]]
command = "git push"
project = "/home/dev/*"
"""


@pytest.fixture
def app(home):
    with running(home) as app:
        yield app


def listed(app, *, taken_back=False):
    return [one for one in app.owner("grants")["items"] if one["taken_back"] == taken_back]


def switch(app, method, grant, status=200):
    response = app.http.request(method, f"/v1/grants/{grant['id'][:8]}", headers=OWNER)
    assert response.status_code == status, response.text
    return response.json()


def always(app, request, answer="approve", what="kind", where="project", **fields):
    id = app.post(request, **fields)["id"]
    return app.answer(id, answer, always=True, reach={"what": what, "where": where})


def test_always_for_an_install_is_not_said_to_cover_other_packages(app):
    id = always(app, "npm install left-pad").json()["id"]
    assert app.owner(f"escalations/{id}")["reach_offer"]["what"]["kind"].endswith("only in minor arguments")
    assert [app.post(f"npm install {rest}")["status"] for rest in ("-D left-pad", "lodash")] == ["auto", "pending"]


def test_a_settled_shape_is_listed_taken_back_restored_and_settled_anew(app):
    app.teach(PUSH)
    assert app.post(OTHER_PUSH)["answer"] == "approve"
    [grant] = listed(app)
    assert (grant["source"], grant["used"]) == ("settled by 3 approvals", 1)
    assert PROJECT in grant["where"]
    switch(app, "DELETE", grant)
    switch(app, "DELETE", grant, 409)
    assert app.post(PUSH)["why"].startswith("You took back")
    assert (listed(app), len(listed(app, taken_back=True))) == ([], 1)
    switch(app, "PUT", grant)
    assert app.post(PUSH)["answer"] == "approve"
    switch(app, "DELETE", grant)
    app.teach(PUSH)
    assert app.post(PUSH)["basis"] == "settled"
    assert [one["taken_back"] for one in app.owner("grants")["items"]] == [False]


@pytest.mark.parametrize("answer", ["approve", "skip"])
@pytest.mark.parametrize(
    ("what", "where", "words"),
    [
        ("exact", "session", "in this session"),
        ("kind", "hour", "for an hour"),
        ("exact", "project", "exactly"),
        ("kind", "project", "in this project"),
        ("kind", "everywhere", "in every project"),
    ],
)
def test_each_reach_is_worded_counted_and_taken_back(app, answer, what, where, words):
    always(app, PUSH, answer, what, where, session="s")
    assert words in app.post(PUSH, session="s")["why"]
    [grant] = listed(app)
    assert (grant["answer"], grant["origin"], grant["used"]) == (answer, "always", 1)
    switch(app, "DELETE", grant)
    assert [app.post(PUSH, session="s", **place)["answer"] for place in ({}, ELSEWHERE)] == [None, None]
    assert listed(app) == []
    always(app, PUSH, answer, what, where, session="s")
    assert app.post(PUSH, session="s")["answer"] == answer


def test_lapsed_and_ended_ones_are_not_listed(app):
    always(app, "make lint", where="hour")
    always(app, "make docs", where="session", session="s")
    always(app, PUSH, what="exact")
    app.teach(OTHER_PUSH, "skip", times=1)
    assert len(listed(app)) == 2
    app.skew = 86_401
    assert (listed(app), app.post("make docs", session="s")["answer"]) == ([], None)


def test_settled_skips_are_taken_back(app):
    for _ in range(5):
        app.answer(app.post("make seed", must_ask=True)["id"], "skip")
    assert app.post("make seed")["answer"] == "skip"
    switch(app, "DELETE", *listed(app))
    assert app.post("make seed")["answer"] is None


def test_other_projects_and_the_family_do_not_cover_what_was_taken_back(app):
    for command in ("git add .", "npm test", "npm run lint", "npm run build", "pytest", "cargo test"):
        for place in ({}, ELSEWHERE):
            for _ in range(6):
                app.answer(app.post(command, must_ask=True, **place)["id"])
    for grant in listed(app):
        if grant["where"].startswith(f"in {PROJECT}") and ("git add" in grant["what"] or "pytest" in grant["what"]):
            switch(app, "DELETE", grant)
    assert [app.post(command)["answer"] for command in ("git add .", "pytest", "npm test")] == [None, None, "approve"]
    assert app.post("git add .", **ELSEWHERE)["answer"] == "approve"
    assert app.post("git add .", project="/home/dev/new")["answer"] is None


def test_one_approval_in_a_conversation_does_not_cover_what_was_taken_back(app):
    session = {"agent": "codex", "session": "s"}
    app.teach("npm test")
    app.engine.conversations.change("codex/s", PROJECT, app.engine.clock(), lambda one: one.prove(["Fix the cart"]))
    switch(app, "DELETE", *listed(app))
    app.teach("npm test", times=1, **session)
    assert app.post("npm test", **session)["answer"] is None


def test_a_confirmed_routine_stays_taken_back_through_export_and_import(home, cli, tmp_path, monkeypatch):
    file = tmp_path / "rows.csv"
    file.write_text(f'tool,target,project,answer,reach\nEdit,src/a.py,{PROJECT},approve,"{{""what"": ""family""}}"\n')
    assert cli("import", file).code == 0
    [[grant]] = cli("grants", "--json").lines
    assert "routine that you confirmed" in cli("grants").out
    before = cli("export").out
    assert "--undo" in cli("grants", "--take-back", grant["id"]).out
    file.write_text(cli("export").out + before)
    monkeypatch.setenv("DECISIS_HOME", str(tmp_path / "second"))
    assert cli("import", file).code == 0
    with running(tmp_path / "second") as app:
        assert app.post(edit("lib/b.py"))["answer"] is None
        assert cli("grants", "--undo", grant["id"]).code == 0
        assert "You confirmed as routine all of" in app.post(edit("lib/b.py"))["why"]
        assert listed(app)[0]["used"] == 1


def test_config_entries_are_commented_out_and_come_back_as_written(home):
    with running(home, CONFIG) as app:
        written = app.home.config.read_text()
        app.teach("git push -f origin fix/a")
        assert [app.post(one)["answer"] for one in ("ls", "make lint")] == ["approve"] * 2
        grants = [one for one in listed(app) if not one["precedents"]]
        assert {one["origin"]: one["used"] for one in grants} == {"read_only": 1, "rule": 1, "exemption": 0}
        for grant in grants:
            switch(app, "DELETE", grant)
        assert [app.post(one)["asked_because"] for one in ("ls", "make lint", "git push -f origin fix/a")] == [
            "uncovered",
            "uncovered",
            "hard_rule",
        ]
        assert "\n# About the next one.\n# taken back: [[exempt]]" in app.home.config.read_text()
        assert listed(app) == []
        for grant in listed(app, taken_back=True):
            switch(app, "PUT", grant)
        assert app.home.config.read_text() == written


def test_a_rule_that_cannot_be_edited_is_pointed_to(home):
    with running(home, 'rule = [{id = "l", because = "b", command = "make lint", answer = "approve"}]') as app:
        assert "the rule l is written" in switch(app, "DELETE", *listed(app), 409)["detail"]
        assert app.post("make lint")["answer"] == "approve"


def test_an_agent_can_do_none_of_it(app):
    for method, path in (("GET", ""), ("DELETE", "/abcd"), ("PUT", "/abcd")):
        assert app.http.request(method, f"/v1/grants{path}", headers=AGENT).status_code == 403
    assert app.post("decisis grants --undo abcd")["risk"]["hard_rule"] == "referee"


@pytest.mark.parametrize(
    ("command", "answer", "fields", "cause"),
    [
        (PUSH, "approve", {"reach": {"what": "kind"}}, "needs `always`"),
        (PUSH, "approve", {"always": True, "reach": {"what": "kind", "where": "session"}}, "names no session"),
        (PUSH, "takeover", {"always": True, "reach": {"what": "kind"}}, "no reach"),
        (PUSH, "skip", {"always": True, "reach": {"what": "family"}}, "family"),
        ("git push -f", "approve", {"always": True, "reach": {"what": "exact"}}, "hard rule"),
    ],
)
def test_a_reach_that_cannot_apply_is_refused(app, command, answer, fields, cause):
    id = app.post(command)["id"]
    response = app.answer(id, answer, **fields)
    assert (response.status_code, app.get(id)["status"]) == (422, "pending")
    assert cause in response.json()["detail"]


def test_amend_says_how_far_always_goes(app, cli):
    app.teach("rm notes.txt", times=1)
    id = app.owner("precedents")["items"][0]["id"]
    assert "need --always" in cli("amend", id, "approve", "--what", "kind").err
    assert "only this exact request, in this project" in cli("amend", id, "approve", "--always").out
    assert [app.post(one)["answer"] for one in ("rm notes.txt", "rm main.py")] == ["approve", None]
    assert "deleting other files" in cli("amend", id, "approve", "--always", "--what", "kind").out
    assert app.post("rm main.py")["answer"] == "approve"


@pytest.mark.parametrize("fields", [{"always": True}, {}])
def test_small_plans_do_not_approve_another(app, fields):
    def plan(text):
        return {"tool": "ExitPlanMode", "summary": "ExitPlanMode", "input": {"plan": text}}

    for text in ("Add a README", "Fix a typo", "Rename a test"):
        app.answer(app.post(plan(text))["id"], **fields)
    assert app.post(plan("Rewrite the whole billing system"))["answer"] is None


def test_at_a_terminal_overrule_asks_how_far_always_goes(app, cli, monkeypatch):
    app.teach(PUSH)
    id = app.post(PUSH)["id"]
    monkeypatch.setattr("sys.stdin", io.StringIO("exact\nsession\nhour\n"))
    monkeypatch.setattr("service.cli.reach._is_at_a_terminal", lambda: True)
    assert "skip only this exact request, in this project, for an hour" in cli("overrule", id, "skip", "--always").out
    assert app.owner("precedents")["items"][0]["reach"] == {"what": "exact", "where": "hour"}


def test_an_imported_rule_is_worded_with_its_file(home):
    rule = '[[rule]]\nid = "a"\nbecause = "b"\nline = "make *"\nanswer = "approve"\nsource = "settings.json"\n'
    with running(home, rule) as app:
        [grant] = listed(app)
        assert grant["what"] == "the command `make *`"
        assert grant["source"].endswith("(from settings.json)")


def test_retracting_the_answer_behind_a_grant_does_not_undo_taking_it_back(app):
    app.teach(PUSH)
    always(app, PUSH, must_ask=True)
    [grant] = listed(app)
    switch(app, "DELETE", grant)
    assert app.http.delete(f"/v1/precedents/{grant['precedents'][0]}", headers=OWNER).status_code == 200
    assert (app.post(PUSH)["answer"], listed(app)) == (None, [])
    switch(app, "PUT", *listed(app, taken_back=True))
    assert app.post(PUSH)["basis"] == "settled"
