"""No press gives an answer that the person did not mean. The page's clock moves only when a test moves it."""

import itertools
from contextlib import ExitStack
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import held, pause, press, signed_in
from tests.support.daemon import QUIET_CONFIG, Daemon
from tests.support.processes import eventually

FORCE_PUSH = "git push --force origin main"
# Outside quiet hours a notification fails some time after its blocker has come, and the news of that and its banner
# would reach the page at any point of a test.
_HOURS = "-".join(f"{datetime.now() + timedelta(hours=hours):%H:%M}" for hours in (-2, 12))
CONFIG = f'{QUIET_CONFIG}[notifications]\nquiet_hours = "{_HOURS}"\n'
_numbers = itertools.count()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("page") / "home", config=CONFIG) as daemon:
        yield daemon


@pytest.fixture
def visit(browser, daemon):
    """Opens a view. Afterwards the daemon is left with an empty inbox and its first settings."""

    def visit(view="inbox", **options):
        page = stack.enter_context(signed_in(browser, daemon, view, still=True, **options))
        page.writes = []
        page.on("request", lambda request: request.method != "GET" and page.writes.append(request.url))
        if view == "inbox":
            expect(page.locator(".card")).to_have_count(len(daemon.owner.get("/v1/inbox").json()["cards"]))
            # This waits for real frames, which bring the window's first focus and size. Each of those holds buttons.
            page.get_by_role("heading", name="Inbox").scroll_into_view_if_needed()
        return page

    with ExitStack() as stack:
        yield visit
    (daemon.home / "config.toml").write_text(CONFIG)
    for one in daemon.owner.get("/v1/escalations?status=pending").json()["items"]:
        withdraw(daemon, one["id"])


def ask(daemon, command=None, **fields):
    """The id of a request that nothing has been learned about."""
    fields = {"project": "/src/shop", "agent": "codex"} | fields
    return daemon.post(command=command or f"./job-{next(_numbers)}.sh", **fields)["id"]


def withdraw(daemon, id):
    daemon.agent.delete(f"/v1/blockers/{id}").raise_for_status()


def statuses(daemon, *ids):
    return [daemon.get(id)["status"] for id in ids]


def refresh_blocking(page, locator):
    """Runs the clock through the page's rests between polls, in steps far shorter than a hold."""
    eventually(lambda: locator.count() or page.clock.run_for(50), "the page to hear of it")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def states(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.state ?? 'open')")


def test_the_inbox_is_live_and_is_answered_from_the_keyboard(daemon, visit):
    push = ask(daemon, "npm test && git push -f")
    page = visit()
    expect(page.locator(".card mark")).to_have_text("git push -f")
    page.keyboard.type("jrnot yet\n")
    question = daemon.post(kind="question", summary="Which database?", options=["SQLite", "Postgres"])["id"]
    refresh_blocking(page, page.get_by_text("Which database?"))
    twins = [ask(daemon, "uv add pillow", session=name) for name in "ab"]
    refresh_blocking(page, page.get_by_text("2 identical"))
    for keys in ("s", "2a", "wa"):
        pause(page)
        page.keyboard.type(keys)
    expect(page.locator(".outcome")).to_have_text(["Skipped", "Answered", "Approved"])
    assert (daemon.get(push)["reason"], daemon.get(question)["choices"]) == ("not yet", ["Postgres"])
    assert [daemon.get(twin)["answer"] for twin in twins] == ["approve"] * 2
    assert [one["always"] for one in daemon.precedents() if one.get("command") == "uv add pillow"] == [True]


def test_twenty_cards_take_one_key_each_and_each_is_in_sight_for_it(daemon, visit):
    ids = [ask(daemon) for _ in range(20)]
    page = visit()
    page.keyboard.type("j")
    for _ in ids:
        expect(page.locator(".card:focus")).to_be_in_viewport(ratio=0.99)
        pause(page)
        page.keyboard.type("t")
    assert [daemon.get(id, 60)["answer"] for id in ids] == ["takeover"] * 20
    expect(page.locator(".outcome")).to_have_text(["Taken over"] * 20)
    page.keyboard.type("c")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()


