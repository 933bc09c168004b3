"""Cursor: the editor's SQLite store, read one conversation at a time, and the agent's transcripts."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from profiles.agents.common import AgentFiles, Folder, LogReader
from profiles.harvest.chat import take_message
from profiles.harvest.logs import Log, Places, Row, UnreadableFile, files_in, objects, parsed, part
from profiles.harvest.session import Session
from resolver.types.blocker import Answer

NAME = "cursor"
FOLDER = Folder("CURSOR_CONFIG_DIR", ".cursor")
# Both are answered from the key's index. A row that is written again gets a new rowid.
_COMPOSERS = "SELECT key, rowid FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'"
_BUBBLES = "SELECT count(*), max(rowid) FROM cursorDiskKV WHERE key > ? AND key < ?"


def find(places: Places) -> Iterator[Path]:
    yield from files_in(places.application("Cursor"), "User/globalStorage/state.vscdb")
    folders = FOLDER.to_harvest(NAME, places)
    transcripts = list(files_in(folders, "projects/*/agent-transcripts/**/*.jsonl"))
    yield from transcripts
    covered = {path.stem for path in transcripts}
    yield from (path for path in files_in(folders, "chats/*/*/store.db") if path.parent.name not in covered)


def read(log: Log) -> Iterator[Session]:
    if log.path.name == "store.db":
        raise UnreadableFile("its format is not published")
    if log.path.suffix == ".jsonl":
        session = log.session()
        session.is_automated = log.path.parent.name == "subagents"
        session.place(cwd=_project(log.path))
        for row in log.rows("role", "type"):
            with log.row():
                take_message(session, row)
        yield session
        return
    with log.database() as database:
        for key, number in database.execute(_COMPOSERS).fetchall():
            id = key.partition(":")[2]
            stamp = f"{number} {database.execute(_BUBBLES, (f'bubbleId:{id}:', f'bubbleId:{id};')).fetchone()}"
            if log.wants(id, stamp):
                yield _conversation(log, database, log.session(id, stamp))


def _project(path: Path) -> str | None:
    """The transcripts' folder is named after the project, with dashes for separators. Only the disk can say which."""
    name = next((up.parent.name for up in path.parents if up.name == "agent-transcripts"), "")
    folder, pending = Path(path.anchor), ""
    for word in name.split("-"):
        pending = f"{pending}-{word}" if pending else word
        if (folder / pending).is_dir():
            folder, pending = folder / pending, ""
    return str(folder) if name and not pending else None


def _value(database: sqlite3.Connection, key: str) -> Row:
    found = database.execute("SELECT value FROM cursorDiskKV WHERE key = ?", (key,)).fetchone()
    return parsed(found and found[0])


def _conversation(log: Log, database: sqlite3.Connection, session: Session) -> Session:
    about = _value(database, f"composerData:{session.id}")
    session.place(at=about.get("createdAt"), cwd=part(about, "workspaceIdentifier", "uri").get("fsPath"))
    session.is_automated = bool(about.get("subagentInfo"))
    for header in objects(about.get("fullConversationHeadersOnly")) or objects(about.get("conversation")):
        bubble = _value(database, f"bubbleId:{session.id}:{header.get('bubbleId')}") or header
        with log.row():
            _bubble(session, bubble, header.get("bubbleId"))
    return session


def _bubble(session: Session, bubble: Row, id: object) -> None:
    session.place(at=bubble.get("createdAt"), cwd=bubble.get("workspaceProjectDir"))
    (session.person_said if bubble.get("type") == 1 else session.agent_said)(bubble.get("text") or "")
    if not (tool := part(bubble, "toolFormerData")).get("name"):
        return
    arguments = parsed(tool.get("params")) | parsed(tool.get("rawArgs"))
    arguments.setdefault("path", arguments.get("target_file") or arguments.get("relativeWorkspacePath"))
    call = session.agent_called(id, tool["name"], arguments)
    if tool.get("userDecision") != "rejected":
        # What runs by itself may say "accepted" too.
        if tool.get("status") == "completed":
            session.merely_ran(call)
    elif "hook" in f"{tool.get('result')} {tool.get('error')}".lower():
        session.not_by_a_person(call, is_refusal=True)
    else:
        session.person_answered(call, Answer(answer="skip"))


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    project_memory=(".cursorrules", f"{FOLDER.usual}/rules/**/*.mdc", f"{FOLDER.usual}/rules/**/*.md"),
    shell_tools={"run_terminal_cmd": None, "run_terminal_command_v2": None},
)
