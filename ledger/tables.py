"""The schema. A change here needs a migration in migrations/versions/. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import ColumnElement, Index, func, text
from sqlmodel import Field, SQLModel

# SQLite uses the partial index only for a query that repeats these words.
CORRECTED = "retracted = 1 OR corrects IS NOT NULL"
# Joins a blocker to the person's answer as it stands now: amended, or gone if it was retracted.
REPLY_STANDS = "precedents.id = escalations.precedent_id AND NOT precedents.retracted"


def json_field(column: object, path: str) -> ColumnElement[Any]:
    """In a query, the value at `path`, such as `risk.category`, within a column that holds JSON."""
    return func.json_extract(column, f"$.{path}")


class EscalationRow(SQLModel, table=True):
    """A blocker that was received, with its verdict and any answer from the person."""

    __tablename__ = "escalations"

    number: int | None = Field(default=None, primary_key=True)
    id: str = Field(unique=True, index=True)
    created_at: float
    status: str = Field(index=True)
    # JSON: the masked blocker, and the resolver's verdict with its trace.
    blocker: str
    verdict: str
    # Derived JSON, and the fingerprint of the risk rules that derived it.
    request: str
    rules: str
    # Digests of the caller's key, within its session, and of the body that came with it.
    attempt: str | None = Field(default=None, index=True)
    body_digest: str | None = None
    closed_at: float | None = None
    # The person's answer as JSON. On an automatic or expired escalation it came afterwards, and released nobody.
    reply: str | None = None
    replied_at: float | None = Field(default=None, index=True)
    replied_via: str | None = None
    precedent_id: str | None = None


class PrecedentRow(SQLModel, table=True):
    """One answer of the person's, given here or imported."""

    __tablename__ = "precedents"
    __table_args__ = (Index("ix_precedents_corrected", "at", sqlite_where=text(CORRECTED)),)

    number: int | None = Field(default=None, primary_key=True)
    id: str = Field(unique=True, index=True)
    # Rises with every write to the table, so that a running daemon can ask what is new.
    change: int = Field(index=True)
    at: float = Field(index=True)
    blocker: str
    answer: str
    reason: str | None = None
    choices: str | None = None
    always: bool = False
    source: str
    version: int = 1
    retracted: bool = False
    # The answer that this one corrects: an overruled automatic answer, or its own earlier version.
    corrects: str | None = None
    # JSON: the digests of the task definitions that the person saw, by shape.
    definitions: str | None = None
    escalation_id: str | None = None
    request: str
    rules: str
    # JSON: the turn of the conversation in which it was answered.
    circumstances: str | None = None
    # JSON: how far the answer reaches, and what a refusal from a log was meant for.
    reach: str | None = None
    meant: str | None = None
    # JSON: the grants that rested on it, and that the person has taken back.
    taken_back: str | None = None


class ConversationRow(SQLModel, table=True):
    """What the person has told one agent's session."""

    __tablename__ = "conversations"

    run: str = Field(primary_key=True)
    agent: str | None = None
    session: str
    project: str | None = None
    updated_at: float = Field(index=True)
    # JSON: the limits in force, the open instructions and the last message, all masked.
    state: str
    # JSON: the agent's log, and how far it has been read for the person's messages.
    log: str | None = None


class PassedRow(SQLModel, table=True):
    """One request that a guard passed in one session, and how often."""

    __tablename__ = "passed_calls"

    id: str = Field(primary_key=True)
    first_at: float
    last_at: float = Field(index=True)
    count: int
    risk: float
    # JSON: who asked and where, with the masked request as `summary`, and as `reviewed` the count when marked.
    blocker: str


class CompactedTotalRow(SQLModel, table=True):
    """How many compacted automatic answers of one local day were alike to the scorecard."""

    __tablename__ = "compacted_totals"
    __table_args__ = {"sqlite_with_rowid": False}

    day: str = Field(primary_key=True)
    # JSON: by their names in `FACTS`.
    facts: str = Field(primary_key=True)
    last_at: float
    number: int
    waits: int
    seconds_waited: float


class CompactedAnswersRow(SQLModel, table=True):
    """Some compacted automatic answers of one session, so that a harvest never takes them for the person's."""

    __tablename__ = "compacted_answers"

    number: int | None = Field(default=None, primary_key=True)
    agent: str | None = None
    session: str = Field(index=True)
    is_approval: bool
    in_editor: bool
    # For each, a checksum of what was asked for, and the time.
    answers: bytes


class NoteRow(SQLModel, table=True):
    """Small derived values, by name."""

    __tablename__ = "notes"

    name: str = Field(primary_key=True)
    value: str