def test_a_card_withdrawn_under_a_half_typed_reason_keeps_it_and_takes_the_rest(daemon, visit):
    push, mine = ask(daemon, FORCE_PUSH, agent="claude-code"), ask(daemon)
    page = visit()
    page.keyboard.type("jjrnot now, ")
    withdraw(daemon, mine)
    refresh_blocking(page, page.get_by_text("Withdrawn by its agent"))
    pause(page)
    page.keyboard.type("just ask again")
    page.get_by_role("heading", name="Inbox").click()
    page.clock.run_for(60_000)
    expect(page.get_by_label("Reason").last).to_have_value("not now, just ask again")
    assert (states(page), statuses(daemon, push)) == (["open", "finished"], ["pending"])
    button(page, "Clear finished").click()
    assert states(page) == ["open"]


def test_a_reason_outlives_the_first_of_two_identical_requests(daemon, visit):
    first, second = (ask(daemon, "./twin.sh", session=name) for name in "ab")
    page = visit()
    page.keyboard.type("jrlater\n")
    withdraw(daemon, first)
    refresh_blocking(page, page.locator(".card", has_not_text="2 identical"))
    pause(page)
    page.keyboard.type("s")
    assert daemon.get(second, 60)["reason"] == "later"


def test_a_sentence_typed_outside_any_field_answers_nothing(daemon, visit):
    ask(daemon), ask(daemon)
    page = visit()
    pause(page)
    for letter in "and just say a lot that is said at last":
        page.keyboard.type(letter)
        page.clock.run_for(200)
    assert states(page) == ["open", "open"]


def test_a_double_click_approves_one_card(daemon, visit):
    first, second = ask(daemon), ask(daemon)
    page = visit()
    pause(page)
    spot = middle(button(page, "Approve").first)
    page.mouse.click(*spot)
    refresh_blocking(page, page.get_by_text("Approved", exact=True))
    page.clock.run_for(60_000)
    page.mouse.click(*spot)
    assert (states(page), statuses(daemon, first, second)) == (["finished", "open"], ["answered", "pending"])
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur()")
    page.clock.run_for(10_000)
    assert states(page) == ["open"]


def test_drumming_on_a_key_or_holding_it_down_approves_one_card(daemon, visit):
    ask(daemon), ask(daemon)
    page = visit()
    page.keyboard.type("j")
    pause(page)
    for _ in range(5):
        page.keyboard.type("a")
        page.clock.run_for(300)
    for _ in range(3):
        page.keyboard.down("a")
        pause(page)
    expect(page.locator(".outcome")).to_have_text(["Approved", ""])
    page.keyboard.up("a")
    pause(page)
    page.keyboard.type("a")
    expect(page.locator(".outcome")).to_have_text(["Approved", "Approved"])


def point_at_the_last_approve(page):
    """With the button at the window's foot, however tall earlier tests' precedents have made the cards."""
    approve = page.locator(".card").nth(1).locator("button.approve")
    page.set_viewport_size(page.viewport_size | {"height": round(middle(approve)[1]) + 12})
    page.mouse.move(*middle(approve))
    return approve


def switch_mode(daemon, page, mode):
    daemon.owner.patch("/v1/settings", json={"mode": mode}).raise_for_status()
    refresh_blocking(page, page.locator("#banner[hidden]" if mode == "auto" else "#banner:not([hidden])"))


