"""Reads every agent's lists and instruction files, and says what each line would be in the config."""

import hashlib
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from profiles.harvest import memory
from profiles.harvest.logs import Places, UnreadableFile, is_within
from resolver.assess import Assessor
from resolver.masking import mask
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts
from resolver.types.features import project_of
from service.hook.place import main_checkout, workplace
from service.hook.rules import claude_code, codex, copilot, cursor, gemini, opencode
from service.hook.rules.found import AgentRules, Listed
from service.tasks.lists import hermes
from service.tasks.lists.limits import limits_in
from service.tasks.lists.patterns import (
    LONGEST_RULE,
    MOST_COMPARED,
    Conditions,
    Untranslatable,
    caution,
    conditions_of,
    may_narrow,
)

Effect = Literal["skip", "ask", "approve"]

_READERS: dict[str, Callable[[str, str], AgentRules]] = {
    "claude-code": claude_code.read,
    "codex": codex.read,
    "copilot": copilot.read,
    "cursor": cursor.read,
    "gemini": gemini.read,
    "hermes": hermes.read,
    "opencode": opencode.read,
}
_EFFECTS: dict[str, Effect] = {"deny": "skip", "ask": "ask", "allow": "approve"}
_VERBS = {"deny": "denies", "ask": "asks about", "allow": "allows"}


@dataclass(frozen=True)
class Entry:
    """A rule or boundary for the config, and the line that it comes from."""

    effect: Effect
    # The line's own words, and the file, as they are shown.
    words: str
    source: str
    # The folder of the only project in which it holds.
    project: str | None
    # Its table in the config.
    fields: dict[str, Any]
    # Why an allow is not recommended.
    caution: str = ""

    @property
    def id(self) -> str:
        return str(self.fields["id"])


@dataclass
class Findings:
    """All that one reading found."""

    entries: dict[str, Entry] = field(default_factory=dict)
    # Each entry's id with every file that gives it.
    sources: set[tuple[str, str]] = field(default_factory=set)
    # Each line that was not imported, with its file and the reason.
    left_out: list[tuple[str, str, str]] = field(default_factory=list)
    # Each starts with the file's path.
    unreadable: list[str] = field(default_factory=list)


def shown(path: str) -> str:
    home = str(Path.home())
    return f"~{path.removeprefix(home)}" if path.startswith(home + os.sep) else path


def find(places: Places, barred: Sequence[str] = ()) -> Findings:
    """`barred` are the agents, or "memory", that the person has told Decisis to forget."""
    finder = _Finder()
    projects = [str(one) for one in places.projects if one != places.home and os.access(one, os.X_OK) and one.is_dir()]
    for agent, read in _READERS.items():
        if agent not in barred:
            with TemporaryDirectory() as nowhere:
                everywhere = read(nowhere, nowhere)
            # Inside a session of Claude Code, its reader takes that session's project for any other.
            session = str(Path(os.environ.get("CLAUDE_PROJECT_DIR") or nowhere, ".claude"))
            is_home = Path(session).parent == places.home
            own = {one.source for one in everywhere.listed if is_home or not is_within(one.source, session)}
            finder.take_lists(agent, everywhere, own, None)
            for project in projects:
                rules, roots = read(project, project), (project, main_checkout(project))
                near = {one.source for one in rules.listed if any(is_within(one.source, root) for root in roots)}
                finder.take_lists(agent, rules, near - own, project)
    for agent, path, folder in memory.find(replace(places, projects=[*map(Path, projects)])):
        if agent not in barred and memory.NAME not in barred:
            finder.take_limits(path, folder)
    found = finder.found
    return replace(found, left_out=[*dict.fromkeys(found.left_out)], unreadable=[*dict.fromkeys(found.unreadable)])


