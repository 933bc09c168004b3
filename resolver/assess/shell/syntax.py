"""From text to structure, through tree-sitter-bash.

The parser's tree is trusted for where words and compound commands begin and end, but not for how they group: it
gives words after a redirect to the redirect, nests pipelines inside heredocs, and at times takes the next line for
more arguments. So the tree is flattened to a row of words, operators and redirects, which is grouped again here.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from resolver.assess.shell import nodes
from resolver.assess.shell.escapes import decode_escapes
from resolver.assess.shell.nodes import Pipeline, Redirect, Script, Stage, Text, Token

_BASH = Language(tree_sitter_bash.language())
_parsers = threading.local()

_FLATTENED = frozenset({
    "program", "list", "pipeline", "redirected_statement", "command", "command_name", "negated_command",
    "declaration_command", "unset_command", "variable_assignments", "file_redirect", "herestring_redirect",
    "heredoc_redirect", "ERROR",
})  # fmt: skip
_COMPOUND = frozenset({
    "subshell", "compound_statement", "do_group", "for_statement", "c_style_for_statement", "while_statement",
    "if_statement", "elif_clause", "else_clause", "case_statement", "case_item", "function_definition", "test_command",
})  # fmt: skip
_JOINTS = frozenset({";", "&", "&&", "||", "|", "|&", ";;", ";&", ";;&"})
_REDIRECTS = frozenset({"<", ">", ">>", "&>", "&>>", "<&", ">&", ">|", "<>", "<<<", "<<", "<<-", "<&-", ">&-"})
_KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "(", ")"})
_EXPANSION = re.compile(r"\$\{(\w+|[@*#?$!])(\[[@*]\])?(?:(:?[-=?+]|%%?|##?)(.*))?\}", re.DOTALL)
_IN_QUOTES = re.compile(r"\\[\\$`\"\n]|`(?:\\.|[^`\\])*`|\$\(|\$\{|\$(?:[A-Za-z_]\w*|[\d@*#?$!])", re.DOTALL)
# The parser's scanner crashes on some characters beyond ASCII, and takes others for spaces, which a shell does not.
# It is given a stand-in for each such byte, and the text is read from the real ones.
_AS_ASCII = bytes.maketrans(bytes(range(0x80, 0x100)), b"\x7f" * 0x80)
_MOST_CLOSERS = 40
# Other agents wait while a command is read. A heredoc's text is one node.
_MOST_NODES = 12_000
_MOST_PIPES = 4000


@dataclass(slots=True)
class Parsed:
    """A parsed script, and whether all of its text was understood."""

    script: Script
    # False when some of the text was not understood. The script is then whatever could be made out.
    whole: bool
    # True when only the start of the text was read.
    is_cut: bool = False


def parse(text: str) -> Parsed:
    if not hasattr(_parsers, "bash"):
        _parsers.bash = Parser(_BASH)
    if text.count("|") > _MOST_PIPES:
        # The parser's time grows with the square of a pipeline's length.
        start = "|".join(text.split("|", _MOST_PIPES // 4)[:-1])
        return Parsed(parse(start).script, whole=False, is_cut=True)
    source = text.encode(errors="replace")
    root = _parsers.bash.parse(source.translate(_AS_ASCII)).root_node
    if root.descendant_count > _MOST_NODES:
        start = text[: len(text) * _MOST_NODES // (2 * root.descendant_count)]
        return Parsed(parse(start).script, whole=False, is_cut=True)
    reader = _Reader(source, whole="\0" not in text and not (root.has_error and _has_real_error(root)))
    return Parsed(reader.script([root]), reader.whole)


def _has_real_error(root: Node) -> bool:
    """The parser also stumbles on a lone `$`, and on an operator after `<<EOF >file`. Both are valid, and regrouped."""
    waiting = [(root, False)]
    while waiting:
        node, in_heredoc = waiting.pop()
        if node.is_missing:
            return True
        if node.is_error:
            kinds = [child.type for child in node.children]
            if kinds != ["$"] and not (in_heredoc and len(kinds) == 1 and kinds[0] in _JOINTS):
                return True
        elif node.has_error:
            inside = node.type == "heredoc_redirect" or (in_heredoc and node.type == "file_redirect")
            # An unquoted heredoc's body is scanned here, so the parser's opinion of it does not matter.
            waiting.extend((child, inside) for child in node.children if child.type != "heredoc_body")
    return False


def _flattened(roots: Sequence[Node]) -> Iterator[Node]:
    waiting = list(reversed(roots))
    while waiting:
        node = waiting.pop()
        if node.type in _FLATTENED:
            waiting.extend(reversed(node.children))
        else:
            yield node


@dataclass(slots=True)
class _Grouper:
    """Collects a row of words and operators into pipelines."""

    source: bytes
    script: Script = field(default_factory=list)
    pipeline: Pipeline = field(default_factory=Pipeline)
    tokens: list[Token] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    compound: nodes.Command | None = None
    start: int | None = None
    end: int = 0

    def end_stage(self) -> None:
        if self.start is not None:
            source = self.source[self.start : self.end].decode(errors="replace")
            self.pipeline.stages.append(Stage(self.compound or nodes.Simple(self.tokens, source), self.redirects))
        self.tokens, self.redirects, self.compound, self.start = [], [], None, None

    def join(self, joint: str) -> None:
        self.end_stage()
        if joint not in ("|", "|&") and self.pipeline.stages:
            self.pipeline.background = joint == "&"
            self.script.append(self.pipeline)
            self.pipeline = Pipeline(joint=joint if joint in ("&&", "||") else ";")


@dataclass(slots=True)
class _Reader:
    source: bytes
    whole: bool

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def text_of(self, node: Node) -> str:
        return self.text(node.start_byte, node.end_byte)

    def script(self, roots: Sequence[Node]) -> Script:
        row = _Grouper(self.source)
        heredocs: list[tuple[Redirect, bool]] = []
        awaiting: Redirect | None = None
        # Whether the last thing read was part of a word, and if it was a redirect's target, whose.
        in_word, owner = False, None
        descriptor, position = "", roots[0].start_byte if roots else 0
        for node in _flattened(roots):
            kind, start = node.type, node.start_byte
            while kind in ("word", "concatenation") and self.source[start : start + 1] in (b"\n", b" "):
                start += 1
            gap = self.source[position:start].replace(b"\\\n", b"")
            position = node.end_byte
            if kind == "heredoc_body" and heredocs:
                self._fill(*heredocs.pop(0), node)
            if kind in ("heredoc_body", "heredoc_end", "comment") or start == position:
                if row.start is not None:
                    row.join(";")
                in_word = False
                continue
            if b"\n" in gap and row.start is not None:
                row.join(";")
            continues, in_word = in_word and not gap, False
            if kind in _JOINTS:
                row.join(kind)
                continue
            if (kind in _KEYWORDS or kind == "!") and row.start is None:
                continue
            if (kind in _KEYWORDS and row.compound is not None) or (kind in (")", "}") and node is roots[-1]):
                continue
            if kind in _COMPOUND and (row.tokens or row.compound):
                row.join(";")
            row.start, row.end = start if row.start is None else row.start, position
            if kind == "file_descriptor":
                descriptor = self.text_of(node)
            elif kind in _REDIRECTS:
                row.redirects.append(redirect := Redirect(kind, descriptor))
                awaiting, descriptor = None if kind.endswith("&-") else redirect, ""
            elif kind == "heredoc_start" and awaiting:
                self.whole &= not re.search(r"[;|&<>]|[^ -~]", delimiter := self.text_of(node))
                heredocs.append((awaiting, bool(re.search(r"['\"\\]", delimiter))))
                awaiting = None
            elif kind in _COMPOUND:
                row.compound = self._compound(node)
            else:
                token, in_word = self.token(node), True
                if continues and owner:
                    owner.target += token
                elif continues and row.tokens:
                    row.tokens[-1] += token
                elif awaiting:
                    awaiting.target, owner, awaiting = token, awaiting, None
                else:
                    self.whole &= row.compound is None
                    row.tokens.append(token)
                    owner = None
        row.join(";")
        return row.script

    def _fill(self, redirect: Redirect, quoted: bool, body: Node) -> None:
        # The parser leaves the first line's indentation out of the body.
        start = self.source.rfind(b"\n", 0, body.start_byte) + 1
        text = self.text(start if not self.source[start : body.start_byte].strip() else body.start_byte, body.end_byte)
        if redirect.operator == "<<-":
            text = re.sub(r"(?m)^\t+", "", text)
        redirect.target = (Text(text, True),) if quoted else self.scan(text, heredoc=True)

    def _compound(self, node: Node) -> nodes.Command:
        kind, children = node.type, node.children
        body = node.child_by_field_name("body")
        if kind == "function_definition" and body:
            name = node.child_by_field_name("name")
            return nodes.Function(self.text_of(name) if name else "", self.script(children[children.index(body) :]))
        if kind == "for_statement" and body:
            variable = node.child_by_field_name("variable")
            items = [self.token(value) for value in node.children_by_field_name("value")]
            return nodes.Loop(self.text_of(variable) if variable else "", items or None, self.script([body]))
        if kind == "c_style_for_statement" and body:
            header = self.scan(self.text(node.start_byte, body.start_byte))
            counter = re.search(r"\(\(\s*(\w+)", self.text_of(node))
            return nodes.Loop(
                counter[1] if counter else "", [(nodes.Computed("0", header, True),)], self.script([body])
            )
        if kind == "test_command" or (kind == "compound_statement" and children[0].type == "(("):
            return nodes.Branches(list(self._operands(node)), [])
        if kind == "case_statement":
            subject = [self.token(value) for value in node.children_by_field_name("value")]
            cases = [child for child in children if child.type == "case_item"]
            return nodes.Branches(subject, [self.script([case]) for case in cases])
        if kind == "case_item":
            patterns = [self.token(value) for value in node.children_by_field_name("value")]
            opening = next((at for at, child in enumerate(children) if child.type == ")"), 0)
            return nodes.Branches(patterns, [self.script(children[opening + 1 :])])
        inside = [child for child in children if child.type not in _KEYWORDS]
        if kind == "if_statement":
            others = [child for child in inside if child.type in ("elif_clause", "else_clause")]
            first = [child for child in inside if child not in others]
            return nodes.Branches([], [self.script(first), *(self.script([other]) for other in others)])
        if kind == "while_statement":
            return nodes.Branches([], [self.script(inside)], repeats=True)
        return nodes.Group(self.script(inside), subshell=kind == "subshell")

    def _operands(self, test: Node) -> Iterator[Token]:
        for child in test.named_children:
            if child.type.endswith("_expression"):
                yield from self._operands(child)
            elif child.type == "redirected_statement":
                yield (nodes.Substitution(self.script([child]), True, self.text_of(child)),)
            else:
                yield self.token(child)

    def token(self, node: Node, *, quoted: bool = False) -> Token:
        kind, text = node.type, self.text_of(node)
        if kind == "raw_string":
            return (Text(text[1:-1], True),)
        if kind == "ansi_c_string":
            return (Text(decode_escapes(text[2:-1]), True),)
        if kind == "string":
            return self._string(node)
        if kind in ("concatenation", "variable_assignment", "translated_string"):
            parts = node.named_children if kind == "translated_string" else node.children
            return tuple(piece for child in parts for piece in self.token(child))
        if kind == "array":
            return (nodes.Array(tuple(self.token(item) for item in node.named_children if item.type != "comment")),)
        if kind == "simple_expansion":
            return (nodes.Variable(text.strip()[1:], quoted, text),)
        if kind == "expansion":
            return (self._expansion(text.strip(), quoted),)
        if kind == "arithmetic_expansion":
            return (nodes.Computed(text, self.scan(text[2:]), number=True),)
        if kind in ("command_substitution", "process_substitution"):
            text = text.strip()
            if text.endswith("`"):
                return (self._backticks(text.removeprefix("$"), quoted),)
            script = self.script(node.children[1:-1])
            return (
                nodes.Substitution(script, quoted, text, "<(" if text[0] == "<" else ">(" if text[0] == ">" else "$("),
            )
        if "`" in text or "$(" in text:
            inside = self.scan(text)
            if not all(isinstance(piece, Text) for piece in inside):
                return (nodes.Computed(text, inside),)
        if "\\" not in text:
            return (Text(text, False),)
        parts_of_word = re.split(r"\\(.)", text.lstrip("\n ").replace("\\\n", ""), flags=re.DOTALL)
        return tuple(Text(part, at % 2 == 1) for at, part in enumerate(parts_of_word) if part)

    def _string(self, node: Node) -> Token:
        """Substitutions are taken from the tree, which knows where they end. The text between them is scanned."""
        pieces: list[nodes.Piece] = [Text("", True)]
        position = self.source.index(b'"', node.start_byte) + 1
        for child in node.named_children:
            if child.type == "command_substitution":
                text = self.source[child.start_byte : child.end_byte]
                pieces += self.scan(self.text(position, child.end_byte - len(text.lstrip())))
                pieces += self.token(child, quoted=True)
                position = child.end_byte
        return (*pieces, *self.scan(self.text(position, node.end_byte - 1)))

    def _expansion(self, text: str, quoted: bool) -> nodes.Piece:
        if found := _EXPANSION.fullmatch(text):
            argument = self.scan(found[4] or "")
            return nodes.Variable(found[1], quoted, text, found[3] or "", argument)
        return nodes.Computed(text, self.scan(text[2:]), number=text.startswith("${#"))

    def _backticks(self, text: str, quoted: bool) -> nodes.Substitution:
        inner = parse(re.sub(r"\\([\\`$])", r"\1", text[1:-1]))
        self.whole &= inner.whole
        return nodes.Substitution(inner.script, quoted, text)

    def scan(self, text: str, *, heredoc: bool = False) -> Token:
        """Reads text as between double quotes."""
        pieces: list[nodes.Piece] = []
        position = 0
        while found := _IN_QUOTES.search(text, position):
            pieces.append(Text(text[position : found.start()], True))
            mark, position = found[0], found.end()
            if mark[0] == "\\":
                pieces.append(Text("" if mark[1] == "\n" else mark if heredoc and mark[1] == '"' else mark[1], True))
            elif mark[0] == "`":
                pieces.append(self._backticks(mark, True))
            elif mark in ("$(", "${"):
                piece, position = self._bracketed(text, found.start())
                pieces.append(piece)
            else:
                pieces.append(nodes.Variable(mark[1:], True, mark))
        return (*pieces, Text(text[position:], True))

    def _bracketed(self, text: str, start: int) -> tuple[nodes.Piece, int]:
        opening = text[start + 1]
        closing, end = ")" if opening == "(" else "}", start
        for _ in range(_MOST_CLOSERS):
            if not (end := text.find(closing, end) + 1):
                break
            source = text[start:end]
            balanced = source.count(opening) == source.count(closing)
            if opening == "{" and balanced:
                return self._expansion(source, True), end
            if source.startswith("$((") and source.endswith("))") and balanced:
                return nodes.Computed(source, self.scan(source[3:]), number=True), end
            if opening == "(" and (balanced or "(" not in source[2:]) and (inner := parse(source[2:-1])).whole:
                return nodes.Substitution(inner.script, True, source), end
        self.whole = False
        return Text(text[start:], True), len(text)
