"""Secrets known by the words before them: HTTP headers, SQL, markup and plain sentences."""

import re
from collections.abc import Iterator

from resolver.masking.spans.names import ORDINARY, could_be_secret, is_placeholder, looks_random, name_strength
from resolver.masking.spans.programs import operands
from resolver.masking.spans.values import ScannedText, Span

_SCHEME = r"(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|oauth|ssws)"
_AUTHORIZATION = re.compile(
    rf"""(?i)authorization\\?["']?\]?[ ]?[:=][ ]*+(?:\\?["'])?({_SCHEME}[ ]++)?([\w.~+/=:%-]++)(?![(\[])"""
)
_BEARER = re.compile(r"\b[Bb]earer ([\w.~+/=-]{8,}+)")
_COOKIES = re.compile(r"""(?i)\bcookie\\?["']?: *+(?:\\?["'])?((?:[\w.-]++=[\w.~+/=:%-]*+(?:; ?)?)++)""")
_COOKIE_VALUE = re.compile(r"=([^; ]+)")
_SQL = re.compile(r"(?i)\b(?:identified (?:with \w{1,40} )?by|password) *+\(?(?=\\?[\"'])")
_SQL_CONTEXT = re.compile(r"(?i)\b(?:create|alter|grant|set|user|role)\b")
_ELEMENT = re.compile(r"<([\w.:-]{1,60})>([^<>\s]++)</")
_NAMED_VALUE = re.compile(r"""\b(?:name|key)["']?[:=] ?["']?([\w.-]++)["']?,?\s++["']?value["']?[:=] ?""")
_SENTENCE = re.compile(
    r"(?i)\b(?:(pass(?:word|phrase|code))|token|secret|(?:api|access|secret|license)[ _-]?key)"
    r"(?: (?:for|of|on)(?: [\w@.'-]{1,40}){1,4}?(?= is| was| to))?"
    r"( is now| is set to| is| was| to| will be| should be)?:? "
)
_PUNCTUATION = ".,:?"


def find(text: ScannedText) -> Iterator[Span]:
    if text.mentions("authorization", "bearer ", "cookie"):
        yield from _in_headers(text)
    if text.mentions("pass", "secret", "token", "key", "identified"):
        yield from _in_sql(text)
        yield from _in_markup(text)
        yield from _in_sentences(text)


def _in_headers(text: ScannedText) -> Iterator[Span]:
    for match in _AUTHORIZATION.finditer(text.raw):
        if not is_placeholder(match[2]) and (match[1] or looks_random(match[2])):
            yield match.span(2)
    yield from (match.span(1) for match in _BEARER.finditer(text.raw) if looks_random(match[1]))
    for match in _COOKIES.finditer(text.raw):
        yield from (value.span(1) for value in _COOKIE_VALUE.finditer(text.raw, *match.span(1)))


def _in_sql(text: ScannedText) -> Iterator[Span]:
    done = 0
    for match in _SQL.finditer(text.raw):
        is_statement = _SQL_CONTEXT.search(text.raw, max(0, match.start() - 120), match.start())
        if is_statement and match.start() >= done and match[0][-1] in " (" and (value := text.value_at(match.end())):
            done = value.end
            yield from () if is_placeholder(value.text) else value.spans


def _in_markup(text: ScannedText) -> Iterator[Span]:
    for match in _ELEMENT.finditer(text.raw):
        if could_be_secret(match[2], name_strength(match[1])):
            yield from text.hideable(*match.span(2))
    for match in _NAMED_VALUE.finditer(text.raw):
        strength = name_strength(match[1])
        if strength and (value := text.value_at(match.end())) and could_be_secret(value.text, strength):
            yield from value.spans


def _in_sentences(text: ScannedText) -> Iterator[Span]:
    done, plain = 0, operands(text)
    for match in _SENTENCE.finditer(text.raw):
        if match.start() < done or text.raw[match.start() - 1 : match.start()] in ("-", "/", "$"):
            continue
        if (start := match.end()) in plain:
            continue
        is_password, verb = bool(match[1]), (match[2] or "").strip()
        # Backticks may be Markdown or a shell command, so their content is masked only if it is one random word.
        in_backticks = text.raw.startswith("`", start)
        value = text.value_at(start + in_backticks)
        if value is None:
            continue
        done = value.end if value.quoted else 0
        word = value.text if value.quoted else value.text.rstrip(_PUNCTUATION)
        if is_placeholder(word) or (not value.quoted and re.search(r"^-|\.[a-z]{1,4}$|://", word)):
            continue
        if in_backticks:
            is_secret = bool(verb) and looks_random(word) and text.raw.startswith("`", value.end) and "/" not in word
        elif is_password and verb and (value.quoted or (verb != "to" and _is_last_word(text.raw, word, value.end))):
            is_secret = True
        else:
            is_secret = looks_random(word) and (is_password or len(word) >= (8 if verb else 20))
            is_secret = is_secret and (bool(verb) or ("/" not in word and "=" not in word.rstrip("=")))
        if is_secret:
            end = value.end - (len(value.text) - len(word))
            yield from ((first, min(last, end)) for first, last in value.spans if first < end)


def _is_last_word(raw: str, word: str, end: int) -> bool:
    """Tells "the password is swordfish" from "the password is checked twice" and "the password is encrypted"."""
    describes = word.lower() in ORDINARY or word.endswith(("ed", "ing", "ble", "ly", "ive", "ory", "ent", "ure"))
    return not describes and (raw[end - 1] in _PUNCTUATION or raw[end : end + 1] in ("", "\n", ",", '"', "'", ";"))
