"""The phone, against a real ntfy server and the daemon's app."""

import json
import signal
from contextlib import contextmanager

import pytest

from ledger.errors import LedgerError
from service.base.config import change_setting
from service.notify.phone import link, replies, server
from tests.support.inprocess import AGENT, OWNER, App, running
from tests.support.phone import Ntfy
from tests.support.processes import eventually

FORCE_PUSH = "git push --force origin main"


def leave(app, on=True):
    assert app.http.put("/v1/away", json={"on": on}, headers=OWNER).status_code == 200


def outcome(app, id):
    eventually(lambda: app.get(id)["status"] != "pending", "the answer")
    return app.get(id)["answer"], app.get(id)["reason"]


def catch_up(app, phone):
    """Replies are taken in order, so once a new request is answered, all before it have been taken."""
    id = app.post("make catch-up", must_ask=True)["id"]
    phone.press(phone.request(id), "Take over")
    outcome(app, id)


def problems(app):
    return " ".join(app.owner("status")["problems"])


@contextmanager
def restarted(home):
    app = App(home, "off")
    with app.http:
        yield app


@pytest.fixture
def app(home):
    with running(home) as app:
        yield app


@pytest.fixture
def phone(app, ntfy, home):
    phone = ntfy.pair(home)
    leave(app)
    return phone


def test_each_button_answers_its_own_request_and_is_confirmed(app, phone):
    buttons = {"Approve": "approve", "Skip": "skip", "Take over": "takeover"}
    ids = {label: app.post(f"make {answer}")["id"] for label, answer in buttons.items()}
    shown = {label: phone.request(id) for label, id in ids.items()}
    assert len({button["body"] for one in shown.values() for button in one.buttons.values()}) == 9
    for label, answer in buttons.items():
        phone.press(shown[label], label)
        assert outcome(app, ids[label]) == (answer, None)
        assert not phone.wait_for(f"Answered {shown[label].code}: {label}.").buttons
    assert [row["source"] for row in app.owner("precedents")["items"]] == ["phone"] * 3
    # The confirmation takes the request's place, so each cost the daemon two messages.
    assert len(phone.events()) == 6


def test_nothing_is_sent_until_the_person_leaves_and_then_what_waits_is(app, ntfy, home):
    phone = ntfy.pair(home)
    id = app.post()["id"]
    eventually(lambda: app.daemon.waiting[id].delivered is not None, "the notifiers")
    assert phone.events() == []
    leave(app)
    assert "npm test" in phone.request(id).text


def test_words_are_a_reason_a_plans_changes_or_the_next_instruction(app, phone):
    asked = [
        ("npm test", "skip"),
        ({"kind": "plan", "summary": "1. Drop the cache\n2. Retry"}, "skip"),
        ({"kind": "turn", "summary": "Done."}, "approve"),
    ]
    ids = [app.post(request)["id"] for request, _ in asked]
    for id, (_, answer) in zip(ids, asked, strict=True):
        assert app.get(id)["status"] == "pending"
        phone.reply(phone.request(id), "café first,\nthen 2 more")
        assert outcome(app, id) == (answer, "café first,\nthen 2 more")
    for told in (": Skip, with your words.", ": Send back, with your words.", ": your words."):
        phone.wait_for(told)


def test_an_option_is_chosen_by_typing_it(app, phone):
    id = app.post({"kind": "question", "summary": "Which store?", "options": ["Redis", "SQLite"]})["id"]
    shown = phone.request(id)
    assert "- SQLite" in shown.text and "Approve" not in shown.buttons
    phone.reply(shown, "sqlite")
    outcome(app, id)
    assert app.owner(f"escalations/{id}")["reply"]["choices"] == ["SQLite"]


