"""What in an agent's log proves that a person answered its dialog."""

from typing import Any

from resolver.types.blocker import Answer

Row = dict[str, Any]
_REFUSED = "The user doesn't want to proceed with this tool use"
_SAID = "the user said:\n"
# From this version on, a refusal by a person says so.
_NAMES_THE_PERSON = (2, 1, 358)


def text_of(content: Any) -> str:
    """A message's content is a string, or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(b["text"] for b in content if isinstance(b, dict) and isinstance(b.get("text"), str))
    return content if isinstance(content, str) else ""


def claude_answer(row: Row, result: Row) -> Answer | None:
    """`result` is the `tool_result` block of `row`."""
    # Under the SDK, a program's answer is logged as the user's.
    if str(row.get("entrypoint")).startswith("sdk"):
        return None
    decision, text = row.get("permissionDecision") or {}, text_of(result.get("content"))
    if decision:
        if not str(decision.get("source")).startswith("user_"):
            return None
        if decision.get("decision") == "accept":
            return Answer(answer="approve", reason=text_of(row["message"]["content"]).strip() or None)
    elif not (result.get("is_error") and text.startswith(_REFUSED)):
        return None
    elif not row.get("toolDenialByPerson") and _version(row) >= _NAMES_THE_PERSON:
        return None  # a hook's "deny and stop" reads the same
    said = row.get("userFeedback") or text.partition(_SAID)[2]
    return Answer(answer="skip", reason=said.strip() or None)


def _version(row: Row) -> tuple[int, ...]:
    parts = str(row.get("version")).split(".")
    return tuple(int(part) for part in parts) if all(map(str.isdecimal, parts)) else _NAMES_THE_PERSON


def copilot_answer(completed: Row, *, after_escape: bool) -> Answer | None:
    """`completed` is the data of a `permission.completed` row."""
    result = completed.get("result") or {}
    kind = str(result.get("kind"))
    if completed.get("decisionSource") != "human_response":
        return Answer(answer="skip") if kind == "cancelled" and after_escape else None
    return Answer(answer="approve" if kind.startswith("approved") else "skip", reason=result.get("feedback") or None)


def codex_asks_a_person(meta: Row, turn: Row) -> bool:
    """Given the payloads of a session's `session_meta` row and of a `turn_context` row."""
    is_interactive = meta.get("source") in ("cli", "vscode")
    return (
        is_interactive and turn.get("approvals_reviewer", "user") == "user" and turn.get("approval_policy") != "never"
    )
