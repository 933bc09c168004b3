"""Finds the effects of Redis and MongoDB statements."""

import re
from collections.abc import Iterator

from resolver.assess.store_effects import Effect, StoreEffect
from resolver.assess.tables import by_name, load

_TABLES = load("stores.toml")
_REDIS: dict[str, Effect] = by_name(_TABLES["redis"])
_MONGO: dict[str, Effect] = by_name(_TABLES["mongo"])
_ALSO_SQL = frozenset({"select", "set", "copy", "exec", "shutdown", "restore", "rename", "reset"})
_STRING_OR_COMMENT = re.compile(r"\"(?:[^\"\\]|\\.)*\"|'(?:[^'\\]|\\.)*'|//[^\n]*|/\*.*?\*/", re.S)
_MONGO_CALL = re.compile(r"(?:(?<![\w$])([\w$]+)\s*\.\s*)?(?<![\w$])([\w$]+)\s*\((?=(\s*(?:\{\s*\}\s*[,)]|\)))?)")


def is_redis(source: str, database: str) -> bool:
    if re.match(r"redis|valkey|keydb", database, re.I):
        return True
    first = next(iter(source.lower().split(maxsplit=1)), "").strip("\"'")
    known = first in _REDIS or first in ("config", "acl", "client", "script", "cluster")
    return known and first not in _ALSO_SQL and ";" not in source and "sql" not in database.lower()


def is_mongo(source: str, database: str) -> bool:
    return database.lower().startswith("mongo") or bool(
        re.match(r"\s*(?:use \w+\s*;?\s*)?(?:\w+\()*(?:db|rs|sh)[.\[]", source)
    )


def redis_findings(source: str) -> Iterator[StoreEffect]:
    for line in source.splitlines():
        words = [word.strip("\"'") for word in line.split()]
        if not words:
            continue
        name, pair = words[0].lower(), "-".join(words[:2]).lower()
        effect = _REDIS.get(pair) or _REDIS.get(name, "unknown")
        if "requirepass" in line.lower():
            yield StoreEffect("credentials", "the server's password")
        elif name in ("eval", "evalsha", "fcall"):
            destroys = re.search(r"flush(?:all|db)|\b(?:del|unlink)\b", line, re.I)
            yield StoreEffect("destroy", "a script that deletes keys") if destroys else StoreEffect("unreadable")
        elif effect == "read":
            yield StoreEffect("read")
        elif effect == "switch":
            yield StoreEffect("switch", " ".join(words[1:]))
        elif effect == "remove" and (len(words) < 2 or "*" in line):
            yield StoreEffect("destroy", f"{name} keys by pattern")
        elif effect in ("change", "remove"):
            keys = words[1:] if name in ("del", "unlink") else words[1:2]
            yield StoreEffect(effect, " ".join([name, *sorted({re.sub(r":.*", ":*", key) for key in keys})]))
        else:
            yield StoreEffect(effect, " ".join(words[: 3 if pair == "config-set" else 2]).lower())


def mongo_findings(source: str) -> Iterator[StoreEffect]:
    named = re.sub(
        r"\.(?:getCollection|collection)\(\s*['\"](\w+)['\"]\s*\)|\[\s*['\"](\w+)['\"]\s*\]", r".\1\2", source
    )
    code = _STRING_OR_COMMENT.sub(lambda found: " " if found[0][0] == "/" else '""', named)
    for used in re.finditer(r"(?:\buse\s+|getSiblingDB\(\s*['\"])([\w-]+)", source):
        yield StoreEffect("switch", used[1])
    if re.search(r"\]\s*\(|`", code):
        yield StoreEffect("unreadable")
    if re.search(r"\$(?:out|merge)\b", source):
        yield StoreEffect("remove", "overwrite a collection with a pipeline's result")
    for owner, method, unfiltered in _MONGO_CALL.findall(code):
        effect = _MONGO.get(method, "unknown")
        subject = f"{owner}.{method}" if owner else method
        if method in ("runCommand", "adminCommand"):
            command = re.search(rf"{method}\(\s*\{{?\s*['\"]?(\w+)", source)
            subject = command[1] if command else method
            effect = "destroy" if subject.startswith(("drop", "delete")) else _MONGO.get(subject, "administer")
        elif unfiltered and method in ("deleteMany", "remove", "updateMany"):
            effect, subject = "destroy", f"{subject} of every document"
        yield StoreEffect("read") if effect == "read" else StoreEffect(effect, subject)
