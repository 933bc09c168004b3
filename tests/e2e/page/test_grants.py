"""Choosing how far Always goes, and taking a grant back."""

from playwright.sync_api import expect

from tests.support.browser import pause, press, signed_in
from tests.support.daemon import Daemon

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
