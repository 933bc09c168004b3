"""Reading precedents in bulk, with their features under the rules in force."""

import json
from collections.abc import Collection, Iterator
from contextlib import closing
from functools import cache, lru_cache
from sys import intern
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter

from ledger.database import Database
from ledger.derive import Rules
from ledger.errors import DamagedRow
from resolver.types.blocker import Reach
from resolver.types.context import Circumstances
from resolver.types.features import Features
from resolver.types.precedent import Precedent, TakenBack

NOTES = TypeAdapter(tuple[TakenBack, ...])
REFUSALS = "answer != 'approve'"
TAKEN_BACK = "taken_back NOT NULL"
# All but the plain approvals: whatever can stand in an approval's way, or reach beyond its own request.
EXCEPTIONS = f"{REFUSALS} OR {TAKEN_BACK} OR always OR reach NOT NULL OR choices NOT NULL"
_OLDEST_FIRST = "at, number"
# The plus keeps SQLite from walking an index of the whole table to save itself a short sort.
_FEW_OLDEST_FIRST = "+at, +number"
_STORE = "UPDATE precedents SET request = ?, rules = ? WHERE number = ? AND change = ?"


class Cursor(NamedTuple):
    """How far a reader has got: the last change, and the last row."""

    change: int = 0
    number: int = 0


class Reading:
    """One pass over the precedents that meet a condition in SQL, oldest first. Any thread may make it.

    A retracted one is left out, unless it holds a note that takes a grant back. With `reassess`, a row that the rules
    in force could shape differently is assessed again. Without, it comes as it was stored, and is noted in `outdated`.
    """

    def __init__(self, database: Database, rules: Rules, where: str = "", *values: object, reassess: bool = True):
        self._database, self._rules, self._reassess = database, rules, reassess
        self._where, self._values = where, values
        self.cursor = Cursor()
        # By row number, a value that repeats of a request share.
        self.outdated: dict[int, int] = {}
        self._fresh: list[tuple[str, str, int, int]] = []

    @classmethod
    def among(cls, database: Database, rules: Rules, column: str, values: Collection[int | str]) -> Self:
        return cls(database, rules, f"{column} IN (SELECT value FROM json_each(?2))", json.dumps([*values]))

    def __iter__(self) -> Iterator[Precedent]:
        rule_set, assessed = self._rules.rule_set, dict[str, Features]()
        outdating = cache(lambda fingerprint: rule_set.outdates(rule_set.earlier(fingerprint, self._database)))
        last_change = last_number = 0
        for number, change, retracted, other_rules, stored, id, at, answer, reason, *rest in self._rows():
            last_change = change if change > last_change else last_change
            last_number = number if number > last_number else last_number
            choices, always, turn, reach, meant, notes = rest
            if retracted:
                if not notes:
                    continue
                # What was taken back stays so. An answer that was meant for nothing teaches nothing.
                always, reach, meant = 0, None, "[]"
            try:
                features = Features.from_json(stored) if other_rules is None else _readable(stored)
                if features is None or (other_rules is not None and outdating(other_rules)(features)):
                    if features and not self._reassess:
                        self.outdated[number] = hash(features[:3])
                    else:
                        features = self._reassessed(number, change, stored, assessed)
            except ValueError as error:
                raise DamagedRow(self._database.path) from error
            chosen = tuple(sorted(json.loads(choices))) if choices else ()
            fields = id, at, features, intern(answer), reason, chosen, always == 1
            rarer = (turn and circumstances_in(turn), reach and reach_in(reach), meant and meant_in(meant))
            yield tuple.__new__(Precedent, (*fields, *rarer, notes_in(notes) if notes else ()))
        self.cursor = Cursor(last_change, last_number)

    def _rows(self) -> Iterator[Any]:
        query = f"""SELECT number, change, retracted, nullif(rules, ?1), request, id, at, answer, reason, choices,
            always, circumstances, reach, meant, taken_back FROM precedents WHERE {self._where or "true"}
            ORDER BY {_FEW_OLDEST_FIRST if self._where else _OLDEST_FIRST}"""
        with (
            self._database.bulk_reading() as self._connection,
            closing(self._connection.execute(query, (self._rules.fingerprint, *self._values))) as rows,
        ):
            yield from rows

    def _reassessed(self, number: int, change: int, stored: str, assessed: dict[str, Features]) -> Features:
        # On the same connection, so that it sees the row as the pass does.
        query = "SELECT blocker, definitions FROM precedents WHERE number = ?"
        blocker, definitions = self._connection.execute(query, (number,)).fetchone()
        features = self._rules.rederive(blocker, stored, json.loads(definitions or "{}"), assessed)
        self._fresh.append((features.to_json(), self._rules.fingerprint, number, change))
        return features

    def store(self) -> None:
        """Saves what was assessed again. A row that has changed meanwhile is left alone: it may have been erased."""
        if self._fresh:
            with self._database.writing() as session:
                session.connection().exec_driver_sql(_STORE, self._fresh)


def added_since(database: Database, rules: Rules, seen: Cursor, most: int) -> tuple[list[Precedent], Cursor] | None:
    """The new precedents. None if they are over `most`, if an earlier one changed, or if a backup was put back."""
    if (latest := database.value("SELECT max(change) FROM precedents") or 0) <= seen.change:
        return ([], seen) if latest == seen.change else None
    changed = "SELECT number FROM precedents WHERE change > ?1 AND change <= ?2 LIMIT ?3"
    query = f"SELECT count(*) <= ?3 - 1 AND min(number) > ?4 FROM ({changed})"
    if not database.value(query, seen.change, latest, most + 1, seen.number):
        return None
    # A row that changes again meanwhile is left out here, and is a change to the past at the next call.
    reading = Reading(database, rules, "change > ?2 AND change <= ?3", seen.change, latest)
    return list(reading), Cursor(latest, max(seen.number, reading.cursor.number))


def _readable(stored: str) -> Features | None:
    """None if an earlier release stored them in another form."""
    try:
        return Features.from_json(stored)
    except ValueError:
        return None


@lru_cache(1024)
def circumstances_in(stored: str | None) -> Circumstances | None:
    return Circumstances.model_validate_json(stored) if stored else None


def reach_in(stored: str | None) -> Reach | None:
    return Reach.model_validate_json(stored) if stored else None


def meant_in(stored: str | None) -> tuple[str, ...] | None:
    return tuple(json.loads(stored)) if stored else None


def notes_in(stored: str | None) -> tuple[TakenBack, ...]:
    return NOTES.validate_json(stored) if stored else ()
