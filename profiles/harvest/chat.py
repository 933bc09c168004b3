"""Messages in the shape that most chat APIs share, which several readers meet."""

from collections.abc import Callable
from typing import Any

from profiles.harvest.logs import Row, objects, parsed, part, text_of
from profiles.harvest.session import Session
from resolver.types.blocker import Answer

_PERSON = ("user", "human")
_AGENT = ("assistant", "model", "gemini", "agent", "ai")


def content_of(row: Row) -> Any:
    content = next((row[key] for key in ("content", "message", "text", "parts") if row.get(key)), None)
    return content_of(content) if isinstance(content, dict) else content


def take_message(session: Session, row: Row, is_refusal: Callable[[str], bool] | None = None) -> None:
    """`is_refusal` knows a tool's result that a person's No leaves. Without it, results are not looked at."""
    role, content = str(row.get("role") or row.get("type")).lower(), content_of(row)
    session.place(at=row.get("timestamp") or row.get("created_at") or row.get("at"), cwd=row.get("cwd"))
    if role in _PERSON:
        session.person_said(text_of(content))
    elif role in _AGENT:
        session.agent_said(text_of(content))
        for block in objects(content):
            if block.get("type") in ("tool_use", "tool_call"):
                session.agent_called(block.get("id"), block.get("name"), block.get("input"))
        for asked in objects(row.get("tool_calls")):
            function = part(asked, "function") or asked
            session.agent_called(asked.get("id"), function.get("name"), function.get("arguments"))
    elif is_refusal and role in ("tool", "tool_result") and (call := session.take(row.get("tool_call_id"))):
        # Only how a result begins counts: a command's output can hold any words.
        result = text_of(content)
        result = str(parsed(result).get("error") or result).lstrip()
        if is_refusal(result) and not session.is_automated:
            session.person_answered(call, Answer(answer="skip"))
        elif is_refusal(result) or result.lower().startswith(("blocked", "denied", "error", "hook")):
            session.not_by_a_person(call, is_refusal=True)
        else:
            session.merely_ran(call)
