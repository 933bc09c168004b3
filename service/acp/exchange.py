"""Reads what the editor and the agent say to each other, and sees that each request gets exactly one reply."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from service.acp.agent import ask_rules, name_of
from service.acp.calls import awaits_arguments, fields_of, is_same_call
from service.acp.link import Link
from service.acp.request import Json, Request, once_options
from service.acp.session import Session, is_plan_mode, merged, modes_in, words_of
from service.base.limits import MOST_VALUES, is_too_wide
from service.base.terminal import warn
from service.base.workplace import workplace
from service.hook.connection import LARGEST_BODY

_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
_OPENINGS = ("session/new", "session/load", "session/resume", "session/fork")
_MODE_CHANGES = ("session/set_mode", "session/set_config_option")
_KEPT_PARAMETERS: Sequence[str] = ("sessionId", "cwd", "modeId")
_CANCEL_REQUEST = "$/cancel_request"
# A longer line is passed on in pieces, unread.
LONGEST_LINE = 32 * 1024 * 1024
# Of sessions, of calls that await a reply, and of requests, each.
_MOST_KEPT = 1000
_LONGEST_NAME = 4096
# The bytes of all unfinished tool calls.
_MOST_HELD = 16 * 1024 * 1024
# Each request that Decisis is deciding has a thread.
_MOST_OPEN = 100
_ARGUMENTS_SECONDS = 2.0
_FORKED = "This session is a fork, and the limits that you set before the fork are not known."

Send = Callable[[bytes], None]
Name = TypeVar("Name")


class _OverLimit(Exception):
    """Its message says which."""


class Exchange:
    """`from_editor` and `from_agent` take a line, or a piece of one that is too long to read."""

    def __init__(self, command: Sequence[str], link: Link, lists: list[Path], to_agent: Send, to_editor: Send) -> None:
        self._command, self._link, self._lists = command, link, lists
        self._to_agent, self._to_editor = to_agent, to_editor
        self._agent = name_of(None, command)
        # Guards all that follows. Nothing is sent while it is held.
        self._changed = threading.Condition()
        self._sessions: dict[str, Session] = {}
        # The editor's calls whose results matter, and the agent's requests that the editor has yet to reply to.
        self._awaited: dict[str | int, tuple[str, Json]] = {}
        self._requests: list[Request] = []
        # The agent's own ids for the requests that the editor knows by another.
        self._own_ids: dict[str | int, str | int] = {}
        self._is_answering = True

    def from_editor(self, line: bytes, *, is_whole: bool) -> bytes | None:
        """What the agent gets. It does not get a reply to what Decisis has answered."""
        with self._reading(line if is_whole else None) as message:
            if "method" in message:
                self._editor_calls(message["method"], message.get("params") or {}, message.get("id"))
                return line
            if (own_id := self._own_ids.pop(message.get("id", ""), None)) is not None:
                line = _line(**message | {"id": own_id})
            if request := self._request(message.get("id")):
                self._requests.remove(request)
                request.close()
                return None if request.is_answered_here else line
        return line

    def from_agent(self, line: bytes, *, is_whole: bool) -> tuple[bytes, Request | None]:
        """What the editor gets, and the request in it if Decisis may answer that."""
        with self._reading(line if is_whole else None) as message:
            if self._rename(message):
                line = _line(**message)
            method, params = message.get("method"), message.get("params")
            if method is not None and (earlier := self._request(message.get("id"))) and not earlier.is_answered_here:
                # An answer to either could be taken for the other's.
                earlier.close()
                return line, None
            if method == "session/request_permission":
                with suppress(*_MISSHAPEN):
                    return line, self._open(message["id"], message["params"], len(line))
            elif method == "session/update":
                self._update(message["params"]["sessionId"], message["params"]["update"], len(line))
            elif method == _CANCEL_REQUEST and params and (request := self._request(params.get("requestId"))):
                request.close()
            elif method is None and message.get("id") in self._awaited:
                self._agent_replies(*self._awaited.pop(message["id"]), message)
        return line, None

    def should_show(self, request: Request) -> bool:
        """Waits a moment for Decisis, so that what it answers by itself never flashes up in the editor."""
        request.released.wait(request.show_at - time.monotonic())
        with self._changed:
            request.is_shown = not request.is_answered_here
            if not request.is_shown and request in self._requests:
                self._requests.remove(request)
            return request.is_shown

    def close(self) -> None:
        """From now on lines are only relayed."""
        with self._changed:
            self._is_answering = False
            for request in self._requests:
                request.close()
            for session in self._sessions.values():
                session.forget_calls()

    @contextmanager
    def _reading(self, line: bytes | None) -> Iterator[Json]:
        """No fault in reading a line may keep it from the other side."""
        with self._changed:
            message = {}
            with self._giving_up():
                message = _parsed(line)
            with self._giving_up():
                yield message

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        """What was missed may have been a limit, a change of mode or a part of a call."""
        try:
            yield
        except Exception as error:
            cause = error if isinstance(error, _OverLimit) else f"it is in an unknown form: {type(error).__name__}"
            if self._is_answering:
                with suppress(OSError):
                    warn(
                        f"decisis: A message was relayed unread ({cause}), "
                        "so the editor is asked everything until the agent restarts."
                    )
                self.close()

    def _session(self, name: str) -> Session:
        if name not in self._sessions:
            _require_room(self._sessions, "sessions are open")
            self._sessions[_short(name)] = Session()
        return self._sessions[name]

    def _request(self, id: object) -> Request | None:
        return next((one for one in self._requests if one.id == id), None)

    def _rename(self, message: Json) -> bool:
        """An id that Decisis has answered is free for the agent, while the editor may still owe a reply to it."""
        if message.get("method") == _CANCEL_REQUEST:
            params = message.get("params") or {}
            for id, own_id in self._own_ids.items():
                if own_id == params.get("requestId"):
                    params["requestId"] = id
                    return True
        elif "method" in message and (old := self._request(message.get("id"))) and old.is_owed_a_late_reply:
            message["id"] = f"decisis-{os.urandom(8).hex()}"
            self._own_ids[message["id"]] = old.id
            return True
        return False

    # What the messages say.

    def _editor_calls(self, method: str, params: Json, id: str | int | None) -> None:
        if method == "session/prompt":
            # First, since the agent's hooks heed a limit even once the relay answers no more.
            self._report(params["sessionId"], words_of(params["prompt"]))
            self._session(params["sessionId"]).is_stopped = False
        elif method in ("session/cancel", "session/close"):
            self._stop(params["sessionId"])
        elif method == "session/load":
            session = self._session(params["sessionId"])
            session.cwd, session.is_loading = _short(params["cwd"]), True
        elif method in _MODE_CHANGES:
            # Planning starts when it is asked for, and ends only when the agent agrees.
            mode = params.get("modeId") or (params["value"] if params["configId"] == "mode" else "")
            if is_plan_mode(mode, self._agent):
                self._note_modes(params["sessionId"], [mode])
        if id is not None and method in ("initialize", "session/prompt", "session/close", *_OPENINGS, *_MODE_CHANGES):
            _require_room(self._awaited, "calls await the agent's reply")
            kept = {name: _short(params[name]) for name in _KEPT_PARAMETERS if name in params}
            self._awaited[_short(id)] = method, kept

    def _agent_replies(self, method: str, params: Json, reply: Json) -> None:
        result = reply.get("result") or {}
        if method == "initialize":
            self._agent = name_of((result.get("agentInfo") or {}).get("name"), self._command)
        elif method == "session/prompt":
            self._report(params["sessionId"], None)
        elif method == "session/close":
            self._forget(params["sessionId"])
        elif "error" not in reply:
            name = result.get("sessionId") or params["sessionId"]
            session = self._session(name)
            if method in _OPENINGS:
                session.cwd = params["cwd"]
                session.is_forked |= method == "session/fork"
                for path in self._lists:
                    with suppress(OSError), path.open("a", encoding="utf-8") as listing:
                        listing.write(f"{name}\n")
            self._note_modes(name, [params["modeId"]] if "modeId" in params else modes_in(result))
            if session.is_loading:
                session.is_loading = False
                self._report(name, None)

    def _forget(self, name: str) -> None:
        """Keeps only what loading the session again may not show."""
        old = self._sessions.pop(name, Session())
        if old.is_forked or old.is_planning:
            self._sessions[name] = Session(is_planning=old.is_planning, is_forked=old.is_forked)

    def _update(self, name: str, update: Json, size: int) -> None:
        session, kind = self._session(name), update["sessionUpdate"]
        if kind in ("tool_call", "tool_call_update") and self._is_answering:
            session.note_call(update, size)
            if sum(one.held for one in self._sessions.values()) > _MOST_HELD:
                raise _OverLimit(f"unfinished tool calls hold over {_MOST_HELD >> 20} MiB")
            self._changed.notify_all()
            self._close_changed(name, update)
        elif kind in ("current_mode_update", "config_option_update"):
            self._note_modes(name, modes_in(update))
        elif kind == "user_message_chunk" and session.is_loading:
            self._report(name, words_of([update["content"]]))

    def _close_changed(self, name: str, update: Json) -> None:
        """An answer covers the call as it was assessed, so one that has changed since is left to the editor."""
        cwd = str(self._session(name).cwd)
        for request in self._open_in(name):
            if (call := request.call) and call["toolCallId"] == update["toolCallId"]:
                with suppress(*_MISSHAPEN):
                    if is_same_call(call, merged(call, update), self._agent, cwd):
                        continue
                request.close()

    def _note_modes(self, name: str, modes: list[str]) -> None:
        if not modes:
            return
        session, is_planning = self._session(name), any(is_plan_mode(mode, self._agent) for mode in modes)
        if is_planning and not session.is_planning:
            # The daemon was told of another mode.
            for request in self._open_in(name):
                request.close()
        session.is_planning = is_planning

    def _open_in(self, name: str) -> list[Request]:
        return [one for one in self._requests if one.session == name and not one.closed.is_set()]

    def _report(self, name: str, prompt: str | None) -> None:
        """A prompt starts a turn, and None ends it."""
        cwd = self._sessions.get(name, Session()).cwd
        turn = {"agent": self._agent, "session": name, "place": workplace(cwd) if cwd else {}, "process": os.getpid()}
        self._link.report(turn | {"prompt": prompt})

    def _stop(self, name: str) -> list[Request]:
        """Closes the session's requests, and returns those that were open."""
        self._session(name).is_stopped = True
        stopped = self._open_in(name)
        for request in stopped:
            request.close()
        return stopped

    # Permission requests.

    def _open(self, id: str | int, params: Json, size: int) -> Request | None:
        session, asked = self._session(params["sessionId"]), params["toolCall"]
        options, call = once_options(params["options"]), merged(session.calls.get(asked["toolCallId"], {}), asked)
        if not (self._is_answering and options and session.cwd) or session.is_stopped:
            return None
        if call.get("kind") == "switch_mode" or type(id) not in (str, int):
            return None
        if size + session.sizes.get(asked["toolCallId"], 0) > LARGEST_BODY:
            self._link.warn("A call is over 2 MiB.")
            return None
        if sum(not one.closed.is_set() for one in self._requests) >= _MOST_OPEN:
            self._link.warn(f"{_MOST_OPEN} requests are open already.")
            return None
        _require_room(self._requests, "requests await the editor's reply")
        request = Request(_short(id), params["sessionId"], options)
        reported = session.calls.get(asked["toolCallId"], {})
        request.call = None if awaits_arguments(reported, asked, self._agent) else call
        self._requests.append(request)
        describe = partial(self._describe, request, session, reported, asked)
        self._link.ask(request, describe, partial(self._answer, request))
        return request

    def _describe(self, request: Request, session: Session, reported: Json, asked: Json) -> Json | None:
        """The body for the daemon. None if the call is not in the protocol's form."""

        def now() -> Json:
            return session.calls.get(asked["toolCallId"], {})

        with suppress(*_MISSHAPEN):
            with self._changed:
                if awaits_arguments(reported, asked, self._agent):
                    self._changed.wait_for(lambda: not awaits_arguments(now(), asked, self._agent), _ARGUMENTS_SECONDS)
                    reported = now()
                cwd, is_planning = str(session.cwd), session.is_planning
                call = request.call = merged(reported, asked)
            place, fields = workplace(cwd), fields_of(call, self._agent, cwd)
            if session.is_forked:
                fields = {"context": _FORKED} | fields | {"must_ask": True}
            if awaits_arguments(reported, asked, self._agent):
                fields |= {"must_ask": True, "context": "The agent has not said in which folder this runs."}
            who = {"agent": self._agent, "session": request.session, "planning": is_planning}
            rules = ask_rules(self._agent, self._command, place.get("project", cwd), cwd)
            return {"blocker": place | who | fields, "ask_rules": rules, "process": os.getpid()}
        return None

    def _answer(self, request: Request, answer: str) -> None:
        with self._changed:
            if request.closed.is_set():
                return
            answered = self._stop(request.session) if answer == "takeover" else [request]
            for one in answered:
                one.is_answered_here = True
                one.close()
            ids = [self._own_ids.pop(one.id, one.id) for one in answered]
            shown = [one for one in answered if one.is_shown]
        for one in shown:
            self._to_editor(_line(method=_CANCEL_REQUEST, params={"requestId": one.id}))
        if answer == "takeover":
            self._to_agent(_line(method="session/cancel", params={"sessionId": request.session}))
            outcome = {"outcome": "cancelled"}
        else:
            outcome = {"outcome": "selected", "optionId": request.options[answer]}
        for id in ids:
            self._to_agent(_line(id=id, result={"outcome": outcome}))


def _line(**message: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def _parsed(line: bytes | None) -> Json:
    """Empty for a line that is no message, such as an agent's stray print."""
    if line is None:
        raise _OverLimit(f"it is over {LONGEST_LINE >> 20} MiB")
    if is_too_wide(line):
        raise _OverLimit(f"it has over {MOST_VALUES:,} commas and brackets")
    try:
        message = json.loads(line.decode(errors="replace"))
    except json.JSONDecodeError:
        # The other side's parser may be more lenient.
        if any(sign in line.replace(b"\0", b"") for sign in (b'"jsonrpc"', b'"session/')):
            raise
        return {}
    if isinstance(message, list):
        raise _OverLimit("it is a batch")
    return message if isinstance(message, dict) else {}


def _require_room(kept: Sized, what: str) -> None:
    if len(kept) >= _MOST_KEPT:
        raise _OverLimit(f"over {_MOST_KEPT:,} {what}")


def _short(name: Name) -> Name:
    """An id, a mode or a folder, to be kept."""
    if len(str(name)) > _LONGEST_NAME:
        raise _OverLimit(f"a name in it is over {_LONGEST_NAME:,} characters")
    return name
