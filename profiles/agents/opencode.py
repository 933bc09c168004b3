"""OpenCode: SQLite, or JSON files in older versions. A plugin's answer reads like a person's, so none is taken."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from profiles.agents.common import AgentFiles, Folder, LogReader
from profiles.harvest.logs import Log, Places, Row, UnknownFormat, UnreadableFile, files_in, parsed, part, small_file
from profiles.harvest.session import Session

NAME = "opencode"
FOLDER = Folder("XDG_CONFIG_HOME", ".config/opencode", below="opencode")
_DATA = Folder("XDG_DATA_HOME", ".local/share/opencode", below="opencode")
_SESSIONS = """
    SELECT id, parent_id, directory, (SELECT count(*) || ' ' || max(time_updated) FROM message WHERE session_id = s.id)
    FROM session s"""
_PARTS = """
    SELECT m.data, p.data FROM message m JOIN part p ON p.message_id = m.id
    WHERE m.session_id = ? ORDER BY m.time_created, m.id, p.id"""


def find(places: Places) -> Iterator[Path]:
    folders = [*_DATA.to_harvest(NAME, places), places.home / ".opencode"]
    return files_in(folders, "opencode*.db", "storage/session/*/*.json")


def read(log: Log) -> Iterator[Session]:
    if log.path.suffix == ".json":
        yield _from_files(log)
        return
    with log.database() as database:
        for id, parent, folder, stamp in database.execute(_SESSIONS).fetchall():
            if log.wants(id, str(stamp)):
                session = log.session(id, str(stamp))
                session.is_automated = bool(parent)
                session.place(cwd=folder)
                yield _filled(log, session, ((parsed(m), parsed(p)) for m, p in database.execute(_PARTS, (id,))))
        has_newer = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'session_v2'").fetchone()
        if has_newer and database.execute("SELECT 1 FROM session_v2").fetchone():
            raise UnreadableFile("the format of its `session_v2` table is unknown")


def _from_files(log: Log) -> Session:
    about, storage = part(log.document()), log.path.parents[2]
    if not isinstance(about.get("id"), str):
        raise UnknownFormat
    session = log.session(about["id"])
    session.is_automated = bool(about.get("parentID"))
    session.place(cwd=about.get("directory"))
    messages = _documents(storage / "message" / session.id)
    pairs = ((one, piece) for one in messages for piece in _documents(storage / "part" / str(one.get("id"))))
    return _filled(log, session, pairs)


def _documents(folder: Path) -> Iterator[Row]:
    return (parsed(small_file(path)) for path in sorted(folder.glob("*.json")))


def _filled(log: Log, session: Session, pairs: Iterable[tuple[Row, Row]]) -> Session:
    for message, piece in pairs:
        with log.row():
            session.place(at=part(message, "time").get("created"))
            if piece["type"] == "text" and message["role"] != "user":
                session.agent_said(piece["text"])
            elif piece["type"] == "text" and (piece.get("synthetic") or piece.get("ignored")):
                session.machine_said()
            elif piece["type"] == "text":
                session.person_said(piece["text"])
            elif piece["type"] == "tool":
                state = piece["state"]
                call = session.agent_called(piece.get("callID"), piece["tool"], state.get("input"))
                if state["status"] == "completed":
                    session.merely_ran(call)
                elif str(state.get("error")).removeprefix("Error: ").startswith("The user "):
                    session.not_by_a_person(call, is_refusal=True)
    return session


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    instructions=(FOLDER, "AGENTS.md"),
    memory=lambda places: files_in(places.application(NAME), "AGENTS.md"),
)