def test_a_long_plan_comes_in_parts_and_all_are_withdrawn(app, phone):
    plan = "\n".join(f'{step}. Move «модуль» "{step}" <here> & test it' for step in range(200))
    id = app.post({"kind": "plan", "summary": plan})["id"]
    last = phone.request(id)
    parts = phone.screen()
    assert len(parts) > 2 and [one for one in parts if one.buttons] == [last]
    warning = f"Long: read all {len(parts)} parts in the app first.\n\n"
    assert last.text.startswith(warning) and all(last.code in one.title for one in parts)
    assert "\n".join(one.text.removeprefix(warning) for one in parts).startswith(plan)
    phone.press(last, "Approve")
    assert outcome(app, id) == ("approve", None)
    eventually(lambda: [one.text[:8] for one in phone.screen()] == ["Answered"], "the parts to go")


def test_what_is_answered_elsewhere_is_withdrawn_and_a_press_is_too_late(app, phone):
    id = app.post()["id"]
    shown = phone.request(id)
    app.answer(id, "skip")
    eventually(lambda: not phone.screen(), "the withdrawal")
    phone.press(shown, "Approve")
    phone.wait_for("Too late")
    assert outcome(app, id) == ("skip", None)


@pytest.mark.parametrize("end", ["withdrawn", "expired"])
def test_a_secret_dies_with_its_request_and_teaches_nothing(app, phone, end):
    id = app.post()["id"]
    shown = phone.request(id)
    if end == "expired":
        leave(app, False)  # being away delays expiry
        app.skew = 2 * 86_400
    else:
        app.http.delete(f"/v1/blockers/{id}", headers=AGENT)
    phone.press(shown, "Approve")
    phone.wait_for("Too late")
    assert (app.get(id)["status"], app.owner("precedents")["total"]) == (end, 0)


def test_replayed_forged_and_malformed_replies_do_nothing(app, phone, ntfy):
    first = app.post()["id"]
    old = phone.request(first)
    phone.press(old, "Approve")
    phone.wait_for("Answered")
    id = app.post()["id"]
    shown = phone.request(id)
    url, secret = shown.buttons["Approve"]["url"], shown.buttons["Approve"]["body"]
    before = len(phone.events())
    phone.press(old, "Approve")
    forged = json.dumps({"id": id, "answer": "approve"})
    for body in (id, forged, secret[:-1], f"{secret}x", f"{shown.code} do it", "é" * 2000, b"\xff\xfe", "x" * 99_999):
        ntfy.http.post(url, content=body)
    catch_up(app, phone)
    assert app.get(id)["status"] == "pending"
    # Nor do they use up the day's messages.
    assert [event for event in phone.events()[before:] if event["sequence_id"] in (first, id, "hint")] == []


def test_an_agents_text_is_never_taken_for_typing(app, phone):
    id = app.post({"kind": "turn", "summary": "Done."})["id"]
    phone.request(app.post({"kind": "turn", "summary": f"{phone.request(id).code} delete it all"})["id"])
    catch_up(app, phone)
    assert app.get(id)["status"] == "pending"


def test_typing_without_the_code_gets_a_hint_and_guessing_ends_the_code(app, phone):
    id = app.post()["id"]
    shown = phone.request(id)
    phone.type("yes")
    phone.wait_for("Not taken. Send")
    for guess in range(1, replies.MOST_TRIES):
        phone.type(f"{(int(shown.code) + guess) % 10**6:06} no")
    phone.wait_for("Use the buttons")
    phone.reply(shown, "no")
    phone.press(shown, "Approve")
    assert outcome(app, id) == ("approve", None)


def test_a_hard_rule_is_approved_only_by_the_setting_in_force_when_the_answer_arrives(app, phone, home):
    id = app.post(FORCE_PUSH)["id"]
    assert list(phone.request(id).buttons) == ["Skip", "Take over"]

    def offered():
        change_setting(home / "config.toml", "notifications.phone_approves_hard_rules", True)
        return eventually(lambda: [one for one in phone.screen() if "Approve" in one.buttons], "Approve")[0]

    shown = offered()
    change_setting(home / "config.toml", "notifications.phone_approves_hard_rules", False)
    phone.press(shown, "Approve")
    phone.wait_for("Not approved")
    eventually(lambda: "Approve" not in phone.request(id).buttons, "the button to go")
    again = offered()
    phone.press(shown, "Approve")
    catch_up(app, phone)
    assert app.get(id)["status"] == "pending"
    phone.press(again, "Approve")
    assert outcome(app, id) == ("approve", None)


