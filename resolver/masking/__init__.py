"""Replaces secrets with `[masked]` before anything is stored, shown, logged or given to a model."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from pydantic import BaseModel, JsonValue

from resolver.masking.masks import ANY_MASK, MASK, mask_for, without_digests
from resolver.masking.spans import assignments, formats, phrases, programs
from resolver.masking.spans.names import field_holds_secret, name_strength
from resolver.masking.spans.values import ScannedText, Span
from resolver.types.blocker import Answer, Blocker

__all__ = ["ANY_MASK", "MASK", "mask", "mask_answer", "mask_blocker", "mask_tokens", "without_digests"]

_Record = TypeVar("_Record", bound=BaseModel)

# Opaque by nature, and compared for equality, so only an unmistakable token is taken out of them.
_IDENTIFIERS = ("key", "session")
# An agent sends the same ones with every blocker.
_RECURRING = frozenset({"kind", "tool", "agent", "host", "project", "repo", "cwd", "branch", "home", "terminal"})
# What would be run or called. Elsewhere a secret decides nothing, and its mask gets no digest.
_ACTING = ("command", "target", "input")
_SHORT = 300
_FLAG = re.compile(r"--?([\w-]+)")
_MAX_PASSES = 4


def mask(text: str, key: bytes = b"") -> str:
    """The text without its secrets. Quotes, operators and expansions stay, so a command reads as it would run."""
    # Masking one value can change how the next is read. Repeating makes the result stable.
    for _ in range(_MAX_PASSES):
        source = ScannedText(text)
        spans = [span for finder in (formats, assignments, programs, phrases) for span in finder.find(source)]
        masked = _replace(text, spans, key)
        if masked == text:
            break
        text = masked
    return text


_mask_recurring = lru_cache(256)(mask)


def mask_blocker(blocker: Blocker, key: bytes = b"") -> Blocker:
    """The blocker without its secrets: the same object if it had none."""
    return _mask_record(blocker, key)


def mask_answer(answer: Answer) -> Answer:
    """The answer without its secrets: the same object if it had none."""
    return _mask_record(answer)


def _mask_record(record: _Record, key: bytes = b"") -> _Record:
    changes = {}
    for name, value in vars(record).items():
        if value is None:
            continue
        if name in _IDENTIFIERS:
            masked: JsonValue = mask_tokens(value)
        elif name in _RECURRING and len(value) < _SHORT:
            masked = _mask_recurring(value)
        else:
            masked = _mask_json(value, key if name in _ACTING else b"")
        if masked is not value and masked != value:
            changes[name] = masked
    return record.model_copy(update=changes) if changes else record


def mask_tokens(text: str) -> str:
    """An identifier without the unmistakable tokens in it."""
    return _replace(text, formats.find_tokens(ScannedText(text)), b"")


def _mask_json(value: JsonValue, key: bytes, name: str = "") -> JsonValue:
    if isinstance(value, dict):
        return _mask_object(value, key)
    if isinstance(value, list):
        return [_mask_json(item, key, _flag_before(value, index) or name) for index, item in enumerate(value)]
    if name and isinstance(value, str | int) and field_holds_secret(name, str(value)):
        return mask_for(str(value), key)
    return mask(value, key) if isinstance(value, str) else value


def _mask_object(fields: dict[str, JsonValue], key: bytes) -> JsonValue:
    # {"name": "DB_PASSWORD", "value": ...} is how environments, headers and forms are often listed.
    label = fields.get("name") or fields.get("key")
    masked: dict[str, JsonValue] = {}
    for name, value in fields.items():
        shown = mask_tokens(name)
        if shown in masked:
            shown = f"{shown} {len(masked)}"
        masked[shown] = _mask_json(value, key, label if name == "value" and isinstance(label, str) else name)
    return masked


def _flag_before(arguments: list[JsonValue], index: int) -> str | None:
    """In ["--password", "x"], the name that "x" goes by."""
    previous, argument = arguments[index - 1] if index else None, arguments[index]
    if not isinstance(previous, str) or not isinstance(argument, str) or argument.startswith("-"):
        return None
    flag = _FLAG.fullmatch(previous)
    return flag[1] if flag and name_strength(flag[1]) else None


def _replace(text: str, spans: Iterable[Span], key: bytes) -> str:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    pieces: list[str] = []
    done = 0
    for start, end in merged:
        pieces += (text[done:start], mask_for(text[start:end], key))
        done = end
    return "".join(pieces) + text[done:] if pieces else text
