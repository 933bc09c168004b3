"""The rules that a person writes by hand, in free Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from profiles.words import asks_first

# A heading this long, with nothing under it, is itself the rule.
_SENTENCE_WORDS = 3

_COMMENT = re.compile(r"(?<!`)<!--.*?(?:-->|\Z)", re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?")
# Headings in other spellings: a line all in bold, and an underlined one.
_BOLD_HEADING = re.compile(r"^\*\*([^*\n]+?):?\*\*:?[ \t]*$(?=\n+[-*+\d])", re.MULTILINE)
_UNDERLINED_HEADING = re.compile(r"(?:\A|(?<=\n\n))(\w.*)\n(?:={3,}|-{3,})[ \t]*$", re.MULTILINE)
_BOUNDARY = (
    r"(?i)\W*(?:my |the )?(?:hard |personal )?(?:boundar(?:y|ies)|hard (?:stops?|limits)|red lines?|off[ -]limits"
    r"|never without (?:asking )?me|always ask|ask me first)\b"
)
_BOUNDARY_HEADING = re.compile(_BOUNDARY)
_BOUNDARY_LABEL = re.compile(rf"{_BOUNDARY}(?: (?:me|first|before|about|for))*\**:\** *(?=\S)")
_TITLE = re.compile(r"(?i)(?:my |decisis )?(?:rules|profile|preferences)")
_BULLET = re.compile(r"(\s*)(?:[-*+]|\d+[.)])(?:\s+(.*))?")
_DIVIDER = re.compile(r"\s*(?:[-*_=]\s*){3,}|\s*(?:```|~~~)\w*\s*")


class Written(NamedTuple):
    text: str
    is_boundary: bool


@dataclass
class _Section:
    heading: str = ""
    # The level of the heading of boundaries that it is, or stands under.
    boundaries_from: int | None = None
    items: list[str] = field(default_factory=list)

    def next(self, level: int, words: str) -> "_Section":
        if self.boundaries_from and level > self.boundaries_from:
            return _Section(words, self.boundaries_from)
        if _BOUNDARY_HEADING.match(words):
            return _Section("", level)
        return _Section("" if _TITLE.fullmatch(words) else words)


def rules_in(text: str) -> tuple[Written, ...]:
    return tuple(dict.fromkeys(rule for section in _sections(text) for rule in _rules(section)))


@lru_cache(maxsize=4)
def ends_in_boundaries(text: str, level: int) -> bool:
    """Whether a heading of this level, put after the text, would stand under a heading of boundaries."""
    return _sections(text)[-1].next(level, "").boundaries_from is not None


def ends_in_comment(text: str) -> bool:
    return any(not comment.endswith("-->") for comment in _COMMENT.findall(text))


def _plain(text: str) -> str:
    text = _COMMENT.sub("", _FRONT_MATTER.sub("", text.replace("\r\n", "\n")))
    return _BOLD_HEADING.sub(r"###### \1", _UNDERLINED_HEADING.sub(r"## \1", text))


def _sections(text: str) -> list[_Section]:
    sections = [_Section()]
    continues = in_code = in_paragraph = False
    lead_in = ""
    margin = 0
    for line in _plain(text).splitlines():
        items = sections[-1].items
        if not line.strip() or _DIVIDER.fullmatch(line):
            in_code ^= line.lstrip().startswith(("```", "~~~"))
            continues = in_code
        elif not in_code and (heading := _HEADING.fullmatch(line)):
            sections.append(sections[-1].next(len(heading[1]), (heading[2] or "").strip("# ")))
            lead_in = ""
        elif not in_code and (bullet := _BULLET.fullmatch(line)):
            if in_paragraph and items and items[-1].endswith(":"):
                # Without "Never do these:" before it, each bullet would say the opposite.
                lead_in = items.pop() + " "
            indent = len(bullet[1].expandtabs(4))
            if items and indent > margin + 1 and not in_paragraph:
                items[-1] += f" ({bullet[2] or ''})"
            else:
                items.append(lead_in + (bullet[2] or ""))
                margin = indent
            continues, in_paragraph = True, False
        elif items and (continues or line.startswith("  ")):
            items[-1] += f" {line.strip()}"
        else:
            items.append(line.strip())
            continues, in_paragraph, lead_in = True, True, ""
    return sections


def _rules(section: _Section) -> Iterator[Written]:
    """Each item with its heading, so that it keeps its meaning when it is chosen alone."""
    items = [item.strip() for item in section.items if item.strip()]
    if section.boundaries_from:
        # Without its subheading, whose words a request would have to match too.
        yield from (Written(item, True) for item in items or filter(None, [section.heading]))
        return
    if not section.items and len(section.heading.split()) >= _SENTENCE_WORDS:
        yield Written(section.heading, asks_first(section.heading))
    for item in items:
        if label := _BOUNDARY_LABEL.match(item):
            yield Written(item[label.end() :], True)
        elif asks_first(item):
            yield Written(item, True)
        else:
            text = f"{section.heading.rstrip(':.')}: {item}" if section.heading else item
            yield Written(text, asks_first(text))
