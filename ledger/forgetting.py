"""Erasing what came from one source or project."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ledger.database import Database
from ledger.derive import Rules
from ledger.errors import LedgerError
from ledger.precedents import FORGOTTEN
from resolver.types.blocker import Blocker

# Given a row's blocker, and where its answer was given.
Chooser = Callable[[dict[str, Any], str | None], bool]
_BLANK = Blocker(summary="(forgotten)")
_GONE = "It rested on answers that have since been forgotten."
# Above any amendment's, so that the erasure wins a merge on another machine.
_LAST_VERSION = 2**30


class Erased(NamedTuple):
    precedents: int
    blockers: int


def erase(database: Database, rules: Rules, chosen: Chooser, *, dry_run: bool = False) -> Erased:
    """A precedent keeps only its id and time, as a retraction: no import brings it back, and a daemon drops it."""
    with database.writing() as session:
        run = session.connection().exec_driver_sql
        stored = run("SELECT id, blocker, source FROM precedents WHERE source != ?", (FORGOTTEN,))
        precedents = {id for id, blocker, source in stored if chosen(json.loads(blocker), source)}
        # An agent is still waiting on a pending one.
        closed = run("SELECT id, blocker, replied_via FROM escalations WHERE status != 'pending'")
        blockers = [(id,) for id, blocker, via in closed if chosen(json.loads(blocker), via)]
        if dry_run:
            return Erased(len(precedents), len(blockers))
        if blockers:
            run("DELETE FROM escalations WHERE id = ?", blockers)
        if precedents:
            change = run("SELECT max(change) + 1 FROM precedents").scalar()
            blank = (
                _BLANK.model_dump_json(exclude_defaults=True),
                rules.features_of(_BLANK).to_json(),
                rules.fingerprint,
            )
            run(
                "UPDATE precedents SET blocker = ?, request = ?, rules = ?, source = ?, version = ?, change = ?,"
                " retracted = 1, answer = 'skip', always = 0, reason = NULL, choices = NULL, corrects = NULL,"
                " definitions = NULL, escalation_id = NULL WHERE id = ?",
                [(*blank, FORGOTTEN, _LAST_VERSION, change, id) for id in precedents],
            )
            verdicts = run("SELECT id, verdict FROM escalations")
            if revised := [(text, id) for id, verdict in verdicts if (text := _without(precedents, verdict))]:
                run("UPDATE escalations SET verdict = ? WHERE id = ?", revised)
    with database.reading() as session:
        # The write-ahead log still holds the old pages.
        if session.connection().exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise LedgerError(f"{database.path}-wal is in use, and may still hold the text. Run this again.")
    return Erased(len(precedents), len(blockers))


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
