"""Assesses each request once in a harvest: people make the same few in session after session."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING

from profiles.harvest.runs import CaseOf
from resolver.assess.case import assess_case
from resolver.masking import mask_tokens
from resolver.types.blocker import Blocker
from resolver.types.case import Case
from resolver.types.facts import Facts
from resolver.types.features import run_of

if TYPE_CHECKING:
    from ledger.derive import Rules

_MOST_CASES = _MOST_PATHS = 16_384
_MOST_TEXTS = 256
# No rule asks whose run it was, or what was said.
_ASSESSED = attrgetter(*(name for name in Blocker.model_fields if name not in ("session", "said")))


@dataclass(frozen=True, slots=True)
class _Request:
    key: str
    blocker: Blocker = field(compare=False)


class _FactsAsFirstSeen:
    def __init__(self, facts: Facts) -> None:
        self._real_path, self._exists = lru_cache(_MOST_PATHS)(facts.real_path), lru_cache(_MOST_PATHS)(facts.exists)
        self._read_text, self._facts = lru_cache(_MOST_TEXTS)(facts.read_text), facts

    def real_path(self, path: str) -> str:
        return self._real_path(path)

    def read_text(self, path: str) -> str | None:
        return self._read_text(path)

    def earlier_texts(self, path: str, text: str | None) -> tuple[str | None, ...]:
        return self._facts.earlier_texts(path, text)

    def exists(self, path: str) -> bool:
        return self._exists(path)


class Cases:
    """For one command's requests from logs. It does not see the disk change, so it must never judge a live one."""

    def __init__(self) -> None:
        self._by_rules: dict[str, CaseOf] = {}

    def under(self, rules: "Rules") -> CaseOf:
        return self._by_rules.get(rules.fingerprint) or self._by_rules.setdefault(rules.fingerprint, _once(rules))


def _once(rules: "Rules") -> CaseOf:
    machine = rules.assessor.machine
    assessor = replace(rules.assessor, machine=replace(machine, facts=_FactsAsFirstSeen(machine.facts)))

    @lru_cache(_MOST_CASES)
    def assessed(request: _Request) -> Case:
        return assess_case(request.blocker, assessor)

    def case_of(blocker: Blocker) -> Case:
        case = assessed(_Request(repr(_ASSESSED(blocker)), blocker))
        if (session := blocker.session and mask_tokens(blocker.session)) == case.blocker.session:
            return case
        masked = case.blocker.model_copy(update={"session": session})
        return replace(case, blocker=masked, features=case.features._replace(run=run_of(masked)))

    return case_of
