"""Gemini CLI: JSON lines for each session, or one JSON document in older versions."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from profiles.agents.common import AgentFiles, Folder, LogReader
from profiles.harvest.chat import content_of
from profiles.harvest.logs import Log, Places, Row, UnknownFormat, files_in, objects, part, small_file, text_of
from profiles.harvest.session import Session
from resolver.types.blocker import Answer

NAME = "gemini"
FOLDER = Folder("GEMINI_CLI_HOME", ".gemini", below=".gemini")
_DENIED = tuple(f"[Operation Cancelled] Reason: User {how}" for how in ("denied execution", "did not allow tool call"))


def find(places: Places) -> Iterator[Path]:
    folders = FOLDER.to_harvest(NAME, places)
    yield from files_in(folders, "tmp/*/chats/**/*.json", "tmp/*/chats/**/*.jsonl", "tmp/*/checkpoint-*.json")
    # It repeats the user's side of the chats, and is all that the oldest versions kept.
    yield from (path for path in files_in(folders, "tmp/*/logs.json") if not path.with_name("chats").exists())


def read(log: Log) -> Iterator[Session]:
    sessions: dict[str, Session] = {}
    id, taken = log.path.stem, set[str]()
    root = next((text for up in log.path.parents[:3] if (text := small_file(up / ".project_root").strip())), None)
    # Rows are read as they were written: a later `$patch` or `$rewindTo` deletes each refusal.
    for row in _rows(log):
        with log.row():
            id = str(row.get("sessionId") or id)
            session = sessions.get(id) or sessions.setdefault(id, log.session(id))
            session.place(at=row.get("timestamp") or row.get("startTime"), cwd=root)
            session.is_automated |= row.get("kind") == "subagent"
            _message(session, row, taken)
    yield from sessions.values()


def _rows(log: Log) -> Iterable[Row]:
    if log.path.suffix == ".jsonl":
        return log.rows("sessionId", "type")
    document = log.document()
    messages = document if isinstance(document, list) else part(document).get("messages", part(document).get("history"))
    if not isinstance(messages, list):
        raise UnknownFormat
    return [part(document), *objects(messages)] if isinstance(document, dict) else objects(messages)


def _message(session: Session, row: Row, taken: set[str]) -> None:
    """A message is logged again, under its id, each time that it changes."""
    role, text = row.get("type") or row.get("role"), text_of(row.get("displayContent") or content_of(row))
    if role == "user" and row.get("id") not in taken:
        taken.add(row.get("id") or "")
        session.person_said(text)
    elif role in ("gemini", "model"):
        session.agent_said(text)
    for one in objects(row.get("toolCalls")):
        id = one.get("id") or hashlib.sha256(ascii((session.now, one.get("args"))).encode()).hexdigest()[:12]
        if id in taken or one.get("status") not in ("success", "error", "cancelled"):
            continue
        taken.add(id)
        call = session.agent_called(id, one["name"], one.get("args"))
        session.place(at=one.get("timestamp"))
        errors = [
            str(part(result, "functionResponse", "response").get("error")) for result in objects(one.get("result"))
        ]
        if one["status"] == "success":
            session.merely_ran(call)
        elif one["status"] == "cancelled" and any(error.startswith(_DENIED) for error in errors):
            session.person_answered(call, Answer(answer="skip"))
        else:
            session.not_by_a_person(call, is_refusal=any("blocked" in error or "denied" in error for error in errors))


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    instructions=(FOLDER, "GEMINI.md"),
    project_instructions="GEMINI.md",
    memory=lambda places: files_in(FOLDER.to_harvest(NAME, places), "GEMINI.md"),
    project_memory=("GEMINI.md",),
    shell_tools={"run_shell_command": "dir_path"},
)