@pytest.mark.parametrize(("width", "mode"), [(1360, "auto"), (360, "auto"), (360, "paused")])
def test_nothing_moves_under_the_pointer_when_cards_come_and_go(daemon, visit, width, mode):
    first, _ = ask(daemon), ask(daemon)
    page = visit(viewport={"width": width, "height": 800})
    approve = point_at_the_last_approve(page)
    spot = middle(approve)
    switch_mode(daemon, page, mode)
    page.mouse.move(*spot)
    expect(page.locator("#banner:hover")).to_have_count(int(mode == "paused"))
    withdraw(daemon, first)
    ask(daemon, FORCE_PUSH)
    refresh_blocking(page, page.get_by_text(FORCE_PUSH, exact=True))
    page.clock.run_for(60_000)
    assert (middle(approve), states(page)) == (spot, ["finished", "open", "open"])
    switch_mode(daemon, page, "auto")


def test_the_banner_holds_only_the_buttons_that_it_uncovers(daemon, visit):
    ask(daemon), ask(daemon)
    page = visit()
    approve = point_at_the_last_approve(page)
    pause(page)
    switch_mode(daemon, page, "paused")
    assert page.locator("button[aria-disabled]").count() == 0
    switch_mode(daemon, page, "auto")
    assert [one.get_attribute("aria-disabled") for one in page.locator("button.approve").all()] == [None, "true"]
    page.mouse.click(*middle(approve))
    assert states(page) == ["open", "open"]


def test_a_card_takes_no_answer_just_after_it_appears_or_moves(daemon, visit):
    first, _ = ask(daemon), ask(daemon)
    page = visit()
    page.mouse.click(*middle(button(page, "Approve").first))
    assert states(page) == ["open", "open"]
    withdraw(daemon, first)
    refresh_blocking(page, page.get_by_text("Withdrawn by its agent"))
    pause(page)
    button(page, "Clear finished").click()
    page.mouse.click(*middle(button(page, "Approve")))
    assert states(page) == ["open"]
    pause(page)
    page.mouse.click(*middle(button(page, "Approve")))
    expect(page.locator(".outcome")).to_have_text("Approved")


def test_a_hard_rule_is_approved_only_after_it_is_unlocked(daemon, visit):
    push = ask(daemon, FORCE_PUSH)
    page = visit()
    page.keyboard.type("j")
    for keys in ("a", "a", "ya"):
        pause(page)
        page.keyboard.type(keys)
    assert states(page) == ["open"]
    pause(page)
    page.keyboard.type("a")
    assert daemon.get(push, 60)["answer"] == "approve"


def test_a_slow_reply_leaves_the_focus_in_the_next_reason(daemon, visit):
    ask(daemon), ask(daemon)
    page = visit()
    page.keyboard.type("j")
    pause(page)
    with held(page, "**/answer?*") as sent:
        page.keyboard.type("arthis one ")
        sent()
    expect(page.locator(".outcome").first).to_have_text("Approved")
    pause(page)
    page.keyboard.type("has to wait")
    expect(page.get_by_label("Reason").last).to_have_value("this one has to wait")


def test_a_slow_trace_does_not_open_again_once_it_is_closed(daemon, visit):
    ask(daemon)
    page = visit()
    with held(page, "**/v1/traces/*") as sent:
        page.keyboard.type("je")
        sent()
        page.keyboard.press("Escape")
        page.keyboard.type("r")
    expect(page.locator("dialog")).to_contain_text("Waiting for you")
    expect(page.get_by_label("Reason")).to_be_focused()


def test_a_late_answer_says_that_the_agent_got_nothing(daemon, visit):
    late = ask(daemon)
    page = visit()
    with held(page, "**/answer?*") as sent:
        press(button(page, "Approve"))
        sent()
        (daemon.home / "config.toml").write_text(f"{CONFIG}[pending]\nexpire_after = 1\n")
        eventually(lambda: daemon.owner.get("/v1/status") and statuses(daemon, late) == ["expired"], "it to expire")
    expect(page.locator(".outcome")).to_have_text("Too late: the agent got nothing")
    expect(page.locator("#toast")).to_contain_text("kept as a precedent")


