"""The rules that a person writes by hand, in free Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from profiles.blocks import COMMENT, Block, blocks_in
from profiles.words import asks_first, stems

# A heading this long, with nothing under it, is itself the rule.
_SENTENCE_WORDS = 3
# The level of a line that only acts as a heading.
_LOWEST = 6

_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?:[ \t-]+[^\s-].*\n)*)+---\n")
# These boundaries are about the design of a program.
_OF_DESIGN = re.compile(
    r"(?i)\b(?:module|package|layer|service|api|domain|context|component|architectur\w+|error|transaction|word)s? bound"
)
_NAME = (
    r"(?<![^\W_])(?:boundar(?:y|ies)|hard (?:stops?|limits?|rules?)|red lines?|off[ -]limits|guard ?rails"
    r"|no-go(?: \w+)?|never without (?:asking )?me|always ask|ask (?:me )?(?:first|before)"
    r"|(?:needs?|requires?) (?:my )?(?:approval|permission)|(?:want|need) to (?:approve|be asked))"
    r"(?: (?:me|first|before|about|for))*(?![^\W_])"
)
_IN_HEADING = re.compile(rf"(?i){_NAME}")
_LABEL = rf"(?i)[\W\d_]*(?:(?:my|the|our|hard|personal|safety|security|agent|strict) ){{0,2}}{_NAME}"
_LABEL_ALONE = re.compile(rf"{_LABEL}(?: \(.*\))?[\W_]*")
_LABEL_BEFORE = re.compile(rf"{_LABEL}[*_]*:[*_]* *(?=\S)")
_ASK = re.compile(r"(?i)ask (?:me )?(?:first|before)\b")
# Such a line is about its own list, and not about all that follows.
_LEAD_IN = re.compile(r"(?i)\bask\b.*:$")
_BOLD = re.compile(r"(?:\*\*|__)([^*]+?):?(?:\*\*|__):?")
_TITLE = re.compile(r"(?i)(?:my |decisis )?(?:rules|profile|preferences):?")
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
_GOES_ON = re.compile(r"(?:unless|except|because|since|or|and|nor|without)\b")
_BREAKS_OFF = re.compile(r"(?:,|\b(?:unless|except|because|since|or|and|nor|the|a|an|of|to|that|without))$")


class Written(NamedTuple):
    """One rule that the person wrote by hand."""

    text: str
    is_boundary: bool


@dataclass
class _Item:
    """A paragraph, or a bullet with all that is nested in it."""

    text: str
    # The same words, in the pieces that are each a boundary if the whole is one.
    lines: list[str]


@dataclass
class _Section:
    heading: str = ""
    # The level of the heading of boundaries that it is, or stands under.
    boundaries_from: int | None = None
    items: list[_Item] = field(default_factory=list)

    def next(self, level: int, words: str) -> "_Section":
        is_bare = self.boundaries_from == _LOWEST and not self.items and level > 2
        if self.boundaries_from and (level > self.boundaries_from or is_bare):
            return _Section(words, level - 1 if is_bare else self.boundaries_from)
        if _names_boundaries(words):
            # "Always ask before deploying" is a boundary itself, as well as the heading of others.
            says_more = not _LABEL_ALONE.fullmatch(words) and _opens_boundary(words)
            return _Section("", level, [_Item(words, [words])] if says_more else [])
        return _Section("" if _TITLE.fullmatch(words) else words)


def rules_in(text: str) -> tuple[Written, ...]:
    return tuple(dict.fromkeys(rule for section in _sections(text) for rule in _rules(section)))


@lru_cache(maxsize=4)
def ends_in_boundaries(text: str, level: int) -> bool:
    """Whether a heading of this level, put after the text, would stand under a heading of boundaries."""
    return _sections(text)[-1].next(level, "").boundaries_from is not None


def ends_in_comment(text: str) -> bool:
    return bool(_open_comment(text))


def hides_boundaries(text: str) -> bool:
    """Whether a comment that was never closed has taken in a boundary."""
    return _has_boundaries(_open_comment(text).replace("<!--", ""))


def _open_comment(text: str) -> str:
    return next((comment for comment in COMMENT.findall(text) if not comment.endswith("-->")), "")


def _has_boundaries(text: str) -> bool:
    return any(rule.is_boundary for rule in rules_in(text))


def _names_boundaries(heading: str) -> bool:
    return bool(_IN_HEADING.search(_OF_DESIGN.sub("", heading)))


def _opens_boundary(line: str) -> bool:
    plain = line.replace("*", "")
    return bool(_LABEL_BEFORE.match(line) or _LABEL_ALONE.fullmatch(line) or _ASK.match(plain)) or asks_first(plain)


def _blocks(text: str) -> Iterator[Block]:
    """With a heading for each line that acts as one."""
    blocks = list(blocks_in(text))
    for at, block in enumerate(blocks):
        if block.kind == "code" and any(line.startswith("#") and _names_boundaries(line) for line in block.lines):
            # A pasted profile, or a fence that was never closed.
            yield from _blocks("\n".join(block.lines))
        elif block.kind in ("paragraph", "item"):
            is_before_list = any(one.kind in ("item", "columns") for one in blocks[at + 1 : at + 2])
            yield from _split_at_headings(block, is_before_list)
        else:
            yield block


def _split_at_headings(block: Block, is_before_list: bool) -> Iterator[Block]:
    start = 0
    for at, line in enumerate(block.lines):
        bold = _BOLD.fullmatch(line)
        is_lead = is_before_list and at == len(block.lines) - 1
        is_named = is_lead and _names_boundaries(line) and (line.endswith(":") or len(line.split()) <= _SENTENCE_WORDS)
        is_heading = _LABEL_ALONE.fullmatch(line) or _TITLE.fullmatch(line) or is_named or (bold and is_lead)
        # With no blank line before it, Markdown takes it for more of the bullet above.
        if is_heading and (not block.depth or (at and block.depth == 1)):
            if at > start:
                yield block._replace(lines=block.lines[start:at])
            yield Block("heading", [bold[1] if bold else line], _LOWEST)
            block, start = Block("paragraph", block.lines), at + 1
    if block.lines[start:]:
        yield block._replace(lines=block.lines[start:])


def _sections(text: str) -> list[_Section]:
    text = text.replace("\r\n", "\n")
    if (front := _FRONT_MATTER.match(text)) and not _has_boundaries(front[0][4:-4]):
        text = text[front.end() :]
    sections, lead_in = [_Section()], ""
    previous = heading = Block("heading", [""])
    for block in _blocks(text):
        section, words = sections[-1], " ".join(block.lines)
        if (
            block.kind == "underlined"
            and section.boundaries_from
            and not (section.items and heading.kind == block.kind)
        ):
            # A boundary with a divider under it, from someone who does not underline headings.
            block = Block("paragraph", block.lines)
        is_after_list = block.kind == "paragraph" and not block.depth and previous.kind == "item"
        if is_after_list and section.boundaries_from == _LOWEST and _LEAD_IN.search(heading.lines[0]):
            sections.append(section := _Section())
        if block.kind in ("heading", "underlined"):
            sections.append(section.next(block.depth, words))
            heading, lead_in = block, ""
        elif block.kind == "columns":
            if not section.boundaries_from and any(map(_LABEL_ALONE.fullmatch, block.lines)):
                sections.append(_Section("", _LOWEST))
        else:
            is_list_start = block.kind == "item" and previous.kind == "paragraph" and not previous.depth
            if is_list_start and section.items[-1].text.endswith(":") and not section.boundaries_from:
                # Without "Never do these:" before it, each bullet would say the opposite.
                lead_in = section.items.pop().text + " "
            elif not block.depth:
                lead_in = ""
            _add(section.items, block, lead_in)
        previous = block
    return sections


def _add(items: list[_Item], block: Block, lead_in: str) -> None:
    lines = [_CHECKBOX.sub("", line.strip()) for line in block.lines if line.strip()]
    words = ("; " if block.kind == "row" else " ").join(lines)
    if block.kind == "code":
        lines = [f"`{line.removeprefix('$ ')}`" for line in lines if not line.startswith("#")]
    if items and (block.kind == "code" or block.depth > (block.kind == "item")):
        items[-1].text += f" ({words})" if block.kind == "item" else f" {words}"
        items[-1].lines += lines
    else:
        items.append(_Item(lead_in + words, [lead_in + line for line in lines[:1]] + lines[1:]))


def _unwrapped(lines: list[str]) -> list[str]:
    """Joins only the lines that plainly go on. Two boundaries taken for one would each match less."""
    joined: list[str] = []
    for line in lines:
        if joined and (joined[-1].count("`") % 2 or _BREAKS_OFF.search(joined[-1]) or _GOES_ON.match(line)):
            joined[-1] += f" {line}"
        else:
            joined.append(line)
    return joined


def _boundaries(lines: list[str]) -> Iterator[Written]:
    for line in lines:
        label = _LABEL_BEFORE.match(line)
        if "`" in line or (stems(line) and not _LABEL_ALONE.fullmatch(line)):
            yield Written(line[label.end() :] if label else line, True)


def _rules(section: _Section) -> Iterator[Written]:
    """Each item with its heading, so that it keeps its meaning when it is chosen alone."""
    if section.boundaries_from:
        # Without its subheading, whose words a request would have to match too.
        lines = [line for item in section.items for line in _unwrapped(item.lines)]
        yield from _boundaries(lines or [section.heading])
        return
    if not section.items and len(section.heading.split()) >= _SENTENCE_WORDS:
        yield Written(section.heading, asks_first(section.heading))
    for item in section.items:
        lines = _unwrapped(item.lines)
        text = f"{section.heading.rstrip(':.')}: {item.text}" if section.heading else item.text
        start = next((at for at, line in enumerate(lines) if _opens_boundary(line)), None)
        if start is not None:
            if start:
                yield Written(" ".join(lines[:start]), False)
            yield from _boundaries(lines[start:])
        elif item.text:
            yield Written(item.text, True) if asks_first(item.text) else Written(text, asks_first(text))
