from datetime import UTC

import pytest

from ledger.errors import HistoryError
from ledger.history_files import read_rows
from tests.support.cli import row


def test_identical_rows_are_separate_answers_but_a_second_import_adds_nothing(cli, history):
    file = history(row(), row(), row())
    assert cli("import", file, "--json").lines[0]["added"] == 3
    assert cli("import", file, "--json").lines[0] == {"added": 0, "updated": 0, "unchanged": 3, "automatic": 0}


def test_a_running_daemon_sees_an_import_at_once(app, cli, history):
    assert app.post()["status"] == "pending"
    cli("import", history(row(), row(), row()))
    assert app.post()["status"] == "auto"


def test_an_old_approval_imported_later_does_not_undo_a_refusal(app, cli, history):
    app.teach(answer="skip", times=1)
    cli("import", history(*[row(at="2025-01-01T00:00:00Z")] * 5))
    assert app.post()["status"] == "pending"


def test_export_and_import_make_a_lossless_round_trip(app, cli, history, monkeypatch, tmp_path):
    app.teach()
    app.post()
    question = {"summary": "Größe?\u2028", "kind": "question", "options": ["S", "M"], "context": {"tries": 2}}
    app.answer(app.post(question, agent="a", session="s")["id"], choices=["M"], reason="passt", always=True)
    cli("import", history(row(id="gone", retracted=True, at="2025-01-01T12:00:00.123456+02:00")))
    exported = cli("export")
    assert len(exported.lines) == 5
    monkeypatch.setenv("DECISIS_HOME", str(tmp_path / "second"))
    cli("import", history(*exported.lines))
    assert cli("export").out == exported.out


def test_an_automatic_answer_never_becomes_a_precedent(cli, history):
    assert cli("import", history(row(source="auto")), "--json").lines[0]["automatic"] == 1
    assert cli("import", history(row(status="auto", basis="settled"))).code == 1
    assert cli("export").lines == []


