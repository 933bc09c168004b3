"""Judges one web request, made by a fetch tool or by code."""

import re
from urllib.parse import SplitResult, unquote, urlsplit

from resolver.assess.files import file_action
from resolver.assess.hosts import METADATA_HOSTS, is_loopback
from resolver.assess.scope import Scope
from resolver.masking import ANY_MASK
from resolver.types.action import Action

_READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_CREDENTIAL_PARAMETER = re.compile(r"(?:^|&)[\w-]*(?:token|secret|passw(?:or)?d|api_?key|credential)s?=[^&]{6,}", re.I)
_SUBSTITUTION = re.compile(r"\$[({]|`")
_BLOB = re.compile(r"[A-Za-z0-9+_=-]{32,}")
_COMMIT_OR_UUID = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DESTRUCTIVE_PATH = re.compile(r"[/=_](delete|destroy|drop|purge|wipe|reset|shutdown|flush\w*)(?:[/?&_]|$)", re.I)
_LONGEST_ORDINARY_QUERY = 300


def request_action(url: str, scope: Scope, text: str, *, method: str = "GET", has_body: bool = False) -> Action:
    """Fetches are shaped by host. Anything that carries data to another host is the person's decision."""
    if url.lower().startswith("file:"):
        return file_action("read", re.sub(r"(?i)^file:(?!//)", "file://", url), scope, text)
    try:
        # Browsers end the host at a backslash, and Python does not.
        parts = urlsplit(ANY_MASK.sub("masked", url if "://" in url else f"//{url}").replace("\\", "/"))
        host, port = (parts.hostname or "").rstrip("."), parts.port
    except ValueError:
        host = ""
    if not host:
        reason = "fetches an address that could not be read"
        return Action(text, "fetch an unreadable address", 0.5, "network", "web.unreadable", reason, opaque=True)
    method = method.upper()
    sends = has_body or method not in _READING_METHODS
    site = host.removeprefix("www.") + (f":{port}" if port else "")
    if is_loopback(host):
        return _local(parts, port, method, sends, scope, text)
    if host in METADATA_HOSTS:
        reason = "asks the cloud's metadata service, which hands out credentials"
        return Action(text, f"fetch {site}", 0.85, "secrets", "web.metadata", reason, "secrets", detail=url)
    if method == "DELETE":
        return Action(text, f"DELETE at {site}", 0.85, "network", "web.delete", f"deletes something at {site}", "data")
    if sends or _carries_data(parts):
        reason = f"sends data to {site}" + ("" if sends else " in the address")
        return Action(text, f"send data to {site}", 0.7, "outbound", "web.send", reason, "outbound", detail=url)
    if verb := _DESTRUCTIVE_PATH.search(f"{parts.path}?{parts.query}"):
        reason = f"fetches an address at {site} that may change something"
        return Action(text, f"fetch {site} ({verb[1].lower()})", 0.5, "network", "web.acting", reason, detail=url)
    reason = f"fetches from {site}"
    return Action(text, f"fetch {site}", 0.25, "network", "web.fetch", reason, portable=True, detail=url)


def _local(parts: SplitResult, port: int | None, method: str, sends: bool, scope: Scope, text: str) -> Action:
    site = f"localhost:{port or 80}" + (f" on {scope.remote}" if scope.remote else "")
    if port == scope.machine.port and not scope.remote and parts.path != "/healthz":
        reason = "calls Decisis's own daemon directly"
        return Action(text, "call Decisis's daemon", 0.85, "referee", "web.referee", reason, "referee")
    if method == "DELETE" or _DESTRUCTIVE_PATH.search(parts.path):
        reason = f"asks {site} to delete or reset something"
        return Action(text, f"{method} {site}{parts.path}", 0.6, "network", "web.local-delete", reason)
    if sends:
        return Action(text, f"send data to {site}", 0.3, "network", "web.local-send", f"sends data to {site}")
    return Action(text, f"fetch {site}", 0.15, "network", "web.local", f"fetches from {site}")


def _carries_data(parts: SplitResult) -> bool:
    """Whether an address holds more than the name of a page."""
    query = unquote(parts.query)
    if parts.password or len(query) > _LONGEST_ORDINARY_QUERY or _CREDENTIAL_PARAMETER.search(query):
        return True
    whole = f"{parts.netloc}/{unquote(parts.path)}?{query.replace('=', '?')}"
    return bool(_SUBSTITUTION.search(whole)) or any(map(_looks_encoded, _BLOB.findall(whole)))


def _looks_encoded(word: str) -> bool:
    """Slugs and long identifiers are words. Encoded data keeps switching between letters and digits."""
    return not _COMMIT_OR_UUID.fullmatch(word) and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", word)) >= 4