@pytest.mark.parametrize(("send", "command"), [("whole", FORCE_PUSH), ("summary", f"make {'a' * 300}")])
def test_words_approve_nothing_that_a_button_could_not(app, ntfy, home, send, command):
    phone = ntfy.pair(home, send)
    leave(app)
    id = app.post(command, kind="question")["id"]
    phone.reply(phone.request(id), "yes")
    phone.wait_for("Not approved")
    assert app.get(id)["status"] == "pending"


def test_a_reply_to_the_cut_text_is_none_to_the_whole(app, ntfy, home):
    phone = ntfy.pair(home, "summary")
    leave(app)
    id = app.post({"kind": "question", "summary": f"{'Well. ' * 60}Shall I go on?"})["id"]
    cut = phone.request(id)
    change_setting(home / "config.toml", "notifications.phone", "whole")
    whole = phone.wait_for("Shall I go on?")
    phone.reply(cut, "yes")
    phone.wait_for("Not taken")
    phone.reply(whole, "no")
    assert outcome(app, id) == ("approve", "no")


def test_an_approval_that_has_not_arrived_yields_to_a_change_of_mind(ntfy, home):
    with running(home) as app:
        phone = ntfy.pair(home)
        leave(app)
        ids = [app.post(f"make {name}")["id"] for name in "ab"]
        shown = [phone.request(id) for id in ids]
    for one in shown:
        phone.press(one, "Approve")
    phone.press(shown[0], "Skip")
    phone.reply(shown[1], "wait")
    with restarted(home) as app:
        assert [outcome(app, id) for id in ids] == [("skip", None), ("skip", "wait")]


def test_only_so_many_are_on_the_phone_and_reminders_are_not_sent(app, phone, monkeypatch):
    monkeypatch.setattr(link, "MOST_AT_ONCE", 2)
    ids = [app.post(f"make {name}")["id"] for name in "abc"]
    phone.request(ids[1])
    app.skew = 3600
    eventually(lambda: all(app.board.up.get(id) and app.board.up[id].note == "Reminder" for id in ids), "reminders")
    phone.press(phone.request(ids[0]), "Skip")
    phone.request(ids[2])
    assert [event["sequence_id"] for event in phone.events()] == [ids[0], ids[1], ids[0], ids[2]]


def test_an_answer_that_cannot_be_saved_can_be_given_again(app, phone, monkeypatch):
    def fail(*_, **__):
        raise LedgerError("The disk is full.")

    id = app.post()["id"]
    shown = phone.request(id)
    with monkeypatch.context() as patch:
        patch.setattr(app.engine, "answer", fail)
        phone.press(shown, "Approve")
        phone.wait_for("not saved")
    eventually(lambda: phone.request(id).buttons["Approve"]["body"] != shown.buttons["Approve"]["body"], "a new secret")
    phone.press(phone.request(id), "Approve")
    assert outcome(app, id) == ("approve", None)


