"""The person's own rules, boundaries and exemptions. docs/config.md describes them."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape
from typing import Literal, Self

from pydantic import StrictBool, ValidationError, model_validator

from resolver.assess.rulebook.book import ProgramCall, built_in
from resolver.assess.rulebook.globs import fits_file, fits_line
from resolver.assess.rulebook.rule import Conditions, Form, Pattern, Score, Text, Texts
from resolver.assess.rulebook.wider_shapes import is_form_of
from resolver.assess.scope import scope_of
from resolver.assess.shell import read_command
from resolver.masking import without_digests
from resolver.types.action import READ_POOL, Action, Category, ConfigAnswer
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts
from resolver.types.features import project_of
from resolver.types.validation import describe, line_of

OWN_KEYS = frozenset({"read_only", "rule", "boundary", "exempt"})
EXEMPTED = "(exempted in your config)"
_READ_ONLY = ConfigAnswer("approve", "read_only", "read-only commands inside the project may run")
# As another user, on another machine, or aimed elsewhere by a variable.
_IN_ANOTHER_SETTING = re.compile(r"sudo |on [^:]+: |\w+=|.*<production>|.* \(in [~/]")


class RuleError(ValueError):
    """A rule that cannot be used. The message names its file and line."""


class _About(Conditions):
    """Which actions an entry is about. Every condition that is given must hold."""

    shape: Texts = ()
    line: Texts = ()
    path: Texts = ()
    reads: Texts = ()
    changes: Texts = ()
    tool: Texts = ()
    words: Pattern | None = None
    category: Category | None = None
    project: Texts = ()
    branch: Texts = ()
    # The file that the entry was imported from. It is no condition.
    source: Text | None = None

    @property
    def names_files(self) -> bool:
        return bool(self.path or self.reads or self.changes)

    @property
    def names_something(self) -> bool:
        return bool(self.command or self.line or self.shape or self.tool or self.names_files)

    @model_validator(mode="after")
    def _is_about_something(self) -> Self:
        if not (self.names_something or self.words or self.category):
            raise ValueError("needs a command, shape, path, tool, words or category")
        narrows = self.with_ or self.without or self.operand or self.no_operand or self.max_operands is not None
        if narrows and not self.command:
            raise ValueError("conditions on flags and operands need a command")
        return self

    def names_shape_of(self, action: Action) -> bool:
        # A tool server's reads share one shape, and each has a name of its own too.
        own_name = action.detail if action.rule == "tool.read" else action.shape
        return not {action.shape, without_digests(action.shape), own_name}.isdisjoint(self.shape)

    def _is_wider_than(self, action: Action) -> bool:
        return any(is_form_of(action, named) for named in self.shape)

    def is_about(self, action: Action, blocker: Blocker, calls: Sequence[ProgramCall], *, loosens: bool) -> bool:
        """An entry that allows more must name the command itself. A stricter one also covers what it runs.

        `rule_words.py` has to know of whatever makes a condition match more.
        """
        if loosens and (action.opaque or (not self.shape and _IN_ANOTHER_SETTING.match(action.shape))):
            return False
        # A rule that allows a command does not thereby allow it to touch credentials.
        is_guarded_file = action.rule.startswith("files.") and action.hard_rule in ("secrets", "referee")
        if loosens and is_guarded_file and not (self.shape or self.names_files or self.operand):
            return False
        places = (project_of(blocker), (blocker.project or "").rstrip("/"))
        return (
            (not self.command or any(built_in().fits(self, call) for call in (calls[-1:] if loosens else calls)))
            and (not self.shape or self.names_shape_of(action) or (not loosens and self._is_wider_than(action)))
            and (not self.path or (action.rule.startswith("files.") and _covers(self.path, action.detail)))
            and (not self.line or fits_line(self.line, calls, loosens=loosens))
            and (not self.reads or fits_file(self.reads, action, blocker, reading=True, loosens=loosens))
            and (not self.changes or fits_file(self.changes, action, blocker, reading=False, loosens=loosens))
            and (not self.tool or _any_fits(self.tool, blocker.tool))
            and (not self.words or re.search(self.words, action.text, re.IGNORECASE) is not None)
            and self.category in (None, action.category)
            and (not self.project or any(_any_fits(self.project, place) for place in places))
            # A branch that is not known could be the one that a boundary names.
            and (not self.branch or _any_fits(self.branch, blocker.branch) or not (loosens or blocker.branch))
        )


def _any_fits(globs: Sequence[str], text: str | None) -> bool:
    return text is not None and any(text == glob or fnmatchcase(text, glob) for glob in globs)


def _covers(globs: Sequence[str], path: str) -> bool:
    folders = [glob.removeprefix("./").removesuffix("/**").rstrip("/") for glob in globs]
    return _any_fits([*folders, *(f"{folder}/*" for folder in folders)], path)


class OwnRule(_About):
    """A `[[rule]]` of the person's or the project's, which gives matching actions an answer or a score."""

    id: Text
    because: Text
    answer: Literal["approve", "skip"] | None = None
    score: Score | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.answer is None and self.score is None:
            raise ValueError("needs an answer or a score")
        if self.answer == "approve" and self.words and not self.names_something:
            raise ValueError("words alone cannot approve, since any request could contain them")
        return self


class Boundary(_About):
    """A `[[boundary]]`: a hard rule that the person or the project adds."""

    id: Text
    because: Text


class Exemption(_About):
    """An `[[exempt]]`: lifts a hard rule from one shape in one project."""

    id: Text | None = None
    because: Text | None = None

    @model_validator(mode="after")
    def _is_narrow(self) -> Self:
        if not self.names_something:
            raise ValueError("needs a shape, command, path or tool")
        return self


class OwnRules(Form):
    """All the rules, boundaries and exemptions of one config or project file."""

    read_only: StrictBool = False
    rule: tuple[OwnRule, ...] = ()
    boundary: tuple[Boundary, ...] = ()
    exempt: tuple[Exemption, ...] = ()

    @classmethod
    def parse(cls, text: str, source: str, *, only_tighten: bool = False) -> Self:
        """Reads them from a config, whose other keys are passed over, or from a project's file."""
        try:
            table = tomllib.loads(text)
            own = cls.model_validate({key: table[key] for key in table if only_tighten or key in OWN_KEYS})
        except tomllib.TOMLDecodeError as error:
            raise RuleError(f"{source} is not valid TOML: {error}.") from error
        except ValidationError as error:
            first = error.errors()[0]
            fault = describe([{**first, "loc": [part for part in first["loc"] if isinstance(part, str)]}])
            raise RuleError(f"{source}{line_of(first['loc'], text)}: {fault}.") from error
        for location, fault in [*(own._loosenings() if only_tighten else ()), *own._failed_examples()]:
            raise RuleError(f"{source}{line_of(location, text)}: {fault}.")
        return own

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    @property
    def reshaping(self) -> list[OwnRule | Boundary | Exemption]:
        """The entries that can change a request's features. The others only answer it, so no precedent minds them."""
        rules = [one for one in self.rule if one.score is not None or (one.answer == "skip" and one.shape)]
        return [*self.exempt, *rules, *self.boundary]

    def _loosenings(self) -> list[tuple[tuple[str | int, ...], str]]:
        found: list[tuple[str | int, ...]] = [("rule", at, "answer") for at, one in enumerate(self.rule) if one.answer]
        found += [(key,) for key in ("read_only", "exempt") if getattr(self, key)]
        return [(where, f"a project's file can only tighten, so it cannot set `{where[-1]}`") for where in found]

    def _failed_examples(self) -> list[tuple[tuple[str | int, ...], str]]:
        return [
            ((kind, at, key), f"{example!r} is listed in `{key}`, but {'does not match' if wanted else 'matches'}")
            for kind in ("rule", "boundary", "exempt")
            for at, entry in enumerate(getattr(self, kind))
            for key, wanted in (("matches", True), ("spares", False))
            for example in getattr(entry, key)
            if _fits_example(entry, example) != wanted
        ]

    def applied(
        self, actions: list[Action], blocker: Blocker, calls: dict[Action, tuple[ProgramCall, ...]]
    ) -> list[Action]:
        if not (self.read_only or self.rule or self.boundary or self.exempt):
            return actions
        ruled = [self._applied(action, blocker, calls) for action in actions]
        calls.update({new: calls[old] for old, new in zip(actions, ruled, strict=True) if old in calls})
        return ruled

    def _applied(self, action: Action, blocker: Blocker, all_calls: Mapping[Action, Sequence[ProgramCall]]) -> Action:
        calls, original = all_calls.get(action, ()), action

        def is_about(entry: _About, *, loosens: bool = False) -> bool:
            return entry.is_about(original, blocker, calls, loosens=loosens)

        if action.hard_rule and any(is_about(exemption, loosens=True) for exemption in self.exempt):
            action = replace(action, hard_rule=None, reason=f"{action.reason} {EXEMPTED}")
        if self.read_only and (action.shape == READ_POOL or action.inert):
            action = replace(action, stated=_READ_ONLY)
        for rule in self.rule:
            if is_about(rule, loosens=rule.answer == "approve"):
                action = _under_rule(action, rule, is_named=not rule.shape or rule.names_shape_of(original))
        if boundary := next(filter(is_about, self.boundary), None):
            reason = f"crosses your boundary {boundary.id}: {boundary.because}"
            action = replace(action, hard_rule=action.hard_rule or "boundary", reason=reason, inert=False)
        if action.hard_rule and action.stated and action.stated.answer == "approve":
            action = replace(action, stated=None)
        return action


