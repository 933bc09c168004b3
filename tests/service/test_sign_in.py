import pytest

from service.page.sessions import LIFETIME
from tests.support.inprocess import AGENT, OWNER


def link(app):
    return app.http.post("/v1/sign-ins", headers=OWNER).json()["url"]


def sign_in(app):
    response = app.http.get(link(app), follow_redirects=False)
    return {"X-Decisis-Key": response.headers["location"].partition("key=")[2]}


def test_a_link_works_once_and_not_for_long(app):
    first, second = link(app), link(app)
    cookie = app.http.get(first, follow_redirects=False).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie
    assert "set-cookie" not in app.http.get(first, follow_redirects=False).headers
    app.skew = 121
    assert "set-cookie" not in app.http.get(second, follow_redirects=False).headers


def test_a_session_needs_its_cookie_its_key_and_its_origin(app):
    key = sign_in(app)
    assert app.http.get("/v1/inbox", headers=key).status_code == 200
    assert app.http.get("/v1/inbox").status_code == 401
    assert app.http.get("/v1/inbox", headers=key | {"Origin": "http://127.0.0.1:3000"}).status_code == 403
    app.skew = LIFETIME + 1
    assert app.http.get("/v1/inbox", headers=key).status_code == 401
    app.skew = 0
    app.http.cookies.clear()
    assert app.http.get("/v1/inbox", headers=key).status_code == 401


def test_neither_an_agent_nor_the_page_can_make_a_link(app):
    assert [app.http.post("/v1/sign-ins", headers=who).status_code for who in (AGENT, sign_in(app))] == [403, 403]


def test_the_page_cannot_be_framed_and_runs_only_its_own_scripts(app):
    headers = app.http.get("/").headers
    assert "frame-ancestors 'none'" in headers["content-security-policy"] and headers["x-frame-options"] == "DENY"
    assert "unsafe" not in headers["content-security-policy"]


@pytest.mark.parametrize("other", [{"request": "make docs"}, {"project": "/src/other"}, {"context": "a diff"}])
def test_only_identical_requests_are_answered_together(app, other):
    first, second = app.post(), app.post(**other)
    route = f"/v1/blockers/{first['id']}/answer?also={second['id']}"
    assert app.http.post(route, json={"answer": "approve"}, headers=OWNER).status_code == 409
    assert app.owner("inbox")["pending"] == 2
