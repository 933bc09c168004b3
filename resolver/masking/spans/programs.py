"""Secrets known by their place on a program's command line: `mysql -pX`, `curl -u me:X`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from resolver.masking.spans.names import is_placeholder
from resolver.masking.spans.values import ScannedText, Span

_ARGUMENTS = r"""(?:\\\n|'[^'\n]*+'|"[^"\n]*+"|[^\n;|&])*+"""


@dataclass(frozen=True, slots=True)
class _Program:
    hints: tuple[str, ...]
    call: re.Pattern[str]
    flag: re.Pattern[str]
    # The value is `user<separator>secret`.
    separator: str


def _program(hints: str, call: str, flag: str, separator: str = "") -> _Program:
    command = re.compile(rf"(?:(?<![\w./-])|(?<=bin/))(?:{call})(?=\s)({_ARGUMENTS})")
    return _Program(tuple(hints.split()), command, re.compile(rf"\s(?:{flag})"), separator)


_PROGRAMS = (
    # In `docker run --name mysql -p3306:3306` and `find -user mysql -print`, the flag is another program's.
    _program("mysql mariadb", r"(?:mysql|mariadb)[a-z_-]{0,12}", r"-p(?!\d+:\d|(?:rint[0f]?|erm|ath|rune)\b)"),
    _program("sshpass", r"sshpass(?= +-p)", r"(?<=sshpass )-p *"),
    _program("login", r"(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|oc|cf|acr) login", r"-p[ =]*"),
    _program("mongo twine", r"mongo(?:sh|dump|restore|export|import)?|twine", r"-p +"),
    _program("-cli", r"(?:redis|valkey)-cli", r"-a +|(?i:auth) +"),
    _program("sqlcmd bcp zip mosquitto ipmitool", r"sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool", r"-P *"),
    _program("7z rar", r"7za?|rar|unrar", r"-p"),
    _program("ldap", r"ldap(?:search|add|modify|delete|whoami|passwd)", r"-w +"),
    _program("openssl", r"openssl", r"-[kK] +|pass:"),
    _program("-password", r"security add-(?:generic|internet)-password", r"-w +"),
    _program("ssh-keygen", r"ssh-keygen", r"-[NP] +"),
    _program(
        "htpasswd", r"htpasswd", r"-[a-mo-zA-Z]{0,4}b[a-mo-zA-Z]{0,4} +\S+ +\S+ +|-(?=\w{0,4}n)\w{0,4}b\w{0,4} +\S+ +"
    ),
    _program("secret", r"gh secret set", r"(?:-b|--body)[ =]+"),
    _program("vault", r"vault(?= login)", r"login +(?![\w-]+=)"),
    _program("curl", r"curl", r"(?:-[a-zA-Z]{0,5}[uU]|--user|--proxy-user)[ =]*", ":"),
    _program("curl", r"curl", r"(?:-b|--cookie)[ =]+", "="),
    _program("curl", r"curl", r"--oauth2-bearer[ =]+"),
    _program("http xh", r"https?|xh", r"(?:-a|--auth)[ =]+", ":"),
    _program("smbclient", r"smbclient", r"-U *", "%"),
)
_ANY_HINT = re.compile("|".join(sorted({hint for program in _PROGRAMS for hint in program.hints})))
_TASK = r"\+?(?![Xx]-)\w[\w./:-]{0,80}:(?=\w)"
# In these places a word only looks like a secret's value. Each pattern ends where that word starts.
_NOT_SECRET = (
    # The flag makes the program prompt, and a database's name follows.
    _program(
        "--password",
        r"psql|pgcli|pg_[a-z]{1,12}|(?:create|drop|vacuum|reindex|cluster)(?:db|user)|(?:mysql|mariadb)[a-z_-]{0,12}",
        r"--password +",
    ),
    # The file that follows a search's pattern.
    _program(
        "grep rg ag ack findstr",
        r"[efz]?grep|rg|ag|ack|findstr",
        r"(?:(?<=grep )|(?<=\b[ra]g )|(?<=\back )|(?<=findstr ))"
        r"(?:(?:--?|/)\w\S{0,40} (?:\d{1,4} )?){0,8}+(?:-- )?[\w.:=-]{1,80} +",
    ),
    # A task, a refspec, an image's tag or a remote path: `api-key:revoke`, `fix-password:main`.
    _program(
        ":",
        r"p?npm|yarn|bun|rake|rails|artisan|bin/console|composer|(?:\./)?gradlew?|mvn|nx|turbo|deno task|mise run"
        r"|git (?:push|fetch|pull|show|diff|cat-file)|(?:docker|podman) (?:pull|push|tag|build|rmi)|scp|rsync|heroku",
        _TASK,
    ),
    _program("make task just", r"make|task|just", rf"(?:(?<=make )|(?<=task )|(?<=just )){_TASK}"),
)
_READS_PASSWORD = r"(?:sudo -k?S\b|chpasswd|sudo chpasswd|[^\n;|&]{0,200}--(?:password-stdin|with-token|stdin\b))"
_PIPED = re.compile(
    rf"""\b(?:echo(?: -n)?|printf(?: ['"]?%s(?:\\n)?['"]?)?) (?=[^\n|]{{1,300}}+\| *{_READS_PASSWORD})"""
)


def find(text: ScannedText) -> Iterator[Span]:
    if _ANY_HINT.search(text.lower):
        for program in _PROGRAMS:
            if text.mentions(*program.hints):
                for call in program.call.finditer(text.raw):
                    yield from _in_call(text, program, *call.span(1))
    if text.mentions("sudo -", "chpasswd", "-stdin", "--with-token"):
        for match in _PIPED.finditer(text.raw):
            value = text.value_at(match.end())
            if value and not is_placeholder(value.text) and text.raw[value.end : value.end + 2] in (" |", "| ", "|s"):
                yield from value.spans


def operands(text: ScannedText) -> set[int]:
    """Where a program takes a plain operand, although the word before it reads as a secret's name."""
    return {
        before.end()
        for program in _NOT_SECRET
        if text.mentions(*program.hints)
        for call in program.call.finditer(text.raw)
        for before in program.flag.finditer(text.raw, *call.span(1))
    }


def _in_call(text: ScannedText, program: _Program, position: int, end: int) -> Iterator[Span]:
    while flag := program.flag.search(text.raw, position, end):
        value = text.value_at(flag.end())
        position = value.end if value else flag.end()
        if value is None or value.text.startswith("-"):
            continue
        if not program.separator:
            yield from () if is_placeholder(value.text) else value.spans
            continue
        user, _, secret = value.text.partition(program.separator)
        start = text.raw.find(program.separator, flag.end(), value.end) + 1
        if not start or is_placeholder(secret):
            continue
        if "$" in user and not re.search(r"[$`]", secret):
            yield from text.hideable(start, value.end)
        else:
            yield from ((max(first, start), last) for first, last in value.spans if last > start)
