"""This machine's facts, and the resolver's parts built on them."""

import hashlib
import os
import socket
import stat
from dataclasses import replace
from functools import cache
from pathlib import Path

import resolver
from ledger.derive import Rules
from resolver.assess import Assessor, OwnRules
from resolver.case import open_case
from resolver.facts import Machine, NoFacts
from service.home import Home

_LARGEST_FILE = 512 * 1024


class DiskFacts:
    def real_path(self, path: str) -> str:
        try:
            return os.path.realpath(path)
        except (OSError, ValueError):
            return path

    def read_text(self, path: str) -> str | None:
        try:
            status = os.stat(path)
            # Opening a pipe or a device could block for ever.
            if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
                return None
            with open(path, "rb") as file:
                content = file.read(_LARGEST_FILE)
        except (OSError, ValueError):
            return None
        return None if b"\0" in content[:1024] else content.decode(errors="replace")

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)


def this_machine(home: Home, port: int) -> Machine:
    name = socket.gethostname().lower()
    return Machine(
        home=str(Path.home()),
        facts=DiskFacts(),
        names=frozenset({"localhost", name, name.partition(".")[0]}),
        own_folders=tuple({str(home.config_folder), str(home.data_folder)}),
        port=port,
    )


def rules_in_force(machine: Machine, own: OwnRules) -> tuple[Assessor, Rules]:
    assessor, blind = Assessor(machine, own), Assessor(replace(machine, facts=NoFacts()), own)
    fingerprint = hashlib.sha256(f"{_shipped_rules()} {own.digest}".encode()).hexdigest()[:16]
    return assessor, Rules(fingerprint, lambda b: open_case(b, assessor).request, lambda b: open_case(b, blind).request)


@cache
def _shipped_rules() -> str:
    """A digest of all the code and data that shapes come from."""
    root, digest = Path(resolver.__file__).parent, hashlib.sha256()
    for path in (root / "request.py", root / "case.py", *sorted((root / "assess").rglob("*"))):
        if path.suffix in (".py", ".toml"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
