"""What set of rules a fingerprint stands for, so that after an edit only the rows that it can touch are outdated."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ledger.database import Database
from resolver.assess import OwnRules
from resolver.assess.rulebook.rule_words import Needs, may_be_about, needs_of
from resolver.types.features import Features


@dataclass(frozen=True)
class RuleSet:
    """All that features are derived by."""

    # A digest of all but the person's config.
    built_in: str
    # In their order: each entry's digest, and the words that it needs.
    entries: list[tuple[str, Needs]]

    @classmethod
    def of(cls, built_in: str, own: OwnRules) -> Self:
        entries = [(_digest(f"{type(one).__name__} {one.model_dump_json()}"), needs_of(one)) for one in own.reshaping]
        return cls(built_in, entries)

    @cached_property
    def fingerprint(self) -> str:
        return _digest(self._json())

    def outdates(self, earlier: "RuleSet | None") -> Callable[[Features], bool]:
        """A test of whether features derived by the earlier set could be different by this one."""
        if earlier is None or earlier.built_in != self.built_in:
            return lambda _: True
        before, after = dict(earlier.entries), dict(self.entries)
        is_in_order = [id for id, _ in earlier.entries if id in after] == [id for id, _ in self.entries if id in before]
        changed = before.keys() ^ after.keys() if is_in_order else before.keys() | after.keys()
        needs = [words for id, each in (before | after).items() if id in changed for words in each]
        return lambda features: may_be_about(needs, features)

    def save(self, database: Database) -> None:
        if self.earlier(self.fingerprint, database) is None:
            database.set_note(f"rules {self.fingerprint}", self._json())

    def earlier(self, fingerprint: str, database: Database) -> "RuleSet | None":
        """The set with that fingerprint. None if its note is missing or damaged, which costs only time."""
        if (bare := RuleSet(self.built_in, [])).fingerprint == fingerprint:
            return bare
        note = database.note(f"rules {fingerprint}")
        return RuleSet(*json.loads(note)) if note and _digest(str(note)) == fingerprint else None

    def _json(self) -> str:
        return json.dumps([self.built_in, self.entries])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
