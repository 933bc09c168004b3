"""Codex: a rollout of JSON lines for each session. A plain Yes leaves no record."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from profiles.agents.common import AgentFiles, Folder, LoggedPrompt, LogPosition, LogReader, PromptReader
from profiles.harvest.logs import Log, Places, Row, UnreadableFile, files_in, part, text_of
from profiles.harvest.session import LoggedCall, Session
from profiles.harvest.typed import own_words
from resolver.types.blocker import Answer

NAME = "codex"
FOLDER = Folder("CODEX_HOME", ".codex")
_ABORTED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted by user(?: after [\d.]+s)?\s*")
_REJECTED = re.compile(r'(?:\w+ failed[^\n]*Rejected\(\\?")?(?:exec command |patch )?rejected by user[\\")} ]*\s*')
_BLOCKED = re.compile(r"\w+ failed|Command blocked|approval policy|patch rejected")
_SAVED = "Approved command prefix saved:"
_REPEATED_WITHIN = 1


def find(places: Places) -> Iterator[Path]:
    folders = FOLDER.to_harvest(NAME, places)
    return files_in(folders, "sessions/**/*.jsonl", "archived_sessions/**/*.jsonl", "*sessions/**/*.jsonl.zst")


def read(log: Log) -> Iterator[Session]:
    if log.path.suffix == ".zst":
        raise UnreadableFile("it is compressed; `zstd -d` makes it readable")
    rollout = _Rollout(log, log.session())
    if log.bookmark:
        for row in log.earlier_rows():
            with log.row():
                rollout.take(row["type"], row["payload"])
        rollout.session, rollout.in_user_role = log.bookmark.reopened(), 0
        rollout.awaited.clear()
    for row in log.rows("payload"):
        with log.row():
            rollout.session.place(at=row.get("timestamp"))
            rollout.take(row["type"], row["payload"])
    rollout.settle()
    rollout.session.machine_said(max(rollout.in_user_role, 0))
    yield rollout.session


@dataclass
class _Rollout:
    log: Log
    session: Session
    meta: Row = field(default_factory=dict)
    turn: Row = field(default_factory=dict)
    # How each call's item ended. Only newer versions log items.
    statuses: dict[str, str] = field(default_factory=dict)
    logs_items: bool = False
    # What the model got in the user's role, less what the person is logged as having typed.
    in_user_role: int = 0
    # The calls that have just run. An "always" is logged after its call.
    latest: list[LoggedCall] = field(default_factory=list)
    prefixes: list[list[str]] = field(default_factory=list)
    # The offsets of the rows that gave `meta`, `turn`, `logs_items` and each prefix.
    sources: dict[str, int | None] = field(default_factory=dict)
    # The calls so far, and those of this turn whose status was logged first, which reading on later would miss.
    called: set[str] = field(default_factory=set)
    awaited: set[str] = field(default_factory=set)

    def take(self, kind: str, payload: Row) -> None:
        session, item = self.session, part(payload, "item")
        match kind, payload.get("type"):
            # A fork repeats its parent's row after its own.
            case "session_meta", _ if not self.meta:
                self.meta, session.id = payload, str(payload.get("id") or session.id)
                self.sources["meta"] = self.log.offset
                session.place(cwd=payload.get("cwd"), branch=part(payload, "git").get("branch"))
                session.is_automated = _is_automated(payload)
            case "turn_context", _:
                self.turn, self.sources["turn"] = payload, self.log.offset
                session.place(cwd=payload.get("cwd"))
            case "event_msg", "user_message":
                self._typed(payload["message"])
            case "event_msg", "item_completed":
                self.logs_items = True
                self.sources.setdefault("items", self.log.offset)
                if item["type"] == "UserMessage":
                    self._typed(text_of(item["content"]))
                elif "status" in item:
                    self._note_status(item["id"], item["status"])
            case "event_msg", "exec_command_begin" | "exec_command_end":
                self._note_status(payload["call_id"], payload.get("status") or "started")
            case "response_item", "message" if payload.get("role") == "assistant":
                self._pause()
                session.agent_said(text_of(payload["content"]))
            case "response_item", "message" if payload.get("role") == "user":
                self.in_user_role += 1
            case "response_item", "message" if payload.get("role") == "developer":
                self._saved(text_of(payload["content"]))
            case "response_item", "function_call" | "custom_tool_call":
                self.settle()
                self._pause()
                call = session.agent_called(
                    payload["call_id"], payload["name"], payload.get("arguments", payload.get("input"))
                )
                self.called.add(call.id)
                self.awaited.discard(call.id)
                if isinstance(folder := part(call.arguments).get("workdir"), str) and Path(folder).is_absolute():
                    session.calls[call.id] = call._replace(cwd=folder)
            case "response_item", "function_call_output" | "custom_tool_call_output":
                if taken := session.take(payload["call_id"]):
                    self._result(taken, text_of(payload.get("output")))

    def settle(self) -> None:
        for call in self.latest:
            self.session.merely_ran(call)
        self.latest.clear()

    def _pause(self) -> None:
        session = self.session
        may_repeat = session.typed and session.now - session.typed[-1].at < _REPEATED_WITHIN
        if self.meta and not (self.latest or self.awaited or may_repeat):
            session.pause_at(self.log.offset, tuple(sorted({at for at in self.sources.values() if at is not None})))

    def _note_status(self, id: str, status: str) -> None:
        self.statuses[id] = status
        if id not in self.called:
            self.awaited.add(id)

    def _typed(self, text: str) -> None:
        self.awaited.clear()
        self.in_user_role -= 1
        # Some versions log a message in both ways.
        last = self.session.typed[-1] if self.session.typed else None
        if not (last and last.text == own_words(text) and self.session.now - last.at < _REPEATED_WITHIN):
            self.session.person_said(text)

    def _result(self, call: LoggedCall, output: str) -> None:
        is_aborted, is_rejected = _ABORTED.fullmatch(output), _REJECTED.fullmatch(output)
        if (is_rejected or (is_aborted and self._was_in_dialog(call))) and codex_asks_a_person(self.meta, self.turn):
            self.session.person_answered(call, Answer(answer="skip"))
        elif is_aborted or is_rejected or _BLOCKED.match(output):
            self.session.not_by_a_person(call, is_refusal=True)
        else:
            self.latest.append(call)

    def _was_in_dialog(self, call: LoggedCall) -> bool:
        """Esc on a command that is running leaves the same words as a No."""
        if self.logs_items or call.id in self.statuses:
            return self.statuses.get(call.id) == "declined"
        given = part(call.arguments)
        asks = given.get("sandbox_permissions") == "require_escalated" or given.get("with_escalated_permissions")
        asks = asks or call.tool == "apply_patch" or self.turn.get("approval_policy") == "untrusted"
        return bool(asks) and not any(_begins(call, one) for one in self.prefixes)

    def _saved(self, text: str) -> None:
        if not text.startswith(_SAVED):
            return
        for line in text.splitlines()[1:]:
            if line.startswith("- [") and (prefix := json.loads(line[2:])) not in self.prefixes:
                self.prefixes.append(prefix)
                self.sources[line] = self.log.offset
                call = next((call for call in self.latest if _begins(call, prefix)), None)
                if call and codex_asks_a_person(self.meta, self.turn):
                    self.latest.remove(call)
                    self.session.person_answered(call, Answer(answer="approve"))


def _begins(call: LoggedCall, prefix: list[str]) -> bool:
    """Whether one of the call's commands has the prefix. A script that cannot be split is saved whole."""
    with suppress(ValueError):
        words = shlex.split(call.command or "")
        starts = [0, *(at + 1 for at, word in enumerate(words) if word in ("&&", "||", ";", "|"))]
        if prefix and any(words[at : at + len(prefix)] == prefix for at in starts):
            return True
    return prefix[-1:] == [call.command]


