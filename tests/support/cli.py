"""The command line, run inside the test's process."""

import json
import sys
from typing import NamedTuple

import pytest

from service.cli import run
from tests.support.person import PROJECT


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def lines(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def cli(monkeypatch, capsys):
    def decisis(*arguments):
        monkeypatch.setattr(sys, "argv", ["decisis", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            run()
        return Ran(stop.value.code or 0, *capsys.readouterr())

    return decisis


@pytest.fixture
def history(tmp_path):
    """Writes rows to a file, and returns its path."""

    def write(*rows):
        path = tmp_path / f"history-{len(list(tmp_path.glob('history-*')))}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


def row(command="npm test", answer="approve", **fields):
    return {"command": command, "project": PROJECT, **({"answer": answer} if answer else {}), **fields}
