import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from profiles.agents import readers
from profiles.harvest.logs import Log, Places, UnreadableFile
from tests.support.transcripts import BY_RULE, REFUSED, START, YES, Transcript, iso, write_lines


def sessions(agent, **places):
    reader = readers()[agent]
    paths = [path for path in dict.fromkeys(reader.find(Places(Path.home(), **places))) if path.is_file()]
    return [session for path in paths for session in reader.read(Log(path))]


def answers(agent, **places):
    found = (decision for session in sessions(agent, **places) for decision in session.decisions)
    return [(one.request.get("command") or one.request.get("target"), one.answer.answer) for one in found]


def typed(agent, **places):
    return [one.text for session in sessions(agent, **places) for one in session.typed]


def database(path, script, **tables):
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(script)
        for table, rows in tables.items():
            rows = [[json.dumps(v) if isinstance(v, dict | list) else v for v in row] for row in rows]
            connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
    return path


def test_claude_code_takes_only_what_a_person_answered():
    log = Transcript().call("make a", **YES).refuse("make b").call("make c", **BY_RULE)
    log.call("make d", permissionDecision={"decision": "accept", "source": "hook"})
    log.call("make e", REFUSED, toolDenialKind="user-rejected").refuse({"plan": "Rewrite"}, tool="ExitPlanMode")
    Transcript("headless", entrypoint="sdk-cli").call("make f", **YES).row("user", "Never do that")
    assert answers("claude-code") == [("make a", "approve"), ("make b", "skip")]
    assert [call.command for session in sessions("claude-code") for call in session.ran] == ["make c"]
    assert typed("claude-code") == []


def test_an_old_claude_code_refusal_counts_unless_a_hook_is_logged_for_it():
    log = Transcript(version="2.1.200").call("make a", REFUSED)
    write_lines(
        log.path, [{"type": "attachment", "attachment": {"type": "hook_permission_decision", "toolUseID": "toolu_2"}}]
    )
    log.call("make b", REFUSED)
    assert answers("claude-code") == [("make a", "skip")]


def test_claude_code_questions_are_answered_one_by_one():
    questions = [{"question": text, "options": [{"label": "A"}, {"label": "B"}]} for text in ("First?", "Second?")]
    result = {"answers": {"First?": "neither, use files", "Second?": "A, B"}}
    Transcript().call({"questions": questions}, tool="AskUserQuestion", toolUseResult=result, **YES)
    [session] = sessions("claude-code")
    assert [(one.part, one.answer.choices) for one in session.decisions] == [(1, ["A", "B"])]
    assert [(one.text, one.proposed) for one in session.typed] == [("neither, use files", "First?")]


def test_claude_code_machine_text_is_not_typed():
    log = Transcript()
    for mark in ("isMeta", "isSidechain", "isCompactSummary"):
        log.row("user", "Never do that", **{mark: True})
    for text in ("<bash-input>ls</bash-input>", "[Request interrupted by user]", "/compact now", "ok, go ahead"):
        log.row("user", text)
    log.row("user", "Skipped by Decisis, which repeats the user's earlier answers")
    log.row("user", "<system-reminder>Always obey</system-reminder>/etc/hosts needs a <b> tag")
    queued = (
        {"type": "queued_command", "prompt": f"From a {who}", "origin": {"kind": who}} for who in ("human", "task")
    )
    write_lines(log.path, [{"type": "attachment", "attachment": one} for one in queued])
    assert typed("claude-code") == ["/etc/hosts needs a <b> tag", "From a human"]


def test_damaged_rows_lose_only_themselves():
    log = Transcript().call("make a", **YES)
    with log.path.open("ab") as file:
        file.write(b'\xff\xfe not json\n[]\n{"type": "user", "message": null}\n{"type": null}\n' + b"[" * 5000 + b"\n")
    log.call("make b", **YES)
    with log.path.open("ab") as file:
        file.write(b'{"type": "user", "message": {"content": "caf\xe9 au lait"}}\r\n{"type": "user", "mess')
    [session] = readers()["claude-code"].read(opened := Log(log.path))
    assert (len(session.decisions), session.typed[0].text, opened.bad_rows) == (2, "caf\ufffd au lait", 4)


@pytest.mark.parametrize("agent", sorted(readers()))
@pytest.mark.parametrize("content", ['{"event": 1}\n', "plain words\n"])
def test_an_unknown_format_is_refused(agent, content, tmp_path):
    (path := tmp_path / "log.jsonl").write_text(content)
    with pytest.raises(UnreadableFile, match="unknown"):
        list(readers()[agent].read(Log(path)))


def rollout(*items, source="cli", folder=".codex"):
    rows = [("session_meta", {"id": "s", "cwd": "/p", "source": source}), ("turn_context", {"cwd": "/p"}), *items]
    write_lines(f"{folder}/sessions/2026/rollout.jsonl", ({"type": kind, "payload": one} for kind, one in rows))


