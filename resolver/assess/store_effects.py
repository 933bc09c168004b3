"""What each kind of effect on a database risks."""

from typing import Literal, NamedTuple

from resolver.assess.marks import names_production
from resolver.assess.scope import Scope
from resolver.types.action import DANGEROUS, Action, HardRule

Effect = Literal[
    "read",
    "switch",
    "change",
    "restructure",
    "remove",
    "drop-definition",
    "destroy",
    "access",
    "administer",
    "credentials",
    "command",
    "unknown",
    "unreadable",
]


class StoreEffect(NamedTuple):
    """One thing that a statement does to a database."""

    effect: Effect
    # The statement as a person would name it, such as "drop table users".
    subject: str = "query"


_RISKS: dict[Effect, tuple[float, str, HardRule | None]] = {
    "read": (0.2, "only reads the database", None),
    "change": (0.45, "changes the database", None),
    "restructure": (0.55, "changes the database's structure", None),
    "remove": (0.6, "deletes some of the database's records", None),
    "drop-definition": (0.7, "drops a definition from the database", None),
    "destroy": (0.9, "destroys stored data", "data"),
    "access": (0.7, "changes who may use the database", None),
    "administer": (0.75, "changes how the database server runs", None),
    "credentials": (0.8, "reads or changes credentials in the database", "secrets"),
    "command": (0.8, "runs a program through the database or its client", None),
    "unknown": (0.5, "runs a statement whose effect is not known", None),
    "unreadable": (0.6, "holds a statement that could not be read", None),
}
_PRODUCTION_PREMIUM = 0.25


def store_action(found: StoreEffect, database: str, scope: Scope, text: str) -> Action:
    score, reason, hard_rule = _RISKS[found.effect]
    where = (database or "the default database") + (f" on {scope.remote}" if scope.remote else "")
    if names_production(where):
        score = max(score, min(round(score + _PRODUCTION_PREMIUM, 2), DANGEROUS + 0.1))
        reason += ", in production"
    opaque = found.effect in ("command", "unreadable")
    return Action(
        text=text,
        shape=f"{found.effect if opaque else found.subject} in {where}",
        score=score,
        category="secrets" if hard_rule == "secrets" else "database",
        rule=f"database.{found.effect}",
        reason=reason if opaque or found.effect == "read" else f"{reason} ({found.subject})",
        hard_rule=hard_rule,
        opaque=opaque,
    )
