"""Decisis's hook: hands an agent's payload to the daemon, and prints the daemon's reply.

usage: decisis hook AGENT [--event NAME] [--timeout SECONDS] [--home FOLDER]

It is on every prompt's path, so it imports little, and only the standard library. It also works as one copied file,
on Python 3.8 or later, with DECISIS_URL and DECISIS_TOKEN. On any failure it prints {}, and the agent does what it
would have done without Decisis. Set DECISIS_DEBUG=1 to see why.
"""

from __future__ import annotations

import json
import os
import sys
import time

from .connection import post
from .files import data_folder
from .place import is_unattended, terminal_pane, workplace
from .rules import ask_rules_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["ask_rules_of", "data_folder", "main", "terminal_pane", "workplace"]

# How long to look for a daemon that stopped while it held the request.
_RESTART, _UNATTENDED_RESTART = 3.0, 60.0
_BULKY = ("tool_response", "toolResult", "tool_calls", "last_assistant_message", "prompt")


def _reply(arguments: list[str], payload: dict[str, Any]) -> Any:
    agent, options = arguments[0], dict(zip(arguments[1::2], arguments[2::2]))  # noqa: B905 (Python 3.8)
    if not agent.replace("-", "").isalnum():
        raise ValueError("the first argument must name an agent")
    folder = payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), None) or os.getcwd()
    place, unattended = workplace(folder), is_unattended(agent, payload)
    if agent == "claude-code" and "project" not in place and os.environ.get("CLAUDE_PROJECT_DIR"):
        place["project"] = os.environ["CLAUDE_PROJECT_DIR"]
    # With no time-out named, the shortest of the agents' own defaults that could apply.
    timeout = float(options.get("--timeout", 30 if agent in ("copilot", "cursor", "gemini", "hermes") else 600))
    deadline = time.monotonic() + timeout - min(2, timeout / 4)
    report = {
        "payload": {key: value for key, value in payload.items() if key not in _BULKY},
        "event": options.get("--event"),
        "place": place,
        "terminal": terminal_pane(),
        "unattended": unattended,
        "ask_rules": ask_rules_of(agent, place.get("project", folder)),
        "attempt": os.urandom(12).hex(),
    }
    give_up_at = None
    while True:
        body = json.dumps({**report, "patience": max(deadline - time.monotonic() - 1, 0)}).encode()
        try:
            response = post(agent, body, options.get("--home"), deadline)
        except (OSError, ValueError):
            if give_up_at is None or time.monotonic() > give_up_at:
                raise
        else:
            if response is not None:
                return response["reply"]
            give_up_at = min(time.monotonic() + (_UNATTENDED_RESTART if unattended else _RESTART), deadline)
        if time.monotonic() > deadline:
            raise TimeoutError("no reply in time")
        time.sleep(0.25)


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        return print(__doc__)
    try:
        reply = json.dumps(_reply(arguments, json.loads(sys.stdin.buffer.read())))
    except (Exception, KeyboardInterrupt) as error:
        reply = "{}"
        if os.environ.get("DECISIS_DEBUG"):
            print(f"decisis hook: {type(error).__name__}: {error}", file=sys.stderr)
    print(reply)
