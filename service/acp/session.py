"""What the messages have shown of one session."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from service.acp.request import Json
from service.hook.connection import LARGEST_BODY

_PLANNING = re.compile(r"plan|read.?only|architect", re.IGNORECASE)
_MOST_CALLS = 200


@dataclass
class Session:
    """Its folder, its mode and its unfinished tool calls."""

    cwd: str | None = None
    is_planning: bool = False
    # From a cancel or a takeover until the next prompt.
    is_stopped: bool = False
    # While the agent replays an earlier conversation.
    is_loading: bool = False
    # The limits of the session that it came from are not known under its own name.
    is_forked: bool = False
    calls: dict[str, Json] = field(default_factory=dict)
    # The bytes of all the lines about each call, and about those calls that are held.
    sizes: dict[str, int] = field(default_factory=dict)
    held: int = 0

    def note_call(self, update: Json, size: int) -> None:
        id = update["toolCallId"]
        earlier, total = self.calls.pop(id, {}), self.sizes.pop(id, 0) + size
        if update["sessionUpdate"] == "tool_call":
            earlier, total = {}, size
        if update.get("status") not in ("completed", "failed"):
            self.calls[id], self.sizes[id] = merged(earlier, update) if total <= LARGEST_BODY else {}, total
        if len(self.calls) > _MOST_CALLS:
            oldest = next(iter(self.calls))
            del self.calls[oldest], self.sizes[oldest]
        self.held = sum(size if size <= LARGEST_BODY else len(str(id)) for id, size in self.sizes.items())

    def forget_calls(self) -> None:
        self.calls, self.sizes, self.held = {}, {}, 0


def merged(call: Json, update: Json) -> Json:
    """Arguments are joined, since a request may repeat only some: OpenCode's leaves out the folder."""
    joined = call | {name: value for name, value in update.items() if value is not None}
    if isinstance(call.get("rawInput"), dict) and isinstance(update.get("rawInput"), dict):
        joined["rawInput"] = call["rawInput"] | update["rawInput"]
    return joined


def modes_in(message: Json) -> list[str]:
    """The modes that a result or an update says the session is in."""
    options = (one for one in message.get("configOptions") or () if "mode" in (one.get("category"), one.get("id")))
    current = (message.get("modes") or message).get("currentModeId")
    return [mode for mode in (current, *(one.get("currentValue") for one in options)) if isinstance(mode, str)]


def is_plan_mode(mode: str, agent: str) -> bool:
    # Elsewhere `ask` means asking before each change.
    return bool(_PLANNING.search(mode)) or (agent, mode) == ("cursor", "ask")


def words_of(blocks: list[Json]) -> str:
    """A prompt's own text. An attached file stands in it as its path, since its content is not the person's words."""
    words, after_text = "", False
    for block in blocks:
        # Text in a block of an unknown type may hold a limit too.
        is_text = block["type"] == "text" or "text" in block
        if is_text:
            words += ("\n" if after_text else "") + block["text"]
        elif (uri := urlsplit((block.get("resource") or block).get("uri") or "")).scheme == "file":
            words += f" {unquote(uri.path)} " if not words.endswith(" ") else unquote(uri.path)
        after_text = is_text
    return words.strip().encode(errors="replace").decode()
