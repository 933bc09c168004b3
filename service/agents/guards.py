"""Agents whose hooks cannot safely approve. Decisis repeats settled refusals there, and forces a prompt if it can."""

import json

from profiles.calls import call_fields
from service.agents.common.adapter import Adapter, Event, Json, Outcome, PreToolUse, Report


class Gemini(Adapter):
    name = "gemini"
    guard_events = ("BeforeTool",)

    def read(self, report: Report) -> Event | None:
        payload = report.payload
        if payload["hook_event_name"] not in self.guard_events:
            return None
        return PreToolUse(payload.get("session_id") or "", call_fields(payload["tool_name"], payload.get("tool_input")))

    def reply(self, report: Report, outcome: Outcome) -> Json:
        return {"decision": "ask" if outcome.answer == "ask" else "deny", "reason": outcome.message}


class Cursor(Adapter):
    name = "cursor"
    guard_events = ("beforeShellExecution", "beforeMCPExecution")

    def read(self, report: Report) -> Event | None:
        payload = report.payload
        event, session = payload["hook_event_name"], payload.get("conversation_id") or ""
        if event == "beforeShellExecution":
            return PreToolUse(session, {"tool": "shell", "command": payload["command"]})
        if event != "beforeMCPExecution":
            return None
        arguments = payload.get("tool_input") or {}
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        return PreToolUse(session, call_fields(f"mcp__cursor__{payload['tool_name']}", arguments))

    def reply(self, report: Report, outcome: Outcome) -> Json:
        permission = "ask" if outcome.answer == "ask" else "deny"
        return {"permission": permission, "user_message": outcome.message, "agent_message": outcome.message}


class Hermes(Adapter):
    name = "hermes"
    guard_events = ("pre_tool_call",)

    def read(self, report: Report) -> Event | None:
        payload = report.payload
        if payload["hook_event_name"] not in self.guard_events:
            return None
        return PreToolUse(payload.get("session_id") or "", call_fields(payload["tool_name"], payload.get("tool_input")))

    def reply(self, report: Report, outcome: Outcome) -> Json:
        return {} if outcome.answer == "ask" else {"action": "block", "message": outcome.message}
