"""The TOML tables that ship beside the code."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, TypeVar

Group = TypeVar("Group")


def load(path: str) -> dict[str, Any]:
    return tomllib.loads(files("resolver.assess").joinpath(path).read_text(encoding="utf-8"))


def by_name(table: Mapping[Group, str]) -> dict[str, Group]:
    """Turns `group = "name name …"` into the group of each name."""
    return {name: group for group, names in table.items() for name in names.split()}
