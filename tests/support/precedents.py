"""Putting precedents before a desk."""

import time

from ledger.history import ReplayRow
from resolver.types.blocker import Blocker
from tests.support.person import PROJECT

LONG_AGO = "2020-01-01T00:00:00Z"


def merge(desk, rows):
    desk.precedents.merge(list(enumerate(rows)), "rows", desk.rules, time.time())


def row(command, answer="approve", **fields):
    return ReplayRow(command=command, project=PROJECT, answer=answer, **fields)


def weigh(desk, command):
    return desk.weigh(Blocker(command=command, project=PROJECT))
