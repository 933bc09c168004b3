"""Keeps the config in step with the agents' lists and instruction files, and with what the person made of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from profiles.harvest.evidence import open_evidence
from profiles.harvest.logs import Places, is_within
from resolver.assess.rulebook.own import Boundary, OwnRule
from service.base.config import change_entries, load_config
from service.base.errors import UserError
from service.base.home import Home, write_privately
from service.tasks.lists.finding import Entry, find

Held = OwnRule | Boundary


class _Record(BaseModel):
    """imported.json: what earlier imports did."""

    # Entries that were written or declined. One that is here and not in the config stays out.
    settled: set[str] = set()
    # Digests of the lines that the person has been told were left out.
    named: set[str] = set()
    # The projects to read again, wherever the next harvest is run.
    projects: set[str] = set()


class Import:
    """What would change in the config, by one reading of the files. Only `apply` writes."""

    def __init__(self, home: Home, places: Places, *, dry_run: bool) -> None:
        self._home, self._file = home, home.imported
        try:
            record = _Record.model_validate_json(self._file.read_bytes()) if self._file.exists() else _Record()
        except ValidationError as error:
            raise UserError(f"{self._file} is damaged. Delete it, and every list is imported afresh.") from error
        with open_evidence(home.evidence, scratch=dry_run) as evidence:
            named, barred = {*evidence.projects(), *record.projects}, evidence.forgotten("project")
            barred_sources = evidence.forgotten("source")
        folders = sorted(one for one in {*map(Path, named), *places.projects} if one.is_absolute())
        folders = [one for one in folders if not any(is_within(str(one), folder) for folder in barred)]
        self._record, self._found = record, find(replace(places, projects=folders), barred_sources)

        own = load_config(home.config).own_rules
        written: list[Held] = [*own.rule, *own.boundary]
        self._held = {one.id for one in written}
        new = [one for one in self._found.entries.values() if one.id not in self._held | record.settled]
        self.tightening = [one for one in new if one.effect != "approve"]
        self.offers = [one for one in new if one.effect == "approve"]
        self.unreadable = self._found.unreadable
        self._unread_projects = record.projects & set(map(str, folders)) if self.unreadable else set[str]()
        self.left_out = self._found.left_out
        self.newly_left_out = [one for one in self.left_out if _digest(one) not in record.named]
        # A file that cannot be read has dropped nothing.
        dropped = [
            one
            for one in written
            if one.source
            and one.id in record.settled
            and (one.id, one.source) not in self._found.sources
            and not any(one.source.startswith(fault.partition(" (")[0]) for fault in self.unreadable)
        ]
        # Another file says the same, and is cited instead, unless the person has changed the entry.
        still_said = [(one, self._found.entries[one.id]) for one in dropped if one.id in self._found.entries]
        self._moved = [entry for one, entry in still_said if _is_as_imported(one, entry)]
        dropped = [one for one in dropped if one.id not in self._found.entries]
        self.dropped_allows = [one for one in dropped if isinstance(one, OwnRule) and one.answer == "approve"]
        self.dropped_limits = [one for one in dropped if one not in self.dropped_allows]

    def apply(
        self,
        *,
        taken: Sequence[Entry] = (),
        declined: Sequence[Entry] = (),
        lifted: Sequence[Held] = (),
        kept: Sequence[Held] = (),
        was_shown: bool = False,
    ) -> None:
        """Writes what tightens, and the person's choices. A dropped limit that is `kept` is their own from then on."""
        added, removed = [*self.tightening, *self._moved, *taken], {one.id for one in (*self.dropped_allows, *lifted)}
        if added or removed:
            tables = [("boundary" if one.effect == "ask" else "rule", one.fields) for one in added]
            change_entries(self._home.config, add=tables, remove=removed | {one.id for one in self._moved})
        settled = self._record.settled | {one.id for one in (*added, *declined)}
        settled |= self._held & self._found.entries.keys()
        record = _Record(
            settled=settled - removed - {one.id for one in kept},
            named=set(map(_digest, self.left_out)) if was_shown else self._record.named,
            projects={one.project for one in self._found.entries.values() if one.project} | self._unread_projects,
        )
        if record != self._record:
            write_privately(self._file, record.model_dump_json())
        self._record, self.tightening, self.dropped_allows, self._moved = record, [], [], []


def _is_as_imported(held: Held, entry: Entry) -> bool:
    fields = entry.fields | {"because": held.because, "source": held.source}
    return isinstance(held, Boundary) == (entry.effect == "ask") and held == held.model_validate(fields)


def _digest(line: tuple[str, str, str]) -> str:
    return hashlib.sha256(ascii(line).encode()).hexdigest()[:16]
