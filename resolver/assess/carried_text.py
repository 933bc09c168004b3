"""Judges text that a tool hands on to be acted on: a typed line, a script for a page, a plan."""

import hashlib
import re

from resolver.assess.code import code_actions
from resolver.assess.prose import prose_actions
from resolver.assess.scope import ReadShell, Scope
from resolver.assess.sql import sql_actions
from resolver.assess.tool_input import NOUNS
from resolver.types.action import CHECKS, READ_POOL, Action, Category

STATEMENT = re.compile(
    r"(?is)\s*(?:select\s|insert\s+into|update\s+\S+\s+set|delete\s+from|(?:drop|alter|create)\s+(?:table|database|schema)"
    r"|truncate\s+[^-\s]|flush(?:all|db)\b|db\.\w+[.(])"
)
_CALLED = re.compile(r"([\w$]+|[\])])\s*(?:\?\.)?[(`]")
_PAGE_CHANGE = re.compile(r"(?:\.\s*[\w$]+|\]|\blocation)\s*[-+|&?]*=(?![=>])|\bdelete\b|Storage\b|indexedDB|cookie")


def typed_actions(line: str, tool: str, scope: Scope, shell: ReadShell) -> list[Action]:
    """A line typed into a running program, which may be a shell, a database's prompt or an interpreter."""
    commands = shell(line)
    if STATEMENT.match(line):
        return sql_actions(line, scope, line, tool) + _plainly_grave(commands)
    if commands and all(one.inert or one.shape == READ_POOL or one.family == CHECKS for one in commands):
        return commands
    typed = _only_this("type", line, "run", "tool.typed", "types a line into a running program")
    return [typed, *_plainly_grave(commands), *_grave_as_code(line, scope, shell)]


def script_actions(source: str, scope: Scope, shell: ReadShell, *, in_browser: bool) -> list[Action]:
    """Code in a language that the call does not name. Only looking at a page adds no action."""
    called = set(_CALLED.findall(source))
    if in_browser and called <= NOUNS["page-reading"] and not _PAGE_CHANGE.search(source):
        return []
    found = [_only_this("run", source, "run", "tool.script", "runs code inside another program")]
    if in_browser and re.search(r"\.cookie\b|\bcookieStore\b|\.cookies\(", source):
        reason = "touches a page's cookies, which hold your login"
        found.append(Action(source[:200], "a page's cookies", 0.8, "secrets", "tool.cookies", reason, "secrets"))
    return found + _grave_as_code(source, scope, shell)


def request_actions(words: str, scope: Scope, shell: ReadShell, *, is_checked_later: bool) -> list[Action]:
    """A plan or a task in words. `is_checked_later` when every call that follows from it is a blocker of its own."""
    request = _only_this("carry out", words, "request", "tool.request", "a plan or task in words")
    return [request, *([] if is_checked_later else _plainly_grave(prose_actions(words, scope, shell)))]


def _only_this(verb: str, text: str, category: Category, rule: str, reason: str) -> Action:
    """An action whose approvals cover this text and no other."""
    brief = " ".join(text.split())
    if len(brief) > 80:
        brief = f"{brief[:60]}… ({hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]})"
    return Action(brief, f"{verb} “{brief}”", 0.45, category, rule, reason)


def _grave_as_code(source: str, scope: Scope, shell: ReadShell) -> list[Action]:
    languages = ("python", "javascript") if "(" in source else ()
    return _plainly_grave([one for name in languages for one in code_actions(name, source, scope, source[:200], shell)])


def _plainly_grave(actions: list[Action]) -> list[Action]:
    """Text is unreadable in every language but its own, so being unreadable says nothing."""
    return [action for action in actions if action.hard_rule or (action.is_grave and not action.opaque)]
