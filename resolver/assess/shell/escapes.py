"""Backslash escapes, as `$'...'`, `printf` and `echo -e` read them."""

import re

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|0?[0-7]{1,3}|.)", re.DOTALL)
_NAMED = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "v": "\v"}


def _decoded(found: re.Match[str]) -> str:
    escape = found[1]
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    if len(escape) > 1:
        return chr(min(int(escape[1:], 16), 0x10FFFF))
    return _NAMED.get(escape, escape if escape in "\\'\"" else found[0])


def decode_escapes(text: str) -> str:
    return _ESCAPE.sub(_decoded, text)
