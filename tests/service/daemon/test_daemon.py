import pytest

from service.base.config import change_setting
from tests.support.inprocess import running
from tests.support.person import edit
from tests.support.processes import eventually
from tests.support.scripted_ollama import ScriptedOllama

DAY = 86_400


def test_a_button_answers_and_the_notice_goes_when_it_is_settled_elsewhere(app):
    pressed, elsewhere = app.post(agent="codex", session="s1")["id"], app.post()["id"]
    eventually(lambda: len(app.board.up) == 2, "both notices")
    assert (app.board.up[pressed].agent, app.board.up[pressed].request) == ("codex", "npm test")
    app.run(app.board.press, pressed, "takeover")
    app.answer(elsewhere)
    eventually(lambda: app.board.up.keys() == {f"{pressed}-takeover"}, "both to go")
    assert "codex resume s1" in app.board.up[f"{pressed}-takeover"].body
    assert app.owner(f"escalations/{pressed}")["replied_via"] == "notification"


def test_a_pending_blocker_survives_a_restart_and_is_shown_again(home):
    with running(home) as app:
        id = app.post()["id"]
    with running(home) as app:
        eventually(lambda: id in app.board.up, "the notice")
        assert app.answer(id).json()["status"] == "answered"


def test_an_expiry_is_not_a_no_and_a_late_answer_only_teaches(app):
    id = app.post()["id"]
    app.skew = 2 * DAY
    late = app.answer(id).json()
    assert (late["status"], late["answer"], app.get(id)["answer"]) == ("expired", None, None)
    assert (late["delivered"], app.owner("precedents")["total"]) == (False, 1)
    assert app.answer(id).status_code == 409


def test_the_scheduler_reminds_and_then_expires(app):
    id = app.post()["id"]
    eventually(lambda: id in app.board.up, "the notice")
    app.skew = 700
    eventually(lambda: app.board.up[id].note == "Reminder", "the reminder")
    app.skew = 2 * DAY
    eventually(lambda: app.get(id)["status"] == "expired" and not app.board.up, "the expiry")
    assert app.owner("precedents")["total"] == 0


def test_expiry_can_be_never(home):
    with running(home, '[pending]\nexpire_after = "never"') as app:
        id = app.post()["id"]
        app.skew = 400 * DAY
        answered = app.answer(id).json()
        assert (answered["status"], answered["delivered"]) == ("answered", True)


def test_backups_rotate(home):
    with running(home, "[backups]\nkeep = 2") as app:
        app.teach()
        for day in range(1, 5):
            app.skew = 2 * day * DAY
            app.run(app.http.app.state.jobs.back_up)
    assert len(list((home / "backups").iterdir())) == 2


def test_a_change_of_mode_counts_at_once(app):
    app.teach()
    change_setting(app.home.config, "mode", "shadow")
    asked = app.post()
    assert (asked["status"], app.owner(f"escalations/{asked['id']}")["forecast"]["answer"]) == ("pending", "approve")
    change_setting(app.home.config, "mode", "auto")
    assert app.post()["status"] == "auto"


def test_a_broken_config_approves_nothing_until_it_is_mended(app):
    app.teach()
    good = app.home.config.read_text()
    app.home.config.write_text('mode = "pasued"')
    assert app.post()["asked_because"] == "fault"
    assert "line 1" in app.owner("status")["problems"][0]
    app.home.config.write_text(good)
    assert app.post()["status"] == "auto"


def test_a_change_of_mind_counts_even_when_the_clock_was_set_back(app):
    earlier = app.post()["id"]
    app.teach()
    app.skew = -3600
    app.answer(earlier, "skip")
    assert app.post()["status"] == "pending"


@pytest.fixture
def judged(home, monkeypatch):
    """Posts a judgment call to a daemon whose Ollama behaves as told."""

    def post(behaviour, timeout=120):
        with running(home) as app:
            for folder in ("src", "app", "web"):
                app.teach(edit(f"{folder}/prices.py"), times=2)
            app.teach("git status", times=2)
        (home / "profile.md").write_text("- Edits to prices are fine.\n")
        with ScriptedOllama(behaviour) as ollama:
            monkeypatch.setenv("OLLAMA_HOST", ollama.host)
            with running(home, f"[model]\ntimeout = {timeout}", "scripted") as app:
                return app.post(edit("lib/prices.py")), ollama

    return post


def test_the_model_decides_a_judgment_call_with_the_profile_before_it(judged):
    resolution, ollama = judged("agree")
    assert (resolution["status"], resolution["basis"]) == ("auto", "model")
    assert resolution["model"]["precedent"] in resolution["precedents"]
    assert "Edits to prices are fine." in str(ollama.chats)


def test_the_model_can_veto(judged):
    resolution, _ = judged("veto")
    assert (resolution["status"], resolution["model"]["decision"]) == ("pending", "takeover")


@pytest.mark.parametrize("behaviour", ["dead", "slow", "babbling", "bad citation"])
def test_a_faulty_model_is_a_recorded_error(judged, behaviour):
    resolution, _ = judged(behaviour, timeout=1)
    assert (resolution["status"], set(resolution["model"])) == ("pending", {"name", "error"})
