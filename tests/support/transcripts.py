"""Agents' logs, written as the agents write them."""

import json
from datetime import UTC, datetime
from pathlib import Path

START = 1_750_000_000
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
YES = {"permissionDecision": {"decision": "accept", "source": "user_temporary"}}
BY_RULE = {"permissionDecision": {"decision": "accept", "source": "config"}}
JUDGMENT = "No, never mock the database, because the real queries must run"


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def write_lines(path, rows):
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


class Transcript:
    """Claude Code's. Each method appends to the file."""

    def __init__(self, session="one", cwd="/work/shop", at=START, folder=".claude", **common):
        self.path = Path.home() / folder / "projects" / cwd.replace("/", "-") / f"{session}.jsonl"
        self.common = {"sessionId": session, "cwd": cwd, "version": "2.1.358", "entrypoint": "cli", **common}
        self.at, self.calls = at, 0

    def row(self, kind, content, **fields):
        self.at += 1
        row = {"type": kind, "message": {"content": content}, "timestamp": iso(self.at)}
        write_lines(self.path, [row | self.common | fields])
        return self

    def call(self, given, result="", tool="Bash", **fields):
        self.calls += 1
        id, given = f"toolu_{self.calls}", {"command": given} if isinstance(given, str) else given
        self.row("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}])
        block = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": result.startswith(REFUSED)}
        return self.row("user", [block], **fields)

    def refuse(self, given, reason=None, **fields):
        said = f" To tell you how to proceed, the user said:\n{reason}" if reason else ""
        return self.call(given, REFUSED + said, **{"toolDenialByPerson": True} | fields)

    def chat(self, *texts):
        """Enough small talk to pass the session gate, and then these."""
        for text in (*(f"Open page {number} of the report" for number in range(8)), *texts):
            self.row("assistant", [{"type": "text", "text": "Shall I mock the database?"}]).row("user", text)
        return self