@pytest.mark.parametrize("order", [1, -1])
def test_copies_of_a_row_merge_alike_in_either_order(cli, history, order):
    at = {"at": "2025-01-01T00:00:00Z"}
    ours = [row(id="a", retracted=True, **at), row(id="b", **at)]
    theirs = [row(id="a", **at), row(id="b", answer="skip", version=2, **at)]
    for rows in (ours, theirs)[::order]:
        cli("import", history(*rows))
    merged = {one["id"]: (one["answer"], one.get("retracted", False)) for one in cli("export").lines}
    assert merged == {"a": ("approve", True), "b": ("skip", False)}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (row(answer="maybe"), "`answer`"),
        (row(answer=None), "`answer` is required"),
        (row(at="yesterday"), "`at`"),
        (row(at="2999-01-01T00:00:00Z"), "future"),
        (row(person="another"), "`person`"),
        ({"answer": "approve"}, "one of summary"),
        (["approve"], "JSON object"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(cli, history, bad, cause):
    ran = cli("import", history(row(), bad))
    assert (ran.code, "line 2" in ran.err, cause in ran.err) == (1, True, True), ran.err
    assert cli("export").lines == []


def test_imported_secrets_are_masked(cli, history):
    cli("import", history(row("mysql --password=hunter2hunter2", reason="PGPASSWORD=hunter2hunter2")))
    assert "hunter2" not in cli("export").out


CLEAN = '{"command": "echo a, b", "answer": "takeover", "always": true, "at": "2026-03-04T09:30:00", "id": "1"}\n'


@pytest.mark.parametrize(
    "content",
    [
        f"[\n  {CLEAN}]".encode("utf-16"),
        f"// My answers\n{CLEAN}# the end\n".encode(),
        f'{{"items": [{CLEAN}], "total": 1}}'.encode(),
        b'command,answer,always,at,id\n"echo a, b",takeover,true,2026-03-04 09:30,1\n',
        b"Title\r\n\r\nCommand;Answer;Always;At;ID;\r\necho a, b; Take over;TRUE;2026-03-04 09:30;1;\r\n;;;;\r\n",
    ],
)
def test_json_and_csv_give_the_same_rows_as_json_lines(content):
    assert [one for _, one in read_rows(content, "file")] == [one for _, one in read_rows(CLEAN.encode(), "file")]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("command,answer\nls,approve\necho a,b,approve\n", "line 3: a value has no column"),
        ("command,answer,at\nls,approve,01/02/2026\n", "line 2: `at` is '01/02/2026'"),
        ('command,answer\n"ls,approve\n', "line 2: not valid CSV"),
        ("ls,approve\n", "line 1: this is neither"),
        (f"[\n{CLEAN},\n{CLEAN}", "no closing"),
        ('{"command": "ls", "answer": "skip", "answer": "approve"}', "`answer` is given twice"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_by_line(text, fault):
    with pytest.raises(HistoryError, match=fault):
        read_rows(text.encode(), "file")


def times_in(*cells):
    text = "command;answer;at\n" + "".join(f"ls;approve;{cell}\n" for cell in cells)
    return [f"{one.at.astimezone(UTC):%Y-%m-%d %H:%M}" for _, one in read_rows(text.encode(), "file")]


@pytest.mark.parametrize(
    "written",
    [
        "4 Mar 2026 9:30",
        "March 4, 2026 9:30 AM",
        "2026/03/04 9:30",
        "2026-03-04 09:30:00 UTC",
        "2026-03-04T10:30:00+0100",
        "2026-03-04 10:30 +0100",
        "2026-03-04 10:30 UTC+1",
        "Wed, 04 Mar 2026 04:30:00 -0500",
        "1772616600",
    ],
)
def test_a_time_is_read_as_people_write_it(written):
    assert times_in(written) == ["2026-03-04 09:30"]


@pytest.mark.parametrize(
    ("other", "day"), [("25/03/2026", "2026-03-04"), ("03/25/2026", "2026-04-03"), ("3/25/26 9:30", "2026-04-03")]
)
def test_another_row_settles_the_order_of_day_and_month(other, day):
    assert times_in("04/03/2026", "2026-01-02", other)[0] == f"{day} 00:00"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["04/03/2026", "2026-03-25", "25 Mar 2026"], "4 March 2026 or 3 April 2026, and no other row"),
        (["04/03/2026", "25/03/2026", "03/25/2026"], "both ways"),
        (["25/03/26"], "26 March 2025 or 25 March 2026"),
        (["46085.39"], "day number"),
        (["9:30"], "year is missing"),
        (["Mar 2026"], "year is missing"),
        (["2026-13-04"], "no such date"),
        (["2026-03-04 9:30 CST"], "several time zones"),
        (["9" * 30], "not a date"),
    ],
)
def test_a_time_is_never_guessed(cells, cause):
    with pytest.raises(HistoryError, match=f"line 2: `at` is .*{cause}"):
        times_in(*cells)


def test_a_spreadsheet_is_imported_and_what_was_ignored_is_named(cli, tmp_path):
    file = tmp_path / "sheet.csv"
    file.write_text("[Draft] My answers\n,Command,Answer,Comment\n0,npm test,Approved,fine\n1,make,Skipped,\n2,,,\n")
    ran = cli("import", str(file))
    assert "ignored the columns (the unnamed first one), `comment`" in ran.err
    assert [(one["command"], one["answer"]) for one in cli("export").lines] == [
        ("npm test", "approve"),
        ("make", "skip"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("comand,answer\nls,approve", "Did you mean `command`"),
        ("summary,comand,answer\nList,ls,approve", "Did you mean `command`"),
        ("command,answer,cdw\nls,approve,/src", "Did you mean `cwd`"),
        ("command,answer,status\nls,approve,auto", "no person"),
        ("command,answer,basis\nls,approve,settled", "no person"),
    ],
)
def test_a_column_that_matters_is_never_ignored(text, cause):
    with pytest.raises(HistoryError, match=cause):
        read_rows(text.encode(), "file")
