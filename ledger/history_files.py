"""Reads history rows from JSON Lines, JSON or CSV, as people and spreadsheets save them."""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ledger.errors import HistoryError
from ledger.history import ReplayRow
from ledger.history_times import Times
from resolver.types.validation import describe

Numbered = Iterator[tuple[int, Any]]

_BLANK = re.compile(r"\s*")
# As copied from a chat or a Markdown page.
_FENCE = re.compile(r"\A```\w*\r?\n(.*\n)```\s*\Z", re.DOTALL)
_REQUESTS = frozenset({"summary", "command", "target"})
_HOLD_JSON = frozenset(
    {"target", "input", "options", "choices", "context", "definitions", "circumstances", "reach", "meant", "taken_back"}
)
_MESSAGES = TypeAdapter(list[str])
_WORDS = ("answer", "kind", "corrects")
_ANSWERS = {"approved": "approve", "skipped": "skip"} | dict.fromkeys(
    ("take_over", "taken_over", "took_over"), "takeover"
)
_KNOWN = tuple(ReplayRow.model_fields)
# To ignore these could turn an automatic answer into the person's own.
_WHO_ANSWERED = frozenset({"status", "basis", "by", "answered_by", "decided_by"})
_A_PERSON = frozenset({"answered", "you", "me", "person"})
_INDEX = "(the unnamed first one)"
# A title such as "[Draft] Decisions" is not an array of rows.
_JSON = re.compile(r'\s*(\{|\[\s*[{\["\]]|\[?\s*\Z)')
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_TITLE_LINES = 20


class _Fault(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


def read_rows(content: bytes, name: str, warn: Callable[[str], None] | None = None) -> list[tuple[int, ReplayRow]]:
    """Every row with its line number, or an error for a bad one. `warn` is told which columns were ignored."""
    ignored: dict[str, None] = {}
    try:
        text = _FENCE.sub(r"\n\1", _decoded(content))
        bare = _COMMENT_LINE.sub("", text)
        found = _json_rows(bare) if _JSON.match(bare) else _csv_rows(text, ignored)
        given = [(line, _fields(one, line)) for line, one in found]
        times = Times(fields["at"] for _, fields in given if "at" in fields)
        rows = [(line, _row(fields, line, times)) for line, fields in given]
    except _Fault as fault:
        raise HistoryError(f"{name}, line {fault.line}: {fault.cause}.") from fault
    if ignored and warn:
        names = ", ".join(one if one == _INDEX else f"`{one[:40]}`" for one in ignored)
        warn(f"{name}: ignored the column{'s' * (len(ignored) > 1)} {names}.")
    return rows


def _decoded(content: bytes) -> str:
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise _Fault(content.count(b"\n", 0, error.start) + 1, "this is not UTF-8 text. Save it as UTF-8") from error
    if "\0" in text:
        raise _Fault(text.count("\n", 0, text.index("\0")) + 1, "this is not UTF-8 text. Save it as UTF-8")
    return text if "\n" in text else text.replace("\r", "\n")


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"`{next(name for name in names if names.count(name) > 1)[:40]}` is given twice")
    return fields


def _json_rows(text: str) -> Numbered:
    """Objects one after another, however they are spread over lines; or one array of them; or an API's page."""
    decoder, line, position = json.JSONDecoder(object_pairs_hook=_once_each), 1, 0

    def advance(to: int) -> str:
        nonlocal line, position
        blank = _BLANK.match(text, to)
        assert blank
        line, position = line + text.count("\n", position, blank.end()), blank.end()
        return text[position : position + 1]

    in_array = advance(0) == "["
    following = advance(position + in_array)
    while following and not (in_array and following == "]"):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # An unclosed row is only noticed at the start of the next.
            at = line if error.colno == 1 or error.pos >= len(text.rstrip()) else error.lineno
            raise _Fault(at, f"not valid JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise _Fault(line, f"not valid JSON ({error})") from error
        is_page = (
            isinstance(value, dict) and isinstance(value.get("items"), list) and value.keys() <= {"items", "total"}
        )
        yield from ((line, row) for row in (value["items"] if is_page else [value]))
        following = advance(end)
        following = advance(position + 1) if following == "," else following
    if in_array and (not following or advance(position + 1)):
        raise _Fault(line, "more follows the array's `]`" if following else "the array has no closing `]`")


def _name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip("\ufeff \t\xa0").lower())


