"""The rules that a person writes for the model, in a Markdown file."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from resolver.masking import mask

# About 600 tokens, which leaves most of a 4,096-token context to the precedents and the request.
BUDGET_CHARACTERS = 2400
# A heading this long, with nothing under it, is itself the rule.
_SENTENCE_WORDS = 3

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?")
_TITLE = re.compile(r"(?i)(?:my |decisis )?(?:rules|profile|preferences)")
_BULLET = re.compile(r"(\s*)(?:[-*+]|\d+[.)])(?:\s+(.*))?")
_DIVIDER = re.compile(r"\s*(?:[-*_=]\s*){3,}|\s*(?:```|~~~)\w*\s*")
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W_\u3040-\u9fff\uac00-\ud7af]+")


@dataclass
class _Section:
    heading: str = ""
    items: list[str] = field(default_factory=list)


def read_rules(path: Path) -> tuple[str, ...]:
    """The file's rules, masked. A missing or unreadable file has none. An edit counts on the next call."""
    try:
        status = path.stat()
        return _read(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
    except OSError:
        return ()


def applicable(rules: Sequence[str], request_text: str, budget: int = BUDGET_CHARACTERS) -> tuple[str, ...]:
    """All the rules if they fit the budget, otherwise the most relevant that do. The file's order is kept."""
    if sum(map(len, rules)) <= budget:
        return tuple(rules)
    wanted = _stems(request_text)
    shared = [_stems(rule) & wanted for rule in rules]
    spread = Counter(stem for stems in shared for stem in stems)
    relevance = [sum(math.log((len(rules) + 1) / spread[stem]) for stem in stems) for stems in shared]
    chosen = []
    for index in sorted(range(len(rules)), key=lambda index: -relevance[index]):
        if len(rules[index]) <= budget:
            chosen.append(index)
            budget -= len(rules[index])
    return tuple(rules[index] for index in sorted(chosen))


@lru_cache(maxsize=8)
def _read(path: Path, _version: tuple[int, ...]) -> tuple[str, ...]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    text = mask(_COMMENT.sub("", _FRONT_MATTER.sub("", text)))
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


def _stems(text: str) -> set[str]:
    # Four letters are enough to match "pushes" with "push" and "deleting" with "delete".
    return {word[:4] for word in _WORD.findall(text.lower())}
