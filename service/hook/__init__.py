"""Decisis's hook: hands an agent's payload to the daemon, and prints the daemon's reply.

usage: decisis hook AGENT [--event NAME] [--timeout SECONDS] [--home FOLDER] [--input lines]

It is on every prompt's path, so it imports little, and only the standard library. It also works as one copied file,
on Python 3.8 or later, with DECISIS_URL and DECISIS_TOKEN. On a failure it decides nothing, and the agent does what it
would have done without Decisis. Set DECISIS_DEBUG=1 to see why. A call that the guard cannot read goes to the person.

With `--input lines`, each line of the input is a payload, and gets its reply before the next is read.
"""

from __future__ import annotations

import json
import os
import re
import sys
import time

from .connection import AWAY, CallNotChecked, post
from .files import data_folder, read_text
from .place import has_permissions, is_headless, is_unattended, terminal_pane, workplace
from .process import agent_process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["EDITOR_SESSIONS", "data_folder", "main", "terminal_pane", "workplace"]

# `decisis acp` sets this variable for its agent. It names a file that lists the sessions which it relays.
EDITOR_SESSIONS = "DECISIS_EDITOR_SESSIONS"
# How long to look for a daemon that stopped while it held the request.
_RESTART, _UNATTENDED_RESTART = 3.0, 60.0
_PROGRAMS = {"claude-code": "claude", "cursor": "cursor-agent"}
_BULKY = ("tool_calls", "attachments")
# Of a longer text, the two ends are sent. A call's result only has to show whether and how it failed.
_LONGEST = {
    **dict.fromkeys(("prompt", "last_assistant_message", "prompt_response", "last_words"), 100_000),
    **dict.fromkeys(("tool_response", "toolResult", "tool_output"), 4000),
}
_TURN_ENDS = ("Stop", "stop", "agentStop", "AfterAgent", "pre_verify")
# The events at which Decisis can approve, so the report must carry the person's ask and deny rules.
# None is for OpenCode, whose payload may name no event.
_ASKING_EVENTS = (
    "PermissionRequest",
    "permissionRequest",
    "PostToolUseFailure",
    "permission.asked",
    "question.asked",
    None,
)
# The events that come before a call which the agent may run unasked, and at which a reply can force its prompt.
_GUARD_EVENTS = {
    "claude-code": ("PreToolUse",),
    "cursor": ("beforeShellExecution", "beforeMCPExecution"),
    "gemini": ("BeforeTool",),
}


def _reply(agent: str, options: dict[str, str], text: bytes) -> Any:
    try:
        payload, fault = {**json.loads(text)}, None
    except (ValueError, TypeError, RecursionError) as error:
        named = re.search(rb'"hook_event_name"\s*:\s*"(\w+)"', text)
        payload, fault = {"hook_event_name": named and named[1].decode()}, error
    event = options.get("--event") or payload.get("hook_event_name") or payload.get("hookName") or payload.get("type")
    if event not in _GUARD_EVENTS.get(agent, ()):
        if fault:
            raise fault
        return _consult(agent, options, _report(agent, options, payload, event))["reply"]
    try:
        reply = _guard_reply(agent, options, payload, fault)
    except CallNotChecked as error:
        from .guard import asking

        reason = f"Decisis could not check this call, so it is left to you: {error}"
        reply = asking(agent, reason, unattended=is_unattended(agent, payload))
    except (OSError, ValueError) as error:
        from .guard import off_notice

        return off_notice(agent, payload, data_folder(options.get("--home")), error)
    if agent == "gemini" and reply.get("decision") == "ask":
        from .guard import within_policies

        return within_policies(reply, payload, os.environ.get("GEMINI_PROJECT_DIR") or str(payload.get("cwd", ".")))
    return reply


def _guard_reply(agent: str, options: dict[str, str], payload: dict[str, Any], fault: Exception | None) -> Any:
    """Raises `CallNotChecked` if the fault is in this call, and another error if the daemon cannot be reached."""
    if fault:
        raise CallNotChecked(f"its payload is malformed ({type(fault).__name__})")
    try:
        report = _report(agent, options, payload, payload.get("hook_event_name"))
    except (OSError, ValueError, TypeError) as error:
        raise CallNotChecked(f"its folder is not usable ({type(error).__name__})") from error
    response = _consult(agent, options, report)
    if response.get("problem") and not response["reply"]:
        raise CallNotChecked(response["problem"])
    return response["reply"]


