"""History rows: the format of import, export and replay."""

from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from resolver.types.blocker import Answer, Blocker, Decision, Reach
from resolver.types.context import Circumstances
from resolver.types.precedent import TakenBack

_AUTOMATIC_SOURCES = frozenset({"auto", "automatic", "decisis", "model", "expired", "timeout", "withdrawn"})


def _zoned(moment: datetime) -> datetime:
    if not 1970 < moment.year < 3000:
        raise ValueError("is not a believable date")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@cache
def _bare_answer(answer: Decision, always: bool) -> Answer:
    return Answer(answer=answer, reason=None, choices=None, always=always, reach=None)


class HistoryRow(Blocker):
    """A blocker with the person's answer."""

    answer: Decision | None = None
    reason: str | None = None
    choices: list[str] | None = None
    always: bool = False
    reach: Reach | None = None
    at: Annotated[datetime, AfterValidator(_zoned)] | None = Field(default=None, description="UTC unless it says.")
    id: str | None = Field(default=None, min_length=1, max_length=200, coerce_numbers_to_str=True)
    source: str | None = Field(default=None, description="Where the answer was given.")
    retracted: bool = False
    version: int = Field(default=1, ge=1, lt=2**31, description="Rises with each amendment. The highest wins a merge.")
    corrects: Decision | None = Field(default=None, description="The overruled or amended answer.")
    definitions: dict[str, str] | None = Field(default=None, description="Digests of the tasks as they were seen.")
    circumstances: Circumstances | None = Field(default=None, description="The turn in which it was answered.")
    meant: list[str] | None = Field(
        default=None, description="For a refusal from a log: the parts that it was meant for, which may be none."
    )
    taken_back: tuple[TakenBack, ...] = Field(default=(), description="The grants on it that were taken back.")

    @model_validator(mode="after")
    def _can_be_a_precedent(self) -> Self:
        if self.wants_direction and self.answer:
            raise ValueError(f"the answer to a {self.kind} is no precedent")
        return self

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
        if self.reason is None and self.choices is None and self.reach is None:
            return _bare_answer(self.answer, self.always)
        return Answer(
            answer=self.answer, reason=self.reason, choices=self.choices, always=self.always, reach=self.reach
        )

    def to_line(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class ReplayRow(HistoryRow):
    """A history row with directions for replay."""

    known: bool = False
    person: str | None = Field(default=None, coerce_numbers_to_str=True)
    group: str | None = Field(default=None, coerce_numbers_to_str=True)
