import shutil
from pathlib import Path

import pytest

from service.base.home import Home
from tests.faults.support import FIXTURES, damage, sql
from tests.support.cli import row
from tests.support.daemon import Daemon

DAILY = "ledger-20260101T120000Z.db"


@pytest.fixture
def backup(home, cli, history):
    """It has 11 precedents, and the ledger has another one."""
    cli("import", history(row("make newer")))
    (home / "backups").mkdir()
    return Path(shutil.copy(FIXTURES / "format-0001/ledger.db", home / "backups" / DAILY))


def commands(cli):
    return {one.get("command") for one in cli("export").lines}


def kept(home):
    [path] = (home / "backups").glob("replaced-*.db")
    return path


def test_the_latest_backup_is_restored_and_that_can_be_undone(home, cli, backup):
    shutil.copy(home / "ledger.db", home / "backups/ledger-20250101T120000Z.db")
    untouched, restored = backup.read_bytes(), cli("restore", "--yes")
    assert "Precedents: 11" in restored.out and str(kept(home)) in restored.out
    assert "make lint" in commands(cli) and "make newer" not in commands(cli)
    assert (backup.read_bytes(), (home / "ledger.db").stat().st_mode & 0o077) == (untouched, 0)
    assert cli("inbox", "--json").lines == [[]]
    assert kept(home).name in cli("restore", "--list").out
    assert cli("restore", kept(home).name, "--yes").code == 0
    assert commands(cli) == {"make newer"}


@pytest.mark.parametrize(
    "ruin",
    [lambda path: path.write_bytes(b"\xff" * 9000), lambda path: damage(path, "precedents")],
    ids=["overwritten", "one page"],
)
def test_a_corrupt_ledger_is_replaced_and_kept_as_it_was(home, cli, backup, ruin):
    ruin(home / "ledger.db")
    assert "decisis restore" in cli("export").err
    ruined = (home / "ledger.db").read_bytes()
    assert cli("restore", "--yes").code == 0
    assert ("make lint" in commands(cli), kept(home).read_bytes()) == (True, ruined)


def test_a_missing_ledger_is_restored(home, cli, backup):
    (home / "ledger.db").unlink()
    assert "kept" not in cli("restore", "--yes").out
    assert "make lint" in commands(cli)


@pytest.mark.parametrize(
    ("ruin", "cause"),
    [
        (lambda path: path.write_text("notes " * 99), "not a database"),
        (lambda path: path.write_bytes(b""), "not a sound ledger"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), "malformed"),
        (lambda path: damage(path, "ix_precedents_at"), "could not be copied"),
        (lambda path: sql(path, "DROP TABLE escalations"), "no such table"),
        (lambda path: sql(path, "UPDATE alembic_version SET version_num = '9999'"), "newer Decisis"),
        (Path.unlink, "no file"),
    ],
)
def test_a_bad_backup_is_refused(home, cli, backup, ruin, cause):
    ruin(backup)
    refused = cli("restore", backup, "--yes")
    assert (refused.code, cause in refused.err) == (1, True), refused.err
    assert commands(cli) == {"make newer"}
    assert not [*home.glob("restoring*"), *home.glob("backups/replaced*")]


def test_it_needs_consent_a_backup_and_a_stopped_daemon(home, cli, backup):
    assert "--yes" in cli("restore").err
    assert "the ledger itself" in cli("restore", home / "ledger.db", "--yes").err
    with Home(home, home).exclusively():
        assert "Stop it first" in cli("restore", "--yes").err
    backup.unlink()
    assert "no daily backup" in cli("restore", "--yes").err
    assert commands(cli) == {"make newer"}


def test_after_a_crash_the_unmerged_log_goes_with_the_old_ledger(home, cli, backup):
    with Daemon(home) as daemon:
        daemon.answer(daemon.post(command="make last")["id"], "approve")
        assert f"on port {daemon.port}" in cli("restore", "--yes").err
        daemon.kill()
    assert cli("restore", DAILY, "--yes").code == 0
    assert "make last" not in commands(cli)
    assert sql(home / "ledger.db", "PRAGMA integrity_check") == [("ok",)]
    assert cli("restore", kept(home), "--yes").code == 0
    assert commands(cli) == {"make newer", "make last"}
