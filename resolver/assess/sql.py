"""Judges SQL, Redis and MongoDB statements by their effects."""

import re
from collections.abc import Iterator

from resolver.assess.files import file_action
from resolver.assess.scope import Scope
from resolver.assess.sql_text import (
    STRING,
    Statement,
    is_rolled_back,
    reach_of,
    real_condition,
    row_limit,
    split_statements,
)
from resolver.assess.store_effects import StoreEffect, store_action
from resolver.assess.stores import is_mongo, is_redis, mongo_findings, redis_findings
from resolver.types.action import Action
from resolver.types.facts import Unreadable

_NAME = r"(?:if (?:not )?exists )?(?:only )?([\w.$]+)"
_CHANGES = re.compile(
    rf"\b(?:(?P<delete>delete(?: [\w, ]{{1,100}}?)? from|^delete) {_NAME}"
    rf"|(?<!for )(?<!do )(?<!key )(?<!on )(?<!then )(?P<update>update)(?: or \w+| ignore)? {_NAME}"
    r"(?=.{0,1000}?\bset\b)"
    rf"|(?P<insert>insert(?: or \w+| ignore)?(?: into)?|replace into|merge into) {_NAME})"
)
_DEFINES = re.compile(rf"(create|alter|drop) (?:or replace |unique |temp(?:orary)? |materialized )*(\w+) ?(?:{_NAME})?")
_ALTERATION = re.compile(
    r"\b(?:rename|owner to \w+|set (?:schema|unlogged|tablespace)|(?:de|at)tach|no force|drop \w+|modify|change"
    r"|alter(?: column)? \w+ (?:set data )?type|update(?= \w+ ?=)|restart|engine)\b"
)
_OVERWRITES = re.compile(r"\b(?:or replace|replace into|(?:do|key|then) update)\b")
_READS = frozenset(
    {"select", "with", "show", "describe", "desc", "explain", "values", "table", "help", "fetch", "from"}
)
_SESSION = frozenset({"begin", "start", "commit", "end", "rollback", "savepoint", "release", "set", "go", "declare"})
_UPKEEP = frozenset({"vacuum", "analyze", "reindex", "checkpoint", "refresh", "optimize", "comment", "lock"})
# Objects that hold no data of their own.
_REBUILDABLE = frozenset({"index", "view", "trigger", "function", "procedure", "policy", "rule"})
_FUNCTION = re.compile(r"(?<![\w.])([a-z_][\w.]*) ?\(")
_ACTING_FUNCTION = re.compile(
    r"(?:\w+\.)?(?:pg_(?:terminate|cancel|reload|promote|drop|switch|create|rotate)\w*|set(?:val|_config)|dblink\w*"
    r"|lo_(?:unlink|export)|load_extension|sys_(?:exec|eval)|(?:\w+_)?(?:drop|delete|purge|wipe|destroy|reset)(?:_\w+)?"
    r"|(?:un)?schedule|http_(?:post|put)|(?:send|charge|refund|cancel|truncate|archive)_\w+)"
)
_FILE_READ = re.compile(
    rf"\b(?:pg_read_(?:binary_)?file|pg_ls_dir|load_file|readfile|lo_import|read_\w+) ?\( ?{STRING}"
    rf"|\b(?:infile|from) {STRING}"
)
_FILE_WRITE = re.compile(rf"\b(?:into (?:outfile |dumpfile )?|writefile ?\( ?|^(?:copy|export) .* to ){STRING}")
_CREDENTIAL_TABLES = re.compile(r"\b(?:pg_shadow|pg_authid|authentication_string|vault\.decrypted_secrets)\b")
_CREDENTIAL_COLUMNS = re.compile(
    r"\b(?:\w+_)?(?:password(?:_hash|_digest)?|passwd|api_key|secret(?:_key)?|access_token)\b"
)
_LOOKING_COMMAND = re.compile(
    r"\\(?:d\w*|l|list|x|q|z|timing|conninfo|pset|echo|a|t|s[fv]|h|\?|G|g|set|encoding)\+?"
    r"|\.(?:tables?|schema|fullschema|headers?|mode|databases|indexes|indices|dump|quit|exit|width|timer|help|show"
    r"|nullvalue|separator|print|stats|dbinfo|bail|timeout)"
)
_MAX_NESTING = 3


def sql_actions(source: str, scope: Scope, text: str, database: str) -> list[Action]:
    """One action for each distinct effect. `database` names the connection, and enters every shape."""
    findings: Iterator[StoreEffect | Action]
    if is_mongo(source, database):
        findings = mongo_findings(source)
    elif is_redis(source, database):
        findings = redis_findings(source)
    else:
        findings = _findings(source, scope, text, 0)
        if "rollback" in source.lower() and is_rolled_back(split_statements(source)):
            findings = map(_as_rehearsal, findings)
    actions: dict[str, Action] = {}
    for found in findings:
        if isinstance(found, StoreEffect) and found.effect == "switch":
            database = f"{database}, then {found.subject}"[-200:]
            continue
        action = found if isinstance(found, Action) else store_action(found, database, scope, text)
        actions.setdefault(action.shape, action)
    return list(actions.values()) or [store_action(StoreEffect("read"), database, scope, text)]