def _is_automated(meta: Row) -> bool:
    return meta.get("originator") == "codex_exec" or meta.get("source", "cli") not in ("cli", "vscode")


def _is_log_of(path: Path, session: str) -> bool:
    return path.parts[:1] == ("sessions",) and path.name.endswith(f"-{session}.jsonl")


def _prompt(row: Row, session: str, position: LogPosition) -> LoggedPrompt | None:
    payload, item = part(row, "payload"), part(row, "payload", "item")
    by_a_person = bool(position.is_interactive) and position.is_persons_turn
    match row.get("type"), payload.get("type"):
        case "session_meta", _ if position.is_interactive is None:
            position.is_interactive = payload.get("id") == session and not _is_automated(payload)
            spawned_by = part(payload, "source", "subagent", "thread_spawn").get("parent_thread_id")
            position.parent = text_of(payload.get("forked_from_id") or spawned_by) or None
        case "event_msg", "task_started":
            position.planning = payload.get("collaboration_mode_kind") == "plan"
            # `codex exec resume` adds its turn to the log of a session that a person began.
            position.is_persons_turn = part(payload, "turn_attribution").get("turn_trigger") == "user"
        case "event_msg", "user_message":
            return LoggedPrompt(text_of(payload.get("message")), by_a_person)
        case "event_msg", "item_completed" if item.get("type") == "UserMessage":
            return LoggedPrompt(text_of(item.get("content")), by_a_person)
    return None


def codex_asks_a_person(meta: Row, turn: Row) -> bool:
    """Whether a person answers this turn's prompts, by the payloads of its `session_meta` and `turn_context` rows."""
    is_interactive = meta.get("source") in ("cli", "vscode")
    return (
        is_interactive and turn.get("approvals_reviewer", "user") == "user" and turn.get("approval_policy") != "never"
    )


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    prompts=PromptReader(_is_log_of, _prompt),
    instructions=(FOLDER, "AGENTS.md"),
    memory=lambda places: files_in(FOLDER.to_harvest(NAME, places), "AGENTS.md", "AGENTS.override.md"),
    project_memory=("AGENTS.md", "AGENTS.override.md"),
    shell_tools={"exec_command": "workdir", "shell_command": "workdir"},
)