def _report(agent: str, options: dict[str, str], payload: dict[str, Any], event: object) -> dict[str, Any]:
    folder = payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), None) or os.getcwd()
    place = workplace(folder)
    if agent == "claude-code" and "project" not in place and os.environ.get("CLAUDE_PROJECT_DIR"):
        place["project"] = os.environ["CLAUDE_PROJECT_DIR"]
    report: dict[str, Any] = {
        "payload": _trimmed(payload),
        "event": options.get("--event"),
        "place": place,
        "terminal": terminal_pane(),
        "unattended": is_unattended(agent, payload),
        "attempt": os.urandom(12).hex(),
    }
    if os.environ.get(EDITOR_SESSIONS):
        report["editor_sessions"] = read_text(os.environ[EDITOR_SESSIONS]).splitlines()
    # Once a turn, since outside Linux it has to run `ps`. It lets the daemon see that the agent was killed.
    if "prompt" in payload and (process := agent_process(_PROGRAMS.get(agent, agent))):
        report["process"] = process.id
    if event in _TURN_ENDS:
        report["headless"] = is_headless(agent)
    if event in _ASKING_EVENTS:
        from .rules import rules_to_report

        report["has_permissions"] = has_permissions(agent)
        report.update(rules_to_report(agent, place.get("project", folder), folder))
    return report


def _trimmed(payload: dict[str, Any]) -> dict[str, Any]:
    """Without the bulk that the daemon has no use for."""
    kept = {key: value for key, value in payload.items() if key not in _BULKY}
    kept.update({key: _ends(kept[key], longest) for key, longest in _LONGEST.items() if key in kept})
    extra = kept.get("extra")
    if isinstance(extra, dict):
        kept["extra"] = {key: value for key, value in extra.items() if key != "conversation_history"}
    return kept


def _ends(value: Any, longest: int) -> Any:
    """A text's two ends, or those of a table's texts. Of anything nested, only whether it was there is left."""
    if isinstance(value, dict):
        return {key: bool(one) if isinstance(one, (dict, list)) else _ends(one, longest) for key, one in value.items()}
    if isinstance(value, str) and len(value) > longest:
        return f"{value[: longest // 2]}\n{value[-longest // 2 :]}"
    return [] if isinstance(value, list) else value


def _consult(agent: str, options: dict[str, str], report: dict[str, Any]) -> Any:
    """The daemon's response. A daemon that stops while it holds the request is given time to come back."""
    # With no time-out named, the shortest of the agents' own defaults that could apply.
    timeout = float(options.get("--timeout", 30 if agent in ("copilot", "cursor", "gemini", "hermes") else 600))
    deadline = time.monotonic() + timeout - min(2, timeout / 4)
    give_up_at = None
    while True:
        body = json.dumps({**report, "patience": max(deadline - time.monotonic() - 1, 0)}).encode()
        try:
            response = post(agent, body, options.get("--home"), deadline)
        except (OSError, ValueError):
            if give_up_at is None or time.monotonic() > give_up_at:
                raise
        else:
            if not isinstance(response, bytes):
                if response.get("problem"):
                    _debug(response["problem"])
                return response
            is_alone = report["unattended"] or response.endswith(AWAY)
            give_up_at = min(time.monotonic() + (_UNATTENDED_RESTART if is_alone else _RESTART), deadline)
        if time.monotonic() > deadline:
            raise TimeoutError("no reply in time")
        time.sleep(0.25)


def _debug(cause: str) -> None:
    if os.environ.get("DECISIS_DEBUG"):
        print(f"decisis hook: {cause}", file=sys.stderr)


def _printed_reply(agent: str, options: dict[str, str], text: bytes) -> str:
    try:
        if not agent.replace("-", "").isalnum():
            raise ValueError("the first argument must name an agent")
        return json.dumps(_reply(agent, options, text))
    except Exception as error:
        _debug(f"{type(error).__name__}: {error}")
        return "{}"


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        return print(__doc__)
    agent, options = arguments[0], dict(zip(arguments[1::2], arguments[2::2]))  # noqa: B905 (Python 3.8)
    try:
        for text in sys.stdin.buffer if options.get("--input") == "lines" else [sys.stdin.buffer.read()]:
            print(_printed_reply(agent, options, text), flush=True)
    except (Exception, KeyboardInterrupt) as error:
        _debug(f"{type(error).__name__}: {error}")
        print("{}")
