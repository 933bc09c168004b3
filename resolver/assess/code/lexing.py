"""Separates code from its strings and comments, for languages that are read by pattern."""

import re
from dataclasses import dataclass, field
from functools import cache

from resolver.assess.code.effects import HOLE
from resolver.assess.code.tables import TABLES

_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_QUOTE_WORDS = {
    "perl": r"(?<![\w$@%&>{-])(?:q[qxwr]?|m|s|tr|y)(?=[^\w\s,;=)}])",
    "ruby": r"(?<![\w)\]])%[qQxwr]?(?=[(\[{<|!/])",
}
_REGEX_MAY_FOLLOW = re.compile(r"(?:^|[(,=:\[!&|?{};~\n]|\b(?:return|if|unless|and|or|not|split|grep|while))\s*$")
_SIGIL = re.compile(r"\{\$[^}]*\}|\$\{[^}]*\}|\$\w+(?:\{[^}]*\})?")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.S)


@dataclass(slots=True)
class Lexed:
    """Source code with its strings and comments set apart, so that patterns match only real code."""

    # The source with comments as spaces and each string as `"___"`. Offsets stay the same.
    code: str = ""
    # Each string by its offset: where it ends, and its value.
    strings: dict[int, tuple[int, str]] = field(default_factory=dict)
    # Strings that the language itself runs as commands.
    commands: list[str] = field(default_factory=list)
    # Code inside strings, as in `${…}`.
    embedded: list[str] = field(default_factory=list)


@cache
def _openings(language: str) -> re.Pattern[str]:
    word = _QUOTE_WORDS.get(language, "(?!)")
    slash = "|/" if language in ("javascript", "ruby", "perl", "awk") else ""
    quotes = '"' if language == "awk" else "\"'`"
    return re.compile(
        rf"(?P<comment>{TABLES[language]['comment']})|(?P<word>{word})|(?<!\$)[{quotes}]|`{slash}", re.S | re.M
    )


def lex(language: str, source: str) -> Lexed:
    lexed, pieces, position = Lexed(), [], 0
    unclosed: set[str] = set()
    while found := _openings(language).search(source, position):
        start = found.start()
        pieces.append(source[position:start])
        position = found.end()
        if found["comment"]:
            pieces.append(" " * len(found[0]))
            continue
        word = found["word"] or ""
        opening = start + len(word)
        quote = source[opening]
        divides = quote == "/" and not word and not _REGEX_MAY_FOLLOW.search(source[max(0, start - 12) : start])
        end = None if divides or quote in unclosed else _closing(source, opening)
        if end is None or (quote == "/" and not word and "\n" in source[start:end]):
            if end is None and not divides:
                unclosed.add(quote)
            pieces.append(found[0])
            continue
        body = source[opening + 1 : end - 1]
        if word in ("s", "tr", "y"):
            end = _replacement(source, end, quote, lexed)
        value = _value(language, body, word, quote, lexed)
        if word in ("qx", "%x") or (quote == "`" and not word and TABLES[language].get("backticks_run")):
            lexed.commands.append(value)
        lexed.strings[start] = (end, value)
        mark = "`" if source[start - 1 : start + 1] == "$`" else '"'
        pieces.append(mark + "_" * (end - start - 2) + mark)
        position = end
    lexed.code = "".join(pieces) + source[position:]
    return lexed


def _closing(source: str, opening: int) -> int | None:
    """The offset just past the delimiter that closes the one at `opening`."""
    opener = source[opening]
    closer, depth = _CLOSERS.get(opener, opener), 1
    for found in re.compile(rf"\\.|[{re.escape(opener + closer)}]", re.S).finditer(source, opening + 1):
        if len(found[0]) == 1:
            depth += -1 if found[0] == closer else 1
            if depth == 0:
                return found.end()
    return None


def _replacement(source: str, pattern_end: int, quote: str, lexed: Lexed) -> int:
    """Skips the second half of Perl's `s/…/…/`, which is code under the `e` flag."""
    opening = pattern_end if quote in _CLOSERS else pattern_end - 1
    end = _closing(source, opening) if opening < len(source) else None
    if end is None:
        return pattern_end
    flags = re.match(r"[a-z]*", source[end : end + 12])
    if evaluations := (flags[0].count("e") if flags else 0):
        lexed.embedded.append(("eval " if evaluations > 1 else "") + source[opening + 1 : end - 1])
    return end


def _value(language: str, body: str, word: str, quote: str, lexed: Lexed) -> str:
    table = TABLES[language]
    plain = quote != "`" if language == "javascript" else word in ("q", "qw", "%q", "%w") or quote == "'"
    if not plain:
        opener = table.get("interpolation")
        while opener and (start := body.find(opener)) >= 0:
            end = _closing(body, start + 1) or len(body)
            lexed.embedded.append(body[start + 2 : end - 1])
            body = body[:start] + HOLE + body[end:]
        if table.get("sigils"):
            body = _SIGIL.sub(HOLE, body.replace("$ENV{HOME}", "~"))
    return _ESCAPE.sub(_unescaped, body)


def _unescaped(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16)).encode(errors="replace").decode()
    return {"n": "\n", "t": "\t"}.get(escape[3], escape[3])
