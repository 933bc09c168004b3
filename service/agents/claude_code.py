"""Claude Code."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from profiles.calls import call_fields, fingerprint, question_fields
from profiles.proof import claude_answer
from service.agents.common.adapter import (
    Adapter,
    Event,
    Json,
    LoggedAnswer,
    Outcome,
    PermissionRequest,
    PostToolUse,
    PreToolUse,
    Report,
    TurnEnd,
)

# Agreeing to one plan says nothing about the next.
_PLANS = ("ExitPlanMode", "EnterPlanMode")
# Cursor, Copilot and Grok also load Claude Code's settings, and have hooks of their own.
_OTHER_AGENTS = ("cursor_version", "conversation_id", "hookEventName", "hookName", "sessionId", "timestamp", "turn_id")
_ON_FAILURE = {
    "approve": "The user accepts this step as it stands. Stop retrying it, and go on.",
    "defer": "This step keeps failing in the same way, and the user has been told. Turn to other work for now.",
}


def permission_reply(decision: Json) -> Json:
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}


class ClaudeCode(Adapter):
    name = "claude-code"
    folder = ("CLAUDE_CONFIG_DIR", ".claude")
    guard_events = ("PreToolUse",)

    def read(self, report: Report) -> Event | None:
        payload = report.payload
        if any(key in payload for key in _OTHER_AGENTS):
            return None
        event, session = payload["hook_event_name"], payload.get("session_id") or ""
        if event in ("Stop", "UserPromptSubmit", "SessionEnd"):
            return TurnEnd(session, with_subagents=event == "SessionEnd")
        if event not in ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"):
            return None
        tool, arguments, subagent = payload["tool_name"], payload.get("tool_input"), payload.get("agent_id")
        if tool in _PLANS:
            return None
        call, request = fingerprint(tool, arguments), call_fields(tool, arguments)
        if event in ("PostToolUse", "PostToolUseFailure"):
            error = None if payload.get("is_interrupt") else payload.get("error")
            return PostToolUse(session, call, payload.get("tool_use_id"), request, error, subagent)
        if event == "PreToolUse" and tool != "AskUserQuestion":
            return PreToolUse(session, request, prompt_is_hooked=True, subagent=subagent)
        if event != "PermissionRequest":
            return None
        requests = (
            [*map(question_fields, payload["tool_input"]["questions"])] if tool == "AskUserQuestion" else [request]
        )
        log = Path(path) if (path := payload.get("transcript_path")) else None
        if log and subagent:
            log = log.with_suffix("") / "subagents" / f"agent-{subagent}.jsonl"
        return PermissionRequest(session, call, requests, has_dialog=not subagent, log=log, subagent=subagent)

    def reply(self, report: Report, outcome: Outcome) -> Json:
        event, arguments = report.payload["hook_event_name"], report.payload.get("tool_input") or {}
        if event == "PreToolUse":
            decision = {"ask": "ask", "approve": "allow"}.get(outcome.answer, "deny")
            fields = {"permissionDecision": decision, "permissionDecisionReason": outcome.message}
            return {"hookSpecificOutput": {"hookEventName": event, **fields}}
        if event == "PostToolUseFailure":
            if outcome.answer == "takeover":
                return {"continue": False, "stopReason": outcome.message}
            note = outcome.message if outcome.answer != "defer" else ""
            context = f"{_ON_FAILURE.get(outcome.answer, '')} {note}".strip()
            return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}
        if outcome.answer != "approve":
            stop = {"interrupt": True} if outcome.answer == "takeover" else {}
            return permission_reply({"behavior": "deny", "message": outcome.message, **stop})
        if report.payload["tool_name"] != "AskUserQuestion":
            return permission_reply({"behavior": "allow"})
        pairs = zip(arguments["questions"], outcome.choices, strict=True)
        answers = {question["question"]: ", ".join(choices) for question, choices in pairs}
        return permission_reply({"behavior": "allow", "updatedInput": {**arguments, "answers": answers}})

    def answers_in_log(self, earlier: Iterable[Json], later: Iterable[Json]) -> Iterator[LoggedAnswer]:
        calls: dict[str, str] = {}
        for is_new, rows in ((False, earlier), (True, later)):
            for row in rows:
                if is_new and row.get("type") == "call-started":
                    yield LoggedAnswer(fingerprint(row["name"], row["input"]), row["toolUseId"])
                content = (row.get("message") or {}).get("content")
                for block in content if isinstance(content, list) else ():
                    if block.get("type") == "tool_use":
                        calls[block["id"]] = fingerprint(block["name"], block["input"])
                    elif is_new and block.get("tool_use_id") in calls and (answer := claude_answer(row, block)):
                        result = row.get("toolUseResult")
                        choices = result.get("answers") if isinstance(result, dict) else None
                        yield LoggedAnswer(calls[block["tool_use_id"]], block["tool_use_id"], answer, choices or {})
