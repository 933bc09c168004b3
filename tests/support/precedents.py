"""Putting precedents before an engine."""

import time

from ledger.history import ReplayRow
from resolver.types.blocker import Blocker
from tests.support.person import PROJECT

LONG_AGO = "2020-01-01T00:00:00Z"


def merge(engine, rows):
    engine.precedents.merge(list(enumerate(rows)), "rows", engine.rules, time.time())


def row(command, answer="approve", **fields):
    return ReplayRow(command=command, project=PROJECT, answer=answer, **fields)


def weigh(engine, command):
    return engine.gather(Blocker(command=command, project=PROJECT))
