"""Tells which old requests an entry of the person's cannot be about, without assessing them again.

A request keeps the words of all that an entry is matched against. An entry can match only where the literal parts of
its conditions occur among them. This file must mirror `_About.is_about`; in doubt, it says "may be about".
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product

from resolver.assess.rulebook.book import ProgramCall, built_in
from resolver.assess.rulebook.own import Boundary, Exemption, OwnRule
from resolver.assess.rulebook.wider_shapes import names_of
from resolver.masking import without_digests
from resolver.types.action import Action, Wording
from resolver.types.blocker import Blocker
from resolver.types.features import Features

# Alternatives. An entry can match only a request that has every word of one of them.
Needs = list[list[str]]

# Without digits and single letters, since "N" in a shape stands for any number.
_WORD = re.compile(r"[^\W\d_]{2,}")
_GAP = re.compile(r"\\b|\\s[+*]?|\.[+*]|\\\.")
_PLAIN_PATTERN = re.compile(r"[A-Za-z0-9_ /|-]*")
_MOST_KEPT = 500
_MOST_ALTERNATIVES = 200


def wording_of(actions: Sequence[Action], blocker: Blocker, calls: Mapping[Action, Sequence[ProgramCall]]) -> Wording:
    """Of the actions as they are before any entry has changed them."""
    names, texts = [blocker.tool or ""], list[str]()
    for action in actions:
        names += (action.category, without_digests(action.shape), *names_of(action))
        texts += (action.text, action.detail)
        if action.rule.startswith("files."):
            names += (action.rule, blocker.project or blocker.cwd or "")
    # One call may give thousands of actions, each with its whole text.
    for call in {id(call): call for action in actions for call in calls.get(action, ())}.values():
        names.append(call.program)
        texts += (call.written, *(word.text for word in call.words))
    return Wording(" ".join(names), " ".join(dict.fromkeys(texts)))


def words_beyond(features: Features, wording: Wording | None, blocker: Blocker) -> str | None:
    """The words that `features.text` lacks. None if they are too many, or if a file gave some: it may hold secrets."""
    if wording is None:
        return None
    text = _folded(features.text)
    words = {word for word in set(_words(wording.names)) if word not in text}
    if others := {word for word in set(_words(wording.texts)) - words if word not in text}:
        stored = (blocker.command or "", blocker.summary or "", *blocker.targets, *(s.detail for s in features.steps))
        if not others.issubset(_words(" ".join(stored))):
            return None
    kept = " ".join(sorted(words | others))
    return kept if len(kept) <= _MOST_KEPT else None


def may_be_about(needs: Needs, features: Features) -> bool:
    if features.words is None:
        return bool(needs)
    text = f"{_folded(features.text)} {features.words}"
    # It runs for every precedent while a request waits, and generators take three times as long.
    for words in needs:
        for word in words:
            if word not in text:
                break
        else:
            return True
    return False


def needs_of(entry: OwnRule | Boundary | Exemption) -> Needs:
    conditions = [
        [words for pattern in entry.command for words in _of_command(pattern)],
        [_words(shape.removeprefix("run ")) for shape in entry.shape],
        [_of_glob(glob) for glob in entry.path],
        [_of_glob(glob) for glob in entry.tool],
        [_of_glob(glob) for glob in entry.line if glob[0] != "!"],
        [_of_glob(glob) for glob in entry.reads if glob[0] != "!"],
        # Deleting a folder changes what is in it.
        [*(_of_glob(glob) for glob in entry.changes if glob[0] != "!"), ["files", "delete"]] if entry.changes else [],
        _of_pattern(entry.words) if entry.words else [],
        [_words(entry.category)] if entry.category else [],
    ]
    return _all_of(filter(None, conditions))


def _all_of(conditions: Iterable[Needs]) -> Needs:
    """Leaving a condition out only means that more requests are assessed."""
    needs: Needs = [[]]
    for condition in conditions:
        if needs == [[]] or len(needs) * len(condition) <= _MOST_ALTERNATIVES:
            needs = [sorted({*chain(*pair)}) for pair in product(needs, condition)]
    return needs


def _of_command(pattern: str) -> Needs:
    steps = [step.split("|") for step in pattern.split()]
    steps[:1] = [[built_in().call(name, ()).program for name in names] for names in steps[:1]]
    return _all_of([_of_glob(choice) for choice in step] for step in steps)


def _of_glob(glob: str) -> list[str]:
    return _words(glob.partition("[")[0])


def _of_pattern(pattern: str) -> Needs:
    plain = _GAP.sub(" ", pattern)
    return [_words(choice) for choice in plain.split("|")] if _PLAIN_PATTERN.fullmatch(plain) else [[]]


def _words(text: str) -> list[str]:
    return _WORD.findall(_folded(text))


def _folded(text: str) -> str:
    # A pattern that ignores case takes the Turkish dotted and dotless letters for "i".
    return text.lower() if text.isascii() else text.replace("\u0130", "i").replace("\u0131", "i").casefold()
