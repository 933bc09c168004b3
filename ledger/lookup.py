"""Checks that escalations and precedents share."""

from typing import TypeVar

from sqlmodel import Session, col, select

from ledger.errors import BadAnswer, NotFound
from ledger.tables import EscalationRow, PrecedentRow
from resolver.types.blocker import Answer, Blocker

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
    raise NotFound(f"There is no {noun} {id[:80]!r}.")


def require_fit(blocker: Blocker, answer: Answer) -> None:
    options = blocker.options or []
    unknown = [choice for choice in answer.choices or () if choice not in options]
    if options and unknown:
        raise BadAnswer(f"{unknown[0]!r} is not one of the options: {', '.join(map(repr, options))}.")
