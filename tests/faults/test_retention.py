"""What the ledger and its backups keep over time, and what they never drop."""

import gzip
import shutil
from datetime import datetime

import pytest

from ledger import backups, compaction
from ledger.backups import back_up_if_due, backups_in, pack
from profiles.harvest import evidence
from resolver.types.blocker import Answer
from tests.faults.support import FIXTURES, sql
from tests.support.inprocess import OWNER, running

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


def test_the_review_counts_what_was_compacted_unseen_until_that_is_marked(app):
    marked, first, last = automatic(app, 3)
    given = [app.engine.escalations.get(id).created_at.replace(microsecond=0) for id in (first, last)]
    app.run(app.daemon.records.mark_shown, [marked], {})
    assert app.owner("review")["compacted"] is None
    ids_after(app, 8)
    unseen = app.http.post("/v1/review/part", json={}, headers=OWNER).json()["compacted"]
    assert unseen == app.owner("review")["compacted"] == app.owner("review/all")["compacted"]
    assert [unseen["count"], *(datetime.fromisoformat(unseen[end]) for end in ("since", "until"))] == [2, *given]
    assert app.post()["status"] == "auto"
    ids_after(app, 16)
    # The third was compacted after the page was drawn.
    app.http.post("/v1/review/marks", json={"compacted": 2}, headers=OWNER).raise_for_status()
    review = app.owner("review")
    assert review["compacted"]["count"] == 1
    app.http.put("/v1/review", json={"until": review["until"]}, headers=OWNER).raise_for_status()
    assert app.owner("review")["compacted"] is None


def standing(app, command, times=1):
    app.answer(app.post(command)["id"], always=True)
    given = [app.post(command) for _ in range(times)]
    assert {one["status"] for one in given} == {"auto"}
    return [one["id"] for one in given]


def test_what_stands_out_in_the_review_outlives_the_routine_until_it_is_reviewed(app):
    routine, [unusual, reviewed] = automatic(app, 20), standing(app, "make lint", 2)
    risky = standing(app, "sudo systemctl restart nginx", 10)
    assert app.engine.escalations.get(risky[0]).risk.score >= 0.5
    app.run(app.daemon.records.mark_shown, [reviewed], {})
    assert ids_after(app, 8) & {*routine, unusual, reviewed, *risky} == {unusual, *risky}
    app.run(app.daemon.records.mark_shown, risky[:1], {})
    assert ids_after(app, 89) & {unusual, *risky} == {unusual, *risky[1:]}
    assert not ids_after(app, 91) & {unusual, *risky}


def test_the_repeats_of_a_risky_answer_leave_room_for_an_unusual_one(app, monkeypatch):
    monkeypatch.setattr(compaction, "MOST_NOTABLE", 2)
    [unusual], risky = standing(app, "make lint"), standing(app, "sudo systemctl restart nginx", 10)
    assert ids_after(app, 8) & {unusual, *risky} == {unusual, risky[-1]}


def test_an_old_id_is_told_of_compaction(app, cli):
    [id] = automatic(app, 1)
    assert "compacted" not in app.get("0" * 16)["detail"]
    ids_after(app, 8)
    overruled = app.http.post(f"/v1/blockers/{id}/overrule", json={"answer": "skip"}, headers=OWNER).json()
    for message in (app.get(id)["detail"], overruled["detail"], app.owner(f"traces/{id[:6]}")["detail"]):
        assert "has been compacted" in message and "retention.compact_after" in message


def test_an_old_question_loses_only_its_list_of_similar_precedents(app):
    app.teach(times=2)
    app.answer(id := app.post()["id"], reason="It is quick.")
    pending = app.post("npm test && make deploy")["id"]
    before, precedents = app.engine.escalations.get(id), sql(app.home.ledger, "SELECT * FROM precedents")
    ids_after(app, 6)
    assert before.matches and app.engine.escalations.get(id) == before
    ids_after(app, 8)
    assert app.engine.escalations.get(id) == before.model_copy(update={"matches": []})
    assert sql(app.home.ledger, "SELECT * FROM precedents") == precedents
    assert [one["request"] for one in app.owner(f"traces/{id}")["precedents"]] == ["npm test"] * 2
    assert app.engine.escalations.get(pending).matches


