"""Edits JSON as text, so that whatever does not change keeps its spacing, escapes and comments."""

import json
import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\]|\\.)*"|(,)(?=\s*[}\]])', re.DOTALL)
_SPACE = re.compile(r"\s*")


@dataclass
class _Member:
    # Where the space before it starts, and where its key (or, in an array, its value) does.
    lead: int
    start: int
    key: str | None
    node: "_Node"


@dataclass
class _Node:
    start: int
    end: int
    value: Any
    members: list[_Member] = field(default_factory=list)


def parse(text: str, *, comments: bool = False) -> Any:
    """Raises ValueError, with the line."""
    try:
        return json.loads(_without_comments(text) if comments else text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def beyond_json(text: str, *, comments: bool = False) -> str | None:
    """Names the first comment or trailing comma that `parse` would refuse, with its line."""
    kinds = [] if comments else [("a comment", _STRING_OR_COMMENT, text)]
    for kind, pattern, source in [*kinds, ("a trailing comma", _STRING_OR_LAST_COMMA, _without_comments(text))]:
        if found := next((one for one in pattern.finditer(source) if one[1]), None):
            return f"{kind} on line {source.count(chr(10), 0, found.start()) + 1}"
    return None


def rewrite(text: str, value: Any) -> str:
    """`text`, which `parse` accepts, changed as little as it takes to hold `value`."""
    bare = _without_comments(text)
    root = _locate(bare, _skip(bare, 0))
    indented = re.search(r'^([ \t]+)"', bare, re.MULTILINE)
    writer = _Writer(text, indented[1] if indented else "  ", "\r\n" if "\r\n" in text else "\n")
    return text[: root.start] + writer.changed(root, value, "") + text[root.end :]


def _without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} appears twice")
        table[key] = value
    return table


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _locate(text: str, start: int) -> _Node:
    decoder = json.JSONDecoder()
    value, end = decoder.raw_decode(text, start)
    node, lead = _Node(start, end, value), start + 1
    for _ in value if isinstance(value, dict | list) else ():
        first = at = _skip(text, lead)
        key = None
        if isinstance(value, dict):
            key, at = decoder.raw_decode(text, at)
            at = _skip(text, _skip(text, at) + 1)
        node.members.append(_Member(lead, first, key, _locate(text, at)))
        lead = _skip(text, node.members[-1].node.end) + 1
    return node


@dataclass
class _Writer:
    text: str
    step: str
    newline: str

    def changed(self, node: _Node, value: Any, indent: str | None) -> str:
        """`indent` is that of the node's own line, or None inside something written on one line."""
        if json.dumps(node.value) == json.dumps(value):
            return self.text[node.start : node.end]
        if not isinstance(value, dict | list) or type(value) is not type(node.value):
            return self._fresh(value, indent)
        if not node.members:
            fresh = self._fresh(value, indent)
            return fresh[0] + self.text[node.start + 1 : node.end - 1].rstrip() + fresh[1:]
        last = node.members[-1]
        before_last = self.text[last.lead : last.start]
        inner = re.split(r"[^ \t]", before_last.rpartition("\n")[2])[0] if "\n" in before_last else None
        parts, comments = [], ""
        for member, key, new in _pair(node, value):
            lead = self.text[member.lead : member.start] if member else " " if inner is None else self.newline + inner
            if new is _GONE:
                comments += lead.rstrip()
                continue
            if member:
                following = node.members[node.members.index(member) + 1 :]
                trail = self.text[member.node.end : following[0].lead - 1] if following else ""
                body = self.text[member.start : member.node.start] + self.changed(member.node, new, inner) + trail
            else:
                body = ("" if key is None else f"{json.dumps(key)}: ") + self._fresh(new, inner)
            parts.append(self._ended(comments, lead) + body)
            comments = ""
        tail = self._ended(comments, self.text[last.node.end : node.end - 1])
        inside = ",".join(parts) + tail
        return self.text[node.start] + (inside if inside.strip() else "") + self.text[node.end - 1]

    def _ended(self, comments: str, space: str) -> str:
        """A line comment must not swallow what follows it."""
        return comments + (self.newline if comments and "\n" not in space else "") + space

    def _fresh(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self.step).replace("\n", self.newline + indent)


_GONE = object()


def _pair(node: _Node, value: dict[str, Any] | list[Any]) -> list[tuple[_Member | None, str | None, Any]]:
    """Each old member with its new value or `_GONE`, and each new value that has no old member."""
    pairs: list[tuple[_Member | None, str | None, Any]]
    if isinstance(value, dict):
        pairs = [(member, member.key, value.get(member.key or "", _GONE)) for member in node.members]
        return pairs + [(None, key, new) for key, new in value.items() if key not in node.value]
    pairs = []
    matcher = SequenceMatcher(None, list(map(json.dumps, node.value)), list(map(json.dumps, value)), autojunk=False)
    for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        old, new = node.members[old_from:old_to], value[new_from:new_to]
        for index in range(max(len(old), len(new))):
            pairs.append((old[index] if index < len(old) else None, None, new[index] if index < len(new) else _GONE))
    return pairs
