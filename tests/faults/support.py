"""What the tests of faults share."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from tests.support import daemon as real

FIXTURES = Path(__file__).parents[1] / "fixtures"


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def damage(path, table):
    """Overwrites the first page of one table, as a failing disk might."""
    [(page,)] = sql(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    [(size,)] = sql(path, "PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)


def run_first(monkeypatch, code):
    """Each daemon or command that the test starts from now on runs this code first, in its own process."""
    program = f"{code}\nimport runpy\nrunpy.run_path({real.DECISIS[-1]!r}, run_name='__main__')"
    monkeypatch.setattr(real.Daemon, "program", [sys.executable, "-c", program])
