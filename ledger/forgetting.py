"""Erasing what came from one source or project."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import bindparam, inspect, text
from sqlmodel import Session, col, delete, select, update

from ledger.backups import PACKED, backups_in, changing, pack, unpacked
from ledger.compaction import rewind
from ledger.database import Database
from ledger.derive import Rules
from ledger.errors import LedgerError
from ledger.precedents import FORGOTTEN, last_change
from ledger.restoring import WITHDRAW_PENDING
from ledger.retention import QUOTES_THE_PERSON, blank_words
from ledger.review import erase_marks
from ledger.sessions import erase_sessions
from ledger.tables import ConversationRow, EscalationRow, PassedRow, PrecedentRow
from resolver.types.blocker import Blocker

# Given a row's blocker, and where its answer was given.
Chooser = Callable[[dict[str, Any], str | None], bool]
_BLANK = Blocker(summary="(forgotten)")
_GONE = "It rested on answers that have since been forgotten."
# Above any amendment's, so that the erasure wins a merge on another machine.
_LAST_VERSION = 2**30
# Where the person's messages were typed and a guard's calls ran, as for an answer in the agent's own dialog.
_TYPED = "terminal"


class Erased(NamedTuple):
    """How many rows of each kind were erased."""

    precedents: int
    blockers: int
    conversations: int
    passed_calls: int


def erase(database: Database, rules: Rules, chosen: Chooser, *, dry_run: bool = False) -> Erased:
    """A precedent keeps only its id and time, as a retraction: no import brings it back, and a daemon drops it."""
    with database.writing() as session:
        # A backup keeps its format, which may lack later tables and columns.
        schema = inspect(session.connection())
        tables, columns = schema.get_table_names(), {one["name"] for one in schema.get_columns("precedents")}
        stored = select(PrecedentRow.id, PrecedentRow.blocker, PrecedentRow.source)
        stored = stored.where(PrecedentRow.source != FORGOTTEN)
        precedents = {id for id, blocker, source in session.exec(stored) if chosen(json.loads(blocker), source)}
        closed = select(EscalationRow.id, EscalationRow.blocker, col(EscalationRow.replied_via))
        # An agent is still waiting on a pending one.
        closed = closed.where(EscalationRow.status != "pending")
        blockers = [{"which": id} for id, blocker, via in session.exec(closed) if chosen(json.loads(blocker), via)]
        conversations = [
            row
            for row in (session.exec(select(ConversationRow)) if "conversations" in tables else ())
            if chosen({"agent": row.agent, "project": row.project}, _TYPED)
        ]
        calls = session.exec(select(PassedRow)).all() if "passed_calls" in tables else ()
        passed = [row for row in calls if chosen(json.loads(row.blocker), _TYPED)]
        erased = Erased(len(precedents), len(blockers), len(conversations), len(passed))
        if dry_run:
            return erased
        for_each = session.connection().execute
        is_escalation = col(EscalationRow.id) == bindparam("which")
        if blockers:
            for_each(delete(EscalationRow).where(is_escalation), blockers)
            erase_marks(session, (one["which"] for one in blockers))
            rewind(session)
        if precedents:
            fields = {name: value for name, value in _blank_fields(rules).items() if name in columns}
            blank = update(PrecedentRow).values(fields | {"change": last_change(session) + 1})
            for_each(blank.where(col(PrecedentRow.id) == bindparam("which")), [{"which": id} for id in precedents])
            verdicts = session.exec(select(EscalationRow.id, EscalationRow.verdict).execution_options(yield_per=1000))
            if revised := [{"which": id, "verdict": new} for id, old in verdicts if (new := _without(precedents, old))]:
                for_each(update(EscalationRow).where(is_escalation), revised)
        _erase_words(session, conversations, chosen)
        erase_sessions(session, lambda where: chosen(where, _TYPED))
        for row in passed:
            session.delete(row)
    database.drop_outdated_summaries()
    with database.reading() as session:
        # The write-ahead log still holds the old pages.
        if session.connection().exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise LedgerError(f"{database.path}-wal is in use, and may still hold the text. Run this again.")
    return erased


def erase_in_backups(folder: Path, rules: Rules, chosen: Chooser) -> list[str]:
    """Returns why, for each backup that may still hold the text. Such a one is never deleted."""
    faults = []
    with changing(folder):
        for stale in folder.glob("*.partial*"):
            stale.unlink(missing_ok=True)
        for backup in backups_in(folder, 0, kind="*"):
            try:
                with unpacked(backup) as plain:
                    _erase_in_copy(plain, rules, chosen)
                    if backup.suffix == PACKED:
                        pack(plain, backup)
            except LedgerError as error:
                faults.append(f"{backup} may still hold the text. {error}")
    return faults


def _erase_in_copy(path: Path, rules: Rules, chosen: Chooser) -> None:
    # Not migrated, since the release that wrote it may need it again.
    with closing(Database(path, migrate=False)) as copy:
        with copy.reading() as session:
            if not inspect(session.connection()).has_table("precedents"):
                raise LedgerError("It is not a ledger.")
        with copy.writing() as session:
            # Or `erase` would spare them, though nobody waits on a backup's.
            session.connection().execute(text(WITHDRAW_PENDING), {"now": time.time()})
        erase(copy, rules, chosen)
        with copy.bulk_reading() as connection:
            connection.execute("PRAGMA journal_mode = DELETE")


def _erase_words(session: Session, conversations: list[ConversationRow], chosen: Chooser) -> None:
    """Deletes the conversations, and what the closed blockers that stay quote of them."""
    runs = {(row.agent, row.session) for row in conversations}
    for row in conversations:
        session.delete(row)
    query = select(EscalationRow.id, EscalationRow.blocker).where(EscalationRow.status != "pending", QUOTES_THE_PERSON)
    quoting = ((id, json.loads(blocker)) for id, blocker in session.exec(query))
    ids = [id for id, one in quoting if chosen(one, _TYPED) or (one.get("agent"), one.get("session")) in runs]
    blank_words(session, ids, keep_citations=False)


def _blank_fields(rules: Rules) -> dict[str, Any]:
    return dict.fromkeys(
        (
            "reason",
            "choices",
            "corrects",
            "definitions",
            "escalation_id",
            "circumstances",
            "reach",
            "meant",
            "taken_back",
        )
    ) | {
        "blocker": _BLANK.model_dump_json(exclude_defaults=True),
        "request": rules.features_of(_BLANK).to_json(),
        "rules": rules.fingerprint,
        "source": FORGOTTEN,
        "version": _LAST_VERSION,
        "retracted": True,
        "answer": "skip",
        "always": False,
    }


def _without(ids: set[str], stored: str) -> str | None:
    """Other blockers' traces quote the precedents that they met. None if this one quotes none of these."""
    verdict = json.loads(stored)
    cited = [*verdict["precedents"], *(id for action in verdict["actions"] for id in action["precedents"])]
    if ids.isdisjoint([*cited, *(match["id"] for match in verdict["matches"])]):
        return None
    verdict["matches"] = [match for match in verdict["matches"] if match["id"] not in ids]
    if not ids.isdisjoint(cited):
        verdict["why"] = _GONE
        for action in verdict["actions"]:
            action["evidence"] = action["evidence"] if ids.isdisjoint(action["precedents"]) else _GONE
        if verdict["forecast"]:
            verdict["forecast"]["reason"] = None
    return json.dumps(verdict)
