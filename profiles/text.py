"""Turns the bytes of a person's file into text."""

NOT_TEXT = "it is not UTF-8 text"


def text_of(content: bytes, encoding: str = "utf-8-sig") -> str:
    """Raises `ValueError` for anything but UTF-8 text. No text has a NUL, which UTF-8 would let through."""
    if b"\0" in content:
        raise ValueError(NOT_TEXT)
    return content.decode(encoding)