def _as_rehearsal(found: StoreEffect | Action) -> StoreEffect | Action:
    """A write that is rolled back keeps its risk, and its approval does not cover the write that is kept."""
    if isinstance(found, StoreEffect) and found.effect in ("change", "remove"):
        return found._replace(subject=f"{found.subject}, rolled back,")
    return found


def _findings(source: str, scope: Scope, text: str, nesting: int) -> Iterator[StoreEffect | Action]:
    for statement in split_statements(source):
        if not statement.closed or nesting > _MAX_NESTING:
            yield StoreEffect("unreadable")
        if nesting > _MAX_NESTING:
            return
        if statement.is_client_command:
            yield from _client_command(statement.words, scope, text, nesting)
            continue
        words = statement.words
        if words.startswith("explain ") and not re.match(r"explain [^;]{0,40}?\banaly[sz]e\b", words):
            yield StoreEffect("read")
            continue
        yield from _files(statement, scope, text)
        yield from _statement(re.sub(r"^explain (?:\([^)]*\) ?|analy[sz]e |verbose )*", "", words), statement.strings)
        if re.match(r"do\b|exec|prepare|begin \w|create (?:or replace )?(?:function|procedure)", words):
            for body in statement.strings:
                inner = re.sub(r"(?i)\b(?:begin|then|loop|else)\b", ";", body)
                yield from (one for one in _findings(inner, scope, text, nesting + 1) if _is_grave(one))


def _is_grave(found: StoreEffect | Action) -> bool:
    return isinstance(found, Action) or found.effect not in ("read", "unknown")


def _files(statement: Statement, scope: Scope, text: str) -> Iterator[Action]:
    for read in _FILE_READ.finditer(statement.words):
        if not re.search(r"\b(?:extract|trim|substring|distinct)\b", statement.words[: read.start()]):
            yield file_action("read", statement.strings[int(read[1] or read[2])], scope, text)
    for written in _FILE_WRITE.finditer(statement.words):
        yield file_action("write", statement.strings[int(written[1])], scope, text)


def _statement(words: str, strings: tuple[str, ...]) -> Iterator[StoreEffect]:
    verb = re.split(r"\W", words.lstrip("( "), maxsplit=1)[0]
    if re.search(r"\bxp_cmdshell\b|\b(?:to|from) program\b", words) or verb == "system":
        yield StoreEffect("command")
    elif verb in ("create", "alter", "drop"):
        yield _definition(words)
    elif verb == "truncate":
        yield StoreEffect("destroy", words[:80])
    elif verb in ("grant", "revoke"):
        yield StoreEffect("access", words[:120])
    elif verb == "use":
        yield StoreEffect("switch", words[4:])
    elif words.startswith("set password"):
        yield StoreEffect("credentials", "change a password")
    elif verb in ("shutdown", "kill", "reset", "purge", "restore", "flush") or re.match(
        r"set (?:global|persist)", words
    ):
        yield StoreEffect("administer", " ".join(words.split()[:3]))
    elif verb == "pragma":
        yield StoreEffect("change", words[:60]) if "=" in words else StoreEffect("read")
    elif verb in ("copy", "load"):
        loads = verb == "load" or not re.search(r"\bto (?:stdout|')", words)
        yield StoreEffect("change", " ".join(words.split()[:2])) if loads else StoreEffect("read")
    elif verb in _UPKEEP:
        yield StoreEffect("change", verb + " full" * ("full" in re.split(r"\W", words)))
    else:
        yield from _data_statement(verb, words, strings)


def _with_strings(words: str, strings: tuple[str, ...]) -> str:
    return re.sub(STRING, lambda found: f"'{strings[int(found[1])]}'", words)


