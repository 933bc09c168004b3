import asyncio
import json
import sys
from datetime import datetime, timedelta
from functools import partial
from unittest.mock import AsyncMock

from service.base.config import NotificationSettings
from service.notify.command import WakeUpCommand
from service.notify.notice import Notice
from service.notify.policy import GROUP, NotificationPolicy
from tests.support.inprocess import running
from tests.support.processes import eventually


def test_a_burst_is_grouped_and_the_group_goes_with_its_last_blocker(app):
    ids = [app.post(f"make step{number}")["id"] for number in range(5)] + [app.post("git push -f")["id"]]
    eventually(lambda: sum(notice.stands_for or 1 for notice in app.board.up.values()) == 6, "the notifications")
    assert (len(app.board.up), app.board.up[GROUP].answers) == (4, ())
    assert "git push -f" in app.board.up[GROUP].body
    for id in ids:
        app.answer(id)
    eventually(lambda: not app.board.up, "their withdrawal")


def test_quiet_hours_hold_notifications_until_they_end(home):
    start, end = (datetime.now() + timedelta(hours=hours) for hours in (-1, 1))
    with running(home, f'[notifications]\nquiet_hours = "{start:%H:%M}-{end:%H:%M}"') as app:
        id = app.post()["id"]
        eventually(lambda: app.daemon.waiting[id].delivered is False, "the first try")
        assert (app.board.up, app.owner("status")["problems"]) == ({}, [])
        app.skew = 7200
        eventually(lambda: id in app.board.up, "the morning")


def test_an_undelivered_notification_is_reported(app, monkeypatch):
    async def fail(_notice):
        return False

    monkeypatch.setattr(app.board, "show", fail)
    app.post()
    assert "no notification" in eventually(lambda: app.owner("status")["problems"], "the report")[0]


def test_the_persons_command_gets_masked_json_and_its_failure_is_reported(home, tmp_path):
    heard = tmp_path / "heard.json"
    script = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read()); sys.exit(3)"
    with running(home, f"[notifications]\ncommand = {json.dumps([sys.executable, '-c', script, str(heard)])}") as app:
        id = app.post("mysql --password=hunter2hunter2 shop")["id"]
        assert "exited with 3" in eventually(lambda: app.owner("status")["problems"], "the report")[0]
    assert json.loads(heard.read_text().splitlines()[0])["id"] == id and "hunter2" not in heard.read_text()


def test_a_click_opens_the_card_and_an_edit_too_long_to_show_cannot_be_approved(app, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    id = app.post({"tool": "Write", "target": "notes.md", "input": {"content": "a line\n" * 50}})["id"]
    notice = eventually(lambda: app.board.up.get(id), "the notification")
    assert "approve" not in notice.answers
    notice.on_click()
    assert eventually(lambda: opened, "the browser")[0].endswith(f"&view=inbox/{id}")


def test_a_failed_command_is_tried_again_long_before_the_reminder(home, tmp_path):
    online, heard = tmp_path / "online", tmp_path / "heard.json"
    command = ["/bin/sh", "-c", 'test -f "$0" && /bin/cat > "$1"', str(online), str(heard)]
    with running(home, f'[pending]\nremind_after = "12h"\n[notifications]\ncommand = {json.dumps(command)}') as app:
        id = app.post()["id"]
        eventually(lambda: app.owner("status")["problems"], "the failure")
        online.touch()
        app.skew = 301
        eventually(lambda: not app.owner("status")["problems"], "the retry")
    assert (json.loads(heard.read_text())["id"], json.loads(heard.read_text())["note"]) == (id, None)


def test_the_pause_doubles_until_the_command_succeeds_or_the_notice_goes(monkeypatch):
    run, desktop, now = AsyncMock(return_value="exited with 1"), AsyncMock(), 0
    monkeypatch.setattr("service.notify.command._run", run)
    settings = partial(NotificationSettings, command=["page-me"])
    desktop.is_on_screen, desktop.available = True, bool
    notifications = NotificationPolicy([desktop, WakeUpCommand(print, settings)], settings, lambda: now, print)

    async def main():
        nonlocal now
        for id in ("b1", "b2"):
            await notifications.wake(Notice(id, None, None, "ls", 0.1, "read"))
        await notifications.withdraw("b2")
        for pause in (5, 10, 20, 40, 80, 160, 300, 300):
            now += pause - 1
            assert not notifications.is_retry_due("b1")
            now += 1
            assert notifications.is_retry_due("b1") and not await notifications.retry("b1")
        run.return_value, now = None, now + 300
        assert await notifications.retry("b1")
        now += 300
        assert not await notifications.retry("b1") and not await notifications.retry("b2")

    asyncio.run(main())
    assert (run.await_count, desktop.show.await_count) == (11, 2)
