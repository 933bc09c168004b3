"""Copilot CLI: JSON lines of events for each session."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from profiles.agents.common import AgentFiles, Folder, LoggedPrompt, LogPosition, LogReader, PromptReader
from profiles.harvest.logs import Log, Places, Row, UnknownFormat, files_in, part, text_of
from profiles.harvest.session import LoggedCall, Session
from resolver.types.blocker import Answer

NAME = "copilot"
FOLDER = Folder("COPILOT_HOME", ".copilot")


def find(places: Places) -> Iterator[Path]:
    folders = FOLDER.to_harvest(NAME, places)
    return files_in(folders, "session-state/*/events.jsonl", "session-state/*.jsonl")


def read(log: Log) -> Iterator[Session]:
    id = log.path.parent.name if log.path.stem == "events" else None
    events = _Events(log.bookmark.reopened() if log.bookmark else log.session(id))
    for row in log.rows("data"):
        with log.row():
            events.session.place(at=row.get("timestamp"))
            if row["type"] in ("assistant.message", "tool.execution_start") and not events.is_pending:
                events.session.pause_at(log.offset)
            events.take(row["type"], part(row, "data"), is_subagent=bool(row.get("agentId")))
    if log.bad_rows and not (log.bookmark or events.session.typed or events.session.folder or events.session.dropped):
        raise UnknownFormat
    yield events.session


@dataclass
class _Events:
    session: Session
    # By request id, which is also the id that the hook knows.
    asked: dict[str, LoggedCall] = field(default_factory=dict)
    # An Esc is logged now before and now after the request that it cancels.
    cancelled: list[tuple[LoggedCall, Row]] = field(default_factory=list)
    after_escape: bool = False
    # What hooks gave as reasons to go on. Each comes back as a queued message, logged just like one that was typed.
    hook_reasons: list[str] = field(default_factory=list)

    @property
    def is_pending(self) -> bool:
        return bool(self.asked or self.cancelled or self.after_escape or any(self.hook_reasons))

    def take(self, kind: str, data: Row, *, is_subagent: bool) -> None:
        session = self.session
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = part(data, "context") or data
            session.id = str(data.get("sessionId") or session.id)
            session.place(cwd=context.get("cwd"), branch=context.get("branch"))
        elif kind == "user.message":
            self.after_escape, self.cancelled = False, []
            if self._is_from_hook(data) or is_subagent or _is_automatic(data):
                session.machine_said()
            else:
                session.person_said(text_of(data["content"]))
        elif kind == "hook.end" and (output := part(data, "output")).get("decision") == "block":
            self.hook_reasons.append(text_of(output.get("reason")).strip())
        elif kind == "assistant.message":
            session.agent_said(text_of(data.get("content")))
        elif kind == "tool.execution_start":
            session.agent_called(data["toolCallId"], data["toolName"], data.get("arguments"))
        elif kind == "tool.execution_complete":
            if (call := session.take(data["toolCallId"])) and data.get("success"):
                session.merely_ran(call)
        elif kind == "permission.requested":
            self.after_escape, self.cancelled = False, []
            self.asked[data["requestId"]] = self._call(data["permissionRequest"])._replace(id=data["requestId"])
        elif kind == "permission.completed" and (call := self.asked.pop(data["requestId"], None)):
            self._completed(call, data)
        elif kind == "abort":
            self.after_escape = data.get("reason") == "user_initiated"
            for call, completed in self.cancelled if self.after_escape else ():
                self._completed(call, completed)
            self.cancelled = []

    def _is_from_hook(self, message: Row) -> bool:
        text = text_of(message.get("content"))
        reasons = [reason for reason in self.hook_reasons if reason and reason in text]
        self.hook_reasons = [reason for reason in self.hook_reasons if reason not in reasons]
        return bool(reasons)

    def _call(self, request: Row) -> LoggedCall:
        session, id = self.session, request.get("toolCallId")
        if call := session.take(id):
            return call
        if command := request.get("fullCommandText"):
            session.agent_called(id, "bash", {"command": command, "description": request.get("intention")})
        else:
            named = {key: request[key] for key in ("fileName", "path", "url") if key in request}
            session.agent_called(id, request.get("toolName") or request["kind"], named or request.get("args"))
        return session.calls.pop(str(id))

    def _completed(self, call: LoggedCall, data: Row) -> None:
        kind = str(part(data, "result").get("kind"))
        if answer := copilot_answer(data, after_escape=self.after_escape):
            self.session.person_answered(call, answer)
        elif kind == "cancelled":
            self.cancelled.append((call, data))
        else:
            self.session.not_by_a_person(call, is_refusal=not kind.startswith("approved"))


def _is_automatic(message: Row) -> bool:
    return message.get("source") not in (None, "user") or bool(message.get("isAutopilotContinuation"))


def _is_log_of(path: Path, session: str) -> bool:
    return path.parts == ("session-state", session, "events.jsonl")


def _prompt(row: Row, _session: str, position: LogPosition) -> LoggedPrompt | None:
    """The prompt of `copilot -p` is logged just like one that was typed, so none is proved."""
    data = part(row, "data")
    if row.get("type") == "session.mode_changed":
        position.planning = data.get("newMode") == "plan"
    if row.get("type") != "user.message" or row.get("agentId") or _is_automatic(data):
        return None
    if "agentMode" in data:
        position.planning = data["agentMode"] == "plan"
    return LoggedPrompt(text_of(data.get("content")), by_a_person=False)


def copilot_answer(completed: Row, *, after_escape: bool) -> Answer | None:
    """The answer that a row proves a person gave, or None. `completed` is the data of a `permission.completed` row."""
    result = completed.get("result") or {}
    kind = str(result.get("kind"))
    if completed.get("decisionSource") != "human_response":
        return Answer(answer="skip") if kind == "cancelled" and after_escape else None
    return Answer(answer="approve" if kind.startswith("approved") else "skip", reason=result.get("feedback") or None)


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    prompts=PromptReader(_is_log_of, _prompt, proves=False),
    instructions=(FOLDER, "copilot-instructions.md"),
    memory=lambda places: files_in(FOLDER.to_harvest(NAME, places), "copilot-instructions.md"),
    project_memory=(".github/copilot-instructions.md", ".github/instructions/*.instructions.md"),
)
