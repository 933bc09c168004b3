"""Where a value ends, and which parts of it can be hidden without hiding what a shell would do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from resolver.masking.masks import ANY_MASK

Span = tuple[int, int]

_BARE = re.compile(r"""(?:[^\s'"`;|&<>()\\]|\\[^\s'"nrt])++""")
_QUOTED = re.compile(r"""'([^'\n]*+)'|"((?:[^"\\\n]|\\.)*+)"|\\"((?:[^"\\\n]|\\[^"\n])*+)\\\"""")
_QUOTING = re.compile(r"""(?<=[a-z])'(?:t|s|re|ll|ve|d|m)(?=\s)|\\.|['"`]|<<|\$[('{]|(?<!\S)\#""", re.DOTALL)
_READ_TWICE = re.compile(r"\b(?:eval|ssh|watch|parallel)\s|\|\s{0,9}(?:sudo )?\w{0,2}sh\b")
_OPERATOR = re.compile(r"[;|&<>]")
_SPACE = re.compile(r"\s")
_SUBSTITUTION = re.compile(r"\\{0,3}(?:\$[({\[]|`)")
_WORDS = re.compile(r"(\\{0,3}\$[A-Za-z_]\w*)|(?:\\[^$]|\\?\$(?![A-Za-z_])|[^\s;|&<>()'\"\\$])++")
_LITERALS = re.compile(r"(\\{0,3}\$[A-Za-z_]\w*)|(?:\\[^$]|\\?\$(?![A-Za-z_])|[^\\$])++")


@dataclass(frozen=True, slots=True)
class Value:
    """The word, quoted or bare, that follows a name or a flag."""

    # Without its quotes.
    text: str
    quoted: bool
    end: int
    spans: tuple[Span, ...]


class ScannedText:
    """A text being searched for secrets. It may be a command, code or prose, and is read as the riskiest: a command."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.lower = raw.lower()

    def mentions(self, *words: str) -> bool:
        """A cheap test that spares most texts most patterns."""
        return any(map(self.lower.__contains__, words))

    def value_at(self, start: int) -> Value | None:
        """The value that starts here."""
        if self.raw.startswith("$'", start):
            start += 1
        first = self._quoted_at(start) or self._bare_at(start)
        if first is None:
            return None
        # A shell joins 'it'\''s' and abc"def" into one word.
        parts = [first]
        is_misread = first.quoted and start not in self._opening_quotes
        while not is_misread and (part := self._continuation(parts[-1])):
            parts.append(part)
        spans = tuple(span for part in parts for span in part.spans)
        return Value("".join(part.text for part in parts), first.quoted, parts[-1].end, spans)

    def hideable(self, start: int, end: int, *, whole: bool = False) -> Iterator[Span]:
        """The literal parts of a range: never an expansion, and spaces and operators only if `whole`."""
        if substitution := _SUBSTITUTION.search(self.raw, start, end):
            end = substitution.start()
        for part in (_LITERALS if whole else _WORDS).finditer(self.raw, start, end):
            if not part[1]:
                yield part.span()
            elif part.start() == start:
                return  # "$HOME/x" is built from a variable, and holds no secret of its own.

    def quoted_spans(self, quote: int, start: int, end: int) -> tuple[Span, ...]:
        """What to hide of a range inside the string that the quote at `quote` seems to open."""
        opens = self._opening_quotes.get(quote)
        space, operator = _SPACE.search(self.raw, start, end), _OPERATOR.search(self.raw, start, end)
        if opens is None and (space or operator):
            # In `echo "password:" && rm x "y"` the quote closes a string, and what follows it is a command.
            return tuple(self.hideable(start, min(found.start() for found in (space, operator) if found)))
        if space and operator:
            return tuple(self.hideable(start, operator.start()))
        literal = opens and self.raw[quote] == "'" and not _SUBSTITUTION.search(self.raw, start, end)
        if literal and start < end and not re.match(r"\$[A-Z_]", self.raw[start : start + 2]):
            return ((start, end),)
        return tuple(self.hideable(start, end, whole=bool(opens)))

    def _quoted_at(self, start: int) -> Value | None:
        match = _QUOTED.match(self.raw, start)
        if not match or not match.lastindex:
            return None
        content = match[match.lastindex]
        if start not in self._opening_quotes and content[:1] in (*" \t,;|&)]}+.<>:", ""):
            return None
        return Value(content, True, match.end(), self.quoted_spans(start, *match.span(match.lastindex)))

    def _bare_at(self, start: int) -> Value | None:
        if self.raw.startswith(("'", '"'), start) and self.raw[start + 1 : start + 2].isalnum():
            start += 1  # A quote that never closes, as in output that was cut short.
        match = _BARE.match(self.raw, start)
        if not match:
            return None
        word = match[0]
        if not word.startswith(("{", "${")):
            # In JSON and in code, these end the list or the object.
            closed = word.rstrip(",}]")
            last = ANY_MASK.match(word, closed.rfind("["))
            closed += "]" if last and last.end() == len(closed) + 1 else ""
            word = closed if closed and not closed.endswith("\\") else word
        if (masked := ANY_MASK.match(word)) and not word[masked.end() :].strip(",.}]"):
            word = masked[0]
        end = start + len(word)
        # One more character shows whether a final `$` starts a substitution.
        limit = end + 1 if self.raw.startswith("$(", end - 1) else end
        return Value(word, False, end, tuple(self.hideable(start, limit, whole=True))) if word else None

    def _continuation(self, last: Value) -> Value | None:
        position = last.end + 2 if self.raw.startswith("\\''", last.end) else last.end
        if self.raw.startswith(("'", '"'), position):
            return self._quoted_at(position) if position in self._opening_quotes else None
        return self._bare_at(position) if last.quoted and self.raw[position : position + 1].isalnum() else None

    @cached_property
    def _opening_quotes(self) -> dict[int, bool]:
        """Where strings open. True where that is beyond doubt: at the top level, after nothing that bends quoting."""
        opening: dict[int, bool] = {}
        sure = not _READ_TWICE.search(self.raw)
        outer = inner = ""
        for match in _QUOTING.finditer(self.raw):
            mark = match[0]
            if outer == "'" and mark == "\\'":
                mark = "'"  # A backslash escapes nothing between single quotes.
            if mark == outer:
                outer = inner = ""
            elif mark in ("'", '"', "$'") and not outer:
                outer, sure = mark[-1], sure and mark != "$'"
                opening[match.end() - 1] = sure
            elif mark == "$'" and outer == "'":
                outer = inner = ""
            elif outer and mark in ("'", '"', '\\"'):
                if not inner:
                    opening[match.start()] = False
                inner = "" if inner == mark else inner or mark
            elif mark[0] == "'" or (mark[0] != "\\" and outer != "'" and not (outer and mark in ("#", "<<"))):
                sure = False
        return opening