def _data_statement(verb: str, words: str, strings: tuple[str, ...]) -> Iterator[StoreEffect]:
    changes = list(_CHANGES.finditer(words))
    for change in changes:
        table = change[2] or change[4] or change[6]
        if change["insert"]:
            removes = re.search(r"\bthen delete\b|^insert overwrite\b", words)
            yield (
                StoreEffect("remove", f"replace rows of {table}")
                if removes
                else StoreEffect("change", f"insert into {table}" + " or overwrite" * bool(_OVERWRITES.search(words)))
            )
        elif not (condition := real_condition(words[change.end() :])):
            yield StoreEffect("destroy", f"{'delete' if change['delete'] else 'overwrite'} every row of {table}")
        else:
            # With a second table, a key may pick one of its rows and every row of this one.
            is_joined = re.search(r"\b(?:join|using|from)\b|^ ?,", words[change.end() :].partition(" where ")[0])
            reach = _with_strings(f" where {condition}" if is_joined else reach_of(condition), strings)
            rows = f"rows of {table}{reach}{row_limit(words) if reach else ''}"
            yield (
                StoreEffect("remove", f"delete {rows}") if change["delete"] else StoreEffect("change", f"update {rows}")
            )
    for function in _FUNCTION.findall(words):
        if _ACTING_FUNCTION.fullmatch(function):
            yield StoreEffect("administer", f"call {function}")
    # Some dialects need no semicolon between statements.
    if buried := re.search(r"\b(?:drop (?:table|database|schema)|truncate table) [\w.]+", words):
        yield StoreEffect("destroy", buried[0])
    if _CREDENTIAL_TABLES.search(words) or (verb == "select" and _CREDENTIAL_COLUMNS.search(words.split(" from ")[0])):
        yield StoreEffect("credentials", "read stored credentials")
    if changes:
        return
    if verb in ("update", "delete"):
        yield StoreEffect("unreadable")
    if verb in _READS:
        into = re.search(r"\binto ([\w.]+)", words)
        yield StoreEffect("change", f"select into {into[1]}") if into else StoreEffect("read")
    elif verb not in _SESSION:
        yield StoreEffect("unknown", words[:120])


def _definition(words: str) -> StoreEffect:
    found = _DEFINES.match(words)
    if found is None:
        return StoreEffect("destroy" if words.startswith("drop") else "unknown", words[:80])
    verb, kind, name = found.groups("")
    subject = f"{verb} {kind} {name}".strip()
    if kind in ("user", "role", "login"):
        if re.search(r"\b(?:password|identified)\b", words):
            return StoreEffect("credentials", f"set the password of {name or 'a user'}")
        return StoreEffect("access", words[:120])
    if verb == "drop":
        return StoreEffect("drop-definition" if kind in _REBUILDABLE and "cascade" not in words else "destroy", subject)
    if kind == "system" or "disable" in words.split():
        return StoreEffect("administer", words[:120])
    if verb == "alter" and re.search(
        r"\bdrop (?!constraint|default|not null|index|key|foreign)|\b(?:truncate|delete) (?:partition|where)", words
    ):
        return StoreEffect("destroy", f"drop part of {kind} {name}")
    if words.startswith(("create or replace table", "create or replace database", "create or replace schema")):
        return StoreEffect("destroy", f"replace {kind} {name}")
    if verb == "alter":
        # Additions are one request. Any other change says what it is.
        changes = {" ".join(change.split()) for change in _ALTERATION.findall(words, found.end())}
        return StoreEffect("restructure", subject + (f" ({', '.join(sorted(changes))})" if changes else ""))
    return StoreEffect("change", f"create {kind}")


def _client_command(line: str, scope: Scope, text: str, nesting: int) -> Iterator[StoreEffect | Action]:
    """psql's `\\x` and SQLite's `.x`."""
    name, _, rest = line.partition(" ")
    path = rest.strip().strip("'\"")
    if name.startswith("\\!") or name in (".shell", ".system") or "`" in rest or path.startswith("|"):
        yield StoreEffect("command")
    elif name in ("\\o", "\\out", "\\w", "\\g", ".output", ".once", ".backup", ".save", ".clone") and path:
        yield file_action("write", path.split()[-1], scope, text)
    elif name in ("\\c", "\\connect", "\\u", ".open"):
        yield StoreEffect("switch", path)
    elif name == "\\copy":
        yield from _findings(line[1:], scope, text, nesting + 1)
    elif name in ("\\i", "\\ir", "\\include", "\\.", ".read", "source"):
        known = scope.cwd and not scope.remote
        yield file_action("read", path, scope, text)
        try:
            body = scope.facts.read_text(path if path.startswith("/") else f"{scope.cwd}/{path}") if known else None
        except Unreadable as error:
            reason = f"runs {path}, which cannot be read: {error}"
            yield Action(text, f"run {path}", 0.6, "database", "sql.unreadable", reason, opaque=True)
            return
        yield from (
            [StoreEffect("unknown", f"run {path}")] if body is None else _findings(body, scope, text, nesting + 1)
        )
    elif name == ".restore":
        yield StoreEffect("destroy", "restore over the database")
    elif name == "\\password":
        yield StoreEffect("credentials", "change a password")
    elif name == "\\gexec":
        yield StoreEffect("unreadable")
    else:
        yield StoreEffect("read") if _LOOKING_COMMAND.fullmatch(name) else StoreEffect("unknown", line[:120])
