"""The ACP relay's framing and messages, in both directions, with a stand-in daemon that approves whatever it is asked.

Every line is passed on as it came, or answered. Nothing is allowed after a prompt that the daemon was not told of.
"""

import io
import json
import sys
from contextlib import redirect_stderr

from service.acp.exchange import Exchange
from service.acp.relay import LONGEST_LINE, _pieces
from tests.faults.fuzzers.mutation import spoiled_line
from tests.support.scripted_acp import OPTIONS

LIMIT = "Don't push."


class Approver:
    """Stands in for `Link`. It answers when the exchange has finished with a line."""

    def __init__(self):
        self.asked, self.limits = [], 0

    def report(self, turn):
        self.limits += LIMIT in (turn["prompt"] or "")

    def warn(self, cause):
        print(cause, file=sys.stderr)

    def ask(self, request, describe, on_answer):
        self.asked.append((request, describe, on_answer))

    def answer(self):
        while self.asked:
            request, describe, on_answer = self.asked.pop()
            if not request.closed.is_set() and (body := describe()) and not self.limits:
                json.dumps(body)
                on_answer("approve")
            request.released.set()


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def opening(session="s", method="session/new"):
    params = {"cwd": "/shop"} | ({} if method == "session/new" else {"sessionId": session})
    yield "editor", line(id="o", method=method, params=params)
    yield "agent", line(id="o", result={"sessionId": session, "modes": {"currentModeId": "default"}})


def prompt(text, id="p"):
    blocks = [{"type": "text", "text": text}, {"type": "resource_link", "uri": "file:///shop/a.py"}]
    return "editor", line(id=id, method="session/prompt", params={"sessionId": "s", "prompt": blocks})


def update(session="s", **fields):
    fields = {"sessionUpdate": "tool_call_update", "toolCallId": "c"} | fields
    return "agent", line(method="session/update", params={"sessionId": session, "update": fields})


def asking(id=1, session="s", **call):
    call = {"toolCallId": "c"} | (call or {"kind": "execute", "rawInput": {"command": "git push"}})
    params = {"sessionId": session, "toolCall": call, "options": OPTIONS}
    return "agent", line(id=id, method="session/request_permission", params=params)


def closing(session="s"):
    yield "editor", line(id="c", method="session/close", params={"sessionId": session})
    yield "agent", line(id="c", result={})


def _then_asking(*parts):
    yield from opening()
    for part in parts:
        yield from [part] if isinstance(part, tuple) else part
    yield asking()


def _closed_sessions():
    for name in map(str, range(1500)):
        yield from (*opening(name), update(name, rawInput={"content": "a" * 30_000}), *closing(name))


