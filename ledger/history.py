"""History rows: the format of import, export and replay."""

import codecs
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError

from ledger.errors import HistoryError
from resolver.blocker import Answer, Blocker, Decision
from resolver.faults import describe

_AUTOMATIC_SOURCES = frozenset({"auto", "automatic", "decisis", "model", "expired", "timeout", "withdrawn"})


def _zoned(moment: datetime) -> datetime:
    if not 1970 < moment.year < 3000:
        raise ValueError("is not a believable date")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class HistoryRow(Blocker):
    """A blocker with the person's answer."""

    answer: Decision | None = None
    reason: str | None = None
    choices: list[str] | None = None
    always: bool = False
    at: Annotated[datetime, AfterValidator(_zoned)] | None = Field(default=None, description="UTC unless it says.")
    id: str | None = Field(default=None, min_length=1, max_length=200, coerce_numbers_to_str=True)
    source: str | None = Field(default=None, description="Where the answer was given.")
    retracted: bool = False
    version: int = Field(default=1, ge=1, lt=2**31, description="Rises with each amendment. The highest wins a merge.")
    corrects: Decision | None = Field(default=None, description="The overruled or amended answer.")
    definitions: dict[str, str] | None = Field(default=None, description="Digests of the tasks as they were seen.")

    @property
    def blocker(self) -> Blocker:
        return Blocker.model_construct(**{name: getattr(self, name) for name in Blocker.model_fields})

    @property
    def is_automatic(self) -> bool:
        """Whether its source says that no person gave the answer."""
        return (self.source or "").lower() in _AUTOMATIC_SOURCES

    @property
    def reply(self) -> Answer | None:
        if self.answer is None:
            return None
        return Answer(answer=self.answer, reason=self.reason, choices=self.choices, always=self.always)

    def to_line(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class ReplayRow(HistoryRow):
    """A history row with directions for replay."""

    known: bool = False
    person: str | None = Field(default=None, coerce_numbers_to_str=True)
    group: str | None = Field(default=None, coerce_numbers_to_str=True)


def read_rows(content: bytes, name: str) -> list[tuple[int, ReplayRow]]:
    """Every row of a JSON Lines file with its line number, or an error for the first bad one."""
    return [(line, _row(fields, name, line)) for line, fields in _json_lines(_decoded(content, name), name)]


def _decoded(content: bytes, name: str) -> str:
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise HistoryError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def _json_lines(text: str, name: str) -> Iterator[tuple[int, Any]]:
    # Not splitlines(), which also splits at characters that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
                raise HistoryError(
                    f"{name}, line {number}: not valid JSON ({cause}). Put one row on a line."
                ) from error


def _row(fields: Any, name: str, line: int) -> ReplayRow:
    if not isinstance(fields, dict):
        raise HistoryError(f"{name}, line {line}: a row must be a JSON object.")
    try:
        return ReplayRow.model_validate({key: value for key, value in fields.items() if value is not None})
    except ValidationError as error:
        raise HistoryError(f"{name}, line {line}: {describe(error.errors())}.") from error
