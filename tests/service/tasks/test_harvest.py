import io
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from ledger import compaction
from profiles.calls import EDITOR_KEY, precedent_id
from profiles.harvest.evidence import read_events
from profiles.harvest.quotes import source_holds
from profiles.harvest.record import LedgerView
from profiles.harvest.typed import echoes_decisis
from service.agents.common.adapter import DEFERRED, outcome_of
from service.base.config import HarvestSettings
from service.base.home import Home
from service.daemon.harvest_job import HarvestJob
from tests.support.inprocess import AGENT, running
from tests.support.transcripts import BY_RULE, JUDGMENT, REFUSED, START, YES, Transcript, iso

SHOP = "/work/shop"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def harvest(cli):
    return lambda *flags: cli("harvest", "--yes", "--json", *flags).lines[0]["agents"]


@pytest.fixture
def precedents(cli):
    return lambda: [row for row in cli("export").lines if not row.get("retracted")]


@pytest.fixture
def said(home):
    return lambda: [event.said for event in read_events(home / "evidence.db")]


@pytest.fixture
def keyboard(monkeypatch):
    def type_in(text):
        monkeypatch.setattr("sys.stdin", stdin := io.StringIO(text))
        stdin.isatty = lambda: True

    return type_in


def stored(home):
    return b"".join(path.read_bytes() for path in home.iterdir() if path.is_file())


def test_an_answer_keeps_its_reason_time_project_and_source(harvest, precedents, home):
    Transcript(gitBranch="fix").refuse("make deploy", "not on a Friday")
    harvest()
    [row] = precedents()
    assert (row["id"], row["source"]) == (precedent_id("claude-code", "one", "toolu_1"), "harvest:claude-code")
    assert (row["answer"], row["reason"], row["project"], row["branch"]) == ("skip", "not on a Friday", SHOP, "fix")
    assert row["at"] == iso(START + 2).replace("+00:00", "Z")
    assert (home / "evidence.db").stat().st_mode & 0o777 == 0o600


def test_a_running_daemon_answers_from_the_harvest_at_once(app, harvest):
    log = Transcript()
    for _ in range(6):
        log.call("npm test", **YES).call("npm run lint", **BY_RULE)
    harvest()
    assert [app.post(command, project=SHOP)["status"] for command in ("npm test", "npm run lint")] == [
        "auto",
        "pending",
    ]


def test_each_answer_is_taken_once_and_a_retraction_stays(cli, harvest, precedents, home):
    log = Transcript().call("make a", **YES)
    harvest()
    assert harvest()["claude-code"]["unchanged"] == 1
    cli("retract", precedents()[0]["id"])
    log.call("make b", **YES)
    Transcript("fork").call("make a", **YES).call("make b", **YES)
    harvest()
    (home / "evidence.db").unlink()
    harvest()
    assert [row["command"] for row in precedents()] == ["make b"]


def test_a_torn_line_is_taken_once_it_is_whole(harvest):
    path = Transcript().call("make a", **YES).path
    whole = path.read_bytes()
    path.write_bytes(whole[:-30])
    assert [harvest()["claude-code"][name] for name in ("approvals", "bad_rows")] == [0, 0]
    path.write_bytes(whole)
    assert harvest()["claude-code"]["approvals"] == 1


def test_an_answer_that_came_through_decisis_is_not_taken_again(app, harvest, precedents):
    taken_over = app.post("make deploy", project=SHOP, agent="claude-code", session="one")
    app.answer(taken_over["id"], "takeover")
    Transcript(version="2.1.200", at=time.time() - 2).call("make deploy", REFUSED).call("make other", REFUSED)
    assert harvest()["claude-code"]["dropped"]["answers that Decisis gave"] == 1
    assert sorted(row["answer"] for row in precedents()) == ["skip", "takeover"]


def test_a_compacted_answer_is_still_known_as_decisiss(app, harvest, precedents, monkeypatch):
    monkeypatch.setattr(compaction, "LATEST_KEPT", 0)
    app.teach("make deploy", "skip", times=1, project=SHOP)
    app.answer(app.post("make deploy", project=SHOP)["id"], "skip", always=True)
    given = app.post("make deploy", project=SHOP, agent="claude-code", session="one")
    app.post("make deploy", project=SHOP, agent="claude-code", session="edited", key=f"{EDITOR_KEY}1")
    at = app.engine.escalations.get(given["id"]).closed_at.timestamp()
    Transcript(version="2.1.200", at=at - 2).call("make deploy", REFUSED).call("make other", REFUSED)
    app.skew = 91 * 86_400
    app.run(app.daemon.records.compact)
    assert given["status"] == "auto" and "auto" not in app.engine.escalations.counts()
    assert harvest()["claude-code"]["dropped"]["answers that Decisis gave"] == 1
    assert [row["command"] for row in precedents() if row["source"] == "harvest:claude-code"] == ["make other"]
    assert LedgerView(app.engine.database, app.engine.rules).editor_sessions == {"edited"}


