"""Splits SQL into statements, and takes the comments and strings out of them."""

import re
from dataclasses import dataclass

# How a string appears in `Statement.words`. The number is its place in `Statement.strings`.
STRING = r"'(\d+)'"

_COMMON = (
    r"|(?P<dollar>\$(?P<tag>[A-Za-z_]*)\$.*?\$(?P=tag)\$)"
    r"|(?P<name>\"[^\"]*\"|`[^`]*`)"
    r"|(?P<client>\\[^\s\\;][^\n\\;]*|^[ \t]*(?:\.[a-z]|source\s)[^\n;]*)"
    r"|(?P<end>;)|(?P<unclosed>['\"`]|/\*(?!!))"
)
# Dialects disagree on backslashes and comments, so text that one reads as a string another may run.
_STANDARD = re.compile(r"(?P<comment>--[^\n]*|/\*(?!!).*?\*/)|(?P<string>'(?:[^']|'')*+')" + _COMMON, re.S | re.M)
_MYSQL = re.compile(
    r"(?P<comment>(?:--\s|#)[^\n]*|/\*!\d*|/\*.*?\*/|\*/)|(?P<string>'(?:[^'\\]|''|\\.)*+')" + _COMMON, re.S | re.M
)
_DIALECTS_DIFFER = re.compile(r"\\'|#|/\*!|--\S")
_CONDITION_END = re.compile(r" (?:returning|order by|limit)\b")
_ALWAYS_TRUE = re.compile(
    r"true|not false|not 0|[1-9]\d*|(\S+) ?(?:=|>=|<=| like ) ?\1|[\d'. ]+(?:=|<>|!=|<|>|<=|>=)[\d'. ]+"
    r"|\w*id is not null|\w*id ?(?:>=?|<>|!=) ?(?:0|-\d+)|\w*id ?>= ?1|\S+ i?like '%'"
)
_VALUE = r"(?:\d+|'\d+'(?: ?::\w+)?|[$:]\w+|\?|%s)"
_BY_KEY = re.compile(
    rf"(?:\w+\.)?((?:\w*_)?(?:id|uuid|guid|pk|key|email|slug|username)|rowid)"
    rf"(?: ?= ?| in ){_VALUE}(?: ?, ?{_VALUE}){{0,19}}"
)


@dataclass(frozen=True, slots=True)
class Statement:
    """One SQL statement without its comments, and with its strings set apart."""

    # In lower case, with single spaces. A client command is kept as it was written.
    words: str
    strings: tuple[str, ...] = ()
    is_client_command: bool = False
    closed: bool = True


def split_statements(source: str) -> list[Statement]:
    """The statements of the source under each dialect that can read it."""
    readings = [_split(source, _STANDARD)]
    if _DIALECTS_DIFFER.search(source):
        readings.append(_split(source, _MYSQL))
    sound = [reading for reading in readings if all(statement.closed for statement in reading)]
    return [statement for reading in sound or readings for statement in reading]


def _split(source: str, tokens: re.Pattern[str]) -> list[Statement]:
    statements: list[Statement] = []
    pieces: list[str] = []
    strings: list[str] = []
    position, closed = 0, True

    def finish() -> None:
        if words := " ".join("".join(pieces).lower().split()):
            statements.append(Statement(words, tuple(strings), closed=closed))
        pieces.clear()
        strings.clear()

    for token in tokens.finditer(source):
        pieces.append(source[position : token.start()])
        position = token.end()
        if token["string"] == "'%'":
            pieces.append(" '%' ")
        elif token["string"] or token["dollar"]:
            pieces.append(f" '{len(strings)}' ")
            edge = len(token["tag"]) + 2 if token["dollar"] else 1
            strings.append(token[0][edge:-edge].replace("''", "'"))
        elif token["name"]:
            glued = source[token.start() - 1 : token.start()] == "."
            name = re.sub(r"\W", "_", token[0][1:-1])
            pieces.append(("" if glued else " ") + name + ("" if source[position : position + 1] == "." else " "))
        elif token["client"]:
            finish()
            statements.append(Statement(token[0].strip(), is_client_command=True))
        elif token["end"]:
            finish()
        elif token["unclosed"]:
            closed = False
            pieces.append(" ? ")
        else:
            pieces.append(" ")
    pieces.append(source[position:])
    finish()
    return statements


def real_condition(rest: str) -> str | None:
    """The WHERE in what follows `DELETE FROM t` or `UPDATE t`, if it has one of its own that can leave a row out."""
    depth, start, end = 0, None, len(rest)
    for mark in re.finditer(r"[()]|\bwhere\b", rest):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if depth < 0:
            end = mark.start()
            break
        if mark[0] == "where" and depth == 0 and start is None:
            start = mark.end()
    if start is None:
        return None
    condition = " ".join(re.sub(r"[()]", " ", _CONDITION_END.split(rest[start:end])[0]).split())
    is_always_true = any(
        all(_ALWAYS_TRUE.fullmatch(part) for part in alternative.split(" and "))
        for alternative in condition.split(" or ")
    )
    return None if is_always_true else condition or None


def row_limit(words: str) -> str:
    """How a write's own `LIMIT` or `TOP` enters a shape."""
    found = re.search(r"\blimit (\d+)$|^(?:delete|update) top ?\(? ?(\d+ ?\)?(?: percent)?)", words)
    return f" limit {(found[1] or found[2]).replace(')', '').strip()}" if found else ""


def is_rolled_back(statements: list[Statement]) -> bool:
    """Whether they are one transaction, which ends by undoing itself."""
    words = [statement.words for statement in statements]
    return (
        len(words) > 2
        and bool(re.fullmatch(r"(begin|start)( tran(saction)?| work)?", words[0]))
        and bool(re.fullmatch(r"rollback( tran(saction)?| work)?", words[-1]))
        # Any other kind of statement may end the transaction, as a definition does in MySQL.
        and all(re.match(r"(select|with|insert|update|delete|explain)\b(?!.*\bcommit\b)", one) for one in words[1:-1])
    )


def reach_of(condition: str) -> str:
    """How a condition enters a shape: not at all for `id`, by its column for another key, and otherwise whole."""
    keys: set[str] = set()
    for alternative in condition.split(" or "):
        named = [found[1] for part in alternative.split(" and ") if (found := _BY_KEY.fullmatch(part))]
        if not named or re.search(r"\b(select|not(?! null)|case)\b", alternative):
            return f" where {condition}"
        keys.update(() if "id" in named else named)
    return f" by {', '.join(sorted(keys))}" if keys else ""