class _Finder:
    def __init__(self) -> None:
        self.found = Findings()
        self._assessor = Assessor(Machine(str(Path.home()), NoFacts()))

    def take_lists(self, agent: str, rules: AgentRules, sources: set[str], project: str | None) -> None:
        self.found.unreadable += map(shown, rules.unreadable)
        # What an environment variable holds lasts for one run.
        listed = [one for one in rules.listed if one.source in sources and Path(one.source).is_absolute()]
        shared = {source for source in sources if project and not _is_personal(source)}
        lost: list[Listed] = []
        ranked = [one for one in listed if one.rank]
        for one in sorted(listed, key=lambda one: (one.verdict == "allow", one.source)):
            source = shown(one.source)
            try:
                if one.source in shared and one.verdict == "allow":
                    raise Untranslatable("a project's shared files can only tighten")
                if one.verdict == "allow" and any(fault.startswith(f"{one.source} (") for fault in rules.unreadable):
                    raise Untranslatable("the rest of its file, which may narrow it, could not be read")
                if mask(one.rule) != one.rule:
                    raise Untranslatable("it holds a secret")
                conditions = conditions_of(one, agent, ranked, project)
            except Untranslatable as error:
                words = mask(one.rule)[:LONGEST_RULE].encode(errors="replace").decode()
                self.found.left_out.append((source, f"{one.verdict} {words}", str(error)))
                lost += [one] if one.verdict != "allow" else []
                continue
            # Anyone who can commit can write a shared file, so it never answers in the person's name.
            effect = "ask" if one.source in shared else _EFFECTS[one.verdict]
            warning = self._caution(one, conditions, lost) if effect == "approve" else ""
            because = f"{source} {_VERBS[one.verdict]} {one.rule}"
            self._add(Entry(effect, one.rule, source, project, {}, warning), because, conditions)

    def _caution(self, allow: Listed, conditions: Conditions, lost: Sequence[Listed]) -> str:
        """`lost` are the asks and denies beside it that could not be imported."""
        narrowing = (mask(one.rule) for at, one in enumerate(lost) if at == MOST_COMPARED or may_narrow(one, allow))
        warnings = (f"wider here than there, as {rule} was not imported" for rule in narrowing)
        return caution(conditions, self._assessor) or next(warnings, "")

    def take_limits(self, path: Path, project: str | None) -> None:
        source = shown(str(path))
        try:
            limits = list(limits_in(memory.text_in(path) if path.is_file() else ""))
        except (UnreadableFile, OSError, ValueError) as error:
            return self.found.unreadable.append(f"{source} ({getattr(error, 'strerror', None) or error})")
        for sentence, boundaries in limits:
            if not boundaries:
                why = "some or all of it is not a plain limit on a command or a file"
                self.found.left_out.append((source, sentence, why))
            for conditions in boundaries:
                self._add(Entry("ask", sentence, source, project, {}), f'{source} says "{sentence}"', conditions)

    def _add(self, entry: Entry, because: str, conditions: Conditions) -> None:
        places = _places_of(entry.project, with_subfolders=entry.effect != "approve") if entry.project else []
        # The same line in two agents, or in two worktrees, is one entry.
        digest = hashlib.sha256(json.dumps([entry.effect, conditions, places[:1]]).encode()).hexdigest()
        fields: dict[str, Any] = {"id": f"imported-{digest[:8]}", "because": because, "source": entry.source}
        fields |= conditions | ({"project": places} if places else {})
        if entry.effect != "ask":
            fields["answer"] = entry.effect
        self.found.sources.add((fields["id"], entry.source))
        self.found.entries.setdefault(fields["id"], replace(entry, fields=fields))


def _places_of(folder: str, *, with_subfolders: bool) -> list[str]:
    """The globs for a rule's `project`. The first names all worktrees and clones of the repository."""
    place = workplace(folder)
    if place.get("project") != folder:
        return [escape(folder), *([f"{escape(folder)}/*"] if with_subfolders else [])]
    repository = project_of(Blocker(summary=folder, repo=place["repo"]))
    return [escape(one) for one in dict.fromkeys((repository, main_checkout(folder)))]


def _is_personal(source: str) -> bool:
    """Whether a project's file is the person's alone: one meant for that, and not under git."""
    folder, name = os.path.split(source)
    if ".local." not in name or Path(source).is_symlink() or Path(folder).is_symlink():
        return False
    if "project" not in workplace(folder):
        return True
    command = ["git", "-c", "core.fsmonitor=false", "-C", folder, "ls-files", "--", name]
    try:
        listing = subprocess.run(command, capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return not listing.stdout