def test_all_that_decisis_tells_an_agent_is_known_as_an_echo(app):
    messages = [DEFERRED.message]
    for answer in ("skip", "takeover"):
        app.answer(id := app.post(f"make {answer}")["id"], answer)
        given = app.engine.escalations.get(id)
        messages += [outcome_of([one]).message for one in (given, given.model_copy(update={"status": "auto"}))]
    assert all(map(echoes_decisis, messages))


def test_nothing_is_read_without_agreement_or_changed_by_a_dry_run(cli, home, keyboard):
    Transcript().call("make a", **YES)
    assert "--yes" in cli("harvest").err
    assert "Would take approve: make a" in cli("harvest", "--dry-run").out
    keyboard("n\n")
    assert "Nothing was read" in cli("harvest").out
    assert not home.exists()


def test_a_dry_run_leaves_the_work_for_the_real_one(harvest, precedents):
    log = Transcript()
    harvest()
    log.call("make a", **YES).chat(JUDGMENT)
    foreseen = harvest("--dry-run")
    assert precedents() == []
    assert harvest() == foreseen


def test_unknown_and_locked_files_are_named_and_lose_nothing_else(cli, harvest):
    log = Transcript().call("make a", **YES)
    log.path.with_name("odd.jsonl").write_text('{"type": "novel"}\n')
    (store := Path.home() / ".hermes/state.db").parent.mkdir()
    with closing(sqlite3.connect(store)) as writer:
        writer.executescript("CREATE TABLE sessions (id); CREATE TABLE messages (session_id); BEGIN EXCLUSIVE")
        ran = cli("harvest", "--yes")
    assert (ran.code, "Added 1 precedent " in ran.out) == (0, True)
    assert "odd.jsonl: its format is unknown" in ran.err and "state.db: it is locked" in ran.err
    again = harvest()
    assert (len(again["claude-code"]["unreadable"]), again["hermes"]["unreadable"]) == (1, {})


def test_a_repeat_in_another_session_is_an_event_and_a_copy_is_not(harvest, home):
    for name, at in (("one", START), ("fork", START), ("later", START + 999)):
        Transcript(name, at=at).row("user", "can you add a test?")
    script = Transcript("script")
    for _ in range(4):
        script.row("user", "Never stop, always keep going until it is done")
    dropped = harvest()["claude-code"]["dropped"]
    assert (dropped["copies of a message"], dropped["prompts of automated runs"]) == (1, 4)
    first, second = read_events(home / "evidence.db")
    assert (first.said, second.session, first.id != second.id) == (second.said, "later", True)


def test_messages_that_an_earlier_reader_dropped_are_taken_at_the_next_harvest(harvest, said, monkeypatch):
    Transcript().row("user", "can you add a test?")
    with monkeypatch.context() as earlier:
        earlier.setattr("profiles.harvest.run.READERS_VERSION", 2)
        earlier.setattr("profiles.harvest.run.typed_events", lambda *_: [])
        harvest()
    assert said() == []
    harvest()
    assert said() == ["can you add a test?"]


def test_events_are_scored_and_paired(harvest, home):
    Transcript().chat(JUDGMENT, "Now add the footer to each page")
    harvest()
    [event] = [event for event in read_events(home / "evidence.db") if event.said == JUDGMENT]
    assert (event.said, event.proposed, event.project, event.session) == (
        JUDGMENT,
        "Shall I mock the database?",
        SHOP,
        "one",
    )
    assert {"correction", "preference", "rationale"} <= set(event.signals)
    assert [source_holds(event, quote) for quote in ("never mock  the database", "Shall I mock", "")] == [
        True,
        False,
        False,
    ]
    Path(event.source).unlink()
    harvest()
    assert (event in read_events(home / "evidence.db"), source_holds(event, "never mock")) == (True, None)


