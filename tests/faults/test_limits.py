import json
import socket
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.api import auth
from service.base import limits
from tests.faults.support import run_first
from tests.support.daemon import Daemon
from tests.support.hooks import claude
from tests.support.inprocess import AGENT, OWNER, running
from tests.support.processes import eventually


def nested(depth, inside="1"):
    return "[" * depth + inside + "]" * depth


@pytest.mark.parametrize(("depth", "status"), [(99, 200), (100, 422), (500_000, 422)])
def test_nesting(app, depth, status):
    response = app.http.post("/v1/blockers", content=f'{{"summary": "x", "context": {nested(depth)}}}', headers=AGENT)
    assert response.status_code == status
    if status == 200:
        assert app.answer(response.json()["id"]).status_code == 200
        assert app.owner("precedents")["total"] == 1
    else:
        assert "100 levels" in response.json()["detail"]


@given(st.text('[]{}"\\x', max_size=30), st.integers(98, 102))
def test_brackets_in_text_are_not_nesting(text, depth):
    body = f"[{json.dumps(text * 20)}, {nested(depth - 1, json.dumps(text))}]"
    assert limits.is_too_deep(body.encode()) == (depth > 100)


def test_a_body_of_no_stated_length_is_bounded_too(app):
    response = app.http.post("/v1/blockers", content=(b" " * 2**20 for _ in range(3)), headers=AGENT)
    assert (response.status_code, "2 MiB" in response.text) == (413, True)


def test_a_full_inbox_refuses_only_what_would_join_it(app, monkeypatch):
    assert limits.MOST_PENDING >= 5 * 1000
    app.answer(app.post("make lint")["id"], always=True)
    monkeypatch.setattr(limits, "MOST_PENDING", 2)
    first, _ = app.post("make one", key="one"), app.post("make two")
    refused = app.http.post("/v1/blockers", json={"command": "make three"}, headers=AGENT)
    assert (refused.status_code, "2 blockers already wait" in refused.text) == (429, True)
    hook = app.http.post("/v1/hooks/claude-code", json={"payload": claude("make four"), "patience": 9}, headers=AGENT)
    assert (hook.json()["reply"], "limit" in hook.json()["problem"]) == ({}, True)
    assert app.owner("escalations", status="pending")["total"] == 2
    assert (app.post("make lint")["answer"], app.post("make one", key="one")["id"]) == ("approve", first["id"])
    app.answer(first["id"])
    assert app.post("make three")["status"] == "pending"


def test_thousands_of_requests_a_second_pass_for_ever_and_a_flood_does_not():
    now = [0.0]
    allowance = limits.TokenBucket(lambda: now[0])
    for _ in range(100_000):
        now[0] += 1 / 4500
        assert allowance.take()
    assert sum(allowance.take() for _ in range(2 * limits.BURST)) <= limits.BURST
    now[0] += 0.01
    assert allowance.take()


def test_a_flood_from_agents_does_not_lock_the_person_out(home, monkeypatch):
    monkeypatch.setattr(auth.limits, "BURST", 1)
    monkeypatch.setattr(auth.limits, "RATE", 0)
    with running(home) as app:
        id = app.post()["id"]
        refused = app.http.get(f"/v1/blockers/{id}", headers=AGENT)
        assert (refused.status_code, refused.headers["retry-after"], "a second" in refused.text) == (429, "1", True)
        assert app.answer(id).status_code == app.http.get("/v1/status", headers=OWNER).status_code == 200


def test_waiting_agents_cannot_use_up_the_daemons_files(home, monkeypatch):
    run_first(monkeypatch, "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (128, 556))")
    with Daemon(home) as daemon, ExitStack() as stack:

        def send(line, more=""):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 60))
            token = daemon.agent.headers["authorization"]
            connection.sendall(f"{line} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: {token}\r\n{more}\r\n".encode())
            return connection

        # Refused before any of it is sent.
        assert b" 413 " in send("POST /v1/blockers", "Content-Length: 9000000000\r\n").recv(99)
        id = daemon.post(command="make one")["id"]
        waiters = [send(f"GET /v1/blockers/{id}?wait=600") for _ in range(300)]
        daemon.owner.get("/v1/status")
        eventually(lambda: "300 requests open" in daemon.agent.get(f"/v1/blockers/{id}").text, "a refusal")
        daemon.answer(id, "skip")
        assert all(b" 200 " in waiter.recv(99) for waiter in waiters)
        assert daemon.get(id)["answer"] == "skip"
    assert "Traceback" not in daemon.output


def test_deep_nesting_in_another_encoding_is_refused_too(app):
    body = ('["\u2200",' + "[" * 200_000).encode("utf-16")
    assert app.http.post("/v1/blockers", content=body, headers=AGENT).status_code == 400
