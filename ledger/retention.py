"""Dropping the person's words once no decision needs them."""

import json
from collections.abc import Sequence

from sqlmodel import Session, col, delete, select

from ledger.database import Database
from ledger.tables import ConversationRow, EscalationRow, json_field

# A verdict quotes the person only if it has their last message.
QUOTES_THE_PERSON = json_field(EscalationRow.verdict, "said").is_not(None)
_ERASED = "(erased)"
_ASKED_FOR = "You had asked for it, in words that have since been erased."
# Rows for one transaction, so that no blocker waits long for the write lock.
_BATCH = 200


def drop_old_words(database: Database, cutoff: float) -> None:
    """Drops idle conversations, and blanks what old blockers quote of them. With nothing due, it writes nothing."""
    is_idle = col(ConversationRow.updated_at) < cutoff
    with database.reading() as session:
        has_idle = session.exec(select(ConversationRow.run).where(is_idle).limit(1)).first()
        old = session.exec(select(EscalationRow.id).where(col(EscalationRow.closed_at) < cutoff, QUOTES_THE_PERSON))
        ids = old.all()
    if has_idle:
        with database.writing() as session:
            session.exec(delete(ConversationRow).where(is_idle))
    for start in range(0, len(ids), _BATCH):
        with database.writing() as session:
            blank_words(session, ids[start : start + _BATCH], keep_citations=True)


def blank_words(session: Session, ids: Sequence[str], *, keep_citations: bool) -> None:
    """Takes the person's words out of these blockers' verdicts. A citation is what an automatic answer rests on."""
    for id in ids:
        if row := session.exec(select(EscalationRow).where(EscalationRow.id == id)).first():
            row.verdict = _without_words(row.verdict, keep_instructions=keep_citations and row.status == "auto")


def _without_words(stored: str, *, keep_instructions: bool) -> str:
    verdict = json.loads(stored)
    verdict["said"] = None
    if limit := verdict["limit"]:
        verdict["why"] = verdict["why"].replace(f"\u201c{limit['sentence']}\u201d", _ERASED)
        # What it was taken to mean may name the person's files and commands.
        limit["sentence"] = limit["covers"] = _ERASED
    for action in verdict["actions"]:
        if action["cover"] == "instructed" and not keep_instructions:
            verdict["why"] = verdict["why"].replace(action["evidence"], _ASKED_FOR)
            action["evidence"] = _ASKED_FOR
    return json.dumps(verdict)
