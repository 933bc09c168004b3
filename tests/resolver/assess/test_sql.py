import pytest
from hypothesis import given
from hypothesis import strategies as st

from resolver.assess.sql import sql_actions
from tests.support.assessing import SCOPE


def worst(source, database="dev"):
    return max(sql_actions(source, SCOPE, source, database), key=lambda action: action.score)


CASES = {
    "read": [
        "SELECT 'DROP TABLE a' -- DELETE FROM a",
        "/* truncate a; */ WITH n AS (SELECT 1) SELECT * FROM n FOR UPDATE",
        "EXPLAIN DELETE FROM a",
        "BEGIN; SELECT deleted_at FROM a; COMMIT",
        "\\dt+",
        ".schema a",
        "HGETALL cart:1",
        "db.carts.find({note: 'drop()'}).limit(1)",
    ],
    "change": ["INSERT INTO a VALUES (1) ON CONFLICT DO UPDATE SET b = 1", "UPDATE a SET b = 1 WHERE id = 2"],
    "remove": ['DELETE FROM "a" WHERE 1=1 AND id = 2', "DEL cart:1", "db.carts.deleteMany({paid: false})"],
    "destroy": [
        "select 1; drop/**/table a",
        "TRUNCATE a",
        "DELETE FROM a -- WHERE id = 1",
        "DELETE FROM a WHERE id = 1 OR (1 = 1)",
        "DELETE FROM a WHERE 'x' = 'x'",
        "UPDATE a SET b = (SELECT c FROM d WHERE e = 1)",
        "WITH gone AS (DELETE FROM a RETURNING *) SELECT * FROM gone WHERE id = 1",
        "EXPLAIN ANALYZE DELETE FROM a",
        "ALTER TABLE a DROP COLUMN b",
        "DO $$ BEGIN DROP TABLE a; END $$",
        "/*!50000 DROP TABLE a */",
        "SELECT 'a\\''; DROP TABLE a; -- '",
        "flushall",
        "db.getCollection('carts').drop()",
        "db.carts.deleteMany({})",
    ],
    "administer": ["SELECT pg_terminate_backend(1)", "CONFIG SET dir /srv"],
    "access": ["GRANT ALL ON a TO b"],
    "credentials": ["ALTER USER a PASSWORD 'b'", "SELECT * FROM pg_shadow"],
    "command": ["\\! make", "COPY a TO PROGRAM 'make'", ".shell make"],
    "unreadable": ["SELECT 'unclosed"],
    "unknown": ["CALL tidy()"],
}


@pytest.mark.parametrize(("effect", "source"), [(effect, source) for effect in CASES for source in CASES[effect]])
def test_effects(effect, source):
    assert worst(source).rule == f"database.{effect}"


def test_queries_share_a_shape_on_one_database_only():
    assert worst("SELECT 1").shape == worst("select * from a").shape
    assert worst("SELECT 1").shape != worst("SELECT 1", "production").shape
    assert worst("SELECT 1").shape != worst("USE billing; SELECT 1").shape


def test_production_raises_the_score():
    assert worst("INSERT INTO a VALUES (1)").score < 0.5 < worst("INSERT INTO a VALUES (1)", "shop_prod").score


def test_files_are_judged_as_files():
    assert worst("SELECT load_file('/etc/shadow')").hard_rule == "secrets"
    assert worst("SELECT 1 INTO OUTFILE '/etc/motd'").rule == "files.write-system"


PIECES = [*"'\"`;()\\.#1 \n", "$$", "/*", "--", "delete from ", "from ", "where ", "db.", "do ", "copy ", "drop "]


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(["dev", "redis", "mongo"]))
def test_any_statement_is_judged(pieces, database):
    assert worst("".join(pieces), database).shape
