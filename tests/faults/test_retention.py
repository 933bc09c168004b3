"""What the ledger and its backups keep over time, and what they never drop."""

import gzip
import shutil

import pytest

from ledger import compaction
from ledger.backups import back_up_if_due, backups_in, pack
from resolver.types.blocker import Answer
from tests.faults.support import FIXTURES, sql
from tests.support.inprocess import running

DAY = 86_400


@pytest.fixture(autouse=True)
def keep_none_for_being_latest(monkeypatch):
    monkeypatch.setattr(compaction, "LATEST_KEPT", 0)


def ids_after(app, days):
    app.skew = days * DAY
    app.run(app.daemon.records.compact)
    return {id for (id,) in sql(app.home.ledger, "SELECT id FROM escalations")}


def automatic(app, count):
    app.teach()
    given = [app.post() for _ in range(count)]
    assert {one["status"] for one in given} == {"auto"}
    return [one["id"] for one in given]


def test_only_old_automatic_answers_without_a_reply_go(app, monkeypatch):
    plain, overruled, retracted, latest = automatic(app, 4)
    monkeypatch.setattr(compaction, "LATEST_KEPT", 1)
    for id in (overruled, retracted):
        replied = app.engine.escalations.reply(id, Answer(answer="skip"), "cli", app.engine.clock(), overrule=True)
    app.engine.precedents.retract(replied.precedent_id)
    app.run(app.daemon.records.mark_shown, [plain], {})
    everything = ids_after(app, 6)
    assert {plain, latest} < everything and ids_after(app, 8) == everything - {plain}
    assert not sql(app.home.ledger, f"SELECT 1 FROM notes WHERE name LIKE '%{plain}'")


def test_an_overrule_just_before_the_transaction_is_kept(app, monkeypatch):
    [id], writing = automatic(app, 1), app.engine.database.writing

    def overrule_first():
        monkeypatch.setattr(app.engine.database, "writing", writing)
        app.engine.escalations.reply(id, Answer(answer="skip"), "cli", app.engine.clock(), overrule=True)
        return writing()

    monkeypatch.setattr(app.engine.database, "writing", overrule_first)
    assert id in ids_after(app, 8)
    overall = app.engine.scorecard().overall
    assert (overall.automatic, overall.overruled) == (1, 1)


@pytest.mark.parametrize("setting", ['"never"', '"90d"', "oops"])
def test_the_schedule_is_the_persons_and_a_broken_config_drops_nothing(app, setting):
    [id] = automatic(app, 1)
    app.home.config.write_text(f"{app.home.config.read_text()}\n[retention]\ncompact_after = {setting}\n")
    assert id in ids_after(app, 89)
    assert (id in ids_after(app, 91)) == (setting != '"90d"')


@pytest.mark.parametrize(("setting", "left"), [('"never"', 1), ('"2d"', 0)])
def test_words_go_on_the_persons_schedule(home, setting, left):
    with running(home, f"[retention]\ndrop_words_after = {setting}") as app:
        app.post(agent="a", session="s", said="Do not push.")
        app.skew = (40 if left else 3) * DAY
        app.run(app.http.app.state.jobs.drop_old_words)
    assert sql(home / "ledger.db", "SELECT count(*) FROM conversations") == [(left,)]


def test_what_an_earlier_release_stored_stays_until_the_person_says(home, cli):
    shutil.copytree(FIXTURES / "format-0001", home)
    sql(home / "ledger.db", "UPDATE escalations SET reply = NULL, precedent_id = NULL WHERE status = 'auto'")
    stored = dict(sql(home / "ledger.db", "SELECT id, status FROM escalations"))
    with running(home) as app:
        assert app.post("make lint")["status"] == "auto"
        assert ids_after(app, 4000) == stored.keys()
    assert "compact_earlier" in cli("doctor").out
    with running(home, "[retention]\ncompact_earlier = true") as app:
        assert ids_after(app, 4000) == {id for id in stored if stored[id] != "auto"} != stored.keys()


def test_older_backups_are_compressed_and_can_be_restored(home, cli):
    home.mkdir()
    source, folder = FIXTURES / "format-0001/ledger.db", home / "backups"
    for day in range(5):
        if day == 4:  # as a crash leaves it, between compressing one and removing it
            oldest = min(folder.iterdir())
            oldest.with_suffix("").write_bytes(gzip.decompress(oldest.read_bytes()))
        back_up_if_due(source, folder, every=DAY, keep=4, now=day * DAY)
    kept = list(backups_in(folder, 5 * DAY))
    assert [path.suffix for path in kept] == [".gz", ".gz", ".gz", ".db"] and kept == sorted(folder.iterdir())
    assert not any(path.stat().st_mode & 0o077 for path in kept)
    kept[1].write_bytes(kept[1].read_bytes()[:-100])
    assert cli("restore", "--list").out.count("unusable") == 1
    assert "could not be unpacked" in cli("restore", "--yes", kept[1].name).err
    assert cli("restore", "--yes", kept[0].name).code == 0
    assert sql(home / "ledger.db", "SELECT * FROM precedents") == sql(kept[-1], "SELECT * FROM precedents")


@pytest.mark.parametrize("release", sorted(FIXTURES.glob("format-*")), ids=lambda folder: folder.name)
def test_forget_reaches_every_backup_and_keeps_its_format(home, cli, release):
    (folder := home / "backups").mkdir(parents=True)
    plain = folder / "before-format-0005-20260101T120000Z.db"
    shutil.copy(release / "ledger.db", plain)
    [(project,)] = sql(plain, "SELECT json_extract(blocker, '$.project') FROM escalations WHERE status = 'pending'")[:1]
    pack(plain, packed := folder / "ledger-20260102T120000Z.db.gz")
    (damaged := folder / "replaced-20260101T120000Z.db").write_bytes(b"no ledger" * 100)

    def contents():
        return plain.read_bytes(), gzip.decompress(packed.read_bytes())

    before = contents()
    cli("forget", "--project", project, "--dry-run")
    assert contents() == before
    cli("forget", "--project", "/src/another", "--yes")
    assert all(project.encode() in one for one in contents())
    warning = cli("forget", "--project", project, "--yes").err
    assert not any(project.encode() in one for one in contents())
    assert warning.count("may still hold") == 1 and damaged.read_bytes() == b"no ledger" * 100
    assert set(folder.iterdir()) == {plain, packed, damaged}
    assert sql(plain, "SELECT * FROM alembic_version") == [(release.name[-4:],)]
    assert cli("restore", "--yes", packed).code == 0 == cli("stats").code
