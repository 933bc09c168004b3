"""Splits a message into sentences, and tells the person's own from what they pasted."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from resolver.conversation.vocabulary import pattern, respelled, table

# Reading is linear in the number of sentences, and these bound the work on one.
_LONGEST_SENTENCE = 400
_LONGEST_QUOTE = 300
# Beyond this many lines, a message is taken to hold pasted text.
_MOST_TYPED_LINES = 15

# Quoted text moves to a private plane of Unicode, where no pattern takes it for words.
_HIDDEN = {code: 0xF0000 + code for code in range(128)}
_SHOWN = {hidden: code for code, hidden in _HIDDEN.items()}
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\t", "''\"\" ")
_QUOTE = re.compile(rf"""(`|"|(?<!\w)')[^\n]{{1,{_LONGEST_QUOTE}}}?\1(?!\w)""")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_OUTPUT = re.compile(
    r"\s*(?:[>$#|+\u276f\u23bf\u25cf<{]|//|\[[\w: .-]+\]|\d\d:\d\d|\d{4}-\d\d-\d\d"
    r"|at \S+ \(|File \"|Traceback|npm (?:ERR|WARN)"
    r"|(?:\w*error|warn(?:ing)?|fatal|hint|info|debug|fail(?:ed)?|panic|help|remote|tip)\b\S*:)|\s{4}|\t",
    re.IGNORECASE,
)
_ITEM = re.compile(r"^\s*(?:[-*\u2022]|\d+[.)])\s+")
_BULLET = re.compile(rf"{_ITEM.pattern}|\*\*|(?<!\S)__(?=\w+ )|__(?!\S)")
# Stands for a heading that has been applied, so that the items are still known to be under one.
_HEADING = "Rules:"
# The dots in "go test ./..." and "ruff check ." belong to the command.
_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])(?!(?:(?<= \.)|(?<=/\.\.\.)) (?:and\b|then\b|[&-]))\s+")
_CLOSING = re.compile(r"(/\.\.\.| \.(?!\.))?[.!?: ]*$")
# "Do. Not. Push." is one sentence.
_WORD_BY_WORD = r"\b(?:do[.!] not|%dont)[.!](?: ever[.!])?(?= (?:%milestone|%edit)\b)(?: \w{1,20}(?:[.!]+|$))+"


class Sentence(NamedTuple):
    """One sentence of a message."""

    # As typed, to quote.
    text: str
    # Without its closing mark, and with quoted text hidden.
    words: str
    is_question: bool
    # False for what may have been pasted. Such a sentence can set a limit, and nothing else.
    is_own: bool


def sentences_of(message: str) -> Iterator[Sentence]:
    """Code blocks and lines that look like a program's output are left out altogether."""
    lines = message.translate(_PLAIN).strip().splitlines()
    is_own, in_fence = True, False
    for line in _with_headings_applied(lines):
        if _FENCE.match(line):
            in_fence ^= line.count("```") != 2
        elif not in_fence and _OUTPUT.match(line) and not pattern("%typed_limit").match(line):
            is_own = False
        elif not in_fence:
            has_question, is_own = False, is_own and not _OUTPUT.match(line)
            for part in _parts_of(line):
                for at in range(0, len(part), _LONGEST_SENTENCE):
                    text = " ".join(part[max(at - 60, 0) : at + _LONGEST_SENTENCE].split())
                    # "Implement this plan:" is the person's own, and what follows it is not.
                    is_heading = text.endswith(":") and not pattern("%pasting").search(text)
                    is_own &= len(part) <= _LONGEST_SENTENCE and (is_heading or not _introduces_other_text(text))
                    words = respelled(_CLOSING.sub(r"\1", text, count=1))
                    sentence = Sentence(shown(text), words, _is_question(text), is_own)
                    is_own &= not _introduces_other_text(text)
                    has_question |= sentence.is_question
                    yield sentence
            # What stands under a question is usually what the question is about.
            is_own &= not has_question and not pattern("%pointing").search(line) and len(lines) <= _MOST_TYPED_LINES


def shown(words: str) -> str:
    return words.translate(_SHOWN)


def unquoted(words: str) -> str:
    return shown(words).strip("`\"'")


def is_english(sentences: list[Sentence]) -> bool:
    """False if there is any sign of another language outside quotes."""
    words = " ".join(sentence.words for sentence in sentences if sentence.is_own)
    has_other_letters = any(not char.isascii() and unicodedata.category(char)[0] == "L" for char in words)
    return not (has_other_letters or pattern(r"(?<![\w./-])%foreign(?![\w/-]|\.\w)").search(words))


def _with_headings_applied(lines: list[str]) -> Iterator[str]:
    """Rewrites the items under a heading such as "Do not:" as limits that stand alone."""
    lead = ""
    for is_item, group in groupby(filter(str.strip, lines), lambda line: bool(_ITEM.match(line))):
        if not is_item:
            for line in group:
                heading, colon, rest = line.replace("**", "").partition(":")
                lead = _lead_of(heading) if colon or line.startswith("#") else ""
                yield f"{lead} {rest}" if lead and rest.strip() else _HEADING if lead else line
        elif lead.startswith("only"):
            yield f"{lead} {' and '.join(_ITEM.sub('', line) for line in group)}"
        else:
            yield from (f"{lead} {_ITEM.sub('', line)}" if lead else line for line in group)


def _lead_of(heading: str) -> str:
    words = heading[-80:].strip("# ")
    leads: dict[str, str] = table("words")["headings"]
    return next((match.expand(leads[form]) for form in leads if (match := pattern(form).fullmatch(words))), "")


def _parts_of(line: str) -> list[str]:
    """The line's sentences, with quoted text hidden."""
    hidden = _QUOTE.sub(lambda quote: quote[0].translate(_HIDDEN), _BULLET.sub("", line).lstrip("# "))
    return _END.split(pattern(_WORD_BY_WORD).sub(lambda words: re.sub("[.!]+ ", " ", words[0]), hidden))


def _is_question(text: str) -> bool:
    if pattern(r"(?:%filler\W+)*(?:can|could|would|will) you\b").match(text):
        return False
    return text.endswith("?") or bool(pattern(r"(?:%filler\W+)*(?!%when_done)%question\b").match(text))


def _introduces_other_text(text: str) -> bool:
    before, colon, _ = f"{text} ".partition(": ")
    if colon and not pattern("%list_lead").fullmatch(before):
        return True
    return bool(pattern("%pasting").search(text))
