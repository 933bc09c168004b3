"""Which names announce a secret, and which values could be one."""

import re
from enum import IntEnum
from functools import lru_cache

from resolver.masking.masks import ANY_MASK


class Strength(IntEnum):
    """How much a name says about its value."""

    NONE = 0
    # `STRIPE_KEY`, `auth`: a secret only if the value is long and random.
    FAINT = 1
    # `token`, `secret`: common words in code too, so the value must not be a plain word.
    LIKELY = 2
    # `password`, `API_TOKEN`: any literal value.
    CERTAIN = 3


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z0-9])(?=[A-Z])")
_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "sshpass", "requirepass", "storepass", "keypass")
_COMPOUNDS = ("apikey", "secretkey", "accesskey", "privatekey", "authtoken", "accesstoken", "apitoken", "clientsecret")
_SUFFIXES = _words("base data value confirmation confirm b64 base64 prod production dev staging")
_NEGATIONS = _words("no ask prompt use has is show skip require reset with without")
_SECRET_KEYS = _words("api secret access private signing encryption master license account auth subscription app")
_PLAIN_KEYS = _words("public pub cache primary foreign sort partition idempotency object s3 host gpg ssh row project")
_SECRET_TOKENS = _words("api auth access refresh bearer session bot private security oauth github gitlab gh npm slack")
_PLAIN_TOKENS = _words("page next continuation cancellation eos bos pad unk sep cls mask start end stop per max sync")
_PASS_OWNERS = _words("db database mysql pg postgres redis smtp mail ftp admin user root proxy auth key ssh vault")

# What code, documentation and prose put where a secret would be.
ORDINARY = _words(
    """a about again also an and any are as at bad be because been being blank bool boolean but by bytes can changed
    configured correct default defined disabled empty enabled encrypted expired false field fine for from good hashed
    here hidden if in include incorrect input int invalid is it its kept long lost masked missing needed never new nil
    no none not now null number of off ok okay omit on only optional or our please present prompt provided read really
    redacted rejected required reset revoked rotated same same-origin saved secretstr sent set short should shown still
    stored str string strong text that the their then there this to too true undefined unknown unset updated used valid
    value very was weak what when where which will with write wrong yes your"""
)
_NO_VALUE = _words("true false yes no on off none null nil undefined masked redacted required include omit")
_PLACEHOLDER = re.compile(
    r"<[\w .-]*>|\{.*\}|%\(?\w*\)?[sdv%]|[*.…•_?-]+|[xX]{3,}|\$\w+|\$\{.*\}|(?:env|file|fd):.*|op://.*"
)
_PATH = re.compile(r"(?:~|\.\.?)/.*|/(?:[a-z0-9_.-]+(?:/.*)?|Users/.*)?|[\w./-]+\.(?:txt|json|pem|key|ya?ml|env)")
_EXPANSION = re.compile(r"\$[({]|`")
_KEY_MATERIAL = re.compile(r"[\w+/=.~:-]{16,}")
_NUMBER = re.compile(r"\d[\d_.]{0,8}[kKM]?")
_COUNTING = re.compile(r"-*(?:[A-Za-z]+[_.-]){0,3}?(?i:num|n|max|min|total|count|limit)(?:[_.-]|(?<=[a-z])[A-Z])")
_TOKEN = re.compile(r"(?i)token$")
# A flag that starts with one of these is a switch, whatever it ends in: `--ask-vault-pass`.
_SWITCHES = _words("no ask prompt show print skip generate random rotate manage")
_LONGEST_NAME = 80


def name_strength(name: str) -> Strength:
    return _name_strength(name[-_LONGEST_NAME:])


@lru_cache(maxsize=1024)
def _name_strength(name: str) -> Strength:
    words = [word.lower().rstrip("0123456789") or word for word in _WORD_BREAK.split(name) if word]
    while len(words) > 1 and (words[-1] in _SUFFIXES or words[-1].isdigit()):
        words.pop()
    if not words:
        return Strength.NONE
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    shouted = name.isupper()
    if before in _NEGATIONS or last == "nopasswd" or (name.startswith("-") and words[0] in _SWITCHES):
        return Strength.NONE
    if last.endswith(_PASSWORDS + _COMPOUNDS):
        return Strength.CERTAIN
    if last in ("pass", "pwd", "pw"):
        return Strength.CERTAIN if before in _PASS_OWNERS else Strength.LIKELY
    if last.endswith("secret"):
        return Strength.CERTAIN if shouted or before in ("client", "api", "app", "jwt", "webhook") else Strength.LIKELY
    if last.endswith("token") and before not in _PLAIN_TOKENS:
        return Strength.CERTAIN if shouted or before in _SECRET_TOKENS else Strength.LIKELY
    if last == "key" and before in _SECRET_KEYS:
        return Strength.CERTAIN
    if last == "key" and shouted and before not in _PLAIN_KEYS:
        return Strength.FAINT
    if last in ("auth", "credential", "credentials", "pat"):
        return Strength.LIKELY if shouted else Strength.FAINT
    return Strength.NONE


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret, or says where one is."""
    is_empty = not value.strip() or value.lower() in _NO_VALUE
    return is_empty or any(form.fullmatch(value) for form in (ANY_MASK, _PLACEHOLDER, _PATH))


def is_count(name: str, value: str) -> bool:
    """Whether it is a size or a limit, as in `NUM_TOKEN=512`. A password can be a short number, and a token cannot."""
    return bool(_NUMBER.fullmatch(value) and (_COUNTING.match(name) or (len(value) < 6 and _TOKEN.search(name))))


def looks_random(value: str) -> bool:
    """Whether a value is unlike a word, a name in code or a small number."""
    digits = sum(map(str.isdigit, value))
    if len(value) < 6 or " " in value or (digits == len(value) and digits < 8):
        return False
    return digits > 0 or sum(map(str.isupper, value[1:])) * 3 > len(value) > sum(map(str.islower, value)) * 1.2 > 0


def could_be_secret(value: str, strength: Strength) -> bool:
    if not strength or is_placeholder(value):
        return False
    if strength is Strength.FAINT:
        return bool(_KEY_MATERIAL.fullmatch(value)) and looks_random(value)
    return strength is Strength.CERTAIN or looks_random(value) or (len(value) >= 20 and value.isalpha())


def field_holds_secret(name: str, value: str) -> bool:
    """Whether a field of a JSON object is a secret as a whole."""
    is_header = name.lower() in ("authorization", "proxy-authorization", "cookie", "set-cookie")
    strength = Strength.CERTAIN if is_header else name_strength(name)
    if name.lower() in ("token", "secret"):
        # These names can be ordinary words in prose, but not as the name of a tool's argument.
        strength = Strength.CERTAIN
    if not could_be_secret(value, strength) or _EXPANSION.search(value) or is_count(name, value):
        return False
    return not (is_header and "$" in value)
