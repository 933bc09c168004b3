"""Grok (xAI's grok-build): a folder for each session."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from profiles.agents.common import AgentFiles, Folder, LogReader
from profiles.harvest.chat import take_message
from profiles.harvest.logs import Log, Places, files_in, parsed, part, small_file
from profiles.harvest.session import Session

NAME = "grok"
FOLDER = Folder("GROK_HOME", ".grok")


def find(places: Places) -> Iterator[Path]:
    return files_in(FOLDER.to_harvest(NAME, places), "sessions/**/chat_history.jsonl")


def read(log: Log) -> Iterator[Session]:
    about, named = parsed(small_file(log.path.with_name("summary.json"))), unquote(log.path.parent.parent.name)
    session = log.session(part(about, "info").get("id") or log.path.parent.name)
    folder = part(about, "info").get("cwd") or (named if Path(named).is_absolute() else None)
    session.place(at=about.get("created_at"), cwd=folder, branch=about.get("head_branch"))
    session.is_automated = str(about.get("session_kind")).startswith(("subagent", "headless"))
    for row in log.rows("type", "role"):
        with log.row():
            # An interjection is typed while the agent works.
            if row.get("synthetic_reason") in (None, "interjection"):
                take_message(session, row, lambda result: result.startswith("User rejected the execution"))
            else:
                session.machine_said()
    yield session


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    shell_tools={"run_terminal_cmd": None, "run_terminal_command": None},
)
