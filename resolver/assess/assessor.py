"""Splits a blocker into actions by its command, tool call and words, then applies the person's and project's rules."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from resolver.assess.calls import call_actions, folder_line
from resolver.assess.prose import prose_actions
from resolver.assess.rulebook.book import ProgramCall
from resolver.assess.rulebook.own import OwnRules, RuleError
from resolver.assess.rulebook.rule_words import wording_of
from resolver.assess.scope import Scope, scope_of
from resolver.assess.shell import read_command
from resolver.assess.tool_input import ToolArguments, kind_of, split_name
from resolver.types.action import DANGEROUS, Action, Assessment
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, Unreadable

PROJECT_FILE = ".decisis.toml"
# Other agents wait while a blocker is weighed, so one with more targets, options or actions goes to the person.
_MOST_PARTS = 1000


@dataclass(frozen=True, slots=True)
class Assessor:
    """Works out what a blocker would do and how risky that is, on one machine and under one person's rules."""

    machine: Machine
    own: OwnRules = field(default_factory=OwnRules)

    def assess(self, blocker: Blocker) -> Assessment:
        try:
            return self._bounded(blocker)
        except Exception as error:  # A fault in a reader must reach the person, not stop the daemon.
            return Assessment(
                (_unreadable(blocker, f"could not be assessed ({type(error).__name__})", "assess.fault"),)
            )

    def _bounded(self, blocker: Blocker) -> Assessment:
        lists = {"target": blocker.targets, "options": blocker.options or []}
        cut = {name: items[:_MOST_PARTS] for name, items in lists.items() if len(items) > _MOST_PARTS}
        kept = blocker.model_copy(update=cut) if cut else blocker
        reader = _Reader(kept, scope_of(kept, self.machine))
        found = reader.actions()
        wording = wording_of(found, kept, reader.calls)
        actions = list(dict.fromkeys(self._under_rules(found, reader)))
        if not cut and len(actions) <= _MOST_PARTS:
            return Assessment(tuple(actions), wording)
        actions.sort(key=lambda action: (not action.hard_rule, -action.score))
        crowded = _unreadable(blocker, "has too many parts to follow", "assess.crowded")
        return Assessment((*actions[:_MOST_PARTS], crowded))

    def _under_rules(self, actions: list[Action], reader: "_Reader") -> list[Action]:
        blocker = reader.blocker
        actions = self.own.applied(actions, blocker, reader.calls)
        if not blocker.project:
            return actions
        facts, path = reader.scope.facts, posixpath.join(blocker.project, PROJECT_FILE)
        try:
            text = facts.read_text(path)
            # A project's rules can only make Decisis stricter, so it is safe to apply both the old and the new rules of
            # a file that is being saved.
            for earlier in filter(None, facts.earlier_texts(path, text)):
                with suppress(RuleError):
                    actions = _project_rules(earlier).applied(actions, blocker, reader.calls)
            return _project_rules(text).applied(actions, blocker, reader.calls) if text else actions
        except Unreadable as error:
            fault = f"{PROJECT_FILE} cannot be read: {error}"
        except RuleError as error:
            fault = str(error).rstrip(".")
        return [*actions, _unreadable(blocker, f"is in a project whose rules are broken: {fault}", "own.broken")]


@dataclass(slots=True)
class _Reader:
    blocker: Blocker
    scope: Scope
    calls: dict[Action, tuple[ProgramCall, ...]] = field(default_factory=dict)

    def shell(self, command: str, first: str = "", language: str = "shell") -> list[Action]:
        reading = read_command(command, self.scope, first, language)
        self.calls |= reading.calls
        return reading.actions

    def actions(self) -> list[Action]:
        blocker = self.blocker
        actions = call_actions(blocker, self.scope, self.shell)
        if blocker.command and not self._is_patch(actions):
            first = folder_line(ToolArguments(blocker.input))
            actions = (self.shell(blocker.command, first, self._language()) or [_nothing(blocker.command)]) + actions
        if blocker.summary and blocker.kind != "permission" and not blocker.command:
            # The request is in the text. The tool only delivers the question, so it is no action itself.
            actions = prose_actions(blocker.summary, self.scope, self.shell) + _grave(actions)
        elif blocker.summary and not actions:
            # Beside a command or a call, the summary is only the agent's account of it.
            actions = prose_actions(blocker.summary, self.scope, self.shell)
        for option in blocker.options or ():
            actions += _grave(prose_actions(option, self.scope, self.shell))
        actions = actions or [_unreadable(blocker, "says nothing that could be assessed", "assess.empty")]
        if blocker.kind == "permission":
            return actions
        return [action if action.hard_rule else self._of_kind(action) for action in actions]

    def _language(self) -> str:
        server, name = split_name(self.blocker.tool or "")
        if server or kind_of(name) != "powershell":
            return "shell"
        return "batch" if name.lower() == "cmd" else "powershell"

    def _is_patch(self, actions: list[Action]) -> bool:
        server, name = split_name(self.blocker.tool or "")
        is_patch = (self.blocker.command or "").lstrip().startswith(("*** Begin Patch", "diff --git", "--- "))
        kind = None if server or not actions else kind_of(name)
        return kind == "patch" and is_patch

    def _of_kind(self, action: Action) -> Action:
        changed = replace(action, category="failure" if self.blocker.kind == "failure" else "question")
        self.calls[changed] = self.calls.get(action, ())
        return changed


def _grave(actions: list[Action]) -> list[Action]:
    return [action for action in actions if action.is_grave]


def _nothing(command: str) -> Action:
    return Action(command, "nothing", 0.0, "read", "shell.nothing", "runs nothing", inert=True, portable=True)


def _unreadable(blocker: Blocker, why: str, rule: str) -> Action:
    return Action(blocker.headline[:200], "an unreadable request", DANGEROUS, "unknown", rule, why, opaque=True)


@lru_cache(maxsize=64)
def _project_rules(text: str) -> OwnRules:
    return OwnRules.parse(text, PROJECT_FILE, only_tighten=True)
