"""Checks each link between an agent's prompt and the person. It changes nothing."""

import asyncio
import os
import shlex
import sqlite3
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from ledger.compaction import count_earlier
from ledger.database import FORMATS
from service.agents import connectors
from service.base.client import Client
from service.base.config import Settings, load_config
from service.base.errors import ConfigError, NoDaemon, UserError
from service.base.home import SHORTEST_TOKEN, Home, Role
from service.install import login
from service.install.phone import check_phone
from service.install.setup.agent_checks import check_agent
from service.install.setup.finding import CheckResult
from service.install.setup.trial_notice import notification_problem
from service.model.wanted import models_of

_ROLES: tuple[Role, ...] = ("agent", "owner")


def examine(home: Home) -> list[CheckResult]:
    own = _OwnLinks(home)
    checks: dict[str, Callable[[], Iterator[CheckResult]]] = {
        "config": own.config,
        "ledger": own.ledger,
        "tokens": own.tokens,
        "daemon": own.daemon,
        "service": own.service,
        "notifications": own.notifications,
        "phone": own.phone,
        "model": own.model,
        **{agent.name: partial(check_agent, home, agent) for agent in connectors()},
    }
    findings: list[CheckResult] = []
    for link, check in checks.items():
        try:
            findings.extend(check())
        except (UserError, OSError) as error:
            findings.append(CheckResult(link, "fault", str(error)))
    return findings


def _installed_at() -> float:
    """Installers write RECORD anew, while other files may keep the times that they had in a cache."""
    with suppress(metadata.PackageNotFoundError, OSError):
        for file in metadata.files("decisis") or ():
            if file.name == "RECORD":
                return Path(file.locate()).stat().st_mtime
    return 0


