"""The review of many automatic answers."""

import json
import re
import secrets
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from ledger.database import Database
from ledger.unseen import add_unseen
from tests.support.browser import pause, press, signed_in
from tests.support.daemon import Daemon

SHOP = {"project": "/src/shop", "agent": "codex"}
BAD = "rm src/checkout.js"


@pytest.fixture
def daemon(home):
    with Daemon(home) as daemon:
        yield daemon


def automatic(daemon, command):
    """Approves it until it is answered automatically."""
    for _ in range(20):
        if (reply := daemon.post(command=command, **SHOP))["status"] == "auto":
            return reply["id"]
        daemon.answer(reply["id"], "approve")
    raise AssertionError(f"{command} is still asked")


def routine(daemon, command, times):
    """One real answer, and copies of its row in which 777 becomes the copy's number."""
    id = automatic(daemon, command)
    copy = """INSERT INTO escalations (id, created_at, status, blocker, verdict, request, rules, closed_at)
        SELECT :new, created_at, status, replace(blocker, '_777', :n), verdict, replace(request, '_777', :n), rules,
        closed_at FROM escalations WHERE id = :id"""
    with closing(sqlite3.connect(daemon.home / "ledger.db", timeout=60)) as ledger, ledger:
        ledger.executemany(copy, ({"new": secrets.token_hex(8), "n": f"_0{n}", "id": id} for n in range(times - 1)))


def unreviewed(daemon):
    lines = daemon.owner.get("/v1/review/all").raise_for_status().json()["lines"]
    return {id: line["request"] for line in lines for id, _ in line["answers"]}


def test_the_odd_answer_is_first_and_only_what_was_shown_is_marked(browser, daemon):
    times = 520  # More than one press of "Show more" draws.
    automatic(daemon, BAD)
    routine(daemon, "rm src/tmp_777.js", times)
    with signed_in(browser, daemon, "away", still=True) as page:
        rows = page.locator(".examples code")
        expect(rows.first).to_have_text(BAD)
        expect(page.get_by_text(f"5 of {times + 1:,} shown")).to_be_visible()
        shown, before = rows.all_inner_texts(), unreviewed(daemon)
        late = automatic(daemon, BAD)
        press(page.get_by_role("button", name="Mark as reviewed"))
        expect(page.get_by_text("Marked 5 automatic answers")).to_be_visible()
        assert set(unreviewed(daemon)) == {late} | {id for id, text in before.items() if text not in shown}

        page.get_by_label("Search requests").fill("TMP_042.js shop")
        expect(rows).to_have_text(["rm src/tmp_042.js"])
        page.get_by_label("Search requests").fill("no such words")
        expect(page.get_by_role("button", name="Mark as reviewed")).to_be_hidden()
        page.get_by_label("Search requests").fill("")
        for count in range(5, times - 3, 500):
            expect(rows).to_have_count(count)
            page.locator(".rest:visible").dispatch_event("click")
        expect(rows).to_have_count(times - 3)
        press(page.locator(".filters button"))
        expect(page.locator(".empty h2")).to_have_text("Nothing to review")
    assert daemon.owner.get("/v1/review").json()["groups"] == []


def test_it_says_how_many_were_compacted_unreviewed_until_that_is_marked(browser, daemon):
    automatic(daemon, "npm test")
    with closing(Database(daemon.home / "ledger.db")) as database, database.writing() as session:
        add_unseen(session, [1_772_625_600] * 1200 + [1_775_822_400])
    with signed_in(browser, daemon, "away", still=True) as page:
        notice = page.locator(".unreviewed > p", has_text="1,201 older automatic answers were compacted unreviewed")
        expect(notice).to_contain_text(re.compile(r"Mar \d.+Apr 1\d, 2026"))
        press(page.get_by_role("button", name="Mark as reviewed"))
        expect(page.locator(".empty h2")).to_have_text("Nothing to review")
        expect(notice).to_have_count(0)


def test_each_of_identical_answers_opens_and_an_overrule_shows_until_retracted(browser, daemon):
    oldest, *_ = [automatic(daemon, "npm test") for _ in range(3)]
    with signed_in(browser, daemon, "away", still=True, viewport={"width": 360, "height": 700}) as page:
        page.get_by_role("button", name="3 times").click()
        page.locator(".times").get_by_role("button", name="Review").last.click()
        press(page.locator("dialog").get_by_role("button", name="Skip"))
        expect(page.locator(".examples > li").first).to_contain_text("overruled: skipped by you")
        page.keyboard.press("Escape")
        expect(page.locator(f"[data-id='{oldest}']")).to_be_focused()
        expect(page.get_by_role("button", name="2 times")).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
        overrule = next(one for one in daemon.precedents() if one["answer"] == "skip")
        daemon.owner.delete(f"/v1/precedents/{overrule['id']}").raise_for_status()
        page.reload()
        expect(page.get_by_role("button", name="3 times")).to_be_visible()
        expect(page.get_by_text("overruled")).to_have_count(0)


def test_a_call_that_is_passed_again_is_not_marked(browser, daemon):
    call = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "echo hi"}})
    assert daemon.cli("hook", "claude-code", input=call).returncode == 0
    with signed_in(browser, daemon, "away", still=True) as page:
        expect(page.locator("li", has_text="echo hi")).to_contain_text("1 time")
        assert daemon.cli("hook", "claude-code", input=call).returncode == 0
        press(page.get_by_role("button", name="Mark as reviewed"))
        expect(page.locator("li", has_text="echo hi")).to_contain_text("2 times")


def test_marks_are_checked_and_the_route_by_time_still_clears_everything(daemon):
    first, second = automatic(daemon, "npm test"), automatic(daemon, "npm test")
    assert daemon.agent.post("/v1/review/marks", json={"answers": [first]}).status_code == 403
    for bad in ({"answers": first}, {"ids": [first]}, {"calls": {first: 0}}, {"answers": [first] * 2001}):
        assert daemon.owner.post("/v1/review/marks", json=bad).status_code == 422
    daemon.owner.post("/v1/review/marks", json={"answers": [first, first, "erased"]}).raise_for_status()
    assert list(unreviewed(daemon)) == [second]
    review = daemon.owner.get("/v1/review").json()
    assert [group["count"] for group in review["groups"]] == [1]
    daemon.owner.put("/v1/review", json={"until": review["until"]}).raise_for_status()
    assert unreviewed(daemon) == {}


@pytest.mark.parametrize("way", ["button", "search", "export"])
def test_a_large_map_opens_with_its_newest_rows_and_reaches_the_oldest(browser, daemon, way):
    automatic(daemon, BAD)
    routine(daemon, "rm src/tmp_777.js", 5010)
    total = len(daemon.owner.get("/v1/rows").json()["rows"])
    with signed_in(browser, daemon, "map", still=True) as page:
        count = page.locator(".toolbar [role=status]")
        expect(count).to_have_text("the newest 5,000 rows")
        if way == "button":
            press(page.get_by_role("button", name="Show all"))
        elif way == "search":
            page.get_by_label("Search requests").fill("checkout")
            pause(page)
            expect(page.locator(".body .tr").first).to_contain_text(BAD)
        else:
            with page.expect_download() as download:
                press(page.get_by_role("button", name="JSON Lines"))
            assert len(download.value.path().read_text().splitlines()) == total
        expect(count).to_contain_text(f"{total:,} rows")
        expect(page.get_by_role("button", name="Show all")).to_be_hidden()
