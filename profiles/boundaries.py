"""Whether a request touches a boundary. It is a match of words, and errs on the side of asking."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from profiles.claims import Claim, Match
from profiles.words import one_line, stems
from resolver.assess.rulebook.wider_shapes import is_form_of
from resolver.types.action import Action
from resolver.types.blocker import Blocker

_LONGEST_PART = 20_000
_QUOTED = re.compile(r"`([^`]+)`")
# A reason, an exception or an alternative names nothing to stop at.
_ASIDE = re.compile(r"(?i)(?:\b(?:because|since|unless|except)\b|[,;:] (?:it|they|we|use)\b).*?(?:\. |$)")
_BETWEEN_THINGS = re.compile(r"[,;():|•·]|\. |\b(?:or|and|nor)\b")
_SAYS_NOTHING = stems("""
touch involve change run approval permission explicit check expect stop hand related concerning affect near e g etc
""")
# Nearly every request has some of these, so they count only in a boundary that has no other words.
_VERBS = stems("edit modify write read delete remove move rename add create update")
_EVERYDAY = _VERBS | stems("file folder directory project code command inside")
# What people call a category of action, where neither a command nor its reason does.
_ALSO_CALLED = {
    "install": "dependencies packages libraries",
    "database": "database",
    "infrastructure": "infrastructure",
    "network": "network",
}


@dataclass(frozen=True)
class BlockerWords:
    """A blocker's words, prepared for matching against boundaries."""

    actions: Sequence[Action]
    # Lower-cased: the request as a whole, and each action's text and shape.
    texts: tuple[str, ...]
    stems: frozenset[str]

    @classmethod
    def of(cls, blocker: Blocker, actions: Sequence[Action]) -> "BlockerWords":
        parts = [blocker.headline, blocker.summary or "", *(text for one in actions for text in (one.text, one.shape))]
        texts = [one_line(part[:_LONGEST_PART]) for part in parts]
        prose = " ".join([*texts, *(f"{one.reason} {_ALSO_CALLED.get(one.category, '')}" for one in actions)])
        if blocker.project:
            # Every path in a project starts with the folders above it.
            prose = prose.replace(f"{PurePosixPath(blocker.project).parent}/", " ")
        if blocker.branch and any(one.category == "git" for one in actions):
            prose += f" branch {blocker.branch}"
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", prose)
        return cls(actions, tuple(text.lower() for text in texts), stems(prose) | stems(spaced))

    def touches(self, claim: Claim) -> bool:
        said = _ASIDE.sub(". ", claim.do)
        if any(self._holds(quoted) for quoted in _QUOTED.findall(said) or _QUOTED.findall(claim.do)):
            return True
        if claim.match:
            return any(_fits(claim.match, action) for action in self.actions)
        return any(self._names(thing) for thing in _things(said))

    def _holds(self, quoted: str) -> bool:
        """Whether all the words are there, in any order: `git push --force` is also in `git push origin --force`."""
        patterns = [_pattern(word) for word in quoted.lower().split()]
        return bool(patterns) and any(all(pattern.search(text) for pattern in patterns) for text in self.texts)

    def _names(self, thing: frozenset[str]) -> bool:
        """Whether the request has half of the distinctive words, and at least two if there are that many."""
        telling = thing - _EVERYDAY or thing
        return len(telling & self.stems) >= max(min(len(telling), 2), len(telling) / 2)


def names_something(words: str) -> bool:
    """Whether any request could touch a boundary in these words."""
    return bool(_QUOTED.search(words) or _things(_ASIDE.sub(". ", words)))


def _fits(match: Match, action: Action) -> bool:
    if shape := match.where.get("shape"):
        return is_form_of(action, shape.partition(" → ")[0])
    kind = match.where.get("kind", "")
    return kind == action.rule or is_form_of(action, kind.partition(": ")[2])


@lru_cache(maxsize=1024)
def _pattern(word: str) -> re.Pattern[str]:
    """`rm` is not in `terraform`, and `*` stands for anything within a word."""
    body = r"\S{0,200}".join(map(re.escape, word.strip("*").split("*")))
    start, end = r"(?<![a-z0-9])" * word[0].isalnum(), r"(?![a-z0-9])" * word[-1].isalnum()
    return re.compile(start + body + end)


@lru_cache(maxsize=1024)
def _things(said: str) -> tuple[frozenset[str], ...]:
    """The things that a boundary names.

    Any one is enough to match, as in "billing or payroll". A part with backticks means only what is in them.
    """
    things: list[frozenset[str]] = []
    for part in reversed(_BETWEEN_THINGS.split(_QUOTED.sub("`", said))):
        words = stems(part) - _SAYS_NOTHING
        if "`" in part or not words:
            continue
        # In "edit or delete migrations", the first verb is about migrations too.
        shares_its_object = words <= _VERBS and (things or "`" in said)
        if not shares_its_object:
            things.append(words)
    return tuple(things)
