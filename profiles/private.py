"""The private layer: people, clients and facts that age. Only the local model ever sees it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from profiles.errors import ProfileError
from profiles.store import read, read_exactly, write
from profiles.words import one_line, stems
from resolver.masking import mask

Ageing = Literal["permanent", "slow", "current"]
DENYLIST = "denylist.txt"
_FACT = re.compile(r"^[-*] +(?:\*\*)?([^:\n]{1,200}?)(?:\*\*)?:(?:\*\*)? +(.+)$|^[-*] +(.+)$", re.MULTILINE)
_LIVE_DATA = re.compile(r"(?i)\b(?:customers?|clients?|prod|production|live data)\b")
_MOST_FACTS = 8


def pattern_of(term: str) -> re.Pattern[str]:
    """Finds "Blue Fern" in `blue-fern`, `BlueFernClient` and `blue_fern_db`, and not in `bluefernery`."""
    body = r"[\W_]{0,3}".join(map(re.escape, re.findall(r"[^\W_]+", term))) or re.escape(term)
    if not term.isascii():
        return re.compile(body, re.IGNORECASE)
    return re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{body})s?(?:(?![a-zA-Z])|(?<=[a-z])(?=[A-Z]))")


@dataclass(frozen=True, slots=True)
class Fact:
    """One private fact, such as who a client is."""

    ageing: Ageing
    name: str | None
    text: str

    def __str__(self) -> str:
        caution = " (This may be out of date.)" if self.ageing == "current" else ""
        return (f"{self.name}: " if self.name else "") + self.text + caution


@dataclass(frozen=True)
class Private:
    """The private facts, and the names that must never be shared."""

    facts: tuple[Fact, ...] = ()
    # The names of the facts, and the denylist.
    terms: tuple[str, ...] = ()

    @classmethod
    def load(cls, folder: Path) -> "Private":
        facts = tuple(
            Fact(ageing, name.strip() or None, text or bare)
            for ageing in get_args(Ageing)
            for name, text, bare in _FACT.findall(mask(read(folder / f"{ageing}.md")))
        )
        denied = (re.split(r"(?:^|\s)#|\t", line)[0].strip() for line in read(folder / DENYLIST).splitlines())
        return cls(facts, tuple(dict.fromkeys(filter(None, (*(fact.name for fact in facts), *denied)))))

    def touched_by(self, request: str) -> list[Fact]:
        """Those that it names first; then, if it touches live data, those about customers."""
        named = [fact for fact in self.facts if fact.name and pattern_of(fact.name).search(request)]
        named += [fact for fact in self.facts if not fact.name and len(stems(fact.text) & stems(request)) >= 2]
        live = [fact for fact in self.facts if _LIVE_DATA.search(fact.text)] if _LIVE_DATA.search(request) else []
        return list(dict.fromkeys([*named, *live]))[:_MOST_FACTS]

    def named_in(self, text: str) -> list[str]:
        return [term for term in self.terms if pattern_of(term).search(text)]


def add_fact(folder: Path, ageing: Ageing, name: str, text: str, date: str) -> Path:
    path, dated = folder / f"{ageing}.md", f" (as of {date})" if ageing == "current" else ""
    name = one_line(name.replace(":", " "))
    line = f"- {name}: {one_line(mask(text))}{dated}"
    if not text.strip() or [found[0] for found in _FACT.findall(line)] != [name] or not name:
        raise ProfileError("Give a short name and a fact.")
    old = read_exactly(path)
    newline = "\r\n" if "\r\n" in old else "\n"
    write(path, old + (newline if old and not old.endswith("\n") else "") + line + newline)
    return path
