"""Free Markdown as a flat list of headings and blocks of lines, however loosely it was typed."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

COMMENT = re.compile(r"(?<!`)<!--.*?(?:-->|\Z)", re.DOTALL)
# What people type for a heading or a bullet, and Markdown takes for prose.
_RESPELT = (
    (re.compile(r"(?m)^([ \t]*)(?:[•◦▪▫●○■‣⁃·→–—][^\S\n]*|[-*+]\xa0|-(?=[^\W\d]|`))"), r"\1- "),  # noqa: RUF001
    (re.compile(r"(?m)^( {0,3}#{1,6})(?:\xa0|(?=[^\s#!\d]|\d+[.)]))"), r"\1 "),
    (re.compile(r"(?i)<h([1-6])>(.*?)</h\1>"), lambda found: f"\n{'#' * int(found[1])} {found[2]}\n"),
)
_CELL = re.compile(r"(?:`[^`]*`|\\\||[^|])+")
_REASONS = re.compile(r"(?i)\W*(?:why|reasons?|because|rationale|notes?|comments?|no\.?|)\W*")


class Block(NamedTuple):
    """A heading, paragraph, bullet or other piece of Markdown, as its lines."""

    kind: Literal["heading", "underlined", "paragraph", "item", "code", "columns", "row"]
    lines: list[str]
    # A heading's level, or how many lists the block is in.
    depth: int = 0


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Indented text is no code to a person, and nothing they wrote may vanish as a link's definition.
    return MarkdownIt("js-default").disable(["code", "reference", "inline"])


def blocks_in(text: str) -> Iterator[Block]:
    if not text.strip():
        return
    text = "\n".join(COMMENT.sub("", text).splitlines())
    for pattern, spelling in _RESPELT:
        text = pattern.sub(spelling, text)
    source, tokens, depth = text.split("\n"), _parser().parse(text), 0
    columns: list[str] = []
    for at, token in enumerate(tokens):
        if token.type.startswith("list_item"):
            depth += token.nesting
        elif token.type == "fence":
            yield Block("code", token.content.splitlines(), depth)
        elif token.type == "tr_open" and token.map:
            # From the source: the parser cuts `a | b` in two, and drops the cells that have no column.
            cells = [cell.strip().replace("\\|", "|") for cell in _CELL.findall(source[token.map[0]].strip())]
            if tokens[at - 1].type == "thead_open":
                has_rows = (tokens[at - 2].map or token.map)[1] > token.map[1] + 1
                yield Block("columns" if has_rows else "row", columns := cells)
            else:
                reasons = {place for place, name in enumerate(columns) if name and _REASONS.fullmatch(name)}
                yield Block("row", [cell for place, cell in enumerate(cells) if cell and place not in reasons])
        elif token.type in ("heading_open", "paragraph_open"):
            lines = [line.strip() for line in tokens[at + 1].content.split("\n")]
            if token.type == "heading_open" and len(lines) == 1 and not depth:
                yield Block("heading" if "#" in token.markup else "underlined", lines, int(token.tag[1]))
            else:
                is_first = at > 0 and tokens[at - 1].type == "list_item_open"
                yield Block("item" if is_first else "paragraph", lines, depth)