def test_secrets_and_broken_text_are_never_stored(harvest, home, said):
    log = Transcript().refuse(f"curl -H 'Authorization: token {SECRET}' x.test \ud83d", f"not with {SECRET}")
    log.call(f"TOKEN={SECRET} make \ud83d", **BY_RULE).chat(f"Never print {SECRET}, because it leaks \ud83d")
    report = harvest()
    assert (report["claude-code"]["refusals"], "Never print [masked], because it leaks ?" in said()) == (1, True)
    assert SECRET.encode() not in stored(home) + json.dumps(report).encode()


def test_memory_files_are_followed_line_by_line(harvest, home, said):
    (project := Path.home() / "shop").mkdir()
    Transcript(cwd=str(project)).row("user", "ok")
    own = "<!-- decisis:begin v1 -->\n- Made by Decisis\n<!-- decisis:end -->\n"
    (path := project / "AGENTS.md").write_text(
        f"# Git\n- Rebase, never\n  merge\n- Sign commits\n\n{own}Use tabs.\n```\nnot prose\n```\n"
    )
    harvest()
    assert said() == ["Rebase, never\n  merge", "Sign commits", "Use tabs."]
    first = read_events(home / "evidence.db")[0]
    assert (first.kind, first.proposed, first.project) == ("memory", "Git", str(project))
    assert [source_holds(first, quote) for quote in ("never merge", "Made by Decisis")] == [True, False]
    path.write_text("- Sign commits\n")
    harvest()
    assert said() == ["Sign commits"]
    path.unlink()
    harvest()
    assert said() == []


@pytest.mark.parametrize("flags", [("--source", "claude-code"), ("--project", "/work/zebra/")])
def test_what_is_forgotten_is_erased_and_stays_away(app, cli, harvest, precedents, said, home, history, flags):
    log = Transcript(cwd="/work/zebra").chat(f"{JUDGMENT} on the quagga").call("make quagga-rule", **BY_RULE)
    for _ in range(3):
        log.refuse("git tag quagga", "no quagga here")
    app.teach("git tag other", project="/work/zebra-two", times=1)
    harvest()
    assert "quagga" in json.dumps(app.owner(f"escalations/{app.post('git tag v1')['id']}"))
    exported = history(*cli("export").lines)
    assert cli("forget", *flags).code == 1
    assert cli("forget", *flags, "--dry-run", "--json").lines[0]["precedents"] == 3
    assert len(precedents()) == 4
    assert "Erased 3 precedents" in cli("forget", *flags, "--yes").out
    assert b"quagga" not in stored(home)
    log.call("make quagga", **YES)
    harvest()
    cli("import", exported)
    assert ([row["command"] for row in precedents()], said()) == (["git tag other"], [])
    assert "quagga" not in json.dumps(app.owner(f"escalations/{app.post('git tag v2')['id']}"))
    assert b"quagga" not in stored(home) and b"-work-zebra" not in stored(home)
    assert cli("golden", "--json", "--model", "off").lines == [[]]


@pytest.mark.parametrize(("flags", "cause"), [((), "either --source"), (("--source", "clod"), "no source 'clod'")])
def test_forget_names_a_mistake(cli, flags, cause):
    ran = cli("forget", "--yes", *flags)
    assert (ran.code, cause in ran.err) == (1, True)


def test_evidence_from_a_newer_release_is_left_alone(cli, harvest, home):
    harvest()
    with closing(sqlite3.connect(home / "evidence.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer Decisis" in cli("harvest").err


def test_the_daemon_harvests_only_once_agreed_then_by_the_clock_and_after_a_run(app, home, precedents):
    Transcript().call("make a", **YES)
    job, agreed = HarvestJob(Home(home, home), app.engine.clock), HarvestSettings(automatic=True)
    assert (job.is_due(HarvestSettings()), job.is_due(agreed)) == (False, True)
    app.run(job.run)
    assert (job.fault, len(precedents()), job.is_due(agreed)) == (None, 1, False)
    app.skew = 3600
    job.note_run_ended()
    assert not job.is_due(agreed)
    app.skew += 31
    assert job.is_due(agreed)
    (home / "evidence.db").write_text("not a database, and long enough to be seen as none" * 9)
    app.run(job.run)
    assert ("evidence.db cannot be used" in job.fault, job.is_due(agreed)) == (True, False)
    app.skew += 6 * 3600
    assert job.is_due(agreed)


def test_the_end_of_a_run_reaches_the_schedule(home, monkeypatch):
    ended = []
    monkeypatch.setattr(HarvestJob, "note_run_ended", lambda job: ended.append(job))
    with running(home) as app:
        app.http.post("/v1/hooks/claude-code", json={"payload": {"hook_event_name": "Stop"}}, headers=AGENT)
    assert len(ended) == 1
