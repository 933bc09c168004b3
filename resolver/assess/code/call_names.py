"""Judges a call by its name alone, where the library behind it is not known call by call."""

import re

from resolver.assess.code.effects import Effects
from resolver.assess.code.tables import TABLES

_NAMES = {name: re.compile(pattern) for name, pattern in TABLES["names"].items()}
SQL_START = re.compile(r"\s*(?:select|insert|update|delete|drop|truncate|alter|create|with|grant|replace)\s", re.I)


def judge_name(name: str, effects: Effects, *, uses_service: bool) -> None:
    """`uses_service` says that the code loads a client for a cloud, a store or a messaging service."""
    if _NAMES["data_loss"].match(name) or (uses_service and _NAMES["service_delete"].match(name)):
        effects.note("service-delete", name)
    elif uses_service and _NAMES["service_send"].match(name):
        effects.note("service-send", name)
    elif uses_service and _NAMES["service_secret"].match(name):
        effects.note("keyring")
    elif _NAMES["destructive"].match(name):
        effects.note("destructive-call", name)
