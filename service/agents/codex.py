"""Codex. Its dialog is hidden while a hook runs, and it cannot be stopped from one."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from profiles.calls import call_fields, fingerprint
from profiles.proof import codex_asks_a_person
from resolver.types.blocker import Answer
from service.agents.claude_code import permission_reply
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

# A request to reach a host arrives as the command that wants it, with this description.
_NETWORK = re.compile(r"network-access (.+)", re.DOTALL)


class Codex(Adapter):
    name = "codex"
    folder = ("CODEX_HOME", ".codex")

    def read(self, report: Report) -> Event | None:
        payload = report.payload
        event, session = payload["hook_event_name"], payload.get("session_id") or ""
        if event in ("Stop", "Interrupt", "UserPromptSubmit"):
            return TurnEnd(session)
        if event not in ("PermissionRequest", "PostToolUse"):
            return None
        tool, arguments = payload["tool_name"], payload.get("tool_input")
        call, request, subagent = fingerprint(tool, arguments), call_fields(tool, arguments), payload.get("agent_id")
        if event == "PostToolUse":
            return PostToolUse(session, call, payload.get("tool_use_id"), subagent=subagent)
        if "command" in request and (network := _NETWORK.fullmatch(request.get("summary", ""))):
            # The command already runs, and ends whatever the answer, so its log proves nothing.
            address = network[1] if "://" in network[1] else f"tcp://{network[1]}"
            request |= {"tool": "network_access", "target": address}
            return PermissionRequest(session, call, [request], has_dialog=False, subagent=subagent)
        log = Path(path) if (path := payload.get("transcript_path")) else None
        return PermissionRequest(session, call, [request], has_dialog=False, log=log, subagent=subagent)

    def reply(self, report: Report, outcome: Outcome) -> Json:
        if outcome.answer == "approve":
            return permission_reply({"behavior": "allow"})
        return permission_reply({"behavior": "deny", "message": outcome.message})

    def answers_in_log(self, earlier: Iterable[Json], later: Iterable[Json]) -> Iterator[LoggedAnswer]:
        earlier, later = list(earlier), list(later)
        for row in later if self.ran_proves_approval([*earlier, *later]) else ():
            item = row["payload"].get("item") or {}
            if item.get("type") == "CommandExecution" and item.get("status") == "declined":
                yield LoggedAnswer(
                    fingerprint("Bash", {"command": item["command"][-1]}), item["id"], Answer(answer="skip")
                )

    def ran_proves_approval(self, rows: Iterable[Json]) -> bool:
        latest = {row.get("type"): row.get("payload") for row in rows}
        meta, turn = latest.get("session_meta"), latest.get("turn_context")
        return bool(meta and turn and codex_asks_a_person(meta, turn))
