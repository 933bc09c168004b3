"""`json.loads` and `json.dumps` by their own C code. Importing `json` loads `re`, a quarter of the hook's time.

Whatever the C code does not take goes to `json`, which knows the other encodings and words the errors.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    """The settings of a plain `json.JSONDecoder`."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def loads(given: str | bytes) -> Any:
    try:
        text = (given.decode() if isinstance(given, bytes) else given).strip(" \t\r\n")
        value, end = _json.make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
    except Exception:
        end = None
    if end is not None and end == len(text):
        return value
    import json

    return json.loads(given)


def dumps(value: Any) -> str:
    try:
        encode = _json.make_encoder({}, _refuse, _json.encode_basestring_ascii, None, ": ", ", ", False, False, True)
        return "".join(encode(value, 0))
    except Exception:
        import json

        return json.dumps(value)


def _refuse(value: object) -> None:
    raise TypeError(type(value))
