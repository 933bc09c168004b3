"""The daemon's app inside the test's process, with a clock to move and a notifier to look at."""

import time
from contextlib import contextmanager

from fastapi.testclient import TestClient

from service.api import create_app
from service.base.home import Home
from service.daemon.dispatcher import Dispatcher
from service.engine.engine import Engine
from service.notify.notifier import Notifier, find_notifiers
from tests.support.person import PROJECT

AGENT = {"Authorization": "Bearer agent-token-for-tests"}
OWNER = {"Authorization": "Bearer owner-token-for-tests"}


class Board(Notifier):
    """A notifier that only remembers."""

    is_on_screen = True

    def __init__(self, on_answer, settings):
        super().__init__(on_answer, settings)
        self.press = on_answer
        self.up = {}

    @staticmethod
    def available(settings):
        return True

    async def show(self, notice):
        self.up[notice.id] = notice
        return True

    async def withdraw(self, id):
        self.up.pop(id, None)

    async def problem(self):
        return None

    async def close(self):
        self.up.clear()


class App:
    def __init__(self, folder, model):
        self.skew = 0
        self.home = Home(folder, folder)
        self.engine = Engine(self.home, clock=lambda: time.time() + self.skew)
        self.daemon = Dispatcher(
            self.engine, "secret", model, [Board, *(kind for kind in find_notifiers() if not kind.is_on_screen)]
        )
        self.board = self.daemon.notifications.notifiers[0]
        tokens = {"agent": "agent-token-for-tests", "owner": "owner-token-for-tests"}
        self.http = TestClient(create_app(self.daemon, tokens), base_url="http://127.0.0.1:7347")

    def post(self, request="npm test", **fields):
        given = {"command": request} if isinstance(request, str) else request
        response = self.http.post("/v1/blockers", json={"project": PROJECT, **given, **fields}, headers=AGENT)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, id):
        return self.http.get(f"/v1/blockers/{id}", headers=AGENT).json()

    def answer(self, id, answer="approve", **more):
        return self.http.post(f"/v1/blockers/{id}/answer", json={"answer": answer, **more}, headers=OWNER)

    def teach(self, request="npm test", answer="approve", times=3, **fields):
        for _ in range(times):
            assert self.answer(self.post(request, **fields)["id"], answer).status_code == 200

    def owner(self, path, **query):
        return self.http.get(f"/v1/{path}", params=query, headers=OWNER).json()

    def run(self, job, *arguments):
        """Runs a coroutine function on the app's event loop."""
        return self.http.portal.call(job, *arguments)


@contextmanager
def running(folder, config="", model="off"):
    folder.mkdir(exist_ok=True)
    (folder / "config.toml").write_text(config if "spot_rate" in config else f"{config}\n[checks]\nspot_rate = 0\n")
    app = App(folder, model)
    with app.http:
        yield app
