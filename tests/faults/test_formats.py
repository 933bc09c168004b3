"""What earlier releases wrote still opens, and a migration can be undone."""

import json
import shutil

import pytest

from ledger import database
from ledger.errors import LedgerError
from tests.faults.support import FIXTURES, sql
from tests.support.inprocess import running

RELEASES = sorted(FIXTURES.glob("format-*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def rows_of(release):
    return [json.loads(line) for line in (release / "export.jsonl").read_text(encoding="utf-8").splitlines()]


def assert_nothing_lost(now, then):
    """A later release may add fields."""
    assert [{name: new[name] for name in old} for new, old in zip(now, then, strict=True)] == then


def test_every_format_has_a_fixture():
    assert [folder.name for folder in RELEASES] == [f"format-{name}" for name in database.FORMATS]


@each_release
def test_an_old_home_opens_and_still_decides(release, home, cli):
    shutil.copytree(release, home)
    assert_nothing_lost(cli("export").lines, rows_of(release))
    with running(home, (release / "config.toml").read_text()) as app:
        escalations = app.owner("escalations")["items"]
        assert {one["status"] for one in escalations} == {"auto", "pending", "answered", "expired", "withdrawn"}
        assert app.post("make lint")["answer"] == "approve"
        assert app.post("make deploy")["answer"] is None
        assert app.answer(app.owner("escalations", status="pending")["items"][-1]["id"], "skip").status_code == 200
    for command in (["stats"], ["golden"], ["why", escalations[-1]["id"]]):
        assert cli(*command).code == 0


@each_release
def test_an_old_export_imports(release, cli):
    assert cli("import", release / "export.jsonl").code == 0
    assert_nothing_lost(cli("export").lines, rows_of(release))


@pytest.fixture
def next_release(home, tmp_path, monkeypatch):
    """Adds a migration that makes a table, and then runs the given line."""

    def add(line):
        shutil.copytree(RELEASES[-1], home)
        migrations = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
        (migrations / "versions/9000_next.py").write_text(
            f"from alembic import op\nrevision, down_revision = '9000', {database.FORMATS[-1]!r}\n"
            f"def upgrade():\n    op.execute('CREATE TABLE added (x)')\n    {line}\n"
        )
        monkeypatch.setattr(database, "MIGRATIONS", migrations)
        monkeypatch.setattr(database, "FORMATS", [*database.FORMATS, "9000"])
        return home / "ledger.db"

    return add


def contents(path):
    return [sql(path, f"SELECT * FROM {table}") for table in ("sqlite_master", "alembic_version", "precedents")]


def test_a_migration_backs_up_first_and_only_once(next_release, home):
    ledger = next_release("op.execute('DELETE FROM precedents')")
    before = contents(ledger)
    for _ in range(2):
        database.Database(ledger).close()
    [backup] = (home / "backups").iterdir()
    assert contents(backup) == before != contents(ledger)
    assert backup.stat().st_mode & 0o077 == 0


def test_a_migration_that_fails_changes_nothing(next_release):
    ledger = next_release("op.execute('DELETE FROM precedents'); op.execute('DROP TABLE missing')")
    before = contents(ledger)
    with pytest.raises(LedgerError, match="missing"):
        database.Database(ledger)
    assert contents(ledger) == before


def test_without_its_backup_there_is_no_migration(next_release, home):
    ledger = next_release("pass")
    before = contents(ledger)
    (home / "backups").write_text("in the way")
    with pytest.raises(LedgerError, match="could not be copied"):
        database.Database(ledger)
    assert contents(ledger) == before
