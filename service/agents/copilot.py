"""Copilot CLI. Its hook runs before its own rules, and its dialog is hidden meanwhile."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from profiles.calls import call_fields, fingerprint
from profiles.proof import copilot_answer
from service.agents.common.adapter import (
    Adapter,
    Event,
    Json,
    LoggedAnswer,
    Outcome,
    PermissionRequest,
    PostToolUse,
    Report,
    TurnEnd,
)


class Copilot(Adapter):
    name = "copilot"
    folder = ("COPILOT_HOME", ".copilot")

    def read(self, report: Report) -> Event | None:
        payload = report.payload
        event, session = report.event or payload.get("hookName"), payload.get("sessionId") or ""
        if event in ("agentStop", "sessionEnd"):
            return TurnEnd(session)
        if event not in ("permissionRequest", "postToolUse"):
            return None
        tool, arguments = payload["toolName"], payload.get("toolInput") or payload.get("toolArgs")
        if isinstance(arguments, str) and arguments.startswith("{"):
            arguments = json.loads(arguments)
        call = _fingerprint(tool, arguments)
        if event == "postToolUse":
            return PostToolUse(session, call)
        # Relative, so that it is looked for in each folder that Copilot is known to use.
        log = Path("session-state", session, "events.jsonl")
        return PermissionRequest(
            session, call, [call_fields(tool, arguments)], has_dialog=False, log=log, maybe_unasked=True
        )

    def reply(self, report: Report, outcome: Outcome) -> Json:
        if outcome.answer == "approve":
            return {"behavior": "allow"}
        return {"behavior": "deny", "message": outcome.message} | (
            {"interrupt": True} if outcome.answer == "takeover" else {}
        )

    def answers_in_log(self, earlier: Iterable[Json], later: Iterable[Json]) -> Iterator[LoggedAnswer]:
        asked: dict[str, Json] = {}
        after_escape = False
        closed: list[Json] = []
        for is_new, rows in ((False, earlier), (True, later)):
            for row in rows:
                data = row.get("data") or {}
                if row["type"] == "permission.requested":
                    asked[data["requestId"]], after_escape, closed = data["permissionRequest"], False, []
                elif row["type"] == "user.message":
                    after_escape, closed = False, []
                elif row["type"] == "abort":
                    after_escape = data.get("reason") == "user_initiated"
                elif is_new and row["type"] == "permission.completed" and data["requestId"] in asked:
                    closed.append(data)
                # An Esc is logged now before and now after the request that it cancels.
                for completed in list(closed):
                    if answer := copilot_answer(completed, after_escape=after_escape):
                        closed.remove(completed)
                        yield LoggedAnswer(_logged_call(asked[completed["requestId"]]), completed["requestId"], answer)


def _logged_call(request: Json) -> str:
    command = request.get("fullCommandText")
    return _fingerprint("bash", {"command": command}) if command else _fingerprint("", request)


def _fingerprint(tool: str, arguments: object) -> str:
    """Its events and its log have different names for one tool, so a file or address stands for the call."""
    target = call_fields(tool, arguments).get("target")
    return fingerprint("", {"path": str(target)}) if target else fingerprint(tool, arguments)
