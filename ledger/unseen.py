"""The count of the automatic answers that were compacted before the person had reviewed them."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlmodel import Session

from ledger.database import Database

_NOTE = "compacted_unseen"
_ADD = f"""INSERT INTO notes (name, value) VALUES ('{_NOTE}', json_object('count', ?1, 'since', ?2, 'until', ?3))
    ON CONFLICT DO UPDATE SET value = json_object('count', json_extract(value, '$.count') + ?1,
        'since', min(json_extract(value, '$.since'), ?2), 'until', max(json_extract(value, '$.until'), ?3))"""


class Unseen(BaseModel):
    """Automatic answers that were compacted unreviewed, and so cannot be listed."""

    count: int
    since: datetime = Field(description="When the first of them was given, to the second.")
    until: datetime = Field(description="When the last was.")


def compacted_unseen(database: Database) -> Unseen | None:
    stored = database.note(_NOTE)
    return Unseen.model_validate_json(stored) if stored else None


def add_unseen(session: Session, times: Sequence[float]) -> None:
    if times:
        session.connection().exec_driver_sql(_ADD, (len(times), int(min(times)), int(max(times))))


def acknowledge_unseen(session: Session, *, count: int = 0, until: float = 0) -> None:
    """The person has been told of `count` of them, or has marked all answers up to `until`."""
    run, left = session.connection().exec_driver_sql, "json_extract(value, '$.count') - ?1"
    run(
        f"DELETE FROM notes WHERE name = ?2 AND ({left} <= 0 OR json_extract(value, '$.until') <= ?3)",
        (count, _NOTE, until),
    )
    run(f"UPDATE notes SET value = json_set(value, '$.count', {left}) WHERE name = ?2", (count, _NOTE))
