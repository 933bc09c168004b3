"""What stands in a secret's place: `[masked]`, or with a key `[masked-1a2b3c4d]`, which tells secrets apart."""

import hmac
import re

MASK = "[masked]"
ANY_MASK = re.compile(r"\[masked(?:(?P<live>-live)?-(?P<digest>[0-9a-f]{8}))?\]")
# Providers say in a key's prefix whether it is for real use: `sk_live_…`, `live_…`, `access-production-…`.
_LIVE_KEY = re.compile(r"(?:[a-z]{1,8}[_-]){0,2}(?:live|prod|production)[_-][\w-]{10}")


def mask_for(secret: str, key: bytes) -> str:
    """Without a key there is no digest, since anyone could test guesses against it."""
    if ANY_MASK.fullmatch(secret):
        return secret
    if not key:
        return MASK
    digest = hmac.digest(key, secret.encode(errors="replace"), "sha256").hex()[:8]
    return f"[masked-live-{digest}]" if _LIVE_KEY.match(secret) else f"[masked-{digest}]"


def without_digests(text: str) -> str:
    """The text as masking without a key leaves it."""
    return ANY_MASK.sub(MASK, text)
