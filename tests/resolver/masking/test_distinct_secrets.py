"""Masking keeps different requests apart, and keeps no secret to do so."""

from contextlib import closing

import pytest

from resolver.masking import mask
from service.base.home import Home
from service.engine.engine import Engine
from tests.support.person import Person, blocker

TEST, LIVE = (f"sk_{mode}_EXAMPLE0000000001" for mode in ("test", "live"))


def call(key):
    return {"tool": "mcp__billing__update_plan", "summary": "mcp__billing__update_plan", "input": {"api_key": key}}


def both(template, first="hunter2", second="hunter3"):
    return template.replace("@@", first), template.replace("@@", second)


@pytest.mark.parametrize(
    ("approved", "other"),
    [
        both("STRIPE_SECRET_KEY=@@ node scripts/sync.js", TEST, LIVE),
        both("curl -H 'Authorization: Bearer @@' https://api.example.com/charges", TEST, LIVE),
        both("export PAY_API_KEY=@@; python scripts/sync.py"),
        both("PAY_API_KEY=@@ npm test"),
        both("API_KEY=@@; ./sync.sh --api-key $API_KEY"),
        ("psql postgres://me:hunter2@db/shop -f a.sql", "psql postgres://me:hunter3@db/shop -f a.sql"),
        ("psql postgres://me:hunter2@db1/shop -f a.sql", "psql postgres://me:hunter2@db2/shop -f a.sql"),
        ("curl https://me:hunter2@one.example/a", "curl https://me:hunter2@two.example/a"),
        both("psql --password @@ -c 'UPDATE users SET a=1 WHERE id=1'", "shop_dev", "billing"),
        both("helm upgrade api ./c --set db.password=x,env=@@", "dev", "eu1"),
        (call("hunter2"), call("hunter3")),
    ],
)
def test_another_secret_or_target_is_another_request(approved, other):
    person = Person()
    person.answered(approved, times=40)
    assert (person.outcome(approved), person.outcome(other)) == ("approve", "ask")
    case = person.case(approved)
    assert person.resolver.assess(case.blocker).features == case.features
    assert "hunter2" not in repr(case)


@pytest.mark.parametrize(
    "template",
    [
        "curl -H 'Authorization: Bearer @@' https://api.example.com/status",
        'API_TOKEN=@@; curl -s -H "Authorization: Bearer $API_TOKEN" localhost:3000/me | python -m json.tool',
        "GH_TOKEN=@@ gh pr view 12",
        "echo 'password = \"@@\"' >> tests/data.py",
    ],
)
def test_a_secret_that_changes_where_nothing_acts_with_it_asks_nothing(template):
    person, (old, new) = Person(), both(template)
    person.answered(old, times=40)
    assert person.outcome(new) == "approve"


def test_a_limit_that_quotes_a_command_with_a_secret_holds():
    person, command = Person(), "./sync.sh --password hunter2"
    person.answered(command, times=40)
    assert person.says(f"Don't run `{command}`").verdict(command, session="now").asked_because == "limit"


def test_a_digest_depends_on_the_key():
    assert len({mask("PASSWORD=hunter2", key) for key in (b"one", b"two", b"")}) == 3


def test_a_home_keeps_its_key_privately(tmp_path):
    def masked(folder):
        with closing(Engine(Home(folder, folder))) as engine:
            return engine.assess(blocker("PGPASSWORD=hunter2 psql")).blocker.command

    assert masked(tmp_path / "a") == masked(tmp_path / "a") != masked(tmp_path / "b")
    assert (tmp_path / "a/masking.key").stat().st_mode & 0o777 == 0o600
    assert Person().case("cat /mnt/old/masking.key").assessment.hard_rule == "referee"
