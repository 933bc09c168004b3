"""The precedents that speak against offering a habit. They are few among all, and are read one at a time."""

import json
from collections.abc import Iterator
from contextlib import closing

from pydantic import TypeAdapter

from ledger.database import Database
from ledger.derive import Rules
from ledger.errors import DamagedRow
from resolver.types.features import Features
from resolver.types.precedent import Precedent, TakenBack

_NOTES = TypeAdapter(tuple[TakenBack, ...])


def refusals(database: Database, rules: Rules, until: float | None) -> Iterator[Precedent]:
    return _precedents(database, rules, until, "answer != 'approve' AND (NOT retracted OR taken_back NOT NULL)")


def with_grants_taken_back(database: Database, rules: Rules, until: float | None) -> Iterator[Precedent]:
    """Also the retracted: what was taken back stays so."""
    return _precedents(database, rules, until, "taken_back NOT NULL")


def _precedents(database: Database, rules: Rules, until: float | None, which: str) -> Iterator[Precedent]:
    """With only the fields that the offers read. A retracted answer was meant for nothing."""
    query = f"""
        SELECT id, at, answer, iif(retracted, '[]', meant), taken_back, request, blocker, definitions
        FROM precedents WHERE {which} AND (?1 IS NULL OR at < ?1)"""
    with database.bulk_reading() as connection, closing(connection.execute(query, (until,))) as rows:
        for id, at, answer, meant, notes, *stored in rows:
            try:
                details, taken_back = meant and tuple(json.loads(meant)), _NOTES.validate_json(notes or "[]")
                features = _features(rules, *stored)
            except ValueError as error:
                raise DamagedRow(database.path) from error
            yield Precedent(id, at, features, answer, meant=details, taken_back=taken_back)


def _features(rules: Rules, request: str, blocker: str, definitions: str | None) -> Features:
    try:
        return Features.from_json(request)
    except ValueError:  # an earlier release stored them in another form
        return rules.rederive(blocker, request, json.loads(definitions or "{}"), {})
