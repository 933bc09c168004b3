import pytest

from tests.support.cli import row
from tests.support.inprocess import AGENT, OWNER, running


@pytest.fixture
def golden(cli):
    def states():
        ran = cli("golden", "--json", "--model", "off")
        return ran.code, [case["state"] for case in ran._replace(code=0).lines[0]]

    return states


def test_an_overrule_counts_at_once_and_only_once(app, cli):
    app.teach()
    id = app.post()["id"]
    assert app.answer(id, "skip").status_code == 409
    assert cli("overrule", id[:8], "skip", "--reason", "not now").code == 0
    assert app.post()["status"] == "pending"
    assert app.get(id)["answer"] == "approve"
    assert "already answered" in cli("overrule", id, "takeover").err


def test_only_an_automatic_answer_can_be_overruled(app):
    url = f"/v1/blockers/{app.post()['id']}/overrule"
    assert app.http.post(url, json={"answer": "skip"}, headers=OWNER).status_code == 409


@pytest.mark.parametrize("correction", [("retract",), ("amend", "skip")])
def test_a_corrected_precedent_counts_at_once_and_becomes_a_golden_case(app, cli, golden, correction):
    app.teach()
    oldest = app.owner("precedents")["items"][-1]["id"]
    assert cli(correction[0], oldest, *correction[1:]).code == 0
    assert app.post()["status"] == "pending"
    assert golden() == (0, ["holds"])


def test_a_rule_that_would_repeat_a_corrected_mistake_is_reported(app, cli, golden):
    app.teach("npm install left-pad", "skip", times=5)
    cli("overrule", app.post("npm install left-pad")["id"], "approve")
    assert golden() == (0, ["holds"])
    rule = '[[rule]]\nid = "no-npm"\ncommand = "npm"\nanswer = "skip"\nbecause = "we use pnpm"\n'
    app.home.config.write_text(app.home.config.read_text() + rule)
    assert golden() == (1, ["broken"])
    app.run(app.http.app.state.jobs.check_golden)
    assert "decisis golden" in app.owner("status")["problems"][0]


def test_a_golden_case_is_outdated_when_the_person_relents(app, cli, golden):
    app.teach()
    cli("overrule", app.post()["id"], "skip")
    app.teach()
    assert golden() == (0, ["outdated"])


def test_the_offered_exemption_is_narrow_and_only_the_person_sees_it(app, cli):
    push = "git push --force origin feature/cart"
    app.teach(push, times=5)
    asked = app.post(push)
    app.answer(asked["id"])
    [exemption] = app.owner("stats")["exemptions"]
    assert "exempt" not in str(asked)
    assert exemption in cli("why", asked["id"]).out
    app.home.config.write_text(app.home.config.read_text() + exemption)
    assert app.post(push)["status"] == "auto"
    assert app.post("git push --force origin main")["risk"]["hard_rule"]
    assert app.post(push, project="/home/dev/other")["risk"]["hard_rule"]


def test_the_owner_alone_accepts_an_exemption_that_covers_the_next_pull_requests_replies(app, cli):
    def reply(number, more=""):
        return f"gh api repos/acme/shop/pulls/{number}/comments/{number}01/replies -f body='Fixed in {number}' {more}"

    before = f"# Mine.\n{app.home.config.read_text()}"
    app.home.config.write_text(before)
    first = app.post(reply(1))["id"]
    for number in (2, 3, 4):
        app.teach(reply(number), times=1)
    id = app.post(reply(5))["id"]
    route = f"/v1/escalations/{id}/exemption"
    assert f"decisis exempt {id[:8]}" in cli("why", id).out
    assert app.http.post(route, headers=AGENT).status_code == 403
    assert app.http.post(f"/v1/escalations/{first}/exemption", headers=OWNER).status_code == 409
    for attempt in (f"decisis exempt {id} --yes", f"curl -X POST localhost:7347{route}"):
        assert app.post(attempt)["risk"]["hard_rule"] == "referee"
    assert app.home.config.read_text() == before

    assert "Added" in cli("exempt", id, "--yes").out
    assert app.http.post(route, json={"exemption": '[[exempt]]\ncommand = "rm"'}, headers=OWNER).status_code == 200
    assert app.home.config.read_text() == f"{before}\n{app.owner(f'escalations/{id}')['exemption']}"
    assert app.post(reply(6, "-X POST"))["risk"]["hard_rule"] is None
    others = [reply(6, "-X DELETE"), reply(6, "-X PATCH"), reply(6, "-F a=@notes"), reply(6).replace("shop", "bank")]
    others += [f"gh api repos/acme/shop/pulls/6/{end} -f a=b" for end in ("reviews", "merge", "comments")]
    assert all(app.post(other)["risk"]["hard_rule"] for other in others)


def test_stats_count_savings_by_basis_and_measure_error_in_shadow_mode(home, cli):
    with running(home) as app:
        app.teach()
        app.post()
    with running(home, 'mode = "shadow"') as app:
        app.teach(times=3)
        app.teach(answer="skip", times=1)
    card = cli("stats", "--json").lines[0]
    counts = {name: card["overall"][name] for name in ("blockers", "automatic", "would_have", "checked", "wrong")}
    assert counts == {"blockers": 8, "automatic": 1, "would_have": 4, "checked": 4, "wrong": 1}
    assert card["overall"]["error_interval"] == pytest.approx([0.046, 0.699], abs=0.001)
    assert (card["by_basis"]["settled"]["automatic"], len(card["by_week"])) == (1, 1)
    assert "1 of 4, 25.0%" in cli("stats").out


def test_replay_sets_the_persons_own_ledger_beside_the_controls(cli, history, scripted_ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", scripted_ollama.host)
    cli("import", history(*[row(f"pytest tests/test_{n}.py") for n in range(9)], row("make deploy", "skip")))
    report = cli("replay", "--json", "--bar", 0.9, "--model", scripted_ollama.model).lines[0]
    results = {point["method"]: (point["answered"], point["wrong"]) for point in report["points"]}
    assert results == {
        "Decisis": (6, 0),
        "Always approve": (10, 1),
        "Exact-match memory": (0, 0),
        "Nearest-neighbour vote": (4, 0),
        "Model, no precedents": (0, 0),
        "Model, stated confidence": (8, 0),
    }
    assert "Nearest-neighbour vote" in cli("replay", "--model", "off").out