def test_a_sessions_answers_that_are_compacted_in_turn_share_a_row(app, monkeypatch):
    monkeypatch.setattr(compaction, "BATCH", 1)
    app.teach()
    given = [app.engine.escalations.get(app.post(agent="a", session="s")["id"]) for _ in range(3)]
    due = compaction.Schedule(now := app.engine.clock() + 1, now)
    # The checksum's bytes are no text.
    list(compaction.compaction_steps(app.engine.database, lambda _: compaction.Recognised(0xFF00C300, False), due))
    kept = compaction.compacted_answers(app.engine.database, "a", "s")
    assert kept == [(0xFF00C300, True, pytest.approx(one.closed_at.timestamp(), abs=1e-5)) for one in given]
    assert sql(app.home.ledger, "SELECT count(*) FROM compacted_answers") == [(1,)]


def test_the_file_stops_growing(app):
    app.teach()
    pages = []
    for week in range(1, 6):
        assert {app.post()["status"] for _ in range(40)} == {"auto"}
        ids_after(app, week * 8)
        pages += sql(app.home.ledger, "PRAGMA page_count")
    assert pages[-1] == pages[1]


def test_numbers_that_forget_frees_do_not_count_as_from_before_the_upgrade(home, cli):
    shutil.copytree(FIXTURES / "format-0001", home)
    sql(home / "ledger.db", "UPDATE escalations SET status = 'withdrawn' WHERE status = 'pending'")
    assert cli("forget", "--project", "/", "--yes").code == 0
    with running(home) as app:
        [id] = automatic(app, 1)
        assert id not in ids_after(app, 8)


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


def test_the_oldest_counts_of_calls_go_but_no_refusal_and_none_from_before_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_CALLS", 2)
    path = tmp_path / "evidence.db"

    def count(*times):
        with evidence.open_evidence(path) as store:
            for at in times:
                store.note_session("log", str(at), "a", "/p", "", [evidence.CallTally("/p", str(at), 1, at == 3, at)])
            store.drop_old_calls()
            store.commit()

    count(1)
    sql(path, "DROP TABLE earlier_calls")
    sql(path, "PRAGMA user_version = 2")
    count(2, 3, 4, 5, 6)
    assert sorted(one.at for one in evidence.read_calls(path)) == [1, 3, 5, 6]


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


@pytest.mark.parametrize(("keep", "is_upgraded", "kept"), [(None, False, 3), (5, False, 5), (None, True, 7)])
def test_large_backups_are_fewer_unless_the_number_is_set_or_they_predate_an_upgrade(
    tmp_path, monkeypatch, keep, is_upgraded, kept
):
    monkeypatch.setattr(backups, "ROOM", 1)
    source, folder = FIXTURES / "format-0001/ledger.db", tmp_path / "backups"
    for day in range(7):
        back_up_if_due(source, folder, every=DAY, keep=7, now=day * DAY)
    if is_upgraded:
        shutil.copy(source, backups.unused_name(folder, "before-format-0005", 6.5 * DAY))
    back_up_if_due(source, folder, every=DAY, keep=keep, now=7 * DAY)
    assert list(backups_in(folder, 7 * DAY).values()) == [day * DAY for day in range(8 - kept, 8)]


@pytest.mark.parametrize(("config", "is_all"), [("", False), ("[backups]\nkeep = 7", True)])
def test_the_daemon_keeps_fewer_large_backups_only_by_default(home, monkeypatch, config, is_all):
    monkeypatch.setattr(backups, "ROOM", 1)
    with running(home, config) as app:
        app.teach(times=1)
        for day in range(5):
            app.skew = day * (DAY + 60)
            app.run(app.http.app.state.jobs.back_up)
    assert (len(backups_in(home / "backups", 0)) > 3) == is_all


def test_the_copies_from_before_an_upgrade_or_a_restore_are_compressed_in_time_and_never_removed(tmp_path):
    source, folder = FIXTURES / "format-0001/ledger.db", tmp_path / "backups"
    folder.mkdir()
    upgraded, replaced = (backups.unused_name(folder, kind, 0) for kind in ("before-format-0005", "replaced"))
    for path in (upgraded, replaced, f"{replaced}-wal"):
        shutil.copy(source, path)
    back_up_if_due(source, folder, every=DAY, keep=1, now=29 * DAY)
    assert upgraded.exists()
    back_up_if_due(source, folder, every=DAY, keep=1, now=31 * DAY)
    assert gzip.decompress(upgraded.with_suffix(".db.gz").read_bytes()) == source.read_bytes() == replaced.read_bytes()
    assert not upgraded.exists()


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
