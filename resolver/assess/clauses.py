"""Splits a request in words into clauses, and finds the verbs that it asks for."""

import re
import unicodedata

from resolver.assess.marks import PROSE_TABLES

WORDS = PROSE_TABLES["words"]

_COURTESY = re.compile(rf"(?:{WORDS['courtesy']},?\ )*", re.X)
_LEAD_IN = re.compile(WORDS["lead_in"], re.X)
_ADVERBS = re.compile(WORDS["adverbs"])
_FIRST_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?(?![\w'])")
_QUOTED = re.compile(r"`[^`]*`|\"[^\"\n]{0,300}\"|(?<!\w)'[^'\n]{0,300}'(?!\w)")
_BREAK = re.compile(
    r"(?P<stop>(?<!\be\.g)(?<!\bi\.e)(?<!\betc)(?<=[^\s.])[.!?]+(?:\s+|$)|[;\n。]\s*)"
    r"|,? (?:and then|and|then|but|or|plus|&&?) |, "
)
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)]) +")
_ATTEMPTS = re.compile(
    r" ?\b(?:after |in |on )?(?:\d+(?:st|nd|rd|th)?|one|two|three|four|five|several) "
    r"(?:failed )?(?:attempts?|tries|try|retries)\b"
    r"|\b(?:attempt|try|retry) #?\d+(?: ?(?:of|/) ?\d+)?(?=\s*(?:[):,.]|$))|(?<=failed )\d+ times|(?<=tried )\d+ times"
)
# Punctuation that means something: in paths, flags, versions and addresses.
_MEANINGFUL = re.compile(r"[/\\*]|^--?\w|^\.\w|\w[.@]\w|\d[,-]\d|^\.+$")
_EDGES = "\"'()[]{},;:!?"


def _forms(verb: str) -> list[str]:
    return [verb, verb.removesuffix("e") + "ing", verb + verb[-1] + "ing"]


_VERBS = {
    form: verb
    for verbs in (WORDS["harmless"], WORDS["other"], *(rule.get("verbs", "") for rule in PROSE_TABLES["rule"]))
    for verb in verbs.split()
    for form in _forms(verb)
}


def without_quotations(text: str) -> str:
    """The text with whatever is quoted blanked out, so that offsets stay the same."""
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)


def split_clauses(text: str) -> list[str]:
    """Sentences, and their parts that have a verb of their own. "Staging and production" stays together."""
    text = re.sub(r"[^\S\n]+", " ", _ATTEMPTS.sub("", text))
    clauses, start = [], 0
    for gap in _BREAK.finditer(without_quotations(text)):
        left = text[start : gap.start()]
        if gap["stop"] or (leading_verb(text[gap.end() : gap.end() + 80]) and leading_verb(left[:120].strip())):
            clauses.append(left)
            start = gap.end()
    clauses.append(text[start:])
    return [bare for clause in clauses if (bare := _BULLET.sub("", clause.strip()))]


def without_courtesy(clause: str) -> str:
    polite = _COURTESY.match(clause)
    return clause[polite.end() :] if polite else clause


def leading_verb(clause: str) -> str | None:
    """The plain form of the verb that a clause opens with, if it is a known one."""
    return _verb_at(without_courtesy(clause))[0]


def _verb_at(text: str) -> tuple[str | None, str]:
    word = _FIRST_WORD.match(text)
    if not (word and word[0] in _VERBS) and (adverbs := _ADVERBS.match(text)):
        text = text[adverbs.end() :]
        word = _FIRST_WORD.match(text)
    return _VERBS.get(word[0]) if word else None, text


def requests_in(clause: str) -> list[tuple[str, str]]:
    """Each verb that the clause asks for, with the words from that verb on."""
    starts = [0, *(lead_in.end() for lead_in in _LEAD_IN.finditer(without_quotations(clause)))]
    found = (_verb_at(without_courtesy(clause[start : start + 400])) for start in starts)
    return [(verb, re.sub(r"[\"`]", "", rest).rstrip(".?! ")) for verb, rest in found if verb]


def normalised(text: str) -> str:
    """The words of a text that has been through `folded`, without punctuation that changes nothing."""
    words = []
    for word in _ATTEMPTS.sub("", text).replace("`", " ").split():
        word = word.strip(_EDGES)
        if not word.endswith(("..", "/.")) and word != ".":
            word = word.rstrip(".").strip(_EDGES)
        if not word.isalnum() and not _MEANINGFUL.search(word):
            letters = (" " if unicodedata.category(letter)[0] in "PC" else letter for letter in word.replace("'", ""))
            word = "".join(letters)
        words += word.split()
    return " ".join(words)
