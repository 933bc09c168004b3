"""Expansion: from a token to the words that a program receives."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell import nodes
from resolver.assess.shell.nodes import Text, Token
from resolver.assess.shell.signs import names_a_secret
from resolver.assess.shell.state import Shell

_MOST_WORDS = 64
_BRACES = re.compile(r"\{([^{}]*,[^{}]*|-?\d+\.\.-?\d+|[a-z]\.\.[a-z])\}")
# Pieces that brace expansion must not look into are stood in for by characters from a private plane.
_STAND_IN = 0xF0000
_STAND_INS = re.compile("([\U000f0000-\U000ffffd])")
_NUMBERS = frozenset({"$", "?", "#", "RANDOM", "UID", "EUID", "SECONDS", "LINENO", "BASHPID"})


def joined(words: Iterable[Word], separator: str = " ") -> Word:
    words = list(words)
    if len(words) == 1:
        return words[0]
    return Word(
        separator.join(word.text for word in words),
        known=all(word.known for word in words),
        fetched=any(word.fetched for word in words),
        secret=any(word.secret for word in words),
        local=any(word.local for word in words),
        found=any(word.found for word in words),
    )


def expand(token: Token, shell: Shell) -> list[Word]:
    if len(token) == 1 and isinstance(token[0], Text) and "{" not in token[0].text:
        return [Word(token[0].text)]
    return [word for choice in _brace_choices(token) for word in _fields(choice, shell)]


def expand_whole(token: Token, shell: Shell) -> Word:
    """Without splitting, as in an assignment or a heredoc."""
    return joined((joined(_values(piece, shell)) for piece in token), "")


def _brace_choices(token: Token) -> list[Token]:
    bare = [isinstance(piece, Text) and not piece.quoted and not _STAND_INS.search(piece.text) for piece in token]
    if not any(is_bare and isinstance(p, Text) and "{" in p.text for is_bare, p in zip(bare, token, strict=True)):
        return [token]
    outline = "".join(p.text if bare[at] and isinstance(p, Text) else chr(_STAND_IN + at) for at, p in enumerate(token))
    waiting, done = [outline], list[str]()
    while waiting:
        text = waiting.pop()
        if not (found := _BRACES.search(text)):
            done.append(text)
        elif len(done) + len(waiting) > _MOST_WORDS:
            return [(nodes.Computed(outline, token),)]
        else:
            # A range's ends stand for all of it.
            choices = found[1].split("," if "," in found[1] else "..")
            waiting += [text[: found.start()] + choice + text[found.end() :] for choice in reversed(choices)]
    return [
        tuple(token[ord(part) - _STAND_IN] if at % 2 else Text(part, False) for at, part in enumerate(parts) if part)
        for parts in map(_STAND_INS.split, dict.fromkeys(done))
    ]


def _fields(token: Token, shell: Shell) -> list[Word]:
    fields: list[list[Word]] = [[]]
    for piece in token:
        values = _values(piece, shell)
        if isinstance(piece, nodes.Variable | nodes.Substitution) and not piece.quoted:
            values = [part for value in values for part in _split(value)]
        for at, value in enumerate(values):
            if at:
                fields.append([])
            fields[-1].append(value)
    empty_list = any(isinstance(piece, nodes.Variable) and "@" in piece.source for piece in token)
    words = [joined([part for part in parts if part.text] or parts, "") for parts in fields if parts]
    return [word for word in words if word.text or not empty_list]


def _split(word: Word) -> list[Word]:
    if not word.known or word.found or word.content is not None:
        return [word]
    return [replace(word, text=part) for part in word.text.split()]


def _values(piece: nodes.Piece, shell: Shell) -> Sequence[Word]:
    match piece:
        case Text():
            return [Word(piece.text)]
        case nodes.Variable():
            return _variable(piece, shell)
        case nodes.Substitution():
            return _substitution(piece, shell)
        case nodes.Array():
            return [word for item in piece.items for word in expand(item, shell)]
        case nodes.Computed():
            inside = expand_whole(piece.inside, shell)
            return [Word("0") if piece.number else replace(inside, text=piece.source, known=False)]


def _variable(piece: nodes.Variable, shell: Shell) -> Sequence[Word]:
    argument = expand_whole(piece.argument, shell) if piece.operator else Word("")
    values = shell.variable(piece.name)
    if values is None:
        if piece.name in _NUMBERS:
            return [Word("0")]
        secret = names_a_secret(piece.name) and not piece.operator.endswith("+")
        return [Word(piece.source, known=False, fetched=argument.fetched, secret=secret or argument.secret)]
    if not piece.operator or piece.operator.endswith("?"):
        return values
    value = joined(values)
    if piece.operator[-1] in "-=":
        return values if value.text else [argument]
    if not (value.known and argument.known):
        return [replace(value, text=piece.source, known=False)]
    if piece.operator.endswith("+"):
        return [argument if value.text else value]
    return [replace(value, text=_trimmed(value.text, piece.operator, argument.text))]


def _trimmed(text: str, operator: str, pattern: str) -> str:
    """`${text%pattern}` and its three relatives."""
    lengths = range(len(text) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = len(text) - length if operator[0] == "%" else length
        dropped, kept = (text[cut:], text[:cut]) if operator[0] == "%" else (text[:cut], text[cut:])
        if fnmatchcase(dropped, pattern):
            return kept
    return text


def _substitution(piece: nodes.Substitution, shell: Shell) -> Sequence[Word]:
    output = shell.fork().run_script(piece.script, shell.feeding if piece.kind == ">(" else None)
    if piece.kind != "$(":
        return [
            Word(
                "/dev/fd/63", fetched=output.fetched, local=output.local, content=output.text if output.exact else None
            )
        ]
    if output.paths:
        return output.paths
    if output.text is not None:
        return [Word(output.text.rstrip("\n"), output.exact, output.fetched, output.secret, output.local)]
    return [Word(piece.source, known=False, fetched=output.fetched, secret=output.secret, local=output.local)]
