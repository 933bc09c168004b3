"""Loads `effects.toml`."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from resolver.action import Category, HardRule

TABLES = tomllib.loads(files("resolver.assess.code").joinpath("effects.toml").read_text(encoding="utf-8"))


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


def by_name(table: dict[str, str]) -> dict[str, str]:
    """Turns `effect = "name name …"` into the effect of each name."""
    return {name: effect for effect, names in table.items() for name in names.split()}
