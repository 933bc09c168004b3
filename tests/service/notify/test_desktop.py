import asyncio
import signal
from dataclasses import replace

import pytest
from desktop_notifier import DEFAULT_SOUND, Capability
from desktop_notifier.backends.dummy import DummyNotificationCenter

from service.notify import desktop as notifier_module
from service.notify.desktop import Desktop
from service.notify.notice import Notice

NOTICE = Notice("b1", "codex", "/home/me/shop", "npm test", 0.2, "run")


class Person:
    """A `Desktop` on an event loop that the test steps through."""

    def __init__(self, runner):
        self.run = runner.run
        self.answers = asyncio.Queue()
        self.notifier = Desktop(self.record)

    async def record(self, id, decision):
        await self.answers.put((id, decision))

    def show(self, notice=NOTICE):
        return self.run(self.notifier.show(notice))

    def next_answer(self):
        return self.run(asyncio.wait_for(self.answers.get(), 60))

    def meanwhile(self, function, *arguments):
        return self.run(asyncio.to_thread(function, *arguments))


@pytest.fixture
def person(monkeypatch):
    monkeypatch.setattr(notifier_module, "_PATIENCE_SECONDS", 60)
    with asyncio.Runner() as runner:
        person = Person(runner)
        yield person
        runner.run(person.notifier.close())


@pytest.mark.parametrize(("label", "decision"), [("Approve", "approve"), ("Skip", "skip"), ("Take over", "takeover")])
def test_a_press_answers_and_takes_the_notification_down(desktop, person, label, decision):
    assert person.show()
    desktop.wait_for(1)
    desktop.press(label)
    assert person.next_answer() == ("b1", decision)
    person.meanwhile(desktop.wait_for, 0)


def test_showing_again_replaces_and_withdrawing_removes(desktop, person):
    for notice in (NOTICE, replace(NOTICE, id="b2"), replace(NOTICE, note="Reminder")):
        assert person.show(notice)
    desktop.wait_for(2)
    for id in ("b2", "b2", "never shown"):
        person.run(person.notifier.withdraw(id))
    desktop.wait_for(1)
    assert desktop.dismiss()[0] == "Reminder: codex needs you in shop"


def test_a_withdrawal_does_not_overtake_its_notice(desktop, person):
    async def both():
        return await asyncio.gather(person.notifier.show(NOTICE), person.notifier.withdraw("b1"))

    assert person.run(both()) == [True, None]
    desktop.wait_for(0)


def test_markup_is_escaped_and_dismissing_answers_nothing(desktop, person):
    person.show(replace(NOTICE, request="sort <in.txt >out.txt && ls"))
    desktop.wait_for(1)
    assert desktop.dismiss()[1].startswith("sort &lt;in.txt &gt;out.txt &amp;&amp; ls")
    person.run(person.notifier.withdraw("b1"))
    assert person.answers.empty()


def test_a_long_request_has_no_approve_button(desktop, person):
    person.show(replace(NOTICE, request="echo " + "x " * 200))
    desktop.wait_for(1)
    assert desktop.buttons() == {"Skip", "Take over"}


def test_closing_takes_every_notification_down(desktop, person):
    person.show()
    desktop.wait_for(1)
    person.run(person.notifier.close())
    desktop.wait_for(0)


def test_without_a_desktop_nothing_is_dispatched(person):
    assert person.show() is False
    assert "decisis inbox" in person.run(person.notifier.problem())
    person.run(person.notifier.withdraw("b1"))


def test_a_bus_and_a_server_that_appear_later_are_used(bare_desktop, person):
    assert person.show() is False
    bare_desktop.start_bus()
    assert person.show() is False
    assert person.run(person.notifier.problem())
    bare_desktop.start_dunst()
    assert person.run(person.notifier.problem()) is None
    assert person.show()


def test_buttons_work_after_the_whole_desktop_restarts(desktop, person):
    assert person.show()
    person.meanwhile(desktop.stop, "dunst")
    assert person.show() is False
    person.meanwhile(desktop.stop, "dbus-daemon")
    person.meanwhile(desktop.start_bus)
    person.meanwhile(desktop.start_dunst)
    assert person.show()
    desktop.wait_for(1)
    desktop.press("Skip")
    assert person.next_answer() == ("b1", "skip")


def test_a_frozen_server_holds_nothing_up(desktop, person, monkeypatch):
    desktop.processes["dunst"].send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(notifier_module, "_PATIENCE_SECONDS", 0.2)
            assert person.show() is False
            assert person.run(person.notifier.problem())
    finally:
        desktop.processes["dunst"].send_signal(signal.SIGCONT)
    assert person.show()


def test_a_restart_of_the_server_is_noticed(desktop, person):
    assert person.show()
    assert not person.notifier.has_lost_notices()
    person.meanwhile(desktop.stop, "dunst")

    async def noticed():
        while not person.notifier.has_lost_notices():
            await asyncio.sleep(0.01)

    person.run(asyncio.wait_for(noticed(), 60))
    person.meanwhile(desktop.start_dunst)
    assert person.show()


class Toasts(DummyNotificationCenter):
    """Stands in for Windows, under the library's own dispatch of presses."""

    is_allowed = True

    async def has_authorisation(self):
        return self.is_allowed

    async def _get_capabilities(self):
        return frozenset({Capability.BUTTONS})

    async def _send(self, notification):
        self.last = notification


@pytest.fixture
def toasts(monkeypatch):
    toasts = Toasts("Decisis")
    monkeypatch.setattr(notifier_module, "_WINDOWS", True)
    monkeypatch.setattr(notifier_module, "get_backend_class", lambda: lambda *_: toasts)
    return toasts


def test_a_toast_sounds_and_still_answers_once_the_library_has_forgotten_it(toasts, person):
    clicks = []
    assert person.show(replace(NOTICE, on_click=lambda: clicks.append("b1")))
    assert toasts.last.sound == DEFAULT_SOUND

    async def in_the_notification_centre():
        toasts.handle_clicked(toasts.last.identifier, None)
        for button in toasts.last.buttons:
            toasts.handle_button(toasts.last.identifier, button.identifier, None)

    person.run(in_the_notification_centre())
    assert (person.next_answer(), clicks) == (("b1", "approve"), ["b1"])
    assert person.answers.empty()


def test_a_toast_keeps_room_for_the_risk(toasts, person):
    person.show(replace(NOTICE, request="x" * 150))
    assert toasts.last.message.splitlines()[:2] == ["x" * 80 + " […]", "Risk 0.20, run"]
    assert [button.title for button in toasts.last.buttons] == ["Skip", "Take over"]


def test_notifications_that_are_switched_off_reach_nobody(toasts, person):
    toasts.is_allowed = False
    assert person.show() is False
    assert "switched off" in person.run(person.notifier.problem())