def _under_rule(action: Action, rule: OwnRule, *, is_named: bool) -> Action:
    if rule.answer == "skip" and not is_named:
        reason = f"is a form of what your rule {rule.id} skips: {rule.because}"
        return replace(action, hard_rule=action.hard_rule or "boundary", reason=reason, inert=False)
    if rule.score is not None and rule.score > action.score:
        stated = None if action.stated is _READ_ONLY else action.stated
        # A shape of its own, so that approvals of its milder neighbours do not cover it.
        shape = f"{action.shape} [{rule.id}]"
        reason = f"falls under your rule {rule.id}: {rule.because}"
        action = replace(action, shape=shape, score=rule.score, reason=reason, inert=False, stated=stated)
    is_skipped = action.stated is not None and action.stated.answer == "skip"
    return (
        replace(action, stated=ConfigAnswer(rule.answer, rule.id, rule.because))
        if rule.answer and not is_skipped
        else action
    )


def _fits_example(entry: _About, command: str) -> bool:
    blocker = Blocker(command=command)
    reading = read_command(command, scope_of(blocker, Machine("/home/someone", NoFacts())))
    anywhere = entry.model_copy(update={"project": (), "branch": (), "tool": ()})
    loosens = isinstance(entry, Exemption) or (isinstance(entry, OwnRule) and entry.answer == "approve")
    return any(anywhere.is_about(action, blocker, reading.calls[action], loosens=loosens) for action in reading.actions)


def exemption_for(action: Action, blocker: Blocker) -> str:
    """The narrowest entry that lifts this action's hard rule: one shape, in one project."""
    # The agent names the project, and the config reads it as a glob.
    project = escape(project_of(blocker))
    # JSON's string syntax is TOML's too.
    lines = ["[[exempt]]", f"shape = {json.dumps(action.shape, ensure_ascii=False)}"]
    return "\n".join([*lines, *([f"project = {json.dumps(project, ensure_ascii=False)}"] if project else []), ""])
