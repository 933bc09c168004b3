"""The macOS dialogs, against a stand-in for osascript."""

import asyncio
import json
import os
import sys

import pytest

from service.notify.desktop import Desktop
from service.notify.macos import MOST_OPEN, MacDialogs
from service.notify.notice import Notice
from service.notify.notifier import screen_notifier
from tests.support.processes import eventually

# Records its arguments under its process id, and then replies as it is told to.
OSASCRIPT = """#!{python} -IS
import json, os, pathlib, sys, time
own = pathlib.Path(sys.argv[0]).with_name(str(os.getpid()))
own.write_text(json.dumps(sys.argv[1:]))
own.rename(own.with_suffix(".dialog"))
while not own.with_suffix(".reply").exists():
    time.sleep(0.02)
code, text = json.loads(own.with_suffix(".reply").read_text())
print(text, file=sys.stderr if code else sys.stdout)
sys.exit(code)
"""


class Telling(Notice):
    answers = ()


def notice(id, request="npm test", kind=Notice, **more):
    return kind(id=id, agent=id, project=None, request=request, score=0.3, category="build", **more)


class Screen:
    def __init__(self, folder):
        self.folder, self.answers = folder, []
        self.dialogs = MacDialogs(self._answered)

    async def _answered(self, id, decision):
        self.answers.append((id, decision))

    def open(self):
        """Each live dialog's file and arguments, by its notice's id."""
        found = {}
        for path in self.folder.glob("*.dialog"):
            try:
                os.kill(int(path.stem), 0)
            except ProcessLookupError:
                continue
            arguments = json.loads(path.read_text())
            found[arguments[3].split()[-3]] = (path, arguments)
        return found

    async def shows(self, *ids):
        await self.until(lambda: self.open().keys() == set(ids))

    async def until(self, check):
        await asyncio.to_thread(eventually, check, "the dialogs")

    async def press(self, id, text, code=0):
        await self.until(lambda: id in self.open())
        (self.folder / "partial").write_text(json.dumps([code, text]))
        (self.folder / "partial").rename(self.open()[id][0].with_suffix(".reply"))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def screen(tmp_path, monkeypatch):
    (tmp_path / "osascript").write_text(OSASCRIPT.format(python=sys.executable))
    (tmp_path / "osascript").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    screen = Screen(tmp_path)
    yield screen
    await screen.dialogs.close()
    assert not screen.open()


pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("label", "decision"), [("Approve", "approve"), ("Skip", "skip"), ("Take over", "takeover")])
async def test_each_button_answers(screen, label, decision):
    assert await screen.dialogs.show(notice("a"))
    await screen.press("a", label)
    await screen.until(lambda: screen.answers)
    assert screen.answers == [("a", decision)]
    assert await screen.dialogs.problem() is None


async def test_text_is_an_argument_and_no_button_is_the_default(screen):
    odd = notice("-a", 'echo "quoted" & \\ <in >out é')
    await screen.dialogs.show(odd)
    await screen.shows("-a")
    flag, script, patience, *rest = screen.open()["-a"][1]
    assert flag == "-e" and patience.isdigit()
    assert rest == [odd.title, odd.body, "Take over", "Skip", "Approve"]
    assert "quoted" not in script and "default button" not in script


@pytest.mark.parametrize(
    ("shown", "buttons"),
    [(notice("a", "x" * 500), ["Close", "Take over", "Skip"]), (notice("a", kind=Telling), ["Close"])],
)
@pytest.mark.parametrize("reply", ["Close", "", "Approve"])
async def test_only_an_offered_answer_counts(screen, shown, buttons, reply):
    await screen.dialogs.show(shown)
    await screen.shows("a")
    assert screen.open()["a"][1][5:] == buttons
    await screen.press("a", reply)
    await screen.shows()
    await screen.dialogs.close()
    assert screen.answers == []


async def test_dialogs_beyond_the_cap_wait_their_turn(screen):
    shown = [await screen.dialogs.show(notice(id)) for id in "abcdef"]
    assert shown == [True] * MOST_OPEN + [False] * 3
    assert await screen.dialogs.show(notice("a", note="Reminder"))
    await screen.shows("a", "b", "c")
    assert screen.open()["a"][1][3].startswith("Reminder")
    await screen.dialogs.withdraw("d")
    await screen.dialogs.withdraw("a")
    await screen.dialogs.withdraw("unknown")
    await screen.shows("b", "c", "e")
    await screen.press("b", "Skip")
    await screen.shows("c", "e", "f")
    assert screen.answers == [("b", "skip")]


async def test_a_failure_is_named_and_answers_nothing(screen, monkeypatch):
    monkeypatch.setattr("service.notify.macos._SETTLE_SECONDS", 60)
    shown, _ = await asyncio.gather(screen.dialogs.show(notice("a")), screen.press("a", "No user interaction", 1))
    assert not shown and screen.answers == []
    assert "No user interaction" in await screen.dialogs.problem()
    (screen.folder / "osascript").unlink()
    assert not await screen.dialogs.show(notice("b"))
    assert "not on PATH" in await screen.dialogs.problem()


@pytest.mark.parametrize(("platform", "kind"), [("darwin", MacDialogs), ("linux", Desktop), ("win32", Desktop)])
def test_only_macos_gets_dialogs(monkeypatch, platform, kind):
    monkeypatch.setattr(sys, "platform", platform)
    assert isinstance(screen_notifier(print), kind)
