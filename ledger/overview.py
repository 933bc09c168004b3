"""The whole ledger as flat rows, and what each session asked for in a period."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from ledger.blocks import IN_BLOCK, IN_PERIOD
from ledger.database import Database
from ledger.facts import FACTS, with_facts
from ledger.sessions import session_id
from resolver.types.blocker import Blocker
from resolver.types.features import Features

COLUMNS = (
    "id",
    "escalation",
    "at",
    "risk",
    "category",
    "answer",
    "by",
    "project",
    "agent",
    "request",
    "reason",
    "standing",
)
_SHORT_TEXT = 200
_PIECE = 500
# A blocker that the person was asked, and answered, is its precedent's row.
_ROWS = """
SELECT id, escalation_id, at, json_extract(request, '$[6]'), json_extract(request, '$[5]'), answer,
       CASE WHEN retracted THEN 'retracted' ELSE 'person' END, json_extract(request, '$[2]'),
       json_extract(blocker, '$.agent'), {text}, {reason}, precedent_standing(retracted, corrects, version, taken_back)
FROM precedents {newest_precedents}
UNION ALL
SELECT id, id, created_at, json_extract(request, '$[6]'), json_extract(request, '$[5]'),
       CASE WHEN status = 'auto' THEN json_extract(verdict, '$.forecast.answer') END,
       CASE WHEN status = 'auto' THEN 'decisis' ELSE status END, json_extract(request, '$[2]'),
       json_extract(blocker, '$.agent'), {text}, NULL,
       CASE WHEN status != 'auto' THEN status ELSE coalesce((
           SELECT automatic_standing(json_extract(verdict, '$.forecast'), answer, choices, retracted)
           FROM precedents WHERE precedents.id = precedent_id
       ), 'automatic') END
FROM escalations WHERE {blockers}
ORDER BY 3 DESC {limit}
"""
_LISTED = "(status = 'auto' OR reply IS NULL) AND json_extract(request, '$[1]') NOT IN ('plan', 'turn')"


def rows_as_json(database: Database, *, whole: bool, newest: int | None = None) -> list[bytes]:
    """The columns and the rows, newest first. Unless `whole`, texts are cut short and the facts left out.

    It comes in pieces, since encoding them all in one step would stop every other thread.
    """
    text = "json_extract(request, '$[0]')"
    limit = f"LIMIT {newest:d}" if newest else ""
    latest_blockers = f"number IN (SELECT number FROM escalations WHERE {_LISTED} ORDER BY number DESC {limit})"
    query = _ROWS.format(
        newest_precedents=limit and f"WHERE number IN (SELECT number FROM precedents ORDER BY at DESC {limit})",
        blockers=latest_blockers if limit else _LISTED,
        limit=limit,
        text=f"coalesce(json_extract(blocker, '$.command'), {text})" if whole else f"substr({text}, 1, {_SHORT_TEXT})",
        reason="reason" if whole else f"substr(reason, 1, {_SHORT_TEXT})",
    )
    query, columns = (with_facts(query, COLUMNS), (*COLUMNS, *FACTS)) if whole else (query, COLUMNS)
    pieces = [f'{{"columns":{json.dumps(columns)},"rows":['.encode()]
    with database.bulk_reading() as connection, closing(connection.execute(query)) as found:
        while some := found.fetchmany(_PIECE):
            pieces.append(b"," * (len(pieces) > 1) + to_json(some)[1:-1])
    return [*pieces, b'],"compacted":' + _compacted_as_json(database) + b"}" if whole else b"]}"]


def _compacted_as_json(database: Database) -> bytes:
    query = """SELECT json_group_array(json_set(facts, '$.day', day, '$.number', number, '$.waits', waits,
        '$.seconds_waited', seconds_waited)) FROM compacted_totals"""
    return str(database.value(query)).encode()


@dataclass
class Work:
    """What one session asked for in a period, and how it was answered."""

    agent: str | None = None
    folder: str | None = None
    automatic: int = 0
    by_person: int = 0
    # By shape.
    approved: Counter[str] = field(default_factory=Counter)
    last_words: str | None = None


def work_between(database: Database, since: float, until: float) -> dict[str, Work]:
    """By session id. A request counts if it came in the period, or the person answered it then."""
    work: dict[str, Work] = {}
    for block in database.by_block(work_in, since, until):
        for id, some in block.items():
            one = work.get(id) or work.setdefault(id, Work(some["agent"], some["folder"]))
            one.automatic += some["automatic"]
            one.by_person += some["by_person"]
            one.approved.update(some["approved"])
            one.last_words = some["last_words"] or one.last_words
    return work


def work_in(connection: sqlite3.Connection, block: dict[str, float]) -> dict[str, dict[str, Any]]:
    query = f"""SELECT blocker, request, status, CASE status WHEN 'auto' THEN json_extract(verdict, '$.forecast.answer')
        WHEN 'answered' THEN json_extract(reply, '$.answer') END FROM escalations
        WHERE {IN_BLOCK} AND (created_at {IN_PERIOD} OR +status = 'answered' AND +replied_at {IN_PERIOD})
        ORDER BY number"""
    work: dict[str, Work] = {}
    with closing(connection.execute(query, block)) as found:
        for stored, request, status, answer in found:
            blocker = Blocker.model_validate_json(stored)
            one = work.setdefault(session_id(blocker), Work(blocker.agent, blocker.project or blocker.cwd))
            one.automatic += status == "auto"
            one.by_person += status == "answered"
            if blocker.kind == "turn":
                one.last_words = blocker.headline
            elif answer == "approve" and blocker.kind == "permission":
                one.approved[Features.from_json(request).shape] += 1
    return {id: vars(one) | {"approved": dict(one.approved)} for id, one in work.items()}