@lru_cache(maxsize=1000)
def _meant(name: str) -> str | None:
    """The known column that this name is, or is a slip of the hand for."""
    swapped = [known for known in _KNOWN if sorted(known) == sorted(name)]
    return next(iter(get_close_matches(name, _KNOWN, n=1, cutoff=0.8) or swapped), None)


def _header(lines: list[str]) -> tuple[int, str]:
    """Its index and its delimiter. A title may stand above it."""
    for at, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in ",;\t|":
            names = {_meant(_name(cell).strip('"')[:40]) for cell in line.rstrip("\r\n").split(delimiter)}
            if names & _REQUESTS and len(names - {None}) > 1:
                return at, delimiter
    raise _Fault(
        1, "this is neither JSON nor CSV with a header that names `answer` and `command`, `summary` or `target`"
    )


def _csv_rows(text: str, ignored: dict[str, None]) -> Numbered:
    lines = io.StringIO(text, newline="").readlines()
    start, delimiter = _header(lines)
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        header = [_name(cell) for cell in next(reader)]
        names = [header[0] or _INDEX, *header[1:]]
        if twice := next((name for name in names if name and names.count(name) > 1), None):
            raise _Fault(line, f"the column `{twice[:40]}` is given twice")
        line = start + reader.line_num + 1
        for cells in reader:
            filled = {at: cell.strip() for at, cell in enumerate(cells) if cell.strip()}
            if any(at >= len(names) or not names[at] for at in filled):
                raise _Fault(line, f"a value has no column name above it. Quote values that hold a {delimiter!r}")
            if filled and [_name(cell) for cell in cells] != header:
                named = {names[at]: cell for at, cell in filled.items()}
                ignored |= dict.fromkeys(extra := _extra(named, line))
                if known := {name: _cell(name, cell, line) for name, cell in named.items() if name not in extra}:
                    yield line, known
                elif extra != [_INDEX]:
                    raise _Fault(line, "this row has values only in columns that are not known")
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise _Fault(line, f"not valid CSV ({error}). Check its quotes") from error


def _extra(cells: dict[str, str], line: int) -> list[str]:
    """The unknown columns of a row, if it means the same without them."""
    extra = [name for name in cells if name not in _KNOWN]
    for name in extra:
        if (meant := _meant(name[:40])) and meant not in cells:
            raise _Fault(line, f"`{name[:40]}` is not a known column. Did you mean `{meant}`? If not, remove it")
        if name in _WHO_ANSWERED and cells[name].lower() not in _A_PERSON:
            raise _Fault(
                line, f"`{name}` may say that no person gave this answer. Keep only your own, and remove the column"
            )
    return extra


def _cell(name: str, text: str, line: int) -> Any:
    text = text.replace("\r\n", "\n")
    if name == "said":
        # A message may itself start with a bracket, or be pasted JSON.
        with suppress(ValidationError):
            return _MESSAGES.validate_json(text)
    if name in _HOLD_JSON and text[0] in "[{":
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            if name not in ("target", "context"):
                raise _Fault(line, f"`{name}` is not valid JSON") from error
    # A spreadsheet puts an apostrophe before what would be a formula.
    return [text] if name in ("options", "choices") else re.sub(r"^'(?=[=+@-])(?!.*')", "", text)


def _fields(given: Any, line: int) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise _Fault(line, "a row must be a JSON object")
    fields = {_name(key): value for key, value in given.items() if value is not None and value != ""}
    fields |= {key: fields[key].strip().lower() for key in _WORDS if isinstance(fields.get(key), str)}
    if isinstance(answer := fields.get("answer"), str):
        fields["answer"] = _ANSWERS.get(_name(answer), answer)
    if "at" in fields:
        fields["at"] = " ".join(str(fields["at"]).split())
    return fields


def _row(fields: dict[str, Any], line: int, times: Times) -> ReplayRow:
    if "at" in fields:
        try:
            fields["at"] = times.read(fields["at"])
        except ValueError as error:
            raise _Fault(line, f"`at` is {fields['at'][:40]!r}: {error}") from error
    try:
        return ReplayRow.model_validate(fields)
    except ValidationError as error:
        raise _Fault(line, describe(error.errors())) from error
