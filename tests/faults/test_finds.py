"""What schemathesis, the fuzzers and outsize requests turned up."""

import pytest

from resolver.assess.rulebook.arguments import Arguments
from tests.support.inprocess import AGENT, OWNER


def test_a_wrong_method_is_told_all_the_right_ones(app):
    refused = app.http.patch("/v1/blockers/abcd", headers=AGENT)
    assert (refused.status_code, refused.headers["allow"]) == (405, "DELETE, GET")


@pytest.mark.parametrize("always", [1, "yes"])
def test_only_true_makes_a_standing_answer(app, always):
    assert app.answer(app.post()["id"], always=always).status_code == 422


@pytest.mark.parametrize(
    "outsize",
    [
        {"command": "git push --force; rm " + "a " * 100_000},
        {"command": "git push --force; " + "$(" * 20_000},
        {"command": "touch " + " ".join(f"file{number}" for number in range(1500)) + "; git push --force"},
        {"tool": "Edit", "target": ["~/.ssh/id_rsa", *(f"file{number}" for number in range(20_000))]},
    ],
    ids=["words", "substitutions", "actions", "targets"],
)
def test_an_outsize_request_is_read_in_part_and_always_goes_to_the_person(app, outsize):
    first = app.post(outsize)
    assert first["risk"]["hard_rule"] and first["risk"]["score"] >= 0.7
    assert len(app.http.get(f"/v1/escalations/{first['id']}", headers=OWNER).json()["actions"]) <= 1001


def test_a_run_of_too_many_tasks_goes_to_the_person(app):
    app.answer(app.post("make lint")["id"], always=True)
    assert app.post("make" + " lint" * 50)["answer"] == "approve"
    assert app.post("make" + " lint" * 50 + " deploy")["asked_because"] == "unreadable"


def test_flags_are_searched_once_however_many_files_tee_is_given(app, monkeypatch):
    searches, flags = [], Arguments.flags
    monkeypatch.setattr(
        Arguments, "flags", property(lambda self: searches.append(1) or flags.__get__(self), flags.__set__)
    )
    app.post("tee " + " ".join(f"file{number}" for number in range(500)))
    assert 0 < len(searches) < 100


def test_what_was_not_read_is_not_covered_by_what_was(app):
    app.answer(app.post("ls")["id"], always=True)
    assert app.post("ls; ls")["answer"] == "approve"
    assert app.post("ls; " * 9000 + "rm -rf ~")["answer"] is None