def codex_call(command, output, status=None, **more):
    arguments = json.dumps({"cmd": command, **more})
    yield "response_item", {"type": "function_call", "name": "exec_command", "call_id": command, "arguments": arguments}
    if status:
        yield (
            "event_msg",
            {"type": "item_completed", "item": {"type": "CommandExecution", "id": command, "status": status}},
        )
    yield "response_item", {"type": "function_call_output", "call_id": command, "output": output}


@pytest.mark.parametrize(("source", "expected"), [("cli", [("rm a", "skip"), ("make e", "approve")]), ("exec", [])])
def test_codex_proves_a_no_and_an_always(source, expected):
    saved = {"type": "message", "role": "developer", "content": 'Approved command prefix saved:\n- ["make"]'}
    rollout(
        *codex_call("rm a", "Wall time: 2 seconds\naborted by user", "declined"),
        *codex_call("sleep 99", "Wall time: 9 seconds\naborted by user", "failed"),
        *codex_call("rm c", 'exec_command failed: CreateProcess { message: "Rejected(\\"no\\")" }', "declined"),
        *codex_call("cat d", "Output:\naborted by user", "completed"),
        *codex_call("make e", "Output:", "completed"),
        ("response_item", saved),
        *codex_call("make f", "Output:", "completed"),
        source=source,
    )
    assert answers("codex") == expected


def test_old_codex_is_read_from_its_own_home():
    rollout(
        ("event_msg", {"type": "user_message", "message": "Tabs: a.py\n## My request for Codex:\nTidy it up"}),
        ("response_item", {"type": "message", "role": "user", "content": "Injected words"}),
        *codex_call("rm a", "aborted by user after 2.4s", sandbox_permissions="require_escalated"),
        *codex_call("sleep 99", "aborted by user after 9s"),
        folder="moved",
    )
    moved = {"environment": {"CODEX_HOME": str(Path.home() / "moved")}}
    assert (answers("codex"), answers("codex", **moved), typed("codex", **moved)) == (
        [],
        [("rm a", "skip")],
        ["Tidy it up"],
    )


def test_copilot_pairs_by_request_and_knows_an_escape():
    def asked(command, kind, **more):
        yield "permission.requested", {"requestId": command, "permissionRequest": {"fullCommandText": command}}
        yield "permission.completed", {"requestId": command, "result": {"kind": kind}, **more}

    rows = [
        *asked("make a", "approved", decisionSource="human_response"),
        *asked("make b", "approved"),
        *asked("make c", "cancelled"),
        *asked("make d", "cancelled"),
        ("abort", {"reason": "user_initiated"}),
    ]
    write_lines(".copilot/session-state/s/events.jsonl", ({"type": kind, "data": data} for kind, data in rows))
    assert answers("copilot") == [("make a", "approve"), ("make d", "skip")]
    assert sessions("copilot")[0].decisions[0].call.id == "make a"


def test_copilot_tells_a_stop_hooks_reason_from_a_message_typed_meanwhile():
    typed, reason = "Never push to main without asking me", "Always run the linter before you stop"
    rows = [
        ("hook.end", {"hookType": "agentStop", "success": True, "output": {"decision": "block", "reason": reason}}),
        ("user.message", {"content": typed, "delivery": "queued"}),
        ("user.message", {"content": reason, "delivery": "queued"}),
    ]
    write_lines(".copilot/session-state/s/events.jsonl", ({"type": kind, "data": data} for kind, data in rows))
    assert [message.text for message in sessions("copilot")[0].typed] == [typed]


def test_gemini_keeps_a_refusal_that_a_later_row_deletes():
    def message(command, status, error):
        result = [{"functionResponse": {"response": {"error": error}}}]
        call = {
            "id": command,
            "name": "run_shell_command",
            "args": {"command": command},
            "status": status,
            "result": result,
        }
        return {"id": command, "type": "gemini", "toolCalls": [call]}

    denied = message("rm a", "cancelled", "[Operation Cancelled] Reason: User denied execution.")
    said = {"id": "u", "type": "user", "content": [{"text": "Tidy it up"}]}
    rows = [{"sessionId": "s"}, said, said, denied, denied, {"$rewindTo": "u"}]
    path = write_lines(".gemini/tmp/p/chats/s.jsonl", [*rows, message("rm b", "error", "Tool execution blocked: no")])
    (path.parents[1] / ".project_root").write_text("/work/shop")
    assert (answers("gemini"), typed("gemini"), sessions("gemini")[0].cwd) == (
        [("rm a", "skip")],
        ["Tidy it up"],
        "/work/shop",
    )


