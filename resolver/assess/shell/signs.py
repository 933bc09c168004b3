"""Warning signs in a command's words that mean the same for any program."""

import posixpath
import re
from urllib.parse import urlsplit

from resolver.masking import ANY_MASK

_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# For any word of a command. `marks.names_production` is for hosts and databases, and differs on `mainnet` and `proddb`.
_PRODUCTION = re.compile(r"(?<![a-z])(prod|production|prd|live|mainnet)(?![a-z])", re.IGNORECASE)
_NOT_PRODUCTION = re.compile(r"(non|pre)[-_]?prod|live[-_]?(reload|server)", re.IGNORECASE)
# For shell variables. The pattern in `code/effects.py` has fewer words, but finds them anywhere in a name.
_SECRET_NAME = re.compile(
    r"(^|_)(TOKEN|SECRETS?|PASSWORD|PASSWD|PASS|PASSPHRASE|CREDENTIALS?|APIKEY|PAT|DSN)$|(PASSWORD|_PWD)$"
    r"|(API|SECRET|PRIVATE|ACCESS|SIGNING|ENCRYPTION|MASTER|AUTH|LICENSE|STRIPE|OPENAI|SSH)_?KEY(_ID|_BASE)?$"
    r"|^DATABASE_URL$",
    re.IGNORECASE,
)
# In a connection string's query, these override the host or database that stands before them.
_AIMING_PARAMETER = re.compile(
    r"(?<=[?&;])(?:host(?:addr|name)?|server|port|(?:unix_)?socket|service|db(?:name)?|database|(?:current)?schema"
    r"|search_path|options|replicaset|instance|catalog|warehouse|role|[^=&]*%[^=&]*)=[^&;#\s]*",
    re.IGNORECASE,
)
# Where installed programs live. A program anywhere else is a file to be judged, whatever its name.
_INSTALLED = re.compile(
    r"(/usr(/local)?(/go)?|/opt/[\w./@-]+|/snap|/nix/store/[^/]+|/home/linuxbrew/\.linuxbrew|/run/current-system/sw)?/s?bin"
    r"|(~|/home/[^/]+|/Users/[^/]+|/root)/(\.[\w./@-]+|go|\w*conda\d?[\w./-]*)/(bin|shims)"
    r"|/usr/lib(exec)?/git-core"
    r"|(?i:(c:|(/mnt|/cygdrive)?/c)/(windows/system32(/windowspowershell/v1\.0)?|program files( \(x86\))?/.+))"
    r"|(?!/tmp/)(.*/)?(\.?venv[\w.-]*/(bin|Scripts)|\.?env/bin|node_modules/\.bin|vendor/bin)"
)

DESTROYING = frozenset({
    "delete", "del", "destroy", "drop", "dropdb", "purge", "wipe", "erase", "remove", "rm", "rmi", "truncate", "flush",
    "flushall", "flushdb", "nuke", "terminate", "teardown", "obliterate", "expunge", "shred", "prune", "forget",
    "unpublish", "deprovision", "decommission", "deregister", "revoke", "yank",
})  # fmt: skip
DISRUPTING = frozenset({
    "reset", "kill", "stop", "shutdown", "reboot", "halt", "disable", "uninstall", "rollback", "clear", "unset",
    "overwrite", "restore", "down", "drain", "evict", "cancel", "abort", "suspend", "detach", "rotate", "fresh",
})  # fmt: skip
SENDING = frozenset({"publish", "send", "upload", "tweet", "post", "pay", "refund", "charge", "broadcast", "announce"})
CHANGING = frozenset({
    "deploy", "release", "push", "migrate", "migration", "apply", "install", "seed", "sync", "clean", "cleanup",
    "upgrade", "provision", "promote", "restart", "import", "backfill", "email", "mail", "notify", "ship", "bootstrap",
})  # fmt: skip
WEIGHTY = DESTROYING | DISRUPTING | SENDING | CHANGING
FORCING = frozenset({"--force", "-force", "--hard", "--purge", "--destroy", "--wipe", "--no-preserve-root"})
_WIDENING = frozenset({
    "all", "yes", "global", "system", "approve", "force", "unsafe", "insecure", "privileged", "dangerously", "cascade",
    "noinput", "confirm", "exec", "hard", "admin", "root",
})  # fmt: skip

# A flag or variable with one of these in its name chooses between a rehearsal and the real thing.
_MODES = frozenset({
    "dry", "dryrun", "noop", "simulate", "simulation", "pretend", "whatif", "preview", "rehearse", "sandbox",
    "readonly", "real", "really", "execute", "mock", "mocks",
})  # fmt: skip
_WHOLE_MODES = re.compile(
    r"(no )?(check|plan|commit|write|fake|(test|safe|check) (mode|only)|read only|what if)|no (op|act)"
)


def parts_of(text: str) -> list[str]:
    """`db:dropAll` is db, drop and all."""
    return [part.lower() for part in _PARTS.findall(text)]


def is_production(text: str) -> bool:
    return bool(_PRODUCTION.search(text)) and not _NOT_PRODUCTION.search(text)


def names_a_secret(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def is_weighty_flag(name: str) -> bool:
    if len(name) < 4:
        return False
    parts = parts_of(name)
    return name == "--no-verify" or ("no" not in parts[:1] and any(p in _WIDENING or p in WEIGHTY for p in parts))


def chooses_mode(name: str) -> bool:
    parts = parts_of(name)
    return not _MODES.isdisjoint(parts) or bool(_WHOLE_MODES.fullmatch(" ".join(parts)))


def holds_installed_programs(folder: str) -> bool:
    return bool(_INSTALLED.fullmatch(posixpath.normpath(folder)))


def address_of(url: str) -> tuple[str, int | None] | None:
    """The host and port of a URL, with or without its scheme."""
    try:
        # The brackets of a masked password would be taken for those of an IPv6 address.
        url = ANY_MASK.sub("masked", url)
        parts = urlsplit(url if "://" in url else f"//{url}")
        return (parts.hostname, parts.port) if parts.hostname else None
    except ValueError:
        return None


def without_credentials(text: str) -> str:
    """A value as it may stand in a shape: a URL loses its password and options, and a web address its path."""
    found = re.search(r"([a-z][a-z0-9+.-]{0,63})://(?:[^/\s]*@)?([^/?#\s]*)(/[^?#\s]*)?", text)
    if not found:
        return re.sub(r"(?i)\b(password|pwd|token|secret)=[^\s;]*", r"\1=", text)
    is_store = not found[1].startswith(("http", "ws", "s3", "gs")) or (found[3] or "").endswith(".git")
    aims = "&".join(_AIMING_PARAMETER.findall(text, found.end()))
    rest = (found[3] or "") + (f"?{aims}" if aims else "") if is_store else ""
    return f"{text[: found.start()]}{found[1]}://{found[2]}{rest}"
