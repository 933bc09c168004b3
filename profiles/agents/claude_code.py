"""Claude Code: JSON lines, one file for each session and subagent."""

from collections.abc import Iterator
from pathlib import Path

from profiles.agents.common import AgentFiles, Folder, LoggedPrompt, LogPosition, LogReader, PromptReader
from profiles.calls import question_fields
from profiles.harvest.logs import Log, Places, Row, UnknownFormat, files_in, objects, part, text_of
from profiles.harvest.session import Decision, LoggedCall, Mode, Session
from resolver.types.blocker import Answer

NAME = "claude-code"
FOLDER = Folder("CLAUDE_CONFIG_DIR", ".claude")
_REFUSED = "The user doesn't want to proceed with this tool use"
_SAID = "the user said:\n"
_YES = Answer(answer="approve", reason=None)
# From this version on, a refusal by a person says so.
_NAMES_THE_PERSON = (2, 1, 358)
# Agreeing to one plan says nothing about the next.
_PLANS = ("ExitPlanMode", "EnterPlanMode", "exit_plan_mode")
_MODES: dict[str, Mode] = {"default": "asks", "manual": "asks", "acceptEdits": "accepts edits", "plan": "plan"}
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary", "isVisibleInTranscriptOnly", "hookText")
_KNOWN = ("user", "assistant", "attachment", "system", "summary", "file-history-snapshot", "queue-operation")


def find(places: Places) -> Iterator[Path]:
    return files_in(FOLDER.to_harvest(NAME, places), "projects/**/*.jsonl")


def read(log: Log) -> Iterator[Session]:
    sessions: dict[str, Session] = {}
    id, hooked, is_known = log.path.stem, set[str](), None
    # The calls so far, and those whose hook was logged before them, which reading on from a later row would miss.
    called, awaited = set[str](), set[str]()
    if log.bookmark:
        id = log.bookmark.session
        sessions[id] = log.bookmark.reopened()
    for row in log.rows("type"):
        is_known = is_known or row["type"] in _KNOWN or "sessionId" in row
        if row["type"] not in ("user", "assistant", "attachment"):
            continue
        with log.row():
            previous, id = id, str(row.get("sessionId") or id)
            if previous != id and previous in sessions:
                sessions[previous].drop_pauses()
            session = sessions.get(id) or sessions.setdefault(id, log.session(id))
            session.place(at=row.get("timestamp"), cwd=row.get("cwd"), branch=row.get("gitBranch"))
            if mode := row.get("permissionMode"):
                session.mode = _MODES.get(str(mode), "never asks")
            if row.get("entrypoint"):
                session.is_automated = row["entrypoint"].startswith("sdk")
            if row["type"] == "assistant":
                session.pause_at(None if awaited else log.offset)
                _assistant(session, row["message"]["content"])
                called.update(session.calls)
                awaited.difference_update(session.calls)
            elif row["type"] == "user":
                _user(session, row, hooked)
            elif (attached := row["attachment"])["type"] == "hook_permission_decision":
                hooked.add(attached["toolUseID"])
                awaited |= {attached["toolUseID"]} - called
            elif attached["type"] == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
                _typed(session, row | attached, text_of(attached.get("prompt")))
    if is_known is False:
        raise UnknownFormat
    yield from sessions.values()


def _assistant(session: Session, content: object) -> None:
    session.agent_said(text_of(content))
    for block in objects(content):
        if block.get("type") == "tool_use":
            session.agent_called(block.get("id"), block["name"], block.get("input"))


def _user(session: Session, row: Row, hooked: set[str]) -> None:
    content = row["message"]["content"]
    results = [block for block in objects(content) if block.get("type") == "tool_result"]
    if not results:
        return _typed(session, row, text_of(content))
    for result in results:
        if not (call := session.take(result.get("tool_use_id"))):
            continue
        source, answer = part(row, "permissionDecision").get("source"), claude_answer(row, result)
        if call.tool in _PLANS and not result.get("is_error"):
            session.mode = "plan" if call.tool == "EnterPlanMode" else "unknown"
        # The person's Yes can beat a slow hook, and the log then names them.
        if answer and (source or row.get("toolDenialByPerson") or call.id not in hooked):
            _answered(session, call, answer, row)
        elif answer or row.get("toolDenialKind") or source == "hook" or call.id in hooked:
            session.not_by_a_person(call, is_refusal=bool(result.get("is_error")))
        elif call.tool in (*_PLANS, "AskUserQuestion"):
            continue  # the person's own turn, which is no routine
        elif not result.get("is_error") or "Exit code" in text_of(result.get("content"))[:20]:
            session.merely_ran(call._replace(was_let_through=source == "config"))