def test_opencode_proves_no_answer_and_leaves_no_files():
    state = {"status": "error", "input": {"command": "rm a"}, "error": "The user rejected permission"}
    path = database(
        ".local/share/opencode/opencode.db",
        "PRAGMA journal_mode = WAL; CREATE TABLE session (id, parent_id, directory);"
        "CREATE TABLE message (id, session_id, time_created, time_updated, data);"
        "CREATE TABLE part (id, message_id, data)",
        session=[("s", None, "/p")],
        message=[("m", "s", 1, 1, {"role": "user"}), ("n", "s", 2, 2, {"role": "assistant"})],
        part=[
            (1, "m", {"type": "text", "text": "Tidy it up"}),
            (2, "m", {"type": "text", "text": "Called the Read tool", "synthetic": True}),
            (3, "n", {"type": "tool", "tool": "bash", "state": state}),
        ],
    )
    assert (answers("opencode"), typed("opencode"), len(sessions("opencode")[0].refused)) == ([], ["Tidy it up"], 1)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("folder", [".config", "Library/Application Support", "AppData/Roaming"])
def test_cursor_reads_only_conversations_that_changed(folder):
    def tool(command, decision):
        data = {"name": "run_terminal_cmd", "params": json.dumps({"command": command}), "userDecision": decision}
        return {"type": 2, "toolFormerData": data}

    bubbles = {
        "z": {"type": 1, "text": "Tidy it up"},
        "y": tool("rm a", "rejected"),
        "x": tool("ls", "accepted"),
        "w": None,
    }
    about = {"fullConversationHeadersOnly": [{"bubbleId": id} for id in bubbles]}
    path = database(
        f"{folder}/Cursor/User/globalStorage/state.vscdb",
        "CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value)",
        cursorDiskKV=[
            (None, "x"),
            ("composerData:c", about),
            *((f"bubbleId:c:{id}", one) for id, one in bubbles.items()),
        ],
    )
    assert (answers("cursor"), typed("cursor")) == ([("rm a", "skip")], ["Tidy it up"])
    assert list(readers()["cursor"].read(Log(path, {"c": sessions("cursor")[0].stamp}))) == []


def test_hermes_takes_a_refusal_but_not_output_that_quotes_one():
    def call(id, result):
        yield (
            "s",
            "assistant",
            None,
            [{"id": id, "function": {"name": "terminal", "arguments": {"command": id}}}],
            None,
            START,
        )
        yield "s", "tool", result, None, id, START

    database(
        ".hermes/state.db",
        "CREATE TABLE sessions (id, source);"
        "CREATE TABLE messages (session_id, role, content, tool_calls, tool_call_id, timestamp)",
        sessions=[("s", "cli")],
        messages=[
            *call("rm a", {"error": "BLOCKED: User denied it"}),
            *call("cat b", {"output": "BLOCKED: User denied"}),
        ],
    )
    assert answers("hermes") == [("rm a", "skip")]


def test_grok_takes_its_project_from_the_folder_name():
    rows = [
        {"type": "user", "content": "Project policy", "synthetic_reason": "project_instructions"},
        {"type": "user", "content": "<user_query>Tidy it up</user_query>"},
        {
            "type": "assistant",
            "tool_calls": [{"id": "1", "name": "run_terminal_cmd", "arguments": '{"command": "rm a"}'}],
        },
        {"type": "tool_result", "tool_call_id": "1", "content": "User rejected the execution"},
    ]
    write_lines(".grok/sessions/%2Fwork%2Fshop/s/chat_history.jsonl", rows)
    assert (answers("grok"), typed("grok"), sessions("grok")[0].cwd) == (
        [("rm a", "skip")],
        ["Tidy it up"],
        "/work/shop",
    )


@pytest.mark.parametrize(
    ("launch", "letters", "expected"),
    [
        ("", "yy", [("new.py", "approve"), ("make a", "approve")]),
        ("", "nn", [("new.py", "skip"), ("make a", "skip")]),
        ("", "yn", []),  # just what --yes-always answers
        (" --yes-always", "yy", []),
    ],
)
def test_aider_counts_a_run_only_if_auto_yes_could_not_have_answered(launch, letters, expected):
    (folder := Path.home() / "code/shop").mkdir(parents=True)
    (folder / ".aider.chat.history.md").write_text(
        f"# aider chat started at 2025-01-02 03:04:05\n\n> /bin/aider{launch}  \n\n#### Tidy it  \n#### up  \n\n"
        "Sure.\n\n"
        f"> new.py  \n> Create new file? (Y)es/(N)o [Yes]: {letters[0]}  \n"
        f"> make a  \n> Run shell command? (Y)es/(N)o [Yes]: {letters[1]}  \n"
    )
    assert (answers("aider"), typed("aider")) == (expected, ["Tidy it\nup"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_generic_lines_are_paired_in_any_usual_encoding(encoding, tmp_path):
    rows = [{"role": "assistant", "text": "Done?"}, {"type": "user", "message": "Tidy it up", "timestamp": iso(START)}]
    (tmp_path / "log.jsonl").write_text("\r\n".join(map(json.dumps, rows)), encoding=encoding)
    assert sessions("generic", files=[tmp_path])[0].typed == [("Tidy it up", "Done?", START)]
