"""OpenCode, through the plugin that `decisis connect opencode` installs."""

import posixpath

from profiles.calls import call_fields, question_fields
from service.agents.common.adapter import Adapter, Event, Json, Outcome, PermissionRequest, PostToolUse, Report


class OpenCode(Adapter):
    name = "opencode"

    def read(self, report: Report) -> Event | None:
        event, asked = report.payload.get("type") or report.event, report.payload.get("properties") or report.payload
        session = asked.get("sessionID") or ""
        if "requestID" in asked:
            # A person's reply reads like any plugin's, so it closes the request and teaches nothing.
            return PostToolUse(session, asked["requestID"])
        if event in ("question.asked", None) and "questions" in asked:
            return PermissionRequest(session, asked["id"], [*map(question_fields, asked["questions"])], has_dialog=True)
        # `doom_loop` asks whether to repeat a call yet again, which no earlier answer should settle.
        if event in ("permission.asked", None) and asked["permission"] != "doom_loop":
            return PermissionRequest(session, asked["id"], [_request(asked, report)], has_dialog=True)
        return None

    def reply(self, report: Report, outcome: Outcome) -> Json:
        if outcome.answer != "approve":
            return {"reply": "reject", "message": outcome.message, "stop": outcome.answer == "takeover"}
        asked = report.payload.get("properties") or report.payload
        return {"answers": outcome.choices} if "questions" in asked else {"reply": "once"}


def _request(asked: Json, report: Report) -> Json:
    kind, patterns, details = asked["permission"], asked.get("patterns") or [], asked.get("metadata") or {}
    if kind == "bash":
        # The event leaves out the folder, so the plugin adds it from the call.
        command = details.get("command") or "\n".join(patterns)
        return call_fields(kind, {"command": command, "workdir": report.payload.get("workdir")})
    if kind in ("edit", "read"):
        # Patterns are relative to the worktree, and a patch has one for each file.
        root = report.place.get("project", "/")
        file = details.get("filepath") if len(patterns) < 2 else None
        paths = [file] if file and file.startswith("/") else [posixpath.join(root, path) for path in patterns]
        return {"tool": kind, "target": paths, "context": details.get("diff")}
    return {
        "tool": kind,
        "summary": kind,
        "target": [p for p in patterns if p != "*"] or None,
        "input": details or None,
    }
