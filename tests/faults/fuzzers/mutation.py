"""Ways to spoil a text, a JSON value and a line of bytes."""

import json
from contextlib import suppress

JUNK = [None, True, -1, 1e308, float("nan"), 10**30, "", "\ud800", "\0", "x" * 9000, [], [None], [[]], {}, {"": {}}]
JUNK += ["9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00", "/\0", "~nobody/x", {"type": []}, -1e18]
_BYTES = [b"\xff", b"\xc3", b"\0", b"\xef\xbb\xbf", b"\xed\xa0\x80", b"\r", b'"', b"\\", b"[" * 2000, b"9" * 5000]


def spliced(random, text, pieces, repeats=(50, 600)):
    """The text with a few of these pieces put in, now and then many times over."""
    for _ in range(random.randint(1, 4)):
        start, times = random.randint(0, len(text)), random.choice([1] * 30 + [*repeats])
        piece = random.choice(pieces)
        text = text[:start] + piece * (times if len(piece) < 200 else 1) + text[start + random.choice([0, 0, 1, 5]) :]
    return text


def garbled(random, content):
    return spliced(random, content, _BYTES)


def mutated(random, value):
    if isinstance(value, dict | list) and value and random.random() < 0.85:
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if random.random() < 0.1:
            del value[key]
        else:
            value[key] = mutated(random, value[key])
        return value
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return json.dumps(mutated(random, json.loads(value)))
    if isinstance(value, str) and random.random() < 0.2:
        return value + random.choice(["\ud800", "\0"])
    return json.loads(json.dumps(random.choice(JUNK)))


def spoiled_line(random, value):
    """A JSON value as a line, with a wrong type in it or with wrong bytes."""
    line = json.dumps(value).encode()
    is_garbled = random.random() < 0.25
    return (garbled(random, line) if is_garbled else json.dumps(mutated(random, json.loads(line))).encode()) + b"\n"