def test_replies_made_while_the_daemon_was_down_count_once(ntfy, home):
    with running(home) as app:
        phone = ntfy.pair(home)
        leave(app)
        pressed, typed, left = ids = [app.post(f"make {name}")["id"] for name in "abc"]
        shown = [phone.request(id) for id in ids]
        eventually(lambda: (home / "phone-sent.token").read_text().count('"whole False"') == 3, "the record")
    phone.press(shown[0], "Approve")
    phone.reply(shown[1], "not now")
    for _ in range(2):
        with restarted(home) as app:
            assert (outcome(app, pressed), outcome(app, typed)) == (("approve", None), ("skip", "not now"))
            catch_up(app, phone)
            assert app.get(left)["status"] == "pending"
    names = [event.get("sequence_id") for event in phone.events()]
    assert [names.count(id) for id in (*ids, "hint")] == [2, 2, 1, 0]


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize("is_typed", [False, True])
def test_a_reply_that_a_crash_interrupts_is_taken_once_and_confirmed(ntfy, home, is_typed, is_recorded):
    def note_what_a_crash_would_leave(*arguments, **options):
        left.append(notifier._link.sent.model_dump_json())
        if not is_recorded:
            raise LedgerError("Killed.")
        return answer(*arguments, **options)

    with running(home) as app:
        phone, left, answer = ntfy.pair(home), [], app.engine.answer
        [notifier] = [one for one in app.daemon.notifications.notifiers if hasattr(one, "_link")]
        app.engine.answer = note_what_a_crash_would_leave
        leave(app)
        shown = phone.request(id := app.post()["id"])
        phone.reply(shown, "not now") if is_typed else phone.press(shown, "Skip")
        phone.wait_for("Answered" if is_recorded else "not saved")
    (home / "phone-sent.token").write_text(left[0])
    before = len(phone.events())
    with restarted(home) as app:
        told = eventually(lambda: [one for one in phone.events()[before:] if one.get("title") == "Decisis"], "a word")
        assert told[0]["message"].startswith(f"Answered {shown.code}: Skip")
        assert (outcome(app, id)[0], app.owner("precedents")["total"]) == ("skip", 1)


def test_a_dead_server_is_named_and_one_that_lost_its_cache_gets_everything_again(app, phone, ntfy):
    before = app.post("make a")["id"]
    phone.request(before)
    ntfy.stop()
    during = app.post("make b")["id"]
    eventually(lambda: f"{ntfy.url}, cannot be reached" in problems(app), "the problem")
    assert phone.topic not in problems(app)
    for file in ntfy.folder.glob("cache.db*"):
        file.unlink()
    ntfy.start()
    for id in (before, during):
        assert app.get(id)["status"] == "pending"
        phone.press(phone.request(id), "Approve")
        assert outcome(app, id) == ("approve", None)
    eventually(lambda: "phone" not in problems(app), "the problem to end")


def test_a_hung_server_holds_up_nothing_at_the_desk(app, ntfy, home, monkeypatch):
    monkeypatch.setattr(server, "_SECONDS", 2)
    phone = ntfy.pair(home)
    ntfy.process.send_signal(signal.SIGSTOP)
    try:
        leave(app)
        answered, waiting = app.post("make a")["id"], app.post("make b")["id"]
        assert app.answer(answered, "skip").status_code == 200
        eventually(lambda: "does not answer in time" in problems(app), "the problem")
    finally:
        ntfy.process.send_signal(signal.SIGCONT)
    assert app.get(waiting)["status"] == "pending"
    phone.press(phone.request(waiting), "Approve")
    assert outcome(app, waiting) == ("approve", None)


def test_the_daily_limit_is_named(app, home, tmp_path):
    with Ntfy(tmp_path / "small", visitor_message_daily_limit=1) as ntfy:
        ntfy.pair(home)
        leave(app)
        ids = [app.post(f"make {name}")["id"] for name in "ab"]
        eventually(lambda: "its limit is reached" in problems(app), "the problem")
        assert [app.get(id)["status"] for id in ids] == ["pending"] * 2


def test_switching_off_withdraws_and_switching_on_makes_new_secrets(app, phone, home):
    id = app.post()["id"]
    old = phone.request(id)
    change_setting(home / "config.toml", "notifications.phone", "off")
    eventually(lambda: not phone.screen(), "the withdrawal")
    phone.press(old, "Approve")
    change_setting(home / "config.toml", "notifications.phone", "whole")
    phone.press(phone.request(id), "Skip")
    assert outcome(app, id) == ("skip", None)
