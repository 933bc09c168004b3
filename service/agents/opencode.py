"""OpenCode: its permission and question events, and the plugin that hands them to the hook."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from profiles.agents.common import Folder
from profiles.agents.opencode import FOLDER, NAME
from profiles.calls import call_fields, fingerprint, question_fields
from service.agents.common.adapter import (
    Adapter,
    Event,
    Json,
    Outcome,
    PermissionRequest,
    PostToolUse,
    PreToolUse,
    Prompt,
    Report,
    SessionStart,
    failure_note,
    stop_event,
)
from service.agents.common.agent import Agent
from service.agents.common.connector import Connector, Installed, Remark, Wiring, dig, read_text
from service.hook.rules.found import parse_json

_SOURCE = Path(__file__).with_name("opencode_plugin.js")
_SIGNATURE = "// Written by `decisis connect opencode`"
_AFTER_CALL = "tool.execute.after"


class OpenCodeHooks(Adapter):
    """Reads OpenCode's hook payloads, and words the replies."""

    guard_events = ("tool.execute.before",)

    def read(self, report: Report) -> Event | None:
        event, asked = report.payload.get("type") or report.event, report.payload.get("properties") or report.payload
        # A subagent has a session of its own, and is under the limits of the one that the person types in.
        own, event = asked.get("sessionID") or "", report.payload.get("hook_event_name") or event
        session = report.payload.get("rootSessionID") or own
        subagent = own if own != session else None
        if event == "session.start":
            return SessionStart(session)
        if event == "chat.message":
            return None if subagent else Prompt(session, asked["prompt"])
        if event == "session.idle":
            return (
                None if subagent else stop_event(session, asked, "last_words", is_finished=bool(asked.get("finished")))
            )
        if event == _AFTER_CALL:
            tool, arguments = asked["tool"], asked.get("args")
            error = f"Exit code {asked['exit']}\n{asked.get('tool_output')}" if asked.get("exit") else None
            return PostToolUse(
                session, fingerprint(tool, arguments), None, call_fields(tool, arguments), error, subagent
            )
        if event in self.guard_events:
            request = call_fields(asked["tool"], asked.get("args"))
            return PreToolUse(session, request, subagent=subagent, can_prompt=False, only_limits=True)
        if "requestID" in asked:
            # A person's reply reads like any plugin's, so it closes the request and teaches nothing.
            return PostToolUse(session, asked["requestID"], subagent=subagent)
        if event in ("question.asked", None) and "questions" in asked:
            return PermissionRequest(
                session, asked["id"], [*map(question_fields, asked["questions"])], has_dialog=True, subagent=subagent
            )
        # `doom_loop` asks whether to repeat a call yet again, which no earlier answer should settle.
        if event in ("permission.asked", None) and asked["permission"] != "doom_loop":
            return PermissionRequest(
                session, asked["id"], [_request(asked, report)], has_dialog=True, subagent=subagent
            )
        return None

    def reply(self, report: Report, outcome: Outcome) -> Json:
        if report.payload.get("hook_event_name") == _AFTER_CALL:
            return {"context": failure_note(outcome), "stop": outcome.answer == "takeover"}
        if outcome.answer == "ask":
            return {}
        if outcome.answer != "approve":
            return {"reply": "reject", "message": outcome.message, "stop": outcome.answer == "takeover"}
        asked = report.payload.get("properties") or report.payload
        return {"answers": outcome.choices} if "questions" in asked else {"reply": "once"}

    def reply_at_start(self, text: str) -> Json:
        return {"context": text}

    def reply_to_turn(self, report: Report, outcome: Outcome) -> Json:
        return {"prompt": outcome.message, "ends_planning": self.is_planning(report) and outcome.answer == "approve"}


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


class OpenCodeConfig(Connector):
    """Puts Decisis into OpenCode's config, and finds what there would keep it from working."""

    file_name = "plugins/decisis.js"
    reach = "Decisis can approve, skip and stop at its prompts, and answer its questions."

    def find_folder(self) -> Path:
        return self.agent.folder.moved() or FOLDER.path()

    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        return {"plugin": wiring.patience}

    def installed(self, text: str | None) -> list[Installed]:
        if text is None or not text.startswith(_SIGNATURE):
            return []
        found = re.search(r"^const COMMAND = (\[.*\]);\s+const SECONDS = (\d+);", text, re.MULTILINE)
        with suppress(ValueError):
            if found:
                return [Installed("plugin", list(map(str, json.loads(found[1]))), int(found[2]))]
        return [Installed("plugin", [], None)]

    def with_hooks(self, text: str | None, wiring: Wiring) -> str:
        if text and not self.installed(text):
            raise self.refusal("is a plugin that Decisis did not write, and needs another name")
        command = json.dumps(wiring.launcher.words(self.name, wiring.patience))
        source = _SOURCE.read_text(encoding="utf-8").replace("SECONDS = 0;", f"SECONDS = {wiring.patience};")
        source = source.replace("OFFERS_RULES = false;", f"OFFERS_RULES = {json.dumps(wiring.offer)};")
        return source.replace("COMMAND = [];", f"COMMAND = {command};")

    def without_hooks(self, text: str) -> str | None:
        return None if self.installed(text) else text

    def has_older_code(self, text: str | None) -> bool:
        return bool(text and self.installed(text) and _AFTER_CALL not in text)

    def remarks(self, text: str | None) -> Iterator[Remark]:
        if self.has_older_code(text):
            yield Remark(
                "Its plugin is from an earlier release, and may not report limits, finished turns or failed steps.",
                "Run `decisis connect opencode`.",
                is_fault=True,
            )
        yield Remark(
            "Answers in its own terminal are not learned, and `opencode run` rejects before Decisis can reply."
        )
        if self._asks_about_commands():
            yield Remark("Decisis sees what your permission rules ask about, and stops any call against a limit.")
        else:
            yield Remark(
                "No global rule makes it ask about commands, so they run unseen unless a project has such a rule.",
                f'Add "permission": {{"bash": "ask", "edit": "ask"}} to {self.folder / "opencode.json"}.',
            )

    def _asks_about_commands(self) -> bool:
        for folder in (self.folder, FOLDER.path()):
            for name in ("opencode.json", "opencode.jsonc"):
                with suppress(ValueError):
                    rules = dig(parse_json(read_text(folder / name) or ""), "permission")
                    rule = (dig(rules, "bash") or dig(rules, "*")) if isinstance(rules, dict) else rules
                    if "ask" in (rule.values() if isinstance(rule, dict) else [rule]):
                        return True
        return False


AGENT = Agent(
    name=NAME,
    title="OpenCode",
    program="opencode",
    folder=Folder("OPENCODE_CONFIG_DIR", FOLDER.usual),
    protected=("plugin*", "config.json", "opencode.json", "opencode.jsonc"),
    resume="opencode --session",
    adapter=OpenCodeHooks,
    connector=OpenCodeConfig,
)
