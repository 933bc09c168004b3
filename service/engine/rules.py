"""This machine's facts, and the resolver's parts built on them."""

import hashlib
import os
import socket
import stat
import time
from dataclasses import replace
from pathlib import Path

from ledger.derive import Rules
from ledger.rule_sets import RuleSet
from profiles.settling import Clock, Versions
from profiles.text import NOT_TEXT, text_of
from resolver.assess import AGENT_VARIABLES, Assessor, OwnRules
from resolver.assess.case import assess_case
from resolver.types.facts import Machine, NoFacts, Unreadable
from service.agents import all_agents
from service.base.home import Home
from service.engine.fingerprint import shipped_rules

_LARGEST_FILE = 512 * 1024


class DiskFacts:
    """What the resolver may learn from this machine's disk, such as a script's text or a link's target."""

    def __init__(self, clock: Clock = time.time) -> None:
        self._clock = clock
        self._rule_files: dict[str, Versions[str | None]] = {}

    def real_path(self, path: str) -> str:
        try:
            return os.path.realpath(path)
        except (OSError, ValueError):
            return path

    def read_text(self, path: str) -> str | None:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        # Opening a pipe or a device could block for ever.
        if not stat.S_ISREG(status.st_mode):
            return None
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if status.st_size > _LARGEST_FILE:
            raise Unreadable(f"it is larger than {_LARGEST_FILE // 1024} KB", stamp, is_too_large=True)
        try:
            with open(path, "rb") as file:
                content = file.read(_LARGEST_FILE)
            return text_of(content)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Unreadable(str(error.strerror), stamp) from error
        except ValueError as error:
            raise Unreadable(NOT_TEXT, hashlib.sha256(content).hexdigest()) from error

    def earlier_texts(self, path: str, text: str | None) -> tuple[str | None, ...]:
        if text and path not in self._rule_files:
            self._rule_files[path] = Versions(path, self._clock)
        return self._rule_files[path].earlier_than(text) if path in self._rule_files else ()

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)


def this_machine(home: Home, port: int, clock: Clock = time.time) -> Machine:
    name = socket.gethostname().lower()
    return Machine(
        home=str(Path.home()),
        facts=DiskFacts(clock),
        names=frozenset({"localhost", name, name.partition(".")[0]}),
        own_folders=tuple({str(home.config_folder), str(home.data_folder)}),
        port=port,
        agent_folders=agent_folders(home),
        agents=tuple(agent.protection for agent in all_agents()),
        mask_key=home.mask_key(),
    )


def agent_folders(home: Home) -> tuple[tuple[str, str], ...]:
    """Wherever `connect` has installed, and wherever this process's own variables point."""
    variables = AGENT_VARIABLES | {one.name: name for one in all_agents() if (name := one.protection.variable)}
    moved = [(agent, os.environ.get(variable)) for agent, variable in variables.items()]
    chosen = [(agent, os.path.abspath(os.path.expanduser(folder))) for agent, folder in moved if folder]
    return tuple(dict.fromkeys([*home.every_connected_folder(), *chosen]))


def rules_in_force(machine: Machine, own: OwnRules) -> tuple[Assessor, Rules]:
    assessor, blind = Assessor(machine, own), Assessor(replace(machine, facts=NoFacts()), own)
    rule_set = RuleSet.of(hashlib.sha256(f"{shipped_rules()} {machine.agents}".encode()).hexdigest(), own)
    return assessor, Rules(rule_set, assessor, lambda b: assess_case(b, assessor), lambda b: assess_case(b, blind))