def _answered(session: Session, call: LoggedCall, answer: Answer, row: Row) -> None:
    if call.tool in _PLANS:
        return session.person_remarked(call, answer.reason)
    if call.tool != "AskUserQuestion":
        return session.person_answered(call, answer)
    for number, question in enumerate(call.arguments["questions"]):
        request, given = question_fields(question), answer
        if answer.answer == "approve":
            if not (chosen := part(row, "toolUseResult", "answers").get(question["question"])):
                continue
            options = request["options"] or ()
            choices = [chosen] if chosen in options else chosen.split(", ")
            if not set(choices) <= set(options):
                # Their own words are none of the options, and cannot be given again as a choice.
                session.agent_said(question["question"])
                session.person_said(chosen)
                continue
            given = Answer(answer="approve", choices=choices)
        session.decisions.append(Decision(call, request, given, session.now, number))
    session.person_remarked(call, answer.reason)


def _typed(session: Session, row: Row, text: str) -> None:
    if _is_inserted(row) or row.get("promptSource") == "sdk":
        session.machine_said()
    else:
        session.person_said(text)


def _is_inserted(row: Row) -> bool:
    """Whether Claude Code, a hook or a parent agent wrote a row in the user's role."""
    is_machine = part(row, "origin").get("kind", "human") != "human" or row.get("promptSource") == "system"
    return is_machine or any(row.get(mark) for mark in _NOT_TYPED) or row.get("userType") not in (None, "external")


def _is_log_of(path: Path, session: str) -> bool:
    return path.parts[::2] == ("projects", f"{session}.jsonl") and len(path.parts) == 3


def _prompt(row: Row, session: str, _position: LogPosition) -> LoggedPrompt | None:
    attached, content = part(row, "attachment"), part(row, "message").get("content")
    if attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
        row, content = row | attached, attached.get("prompt")
    elif row.get("type") != "user" or any(block.get("type") == "tool_result" for block in objects(content)):
        return None
    text = text_of(content)
    if _is_inserted(row) or text.startswith("[Request interrupted"):
        return None
    is_headless = row.get("promptSource") == "sdk" or str(row.get("entrypoint")).startswith("sdk")
    return LoggedPrompt(text, bool(part(row, "origin")) and not is_headless and row.get("sessionId") == session)


def claude_answer(row: Row, result: Row) -> Answer | None:
    """The answer that a row proves a person gave, or None. `result` is the `tool_result` block of `row`."""
    # Under the SDK, a program's answer is logged as the user's.
    if str(row.get("entrypoint")).startswith("sdk"):
        return None
    if decision := row.get("permissionDecision"):
        if not str(decision.get("source")).startswith("user_"):
            return None
        if decision.get("decision") == "accept":
            reason = text_of(row["message"]["content"]).strip()
            return Answer(answer="approve", reason=reason) if reason else _YES
    elif not (result.get("is_error") and text_of(result.get("content")).startswith(_REFUSED)):
        return None
    elif not row.get("toolDenialByPerson") and _version(row) >= _NAMES_THE_PERSON:
        return None  # a hook's "deny and stop" reads the same
    said = row.get("userFeedback") or text_of(result.get("content")).partition(_SAID)[2]
    return Answer(answer="skip", reason=said.strip() or None)


def _version(row: Row) -> tuple[int, ...]:
    parts = str(row.get("version")).split(".")
    return tuple(int(part) for part in parts) if all(map(str.isdecimal, parts)) else _NAMES_THE_PERSON


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    prompts=PromptReader(_is_log_of, _prompt),
    instructions=(FOLDER, "CLAUDE.md"),
    project_instructions="CLAUDE.md",
    memory=lambda places: files_in(FOLDER.to_harvest(NAME, places), "CLAUDE.md", "rules/**/*.md"),
    project_memory=("CLAUDE.md", "CLAUDE.local.md", f"{FOLDER.usual}/CLAUDE.md", f"{FOLDER.usual}/rules/**/*.md"),
)
