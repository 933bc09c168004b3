"""Secrets known by the name they are given: `PGPASSWORD=x`, `--token x`, `"password": "x"`, `api_key: x`."""

import re
from collections.abc import Iterator

from resolver.masking.spans.names import ORDINARY, Strength, could_be_secret, is_count, looks_random, name_strength
from resolver.masking.spans.programs import operands
from resolver.masking.spans.values import ScannedText, Span, Value

_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "credential", "_pat")
_NAME = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?:
        (?:\\?["'])?\]?(?::\ ?(?:str|string|String)(?=\ =))?(?P<sign>[ \t]*+(?:=>|:=|\?=|=(?![=~])|:(?![:/]))[ \t]*+)
        | (?P<listed>["'],\ ?(?=["']))
        | (?P<space>[ \t]++(?:\\\n[ \t]*+)?)
    )""",
    re.VERBOSE,
)
_SETTER = re.compile(r"(?:\b(?:set|setx|setenv|ENV|config|add|--global|-g?x)|login \S+) $")
_WHOLE_ARGUMENT = re.compile(r"""(?:\s-e|--env|export|--build-arg|--from-literal)[ =](["'])$""")
_CODE = re.compile(r"[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+|[*&!]?[A-Za-z_][\w.]*\[.*|[\[{].*|[|>][+-]?")
_IDENTIFIER = re.compile(r"[*&!]?[A-Za-z_]+!?")
_NAMES_A_SECRET = re.compile(r"(?i)pass|pw|secret|token|key")
_REST_OF_LINE = re.compile(r"((?: [\w!@%^*+=.-]++){0,11})[ \t]*(?:\r?\n|\\n|$|(?<=\s)#|[\"'](?!\w))")
_STRING_PREFIX = re.compile(r"[bru](?=[\"'])")
_DEFAULT = re.compile(r"\$\{(\w++):?[-=]([^\s'\"`$(){};|&<>\\]++)\}")
# Several settings in one argument: `--set a=1,b=2`, `-o user=me,password=x`. With `-e` the comma is part of the value.
_IN_LIST = re.compile(r"""(?:,|\s(?!-e |--env |--build-arg|--from-literal)--?[\w-]+[ =]["']?)$""")
_SETTING = re.compile(r"""[^\s'"`;|&<>()\\]{1,200}?(?=,[A-Za-z_][\w.\[\]-]{0,80}+=)""")
# A value this long is not searched again for the names inside it, which keeps the time linear.
_LONG_VALUE = 200


def find(text: ScannedText) -> Iterator[Span]:
    if not text.mentions(*_HINTS):
        return
    done, plain = 0, operands(text)
    for match in _NAME.finditer(text.raw):
        strength = name_strength(match["name"])
        if not strength or match.start() < done or match.end() in plain or not _introduces_value(text.raw, match):
            continue
        prefix = _STRING_PREFIX.match(text.raw, match.end())
        start = prefix.end() if prefix else match.end()
        value = _rest_of_argument(text, match) or _setting(text, match) or text.value_at(start)
        if value is None:
            continue
        spans = _secret_spans(text, match, value, strength)
        if spans or len(value.text) > _LONG_VALUE:
            done = value.end
        yield from spans
    for match in _DEFAULT.finditer(text.raw):
        if could_be_secret(match[2], name_strength(match[1])):
            yield match.span(2)


def _before(raw: str, match: re.Match[str]) -> str:
    return raw[max(0, match.start() - 60) : match.start()]


def _setting(text: ScannedText, match: re.Match[str]) -> Value | None:
    """In `--set password=x,env=eu`, the value ends where the next setting starts."""
    is_listed = match["sign"] == "=" and match["name"][0] != "-" and _IN_LIST.search(_before(text.raw, match))
    found = _SETTING.match(text.raw, match.end()) if is_listed else None
    return Value(found[0], False, found.end(), tuple(text.hideable(*found.span(), whole=True))) if found else None


def _introduces_value(raw: str, match: re.Match[str]) -> bool:
    if match["sign"]:
        # `TOKEN= make` runs `make` with an empty token, and `PASS: test_x` is a test's result.
        if match["sign"].startswith(("= ", "=\t")) or match[0].startswith("PASS:"):
            return raw.startswith(("'", '"'), match.end()) and "=" in match["sign"]
        # `$PASSWORD:`, `${TOKEN:-x}` and `/etc/passwd:` name a thing, and assign nothing.
        return "=" in match["sign"] or not _before(raw, match).endswith(("$", "${", "/", "://x-access-"))
    if raw.startswith("-", match.end()):
        return False
    if match["name"].startswith("-"):
        return True
    return bool(match["space"] and _SETTER.search(_before(raw, match)))


def _rest_of_argument(text: ScannedText, match: re.Match[str]) -> Value | None:
    """In `-e "PASSWORD=a b"`, the value runs to the quote that closes the argument."""
    opened = match["sign"] == "=" and _WHOLE_ARGUMENT.search(_before(text.raw, match))
    argument = text.value_at(match.start() - 1) if opened else None
    if not opened or argument is None or not argument.quoted:
        return None
    start, end = match.end(), argument.end - 1
    if opened[1] in text.raw[start:end] or text.raw[end] != opened[1]:
        return None
    return Value(text.raw[start:end], True, argument.end, text.quoted_spans(match.start() - 1, start, end))


def _secret_spans(text: ScannedText, match: re.Match[str], value: Value, strength: Strength) -> tuple[Span, ...]:
    name, sign = match["name"], match["sign"] or ""
    is_flag = name.startswith("-")
    in_url = _before(text.raw, match).endswith(("?", "&"))
    if strength is Strength.LIKELY and (in_url or name in ("--token", "--pass")):
        strength = Strength.CERTAIN
    if not could_be_secret(value.text, strength) or (name == "--secret" and "=" in value.text.rstrip("=")):
        return ()
    if is_count(name, value.text):
        return ()
    if value.quoted:
        # A translation or a label: "password": "Enter your password".
        is_label = " " in value.text and sum(word in ORDINARY for word in value.text.lower().split()) > 0
        return () if is_label and not is_flag and sign != "=" and _NAMES_A_SECRET.search(value.text) else value.spans
    if sign != "=" and value.text.lower().rstrip(".") in ORDINARY:
        return ()
    if is_flag or (in_url and sign == "="):
        return value.spans
    following = text.raw[value.end : value.end + 1]
    if following == "(" and not value.text.endswith("$") and re.fullmatch(r"[A-Za-z_][\w.:!]*", value.text):
        return ()
    if sign == "=" and name.isupper() and following not in (",", ")"):
        return value.spans
    if _setting(text, match):
        return value.spans
    if _CODE.fullmatch(value.text) and (_NAMES_A_SECRET.search(value.text) or not looks_random(value.text)):
        return ()
    is_passed_on = following in (",", ")") or value.text.lower() == name.lower()
    if not sign or (sign == "=" and not is_passed_on):
        return value.spans
    if not _IDENTIFIER.fullmatch(value.text) or looks_random(value.text):
        is_variable = re.fullmatch(r"(?i)\w*(?:password|token|secret|key)\d?", value.text)
        return () if is_variable or (":" in sign and value.text.endswith(":")) else value.spans
    return _plain_words(text, value)


def _plain_words(text: ScannedText, value: Value) -> tuple[Span, ...]:
    """`password: swordfish` is a secret when it ends its line, and reads neither as code nor as a sentence."""
    rest = _REST_OF_LINE.match(text.raw, value.end)
    if not rest or "_" in value.text or _NAMES_A_SECRET.search(value.text):
        return ()
    if any(word in ORDINARY for word in rest[1].lower().split()):
        return ()
    return (*value.spans, *text.hideable(*rest.span(1)))