class _OwnLinks:
    def __init__(self, home: Home) -> None:
        self._home = home
        # What the daemon said of itself, if it answered.
        self._status: dict[str, Any] | None = None

    @cached_property
    def _settings(self) -> Settings | ConfigError:
        try:
            return load_config(self._home.config).settings
        except ConfigError as error:
            return error

    def config(self) -> Iterator[CheckResult]:
        if isinstance(self._settings, ConfigError):
            yield CheckResult("config", "fault", str(self._settings), "Fix the file. Until then nothing is answered.")
            return
        yield CheckResult(
            "config", "ok", str(self._home.config) if self._home.config.exists() else "The defaults apply."
        )
        if (mode := self._settings.mode) != "auto":
            yield CheckResult("config", "note", f"In {mode} mode you are asked everything.", "Run `decisis mode auto`.")

    def ledger(self) -> Iterator[CheckResult]:
        path = self._home.ledger
        restore = "Stop the daemon, and run `decisis restore`. With `--list` it shows the backups."
        if not path.exists():
            yield CheckResult("ledger", "ok", "There is none yet. The daemon makes it.")
            return
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
                verdict = database.execute("PRAGMA quick_check(1)").fetchone()[0]
                has_format = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone()
                found = has_format and database.execute("SELECT version_num FROM alembic_version").fetchone()
                earlier = count_earlier(database) if verdict == "ok" and found and found[0] in FORMATS else 0
        except sqlite3.OperationalError as error:
            advice = "Check its permissions, and that no other program has it locked."
            yield CheckResult("ledger", "fault", f"{path} cannot be opened: {error}.", advice)
            return
        except sqlite3.Error as error:
            verdict = str(error)
        if verdict != "ok":
            yield CheckResult("ledger", "fault", f"{path} is damaged: {verdict}.", restore)
        elif found and found[0] not in FORMATS:
            yield CheckResult("ledger", "fault", f"{path} is from a newer Decisis.", "Upgrade Decisis.")
        elif not os.access(path, os.W_OK):
            yield CheckResult("ledger", "fault", f"{path} is read-only.", f"Run `chmod 600 {shlex.quote(str(path))}`.")
        else:
            yield CheckResult("ledger", "ok", str(path))
            if earlier and isinstance(self._settings, Settings) and not self._settings.retention.compact_earlier:
                kept = f"{earlier:,} automatic answers from before an upgrade are kept whole, at about 4 KB each."
                advice = "To reduce them to totals, set `compact_earlier = true` under `[retention]` in config.toml."
                yield CheckResult("ledger", "note", kept, advice)

    def tokens(self) -> Iterator[CheckResult]:
        home, faults = self._home, []
        files = [home.token_file(role) for role in _ROLES]
        tokens = {path: path.read_text(errors="replace").strip() for path in files if path.exists()}
        renew = "Delete it and restart the daemon, which makes a new one."
        for path in files:
            if path not in tokens:
                if home.running_port():
                    faults.append((f"{path} is missing.", "Restart the daemon, which makes a new one."))
            elif len(tokens[path]) < SHORTEST_TOKEN or not tokens[path].isascii():
                faults.append((f"{path} holds no usable token.", renew))
        if len(set(tokens.values())) < len(tokens):
            faults.append((f"{files[1]} is the same as the agents' token, so an agent could answer itself.", renew))
        for path in dict.fromkeys((home.config_folder, home.data_folder, *files, home.phone_pairing, home.ledger)):
            if os.name == "posix" and path.exists() and (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
                mend = f"Run `chmod {700 if path.is_dir() else 600} {shlex.quote(str(path))}`."
                faults.append((f"{path} is open to other users (mode {mode:o}).", mend))
        yield from (CheckResult("tokens", "fault", text, mend) for text, mend in faults)
        if not faults:
            yield CheckResult(
                "tokens", "ok", "Only you can read them." if tokens else "The daemon has yet to make them."
            )

    def daemon(self) -> Iterator[CheckResult]:
        try:
            client = Client("owner", self._home)
            self._status = status = client.call("GET", "status")
        except NoDaemon:
            mend = "Run `decisis service install`, or `decisis serve`."
            yield CheckResult("daemon", "fault", "It does not answer, so agents show their own prompts.", mend)
            return
        except UserError as error:
            yield CheckResult(
                "daemon", "fault", str(error), "Check DECISIS_URL and DECISIS_TOKEN, or restart the daemon."
            )
            return
        yield CheckResult("daemon", "ok", f"Running at {client.url}. Precedents: {status['precedents']}.")
        if self._home.running_port() and self._home.address.stat().st_mtime < _installed_at():
            mend = "Restart it: run `decisis service install`, or stop `decisis serve` and start it again."
            yield CheckResult(
                "daemon", "note", "It started before this Decisis was installed, so it runs old code.", mend
            )
        for problem in status["problems"]:
            if problem != str(self._settings):
                yield CheckResult("daemon", "fault", problem)

    def service(self) -> Iterator[CheckResult]:
        state = login.state(self._home)
        if not state.installed:
            yield CheckResult("service", "note", state.detail)
        elif state.running is False and self._status is None:
            yield CheckResult("service", "fault", state.detail, "Run `decisis service install` to start it again.")
        else:
            yield CheckResult("service", "ok" if state.running else "note", state.detail)

    def notifications(self) -> Iterator[CheckResult]:
        here = asyncio.run(notification_problem())
        # What counts is the daemon's environment, which a service does not share with this terminal.
        problem = here if self._status is None else self._status["notifications"]
        if problem in (None, "on"):
            yield CheckResult("notifications", "ok", "They can be shown, with buttons.")
        elif here is None:
            text = f"This terminal can notify you, but the daemon cannot. {problem}"
            yield CheckResult(
                "notifications", "fault", text, "Run `decisis service install` from this desktop session."
            )
        else:
            mend = "On a desktop, start a notification server that shows buttons, such as dunst or mako."
            yield CheckResult("notifications", "note", str(problem), mend)

    def phone(self) -> Iterator[CheckResult]:
        if not isinstance(self._settings, ConfigError):
            yield from check_phone(self._home, self._settings.notifications)

    def model(self) -> Iterator[CheckResult]:
        if isinstance(self._settings, ConfigError):
            yield CheckResult("model", "note", "Not checked, because the config cannot be read.")
            return
        wanted = models_of(self._home, self._settings.model, self._home.running_model())
        if not wanted:
            yield CheckResult("model", "ok", "Switched off. Decisis works from precedents alone.")
        for one in wanted:
            link, name = one.link, one.model.name
            if (problem := one.model.problem()) is None:
                yield CheckResult(link, "ok", f"Ollama has {name}, for {one.purpose}.")
            elif one.is_named:
                effect = "judgment calls go to you" if link == "model" else "requests are compared by their words alone"
                yield CheckResult(link, "fault", f"{name} cannot be used, so {effect}.", problem)
            else:
                yield CheckResult(link, "note", f"There is none. It is optional, and is for {one.purpose}.", problem)
