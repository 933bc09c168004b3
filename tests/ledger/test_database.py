import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from ledger.database import Database
from ledger.errors import LedgerError
from resolver.types.blocker import Answer
from service.base.home import Home
from service.engine.engine import Engine
from tests.support.person import blocker


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def engine(home):
    with closing(Engine(Home(home, home))) as engine:
        yield engine


def test_the_migrations_build_the_schema_that_the_code_expects(tmp_path):
    with closing(Database(tmp_path / "ledger.db")) as database, database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), SQLModel.metadata) == []
    assert sql(tmp_path / "ledger.db", "PRAGMA journal_mode") == [("wal",)]


def test_a_ledger_from_a_newer_release_is_refused(tmp_path):
    Database(tmp_path / "ledger.db").close()
    sql(tmp_path / "ledger.db", "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LedgerError, match="newer Decisis"):
        Database(tmp_path / "ledger.db")


def test_a_file_that_is_no_ledger_is_refused_and_left_alone(tmp_path):
    (tmp_path / "ledger.db").write_text("notes " * 100)
    with pytest.raises(LedgerError, match="not a SQLite database"):
        Database(tmp_path / "ledger.db")
    assert (tmp_path / "ledger.db").read_text() == "notes " * 100


def test_an_answer_is_not_recorded_without_its_precedent(engine):
    id = engine.submit(blocker("npm test")).escalation.id
    sql(engine.home.ledger, "CREATE TRIGGER fail BEFORE INSERT ON precedents BEGIN SELECT RAISE(ABORT, 'no room'); END")
    with pytest.raises(LedgerError, match="no room"):
        engine.answer(id, Answer(answer="approve"), "cli")
    assert engine.escalations.get(id).status == "pending"


def test_shapes_are_derived_again_when_the_rules_change(engine):
    for _ in range(3):
        engine.answer(engine.submit(blocker("npm test")).escalation.id, Answer(answer="approve"), "cli")
    sql(engine.home.ledger, "UPDATE precedents SET rules = 'older', request = '\"another layout\"'")
    with closing(Engine(engine.home)) as reopened:
        assert reopened.check(blocker("npm test"), None)[1].basis == "settled"
    assert sql(engine.home.ledger, "SELECT DISTINCT rules FROM precedents") == [(engine.rules.fingerprint,)]
