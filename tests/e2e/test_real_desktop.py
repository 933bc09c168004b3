"""The daemon, a real notification server, and a person's finger."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.daemon import Daemon
from tests.support.processes import eventually

BLOCKER = {"command": "npm test", "project": "/work/shop", "agent": "codex"}


def test_a_press_releases_the_agent_and_writes_the_precedent(home, desktop):
    with ThreadPoolExecutor() as agent, Daemon(home) as daemon:
        waiting = agent.submit(daemon.agent.post, "/v1/blockers", params={"wait": 100}, json=BLOCKER)
        desktop.wait_for(1)
        assert not waiting.done()

        assert "codex needs you in shop" in desktop.press("Approve")

        resolution = waiting.result().json()
        assert (resolution["status"], resolution["answer"]) == ("answered", "approve")
        [precedent] = daemon.precedents()
        assert precedent["answer"] == "approve"
        desktop.wait_for(0)


def test_a_notification_goes_when_the_matter_is_settled_elsewhere(home, desktop):
    with Daemon(home) as daemon:
        answered, withdrawn = daemon.post(**BLOCKER), daemon.post(command="make deploy")
        desktop.wait_for(2)
        daemon.answer(answered["id"], "skip")
        desktop.wait_for(1)
        daemon.agent.delete(f"/v1/blockers/{withdrawn['id']}").raise_for_status()
        desktop.wait_for(0)


def test_a_blocker_can_be_answered_from_the_desktop_after_a_crash(home, desktop):
    with Daemon(home) as daemon:
        id = daemon.post(**BLOCKER)["id"]
        desktop.wait_for(1)
        desktop.dismiss()
        daemon.kill()
        daemon.start()
        desktop.wait_for(1)
        desktop.press("Take over")
        assert daemon.get(id, wait=100)["answer"] == "takeover"


def test_a_click_opens_the_blockers_card(home, desktop, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.partial && mv {opened}.partial {opened}\n')
    browser.chmod(0o755)
    with Daemon(home, env={"BROWSER": str(browser)}) as daemon:
        id = daemon.post(**BLOCKER)["id"]
        desktop.wait_for(1)
        desktop.click()
        eventually(opened.exists, "the browser")
        assert f"#/inbox/{id}?key=" in daemon.agent.get(opened.read_text().strip()).headers["location"]
