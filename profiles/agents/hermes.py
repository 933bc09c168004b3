"""Hermes: SQLite, or a file for each session in older versions."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from profiles.agents.common import AgentFiles, Folder, LogReader
from profiles.harvest.chat import take_message
from profiles.harvest.logs import Log, Places, Row, UnknownFormat, files_in, objects, parsed, part
from profiles.harvest.session import Session

NAME = "hermes"
FOLDER = Folder("HERMES_HOME", ".hermes")
_AUTOMATED = ("cron", "batch", "api", "api_server", "webhook", "tool", "subagent", "delegate", "oneshot")
_COLUMNS = ("role", "content", "tool_calls", "tool_call_id", "timestamp")


def find(places: Places) -> Iterator[Path]:
    folders = FOLDER.to_harvest(NAME, places)
    folders.append(Path(places.environment.get("LOCALAPPDATA") or places.home / "AppData/Local", "hermes"))
    return files_in(folders, "state.db", "profiles/*/state.db", "sessions/session_*.json", "sessions/*.jsonl")


def read(log: Log) -> Iterator[Session]:
    if log.path.suffix == ".jsonl":
        yield _filled(log, log.session(), {}, log.rows("role"))
    elif log.path.suffix == ".json":
        if not isinstance((about := part(log.document())).get("messages"), list):
            raise UnknownFormat
        yield _filled(log, log.session(about.get("session_id")), about, objects(about["messages"]))
    else:
        yield from _stored(log)


def _stored(log: Log) -> Iterator[Session]:
    with log.database() as database:
        stamps = dict(database.execute("SELECT session_id, count(*) || ' ' || max(rowid) FROM messages GROUP BY 1"))
        found = database.execute("SELECT * FROM sessions")
        for values in found:
            about = {column[0]: value for column, value in zip(found.description, values, strict=True)}
            if (id := about["id"]) in stamps and log.wants(id, stamps[id]):
                query = f"SELECT {', '.join(_COLUMNS)} FROM messages WHERE session_id = ? ORDER BY rowid"
                rows = (dict(zip(_COLUMNS, row, strict=True)) for row in database.execute(query, (id,)))
                about["model_config"] = parsed(about.get("model_config"))
                yield _filled(log, log.session(id, stamps[id]), about, rows)


def _filled(log: Log, session: Session, about: Row, rows: Iterable[Row]) -> Session:
    folder = about.get("cwd") or part(about, "model_config").get("cwd")
    session.place(at=about.get("session_start"), cwd=folder and str(Path(str(folder)).expanduser()))
    session.is_automated = (about.get("source") or about.get("platform")) in _AUTOMATED
    # A subagent's prompts are its parent's words.
    is_child = bool(about.get("parent_session_id"))
    for row in rows:
        with log.row():
            if isinstance(row.get("tool_calls"), str):
                row["tool_calls"] = json.loads(row["tool_calls"])
            if not (is_child and row["role"] == "user"):
                take_message(session, row, _is_refusal)
    return session


def _is_refusal(result: str) -> bool:
    return result.startswith("BLOCKED: User denied") and "timed out" not in result


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    shell_tools={"terminal": "workdir"},
)
