"""Validation errors in plain words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_SHOWN = 5


def describe(errors: Iterable[Mapping[str, Any]]) -> str:
    """Names each field and its fault. It never repeats a value, which could be a secret."""
    faults: dict[str, str] = {}
    for error in errors:
        path = [
            str(part)[:40] for part in error["loc"] if part not in ("body", "query", "str") and "[" not in str(part)
        ]
        field, message = ".".join(path[:3]), str(error["msg"]).removeprefix("Value error, ")
        match error["type"]:
            case "extra_forbidden":
                fault = f"`{field}` is not a known field"
            case "missing":
                fault = f"`{field}` is required" if field else "a JSON body is required"
            case "json_invalid":
                fault = f"the body is not valid JSON ({error.get('ctx', {}).get('error')} at character {field})"
            case "model_attributes_type" if not field:
                fault = "the body must be a JSON object"
            case _:
                fault = f"`{field}`: {message[0].lower()}{message[1:]}" if field else message
        faults.setdefault(field, fault)
    return "; ".join(list(faults.values())[:_SHOWN])


def line_of(location: Sequence[int | str], text: str) -> str:
    """ ", line N" for the deepest part of a setting's name that the TOML text spells out."""
    found, start, end, name = "", 0, len(text), ""
    for part in location:
        if isinstance(part, int):
            headers = list(re.finditer(rf"^[ \t]*\[\[{name}\]\]", text, re.M))
            key = headers[part] if part < len(headers) else None
            end = headers[part + 1].start() if part + 1 < len(headers) else end
        else:
            name = re.escape(part)
            key = re.compile(rf"""^[ \t\[]*["']?{name}["']?\s*[=\].]""", re.M).search(text, start, end)
        if key:
            start = key.start()
            found = f", line {text.count(chr(10), 0, start) + 1}"
    return found
