"""Checks that escalations and precedents share."""

from typing import TypeVar

from sqlmodel import Session, col, func, select

from ledger.errors import BadAnswer, NotFound
from ledger.tables import CompactedTotalRow, EscalationRow, PrecedentRow
from resolver.types.blocker import Answer, Blocker, Reach
from resolver.types.features import Features

Row = TypeVar("Row", EscalationRow, PrecedentRow)
SHORTEST_PREFIX = 4


def by_id(session: Session, table: type[Row], id: str, *, by_prefix: bool = False) -> Row:
    """The owner may shorten an id. An agent may not, or it could guess its way to other agents' blockers."""
    noun = "blocker" if table is EscalationRow else "precedent"
    if row := session.exec(select(table).where(table.id == id)).first():
        return row
    if by_prefix and len(id) >= SHORTEST_PREFIX:
        rows = session.exec(select(table).where(col(table.id) > id, col(table.id) < f"{id}\uffff").limit(2)).all()
        if len(rows) > 1:
            raise NotFound(f"Several {noun}s begin with {id!r}. Give more of the id.")
        if rows:
            return rows[0]
    message = f"There is no {noun} {id[:80]!r}."
    if table is EscalationRow and (day := session.exec(select(func.max(CompactedTotalRow.day))).one()):
        message += (
            f" If it was answered automatically on or before {day}, it has been compacted: it counts in the scorecard,"
            " but cannot be opened or overruled. `retention.compact_after` in config.toml says when that happens."
        )
    raise NotFound(message)


def require_fit(blocker: Blocker, features: Features, answer: Answer) -> None:
    if blocker.wants_direction and (answer.always or answer.reach):
        raise BadAnswer("A plan or a finished turn is never answered for you, so `always` does not apply.")
    if blocker.no_reply and answer.answer == "approve":
        raise BadAnswer(blocker.no_reply)
    if answer.reach and (fault := _why_not(answer, answer.reach, features)):
        raise BadAnswer(fault)
    options = blocker.options or []
    unknown = [choice for choice in answer.choices or () if choice not in options]
    if options and unknown:
        raise BadAnswer(f"{unknown[0]!r} is not one of the options: {', '.join(map(repr, options))}.")
    if blocker.multiple is False and len(set(answer.choices or ())) > 1:
        raise BadAnswer("This question takes one option only.")


def _why_not(answer: Answer, reach: Reach, features: Features) -> str | None:
    """Why this reach cannot apply."""
    if not answer.always:
        return "`reach` says how far `always` goes, so it needs `always`."
    if answer.answer == "takeover":
        return "Taking over is only ever suggested, so it has no reach."
    if not features.answerable:
        return "This is under a hard rule or cannot be read, so you are asked each time, and no reach applies."
    if reach.where == "session" and features.run is None:
        return "This request names no session. Choose an hour, this project or everywhere."
    if reach.what == "family" and not (answer.answer == "approve" and any(step.family for step in features.steps)):
        return "Only an approval of everyday work, such as an edit, can reach a family. Choose `exact` or `kind`."
    return None
