"""The hook's own replies at a guard event, where an empty reply may let the call run unasked."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAY_BE_DENIED = (
    "One of the user's deny policies may cover this call, or a policy file cannot be read, and a prompt would lift "
    "that denial. Do not do it another way. Leave this step to the user."
)
_NOBODY_TO_ASK = "Nobody is at this terminal to ask. Leave this step to the user, or try it in a plainer form."


def asking(agent: str, reason: str, *, unattended: bool) -> dict[str, Any]:
    """The reply that makes the agent ask its person."""
    if agent == "claude-code":
        decision = {"permissionDecision": "ask", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
    if agent == "cursor":
        return {"permission": "ask", "user_message": reason, "agent_message": reason}
    if unattended:
        # Headless, Gemini would wait for ever for the answer.
        return {"decision": "deny", "reason": f"{reason} {_NOBODY_TO_ASK}"}
    return {"decision": "ask", "reason": reason}


def within_policies(reply: dict[str, Any], payload: dict[str, Any], cwd: str) -> dict[str, Any]:
    """Gemini lets a hook's ask replace a policy's denial, so it is sent only where no denial can apply."""
    from .rules.gemini import denial

    arguments = payload.get("tool_input")
    found = denial(str(payload.get("tool_name")), arguments if isinstance(arguments, dict) else {}, cwd)
    if found == "certain":
        return {}
    if found == "possible":
        return {"decision": "deny", "reason": f"{reply['reason']} {_MAY_BE_DENIED}"}
    # Its dialog shows this field, and not the reason.
    return {**reply, "systemMessage": reply["reason"]}


def off_notice(agent: str, payload: dict[str, Any], home: str, cause: Exception) -> dict[str, Any]:
    """Tells the person, once a session, that the guard is off. It decides nothing."""
    import hashlib
    import tempfile

    session = ascii((home, agent, payload.get("session_id") or payload.get("conversation_id")))
    try:
        mark = os.path.join(tempfile.gettempdir(), f"decisis-off-{hashlib.sha256(session.encode()).hexdigest()[:24]}")
        os.close(os.open(mark, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return {}
    except OSError:
        pass  # Saying it again is better than never.
    notice = f"Decisis's guard is off, and calls under a hard rule are not stopped ({cause}). Run `decisis doctor`."
    return {"user_message" if agent == "cursor" else "systemMessage": notice}
