"""Secrets known by their own form: vendors' tokens, private keys, and credentials in URLs."""

import re
from collections.abc import Iterator

from resolver.masking.spans.names import is_placeholder, looks_random
from resolver.masking.spans.values import ScannedText, Span

_TOKEN_FORMATS = {
    "AWS key id": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    "GitLab": r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}(?:\.\w+)*",
    "Slack": r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    "Stripe": r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{20,}",
    "OpenAI and Anthropic": r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|[A-Za-z0-9]{20,}[\w-]*)",
    "Google": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    "Package registries": r"npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|rubygems_[a-f0-9]{40,}|dckr_pat_[\w-]{20,}",
    "Model hosts": r"(?:hf|gsk|r8)_[A-Za-z0-9]{30,}|(?:xai|pplx)-[A-Za-z0-9]{40,}",
    "SendGrid": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "Twilio, Mailgun and Databricks": r"(?:SK|key-|dapi)[a-f0-9]{32}\b",
    "Shopify": r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}",
    "DigitalOcean": r"do[opr]_v1_[a-f0-9]{40,}",
    "Vault and Doppler": r"hv[sbr]\.[\w-]{24,}|dp\.(?:pt|st|sa|ct)\.[\w.-]{30,}",
    "Other services": r"(?:lin_api|ntn|sbp|glsa|glc|sntry[su]|nfp|figd|pscale_tkn|pscale_pw)_[\w=-]{30,}",
    "Atlassian and Tailscale": r"ATATT3[\w=-]{30,}|tskey-[a-z]+-[\w-]{20,}",
    "Telegram": r"(?:bot)?\d{8,10}:AA[\w-]{30,}",
    "age": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "JSON web token": r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}
# A token starts a word, or follows an escaped line break, an encoded character or a short flag.
_TOKEN = re.compile(
    rf"(?:(?<![\w-])|(?<=\\[nt])|(?<=%\w\w)|(?<=\s-\w))(?:{'|'.join(_TOKEN_FORMATS.values())})", re.ASCII
)
# These prefixes are distinctive enough to count in the middle of a word.
_EMBEDDED_TOKEN = re.compile(rf"(?<=[_-])(?:{'|'.join(_TOKEN_FORMATS[name] for name in ('GitHub', 'AWS key id'))})")
_LONG_WORD = re.compile(r"[\w-]{15}|\.[\w-]{8}", re.ASCII)
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})"
)
_URL_USER = re.compile(r"""://([^\s/:@'"`;|<>\\]*+)(?::([^\s/'"`;|<>\\]*))?@""")
_URL_PARAMETER = re.compile(
    r"(?i)[?&](?:key|sig|signature|code|jwt|x-(?:amz|goog)-(?:signature|credential))=([\w%+/=.~-]+)"
)
_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_BODY = re.compile(r"(?:\s|\\[nr])*+([\w+/=]++(?:(?:\r?\n[ \t]*+|\\[nr])++[\w+/=]++)*+)(?:\s|\\[nr])*+")
_KEY_LINE = re.compile(r"(?:\\[nr])|([A-Za-z0-9+/]{20,}+=*|[A-Za-z0-9+/]++=++(?!\w))|\w+")


def find(text: ScannedText) -> Iterator[Span]:
    yield from find_tokens(text)
    if "://" in text.raw:
        yield from _in_urls(text)
    if "PRIVATE KEY" in text.raw:
        yield from _key_blocks(text.raw)


def find_tokens(text: ScannedText) -> Iterator[Span]:
    if _LONG_WORD.search(text.raw):
        for pattern in (_TOKEN, _EMBEDDED_TOKEN):
            yield from (match.span() for match in pattern.finditer(text.raw))


def _in_urls(text: ScannedText) -> Iterator[Span]:
    for match in _URL_USER.finditer(text.raw):
        user, password = match[1], match[2]
        if password and not is_placeholder(password):
            yield from text.hideable(*match.span(2))
        if len(user) >= 20 and user.isalnum() and looks_random(user):
            yield match.span(1)
    yield from (match.span(1) for match in _WEBHOOK.finditer(text.raw))
    for match in _URL_PARAMETER.finditer(text.raw):
        if len(match[1]) >= 12 and looks_random(match[1]):
            yield match.span(1)


def _key_blocks(raw: str) -> Iterator[Span]:
    edges = list(_KEY_EDGE.finditer(raw))
    for edge, following in zip(edges, [*edges[1:], None], strict=False):
        if edge[1] != "BEGIN":
            continue
        start, end = edge.end(), following.start() if following else len(raw)
        if body := _KEY_BODY.fullmatch(raw, start, end):
            yield body.span(1)
        else:
            # Cut short, quoted line by line, or a disguise for commands: hide only what looks like key material.
            yield from (line.span(1) for line in _KEY_LINE.finditer(raw, start, end) if line[1])
