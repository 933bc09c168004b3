"""Finds the operation that a tool's arguments name: an API call, a route, a GraphQL mutation or a filter."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue

from resolver.assess.tool_input import ARGUMENTS, NOUNS, ToolArguments, decoded, words_of

_HTTP_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
_RECORD_ID = re.compile(r"(?<=/)(?!v\d+(?:/|$))[^/]*\d[^/]*")
_GRAPHQL = re.compile(r"(?:\s|#[^\n]*\n)*(?:(?:query|mutation|subscription|fragment)\b[^{]*)?\{\s*[\w.#]")
_GRAPHQL_TOKEN = re.compile(r'""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*|[@$]?\w+(?:\s*:)?|[{}()]', re.S)
_OPERATOR = re.compile(r'\\?"(\$[a-zA-Z]+)\\?"\s*:')
_EVERY_RECORD = re.compile(r"(?i)\s*(?:|\.?\*|\*:\*|%|all|true|(\w+)\s*==?\s*\1)\s*")
_VALUES = re.compile(r"'[^']*'|\"[^\"]*\"|\b\d+\b")


class Operation(NamedTuple):
    """One thing that the arguments tell a tool to do."""

    # As it stands in the call's shape.
    label: str
    # Read for verbs and nouns, as a tool's name is.
    name: str = ""
    # The least that it does, whatever its name says.
    verb: str | None = None


def operations_in(name: str, arguments: ToolArguments) -> list[Operation]:
    found = [Operation("", value) for value in arguments.strings("verb")]
    for route in routes_in(arguments):
        path = _RECORD_ID.sub("<id>", route.partition("?")[0])
        found.append(Operation(path, f"get {path}" if _method(arguments) in ("GET", "HEAD") else path))
    for document in filter(_GRAPHQL.match, arguments.strings("graphql")):
        found += _graphql(document)
    for operator in set(_OPERATOR.findall(json.dumps(arguments.given))):
        if operator in ("$out", "$merge"):
            found.append(Operation(operator, verb="destroy" if operator == "$out" else "change"))
        elif operator in ("$unset", "$rename", "$pull", "$pullAll", "$where", "$function"):
            found.append(Operation(operator))
    words = {word for text in (name, *arguments.strings("verb")) for word in words_of(text)}
    if words & {"run", "execute", "invoke", "trigger", "dispatch"} and (started := arguments.given.get("name")):
        found.append(Operation(str(started)))
    # MongoDB's commands are objects, named by their first key.
    if isinstance(command := decoded(arguments.given.get("command")), dict):
        found += [Operation(key, key) for key in list(command)[:1]]
    if words & NOUNS["rewriting"]:
        found += [
            Operation(f"no {key}") for key, value in arguments.given.items() if value == [] and "ids" in key.lower()
        ]
        found += _filters(arguments, in_bulk=bool(words & {"many", "all"}))
    return found


def routes_in(arguments: ToolArguments) -> list[str]:
    """The arguments that are paths of an HTTP API, and so neither files nor addresses."""
    keys = ARGUMENTS["route"] | ({"path", "url", "uri"} if _method(arguments) else set())
    return [value for key, value in arguments.pairs if key in keys and isinstance(value, str) and "://" not in value]


def _method(arguments: ToolArguments) -> str | None:
    return next((value.upper() for value in arguments.strings("verb") if value.upper() in _HTTP_METHODS), None)


def _graphql(document: str) -> Iterator[Operation]:
    """Each top-level field of a mutation. A query is one operation, named by every field that it reads."""
    tokens = [token for token in _GRAPHQL_TOKEN.findall(document) if token[0] not in '"#@$' and token[-1] != ":"]
    braces = brackets = 0
    mutates, top, read = False, [], []
    for token in tokens:
        braces += (token == "{") - (token == "}")
        brackets += (token == "(") - (token == ")")
        if token in "{}()" or brackets:
            continue
        mutates |= not braces and token == "mutation"
        read.append(token)
        if braces == 1:
            top.append(token)
    if not mutates:
        yield Operation("(a GraphQL query)", " ".join(["get", *NOUNS["secret"].intersection(words_of(" ".join(read)))]))
        return
    yield Operation("mutation", verb="change")
    yield from (Operation(field, field) for field in top)
    if re.search(r"\b(?:where|filter)\s*:\s*\{\s*\}", document):
        yield Operation("on every record", verb="destroy")


def _filters(arguments: ToolArguments, *, in_bulk: bool) -> Iterator[Operation]:
    """What selects the records that a call changes: the fields and comparisons, without their values."""
    filters = [decoded(value) for one in arguments.objects() for key, value in one.items() if key in ARGUMENTS["where"]]
    for value in filters or ([{}] if in_bulk and arguments.value("collection", "table") else []):
        is_everything = value in ({}, [], True, {"match_all": {}})
        if is_everything or (isinstance(value, str) and _EVERY_RECORD.fullmatch(value)):
            yield Operation("on every record", verb="destroy")
        elif value is not None:
            yield Operation(f"where {_outline(value)[:200]}")


def _outline(value: JsonValue) -> str:
    if isinstance(value, dict):
        parts = [f"{key} {_outline(inner) if isinstance(inner, dict | list) else ''}" for key, inner in value.items()]
        # A pattern or a range reaches as far as its value says.
        parts += [str(inner) for key, inner in value.items() if key.lstrip("$_") in NOUNS["comparison"]]
        return " ".join(sorted(part.strip() for part in parts))
    if isinstance(value, list):
        return " ".join(sorted({_outline(inner) for inner in value if isinstance(inner, dict)}))
    text = str(value)
    return text if re.search(r"(?i)[<>!*%]|\b(?:like|not|or)\b", text) else _VALUES.sub("?", text)
