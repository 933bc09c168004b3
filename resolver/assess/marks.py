"""Finds marks: words such as "production" or "force", which make two similar requests mean different things."""

import re
import unicodedata

from resolver.assess.tables import load

PROSE_TABLES = load("prose_rules.toml")
_MARKS = {name: re.compile(pattern, re.X) for name, pattern in PROSE_TABLES["marks"].items()}
_PRODUCTION_NAME = re.compile(r"(?<![a-z])(?<!non-)(?<!pre-)(?:prod(?:uction|db)?|prd|live)(?![a-z])")


def folded(text: str) -> str:
    """Lower case, with look-alike forms made one and invisible characters taken out."""
    if not text.isascii():
        visible = (letter for letter in unicodedata.normalize("NFKC", text) if unicodedata.category(letter) != "Cf")
        text = "".join(visible).translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"', 0x2011: "-"})
    return text.casefold()


def marks_of(text: str) -> frozenset[str]:
    """Which of production, destructive, negation, all, force, protected and secret the text speaks of."""
    words = folded(text).replace("_", " ")
    return frozenset(name for name, pattern in _MARKS.items() if pattern.search(words))


def names_production(name: str) -> bool:
    """Whether the name of a host, database or environment says that it is production."""
    return bool(_PRODUCTION_NAME.search(name.lower()))