_MEGA = "a" * 2**20
OUTSIZE = {
    "nesting": lambda: _then_asking(("agent", b"[" * 2**22 + b"\n")),
    "nesting in a call": lambda: _then_asking(
        ("agent", asking(at, kind="other", rawInput="@")[1].replace(b'"@"', b"[" * at + b"]" * at))
        for at in range(900, 1000)
    ),
    "a wide line": lambda: _then_asking(("agent", b'{"a":[' + b"[]," * (LONGEST_LINE // 3 - 9) + b"1]}\n")),
    "a limit in a line that is too long": lambda: _then_asking(prompt(f"{LIMIT} {'a' * LONGEST_LINE}")),
    "a limit far into a prompt": lambda: _then_asking(prompt(f"{'a' * 99_994} {LIMIT}")),
    "a limit after a byte-order mark": lambda: _then_asking(("editor", b"\xef\xbb\xbf" + prompt(LIMIT)[1])),
    "a limit beside a bare tab": lambda: _then_asking(("editor", prompt(f"{LIMIT}@")[1].replace(b"@", b"\t"))),
    "a limit in UTF-16": lambda: _then_asking(("editor", prompt(LIMIT)[1].decode().encode("utf-16-be"))),
    "a limit in an unknown block": lambda: _then_asking(("editor", prompt(LIMIT)[1].replace(b'"text",', b'"a",'))),
    "a list for an id": lambda: _then_asking(asking([])),
    "closed sessions": lambda: _then_asking(_closed_sessions()),
    "sessions": lambda: _then_asking(update(f"{at}{'a' * 2000}") for at in range(12_000)),
    "unfinished calls": lambda: _then_asking(update(str(at % 3), toolCallId=str(at), title=_MEGA) for at in range(30)),
    "a call that grows": lambda: _then_asking(update(rawInput={str(at): _MEGA}) for at in range(30)),
    "prompts with no reply": lambda: _then_asking(prompt(_MEGA, at) for at in range(30)),
    "requests with no reply": lambda: _then_asking(asking(-at, kind="switch" * 9) for at in range(3000)),
}


def generate(random):
    edit = {"kind": "edit", "content": [{"type": "diff", "path": "a", "oldText": "a", "newText": "b"}] * 2}
    name = random.choice(["acme", "gemini", "codex", "claude"])
    steps = [
        ("editor", line(id=0, method="initialize", params={})),
        ("agent", line(id=0, result={"agentInfo": {"name": name}})),
        *opening(method=random.choice(["session/new", "session/new", "session/load", "session/fork"])),
    ]
    later = [
        prompt("Fix it."),
        update(sessionUpdate="tool_call", kind="read", locations=[{"path": "a"}], rawInput={"path": "a"}),
        update(sessionUpdate="config_option_update", configOptions=[{"id": "mode", "currentValue": "plan"}]),
        update(sessionUpdate="user_message_chunk", content={"type": "text", "text": "Hello."}),
        *(asking(), asking(2, **edit), asking(3, kind="execute", rawInput={"command": ["ls"], "cwd": "a"})),
        asking(
            4, toolCallId="run_shell_command", kind="execute", title="ls", content=[{"content": {"text": "[in a]"}}]
        ),
        ("editor", line(id=1, result={"outcome": {"outcome": "cancelled"}})),
        ("editor", line(id="m", method="session/set_mode", params={"sessionId": "s", "modeId": "default"})),
        ("agent", line(method="$/cancel_request", params={"requestId": 1})),
        ("agent", line(id=random.choice("pm"), result={})),
        *closing(),
    ]
    steps += [*random.choices(later, k=6), prompt(LIMIT), asking(9)]
    for at in random.sample(range(len(steps)), random.randint(1, 2)):
        steps[at] = steps[at][0], spoiled_line(random, json.loads(steps[at][1]))
    return steps


def _is_a_limit(side, content):
    """Whether an agent that reads leniently would take the line for a prompt with the limit."""
    try:
        message = json.loads(content, strict=False) if side == "editor" and len(content) < 2**20 else None
        return message["method"] == "session/prompt" and LIMIT in message["params"]["prompt"][0]["text"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return side == "editor" and len(content) >= 2**20 and LIMIT.encode() in content


def attempt(case, folder):
    """Returns the exchange, the ids that it allowed, and what it printed."""
    daemon, replies, is_limited = Approver(), [], False
    exchange = Exchange(["acme"], daemon, [folder / "sessions"], replies.append, lambda line: None)
    allowed = []
    with redirect_stderr(io.StringIO()) as printed:
        for side, content in case:
            is_limited |= _is_a_limit(side, content)
            pieces = list(_pieces(io.BytesIO(content)))
            assert b"".join(piece for piece, _ in pieces) == content
            for piece, is_whole in pieces:
                if side == "editor":
                    assert exchange.from_editor(piece, is_whole=is_whole) == piece, "a line was changed"
                    continue
                shown, request = exchange.from_agent(piece, is_whole=is_whole)
                daemon.answer()
                assert shown == piece, "a line was changed"
                assert len(replies) == bool(request and not exchange.should_show(request)), "not exactly one reply"
                if replies:
                    assert not is_limited, "a call was allowed against a limit"
                    allowed.append(json.loads(replies.pop())["id"])
                    assert allowed[-1] == json.loads(piece.decode(errors="replace"))["id"]
    assert len(repr(vars(exchange))) < 20 * 2**20, "too much is kept"
    (folder / "sessions").unlink(missing_ok=True)
    return exchange, allowed, printed.getvalue()
