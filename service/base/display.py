"""Makes an agent's text safe to put before a person, who must see all that they approve."""

import unicodedata

# Controls, formats (zero-width and direction marks), surrogates, private use, unassigned, and every odd space.
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"})
# Letters, marks and symbols by category, which nevertheless draw nothing.
_BLANKS = frozenset(
    [0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0]
    + [
        code
        for first, last in ((0x180B, 0x180F), (0xFE00, 0xFE0F), (0xE0100, 0xE01EF))
        for code in range(first, last + 1)
    ]
)
# A line break gets a sign of its own: `\n` would look like two harmless characters of the same command.
_NAMED = {" ": " ", "\n": "⏎", "\r": "\\r", "\t": "\\t"}


def visible(text: str, *, keep_newlines: bool = False) -> str:
    """The text with control, invisible and direction-changing characters spelt out, as in `\\x1b` and `\\u202e`.

    `keep_newlines` leaves line feeds and tabs as they are.
    """
    if text.isascii() and text.isprintable():
        return text
    kept = "\n\t" if keep_newlines else ""
    return "".join(character if character in kept else _spell(character) for character in text)


def _spell(character: str) -> str:
    code = ord(character)
    if character in _NAMED:
        return _NAMED[character]
    if code not in _BLANKS and unicodedata.category(character) not in _HIDDEN_CATEGORIES:
        return character
    return f"\\x{code:02x}" if code <= 0xFF else f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
