"""The rules that a person writes by hand, in free Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

# A heading this long, with nothing under it, is itself the rule.
_SENTENCE_WORDS = 3

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?")
_TITLE = re.compile(r"(?i)(?:my |decisis )?(?:rules|profile|preferences)")
_BULLET = re.compile(r"(\s*)(?:[-*+]|\d+[.)])(?:\s+(.*))?")
_DIVIDER = re.compile(r"\s*(?:[-*_=]\s*){3,}|\s*(?:```|~~~)\w*\s*")


@dataclass
class _Section:
    heading: str = ""
    items: list[str] = field(default_factory=list)


def rules_in(text: str) -> tuple[str, ...]:
    text = _COMMENT.sub("", _FRONT_MATTER.sub("", text))
    return tuple(dict.fromkeys(rule for section in _sections(text) for rule in _rules(section)))


def _sections(text: str) -> list[_Section]:
    sections = [_Section()]
    continues = in_code = in_paragraph = False
    lead_in = ""
    margin = 0
    for line in text.splitlines():
        items = sections[-1].items
        if not line.strip() or _DIVIDER.fullmatch(line):
            in_code ^= line.lstrip().startswith(("```", "~~~"))
            continues = in_code
        elif not in_code and (heading := _HEADING.fullmatch(line)):
            words = (heading[2] or "").strip("# ")
            sections.append(_Section("" if _TITLE.fullmatch(words) else words))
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


def _rules(section: _Section) -> Iterator[str]:
    """Each item with its heading, so that it keeps its meaning when it is chosen alone."""
    if not section.items and len(section.heading.split()) >= _SENTENCE_WORDS:
        yield section.heading
    for item in filter(str.strip, section.items):
        yield f"{section.heading.rstrip(':.')}: {item.strip()}" if section.heading else item.strip()
