"""Choosing how far Always goes, and taking a grant back."""

from playwright.sync_api import expect

from tests.support.browser import pause, press, signed_in
from tests.support.daemon import QUIET_CONFIG, Daemon

DELETION = {"command": "rm '<b>notes.txt'", "project": "/src/shop", "session": "a"}


def test_always_says_its_reach_and_the_grant_can_be_taken_back(browser, tmp_path):
    with Daemon(tmp_path / "home") as daemon, signed_in(browser, daemon, still=True) as page:
        daemon.post(**DELETION)
        page.reload()
        card = page.locator(".card")
        expect(card.locator(".reach p")).to_contain_text("only this exact request, in this project")
        approve = card.get_by_role("button", name="Approve")
        card.get_by_label("Always").check()
        pause(page)
        card.get_by_label("For which requests").select_option("kind")
        card.get_by_label("Where and how long").select_option("session")
        expect(card.locator(".reach p")).to_contain_text("deleting other files, in this session")
        expect(approve).to_have_attribute("aria-disabled", "true")
        press(approve)
        expect(card.locator(".outcome")).to_have_text("Approved")
        assert [one["reach"] for one in daemon.precedents()] == [{"what": "kind", "where": "session"}]

        page.get_by_role("link", name="Grants").click()
        button = page.locator(".grant > button")
        press(button)
        expect(button).to_have_text("Undo")
        # Its label has only just changed, so a second press does nothing.
        button.evaluate("button => button.click()")
        assert daemon.post(**DELETION)["status"] == "pending"
        press(button)
        expect(button).to_have_text("Take back")
        assert daemon.post(**DELETION)["answer"] == "approve"


def test_many_grants_are_drawn_a_part_at_a_time_and_all_are_searched(browser, tmp_path):
    rule = '[[rule]]\nid = "r{0}"\nbecause = "is routine"\ncommand = "tool{0}x"\nanswer = "approve"\n'
    config = QUIET_CONFIG + "".join(map(rule.format, range(120)))
    with Daemon(tmp_path / "home", config=config) as daemon, signed_in(browser, daemon, still=True) as page:
        page.get_by_role("link", name="Grants").click()
        grants, search = page.locator(".grant"), page.get_by_label("Search grants")
        expect(grants).to_have_count(100)
        search.fill("TOOL117X approves")
        expect(page.get_by_text("1 of 120 grants")).to_be_visible()
        press(grants.get_by_role("button", name="Take back"))
        expect(grants.get_by_role("button")).to_have_text("Undo")
        search.fill("")
        expect(page.locator(".taken-back")).to_contain_text("tool117x")
        page.get_by_role("button", name="Show 19 more grants").click()
        expect(grants).to_have_count(120)
