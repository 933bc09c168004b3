"""Loads `effects.toml`."""

from dataclasses import dataclass

from resolver.assess.tables import load
from resolver.types.action import Category, HardRule

TABLES = load("code/effects.toml")


@dataclass(frozen=True, slots=True)
class Note:
    """An effect that is not a file, a command, a request or a query."""

    does: str
    score: float
    category: Category
    hard: HardRule | None = None
    opaque: bool = False
    this_code_only: bool = False


NOTES = {name: Note(**row) for name, row in TABLES["notes"].items()}
