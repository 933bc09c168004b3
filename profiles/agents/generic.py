"""Any agent's JSON lines with a `role` or `type`, and a `content`, `message` or `text`. They prove no answer."""

from collections.abc import Iterator
from pathlib import Path

from profiles.agents.common import AgentFiles, LogReader
from profiles.harvest.chat import content_of, take_message
from profiles.harvest.logs import Log, Places, UnknownFormat
from profiles.harvest.session import Session

NAME = "generic"


def find(places: Places) -> Iterator[Path]:
    for path in places.files:
        yield from path.rglob("*.jsonl") if path.is_dir() else [path]


def read(log: Log) -> Iterator[Session]:
    sessions: dict[str, Session] = {}
    has_rows = False
    for row in log.rows("role", "type"):
        has_rows = True
        with log.row():
            if content_of(row) and not (row.get("isMeta") or row.get("isSidechain")):
                id = str(row.get("session") or row.get("session_id") or row.get("sessionId") or log.path.stem)
                take_message(sessions.get(id) or sessions.setdefault(id, log.session(id)), row)
    if has_rows and not sessions:
        raise UnknownFormat
    yield from sessions.values()


FILES = AgentFiles(logs=LogReader(NAME, find, read))
