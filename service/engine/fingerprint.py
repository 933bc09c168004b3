"""A digest of the code and data that shapes come from. Stored shapes are derived again when it changes."""

import hashlib
import re
from functools import cache
from pathlib import Path

import resolver

# The resolver's steps up to `assess`. They import no later one, so an upgrade of those alone changes no shape.
SHAPING = ("types", "masking", "assess")
_BASIC = r'"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|"(?:[^"\\\n]|\\.)*+"'
# Each start of the daemon pays for this, and the languages' own parsers take ten times as long.
_STRING_OR_COMMENT = {
    ".py": re.compile(rf"""(#[^\n]*|{_BASIC}|'''(?:[^'\\]|\\.|'(?!''))*+'''|'(?:[^'\\\n]|\\.)*+')""", re.DOTALL),
    ".toml": re.compile(rf"""(#[^\n]*|{_BASIC}|'''.*?'{{3,5}}|'[^'\n]*')""", re.DOTALL),
}
_BEFORE_DOCSTRING = re.compile(r":\s*\n *\Z")
_BLANK = re.compile(r"\s*\n")


@cache
def shipped_rules() -> str:
    return " ".join(digest_of(Path(resolver.__file__).parent / name) for name in SHAPING)


def digest_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.suffix in _STRING_OR_COMMENT:
            code, strings = without_remarks(path.read_text(encoding="utf-8"), path.suffix)
            digest.update("\0".join([code, *strings, ""]).encode())
    return digest.hexdigest()


def without_remarks(source: str, suffix: str) -> tuple[str, list[str]]:
    """The code with a NUL for each string, and the strings. Comments, docstrings and blank lines are left out."""
    pieces = _STRING_OR_COMMENT[suffix].split(source)
    code: list[str] = []
    strings, since = [], ""
    for before, token in zip(pieces[::2], pieces[1::2], strict=False):
        since += before
        is_docstring = token.startswith('"""') and (_BEFORE_DOCSTRING.search(since) or not (code or since.strip()))
        if token[0] != "#" and not is_docstring:
            code.append(since)
            strings.append(token)
            since = ""
    return _BLANK.sub("\n", "\0".join([*code, since + pieces[-1]])).strip(), strings
