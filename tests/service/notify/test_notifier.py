"""A made-up notifier, added as one file, is used beside the one on screen."""

import sys

import pytest

from service import notify
from service.notify.notifier import find_notifiers
from tests.support.inprocess import running
from tests.support.processes import eventually

PAGER = """
from service.notify.notifier import Notifier


class Pager(Notifier):
    def __init__(self, *given):
        super().__init__(*given)
        self.up, self.fault, self.has_lost, self.is_closed = {}, None, False, False

    @staticmethod
    def available(settings):
        return settings.group_after != 7

    async def show(self, notice):
        if not self.fault:
            self.up[notice.id] = notice
        return not self.fault

    async def withdraw(self, id):
        self.up.pop(id, None)

    async def problem(self):
        return self.fault

    async def close(self):
        self.is_closed = True

    def has_lost_notices(self):
        has_lost, self.has_lost = self.has_lost, False
        return has_lost


NOTIFIER = Pager
"""


@pytest.fixture(autouse=True)
def pager_file(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("notify")
    (folder / "pager.py").write_text(PAGER)
    monkeypatch.setattr(notify, "__path__", [*notify.__path__, str(folder)])
    yield
    del sys.modules["service.notify.pager"], notify.pager


def pager_of(app):
    return next(each for each in app.daemon.notifications.notifiers if type(each).__name__ == "Pager")


def test_each_notifier_is_found():
    assert {kind.__name__ for kind in find_notifiers()} >= {"Desktop", "MacDialogs", "WakeUpCommand", "Pager"}


def test_its_button_answers_and_the_notice_leaves_every_notifier(home):
    with running(home) as app:
        pager, id = pager_of(app), app.post()["id"]
        eventually(lambda: id in pager.up and id in app.board.up, "both notices")
        app.http.portal.call(pager.on_answer, id, "skip")
        eventually(lambda: not pager.up and not app.board.up, "their withdrawal")
        assert app.owner("status")["precedents"] == 1
    assert pager.is_closed


def test_its_failure_is_reported_and_what_it_missed_or_lost_is_sent_again(home):
    with running(home, '[pending]\nremind_after = "12h"') as app:
        pager = pager_of(app)
        pager.fault = "No signal."
        id = app.post()["id"]
        eventually(lambda: app.daemon.waiting[id].delivered, "the first try")
        assert app.owner("status")["problems"] == ["No signal."]
        pager.fault, app.skew = None, 301
        eventually(lambda: id in pager.up, "the retry")
        pager.up, pager.has_lost = {}, True
        eventually(lambda: id in pager.up, "the lost notice")


def test_it_gets_nothing_while_it_is_not_available(home):
    with running(home, "[notifications]\ngroup_after = 7") as app:
        id = app.post()["id"]
        eventually(lambda: app.daemon.waiting[id].delivered, "the notice")
        assert not pager_of(app).up