def test_an_answer_that_fails_keeps_its_card_and_its_reason(daemon, visit):
    id = ask(daemon)
    page = visit()
    page.route("**/answer?*", lambda route: route.abort(), times=1)
    page.get_by_label("Reason").fill("too early")
    press(button(page, "Skip"))
    expect(page.locator("#toast")).to_contain_text("Skip was not confirmed")
    press(button(page, "Skip"))
    assert daemon.get(id, 60)["reason"] == "too early"


def test_letters_do_nothing_in_the_mode_menu(daemon, visit):
    ask(daemon)
    page = visit()
    mode = page.get_by_label("Mode")
    mode.focus()
    mode.select_option("paused")
    refresh_blocking(page, page.get_by_text("Paused: you are asked"))
    for letter in "aja":
        pause(page)
        page.keyboard.type(letter)
    assert (mode.input_value(), states(page), len(page.writes)) == ("paused", ["open"], 1)
    daemon.owner.patch("/v1/settings", json={"mode": "auto"})


def trace_of_an_approval(daemon, visit):
    id = ask(daemon)
    daemon.answer(id, "approve")
    page = visit(f"inbox/{id}")
    expect(page.get_by_text("Amend it to")).to_be_visible()
    pause(page)
    return page


def test_a_double_click_does_not_retract(daemon, visit):
    page = trace_of_an_approval(daemon, visit)
    retract = page.get_by_role("button", name="Retract").first
    retract.scroll_into_view_if_needed()
    spot = middle(retract)
    page.mouse.click(*spot)
    page.mouse.click(*spot)
    pause(page)
    # The second half of a double click on a system that allows a slow one.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(retract).to_have_text("Retract for good")
    assert page.writes == []
    press(retract)
    expect(page.locator(".tag", has_text="retracted")).to_be_visible()
    assert len(page.writes) == 1


def test_a_second_click_does_not_turn_an_amendment_back(daemon, visit):
    page = trace_of_an_approval(daemon, visit)
    spot = middle(button(page, "Skip"))
    page.mouse.click(*spot)
    expect(button(page, "Approve")).to_be_visible()
    page.mouse.click(*spot)
    press(button(page, "Take over"))
    expect(button(page, "Skip")).to_be_visible()
    assert len(page.writes) == 2


def test_rejecting_a_rule_leaves_the_others_where_they_are_with_their_edits(daemon, visit):
    for command in ["git commit --no-verify -m fix", "npm install left-pad"] * 3:
        daemon.answer(ask(daemon, command), "skip")
    daemon.owner.post("/v1/profile/builds").raise_for_status()
    page = visit("profile")
    press(button(page, "Edit").nth(1))
    page.get_by_label("Because").fill("half a thought")
    reject = button(page, "Reject").first
    reject.scroll_into_view_if_needed()
    spot = middle(reject)
    pause(page)
    page.mouse.click(*spot)
    expect(page.get_by_text("Rejected", exact=True)).to_be_visible()
    pause(page)
    page.mouse.click(*spot)
    press(button(page, "Audit"))
    expect(page.get_by_text("Grade:")).to_be_visible()
    expect(page.get_by_label("Because")).to_have_value("half a thought")
    assert len(page.writes) == 1


def test_an_exemption_is_written_only_by_a_meant_press(daemon, visit):
    for _ in range(3):
        daemon.owner.post(f"/v1/blockers/{ask(daemon, 'gh pr create --fill')}/answer", json={"answer": "approve"})
    id, page = ask(daemon, "gh pr create --fill"), visit()
    expect(page.locator(".exemption pre")).to_contain_text('shape = "gh pr create"')
    button = page.locator(".exemption button")
    press(button)
    pause(page)
    page.get_by_label("Unlock Approve").check()
    button.dispatch_event("click")
    assert page.writes == []
    press(button)
    expect(page.locator(".exemption .outcome")).to_have_text("Added to config.toml")
    assert 'shape = "gh pr create"' in (daemon.home / "config.toml").read_text()
    assert statuses(daemon, id) == ["pending"]
