"""How often each grant has answered for the person, counted from the automatic answers on record."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from ledger.blocks import IN_BLOCK
from ledger.database import Database
from resolver.assess.rulebook.own import EXEMPTED
from resolver.types.features import Features

_QUERY = f"""SELECT request, json_extract(verdict, '$.forecast.answer', '$.actions'), blocker
    FROM escalations WHERE {IN_BLOCK} AND +status = 'auto'"""
_RULE = re.compile(r"Your rule (.+?) (?:covers `|skips it\.)")


@dataclass
class Uses:
    """Each counts a blocker once."""

    # By the precedent that was cited, and the shape or family that it covered.
    given: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By answer, project and shape.
    settled: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    rules: Counter[str] = field(default_factory=Counter)
    # The blockers, as JSON, that an exemption let through.
    exempted: Counter[str] = field(default_factory=Counter)


def count_uses(database: Database) -> Uses:
    """It only reads the ledger, so any thread may call it."""
    uses = Uses()
    for some in database.by_block(uses_in):
        for name, counts in some.items():
            getattr(uses, name).update(counts)
    return uses


def uses_in(connection: sqlite3.Connection, block: dict[str, float]) -> dict[str, dict[Any, int]]:
    uses = Uses()
    with closing(connection.execute(_QUERY, block)) as rows:
        for request, verdict, blocker in rows:
            features, (answer, actions) = Features.from_json(request), json.loads(verdict)
            given, settled, rules = set[tuple[str, str]](), set[tuple[str, str, str]](), set[str]()
            for action in actions:
                steps = [step for step in features.steps if step.shape == action["shape"]]
                step = next(iter(steps or [s for s in features.steps if action["shape"] in s.shape]), features.steps[0])
                shape = step.shape if answer == "approve" else features.shape
                if action["cover"] in ("standing", "confirmed"):
                    given |= {(id, key) for id in action["precedents"] for key in (shape, step.family) if key}
                elif action["cover"] == "settled":
                    settled.add((answer, features.project, shape))
                elif action["cover"] == "rule" and (rule := _RULE.match(action["evidence"])):
                    rules.add(rule[1])
            uses.given.update(given)
            uses.settled.update(settled)
            uses.rules.update(rules)
            if any(action["reason"].endswith(EXEMPTED) for action in actions):
                uses.exempted[blocker] += 1
    return {name: dict(counts) for name, counts in vars(uses).items()}
