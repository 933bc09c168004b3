"""Replaces secrets with `[masked]` before anything is stored, shown, logged or given to a model."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from pydantic import BaseModel, JsonValue

from resolver.masking.spans import assignments, formats, phrases, programs
from resolver.masking.spans.names import field_holds_secret, name_strength
from resolver.masking.spans.values import MASK, ScannedText, Span
from resolver.types.blocker import Answer, Blocker

__all__ = ["MASK", "mask", "mask_answer", "mask_blocker"]

_Record = TypeVar("_Record", bound=BaseModel)

# Opaque by nature, and compared for equality, so only an unmistakable token is taken out of them.
_IDENTIFIERS = ("key", "session")
# An agent sends the same ones with every blocker.
_RECURRING = frozenset({"kind", "tool", "agent", "host", "project", "repo", "cwd", "branch", "home", "terminal"})
_SHORT = 300
_FLAG = re.compile(r"--?([\w-]+)")
_MAX_PASSES = 4


def mask(text: str) -> str:
    """The text without its secrets. Quotes, operators and expansions stay, so a command reads as it would run."""
    # Masking one value can change how the next is read. Repeating makes the result stable.
    for _ in range(_MAX_PASSES):
        source = ScannedText(text)
        spans = [span for finder in (formats, assignments, programs, phrases) for span in finder.find(source)]
        masked = _replace(text, spans)
        if masked == text:
            break
        text = masked
    return text


_mask_recurring = lru_cache(256)(mask)


def mask_blocker(blocker: Blocker) -> Blocker:
    """The blocker without its secrets: the same object if it had none."""
    return _mask_record(blocker)


def mask_answer(answer: Answer) -> Answer:
    """The answer without its secrets: the same object if it had none."""
    return _mask_record(answer)


def _mask_record(record: _Record) -> _Record:
    changes = {}
    for name, value in vars(record).items():
        if value is None:
            continue
        if name in _IDENTIFIERS:
            masked: JsonValue = _mask_tokens(value)
        elif name in _RECURRING and len(value) < _SHORT:
            masked = _mask_recurring(value)
        else:
            masked = _mask_json(value)
        if masked is not value and masked != value:
            changes[name] = masked
    return record.model_copy(update=changes) if changes else record


def _mask_tokens(text: str) -> str:
    return _replace(text, formats.find_tokens(ScannedText(text)))


def _mask_json(value: JsonValue, name: str = "") -> JsonValue:
    if isinstance(value, dict):
        return _mask_object(value)
    if isinstance(value, list):
        return [_mask_json(item, _flag_before(value, index) or name) for index, item in enumerate(value)]
    if name and isinstance(value, str | int) and field_holds_secret(name, str(value)):
        return MASK
    return mask(value) if isinstance(value, str) else value


def _mask_object(fields: dict[str, JsonValue]) -> JsonValue:
    # {"name": "DB_PASSWORD", "value": ...} is how environments, headers and forms are often listed.
    label = fields.get("name") or fields.get("key")
    masked: dict[str, JsonValue] = {}
    for name, value in fields.items():
        key = _mask_tokens(name)
        if key in masked:
            key = f"{key} {len(masked)}"
        masked[key] = _mask_json(value, label if name == "value" and isinstance(label, str) else name)
    return masked


def _flag_before(arguments: list[JsonValue], index: int) -> str | None:
    """In ["--password", "x"], the name that "x" goes by."""
    previous, argument = arguments[index - 1] if index else None, arguments[index]
    if not isinstance(previous, str) or not isinstance(argument, str) or argument.startswith("-"):
        return None
    flag = _FLAG.fullmatch(previous)
    return flag[1] if flag and name_strength(flag[1]) else None


def _replace(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += (text[done:start], MASK)
        done = max(done, end)
    return "".join(pieces) + text[done:] if pieces else text
