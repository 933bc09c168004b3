"""Finds calls into code that is not shown, for languages that are read by pattern."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from resolver.assess.code.call_names import (
    calls_its_argument,
    judge_loaded,
    judge_shown,
    judge_statement,
    judge_unseen,
    only_computes,
)
from resolver.assess.code.effects import Effects
from resolver.assess.code.lexing import Lexed
from resolver.assess.code.tables import TABLES

_TOKEN = re.compile(
    r"(?P<name>[$@\\]?[A-Za-z_][\w\\]*(?:[!?](?![.=]))?)|(?P<link>[?&]?\.|->|::)|\"_*\"|\n(?!\s{0,80}(?:\.|->))|\S"
)
_STATEMENT = re.compile(r"(?:[^;\n]|\n(?=\s{0,80}(?:[.)}|]|->))|(?<=[({,])\n)+")
_DEFINED = re.compile(r"\b(?:function|defp?|sub|class|module|defmodule)\s+(?:self\.)?(\w+)|\b(\w+) *<-\s*function\b")
_BOUND = re.compile(r"(\{[^{}]{0,500}\}|(?<![$\w])[$\w]+)\s*(?:=(?![=>~])|<-|\bfrom\b)\s*(?:(?:await|new)\s+|\()*$")
# A quick look first, since most names follow no assignment.
_MAY_BIND = re.compile(r"(?:=|<-|from|await|new)[\s(]*$")
_PRINTS = re.compile(r"\b(?:log|dir|print\w*|puts|pp?|echo|say|dd|dump|var_dump|inspect|write|cat)\b")
_BEFORE_A_STATEMENT = frozenset({"", ";", "\n", "{", "}", "do", "then"})
_PASSED_OVER = frozenset({"await", "void", "new"})
_LOADERS = frozenset(
    {"require", "import", "from", "require_relative", "require_once", "include", "source", "dofile", "load", "do"}
)
_LONGEST_CHAIN = 12


@dataclass(slots=True)
class _Chain:
    """Names joined by dots or arrows, as in `Shop::Order.find(1).refund`."""

    start: int
    is_statement: bool
    names: list[str] = field(default_factory=list)
    # Which of the names are followed by a bracket, and the string that opens it, if one does.
    called: dict[int, str] = field(default_factory=dict)
    # Those whose brackets are empty.
    empty: set[int] = field(default_factory=set)
    module: str | None = None
    # It is given to a call such as `forEach`, which calls it.
    is_passed: bool = False


def read_chains(language: str, lexed: Lexed, effects: Effects) -> None:
    table, code = TABLES[language], lexed.code
    for statement in _STATEMENT.findall(code):
        judge_statement(statement[:2000], effects)
    defined = {one or other for one, other in _DEFINED.findall(code)}
    prints = bool(effects.console or _PRINTS.search(code))
    origins: dict[str, list[str]] = {}
    for chain in sorted(_chains(lexed), key=lambda chain: chain.start):
        root = chain.names[0]
        if chain.module is not None:
            is_standard = re.match(table.get("standard", "(?!)"), chain.module) or only_computes(chain.module)
            origin = [] if is_standard else [chain.module]
            if origin and chain.is_statement and len(chain.names) == 1:
                judge_loaded(chain.module, effects)
        elif root in origins:
            origin = origins[root]
        elif root in defined or only_computes(root) or root == "ENV":
            origin = []
        else:
            origin = [root]
        end = chain.start + (len(root) if root == "from" else 0)
        if _MAY_BIND.search(code, max(0, end - 12), end) and (bound := _BOUND.search(code, max(0, end - 200), end)):
            for name in re.findall(r"[$\w]+", bound[1]):
                origins[name] = [*origin[:1], *chain.names[1:], name][-_LONGEST_CHAIN:] if origin else []
        if not origin:
            continue
        # A name that the code neither loads nor capitalises is more often a variable or a built-in function.
        is_foreign = chain.module is not None or root in origins or root.lstrip("\\")[0].isupper()
        path = [*origin, *chain.names[1:]]
        for at, name in enumerate(chain.names):
            is_call = at in chain.called or (table.get("bare_calls") and (at or "_" in name) and name[0].islower())
            is_call = is_call or (chain.is_passed and is_foreign and at == len(chain.names) - 1)
            if is_call and name not in defined and not (at == 0 and name in _LOADERS):
                is_last = at == len(chain.names) - 1 or chain.names[at + 1] in ("then", "catch", "finally")
                takes_nothing = at in chain.empty and at <= 1 and name[0].islower()
                for_effect = is_foreign and (takes_nothing or (chain.is_statement and is_last))
                judge_unseen(path[: len(origin) + at], effects, for_effect=for_effect)
            if (prints or chain.is_statement) and (is_foreign or effects.console) and (at or root in origins):
                judge_shown(name, effects)
            if prints and re.fullmatch(r"config|env|get\w*|fetch\w*|dig", name):
                judge_shown(chain.called.get(at, ""), effects)


def _chains(lexed: Lexed) -> Iterator[_Chain]:
    chain: _Chain | None = None
    enclosing: list[tuple[str, _Chain | None]] = []
    before, linked = "", False
    for token in _TOKEN.finditer(lexed.code):
        text = token[0]
        if token["name"] and text in _PASSED_OVER and not linked:
            continue
        if token["name"] and enclosing and lexed.code.endswith("&:", 0, token.start()):
            # Ruby's `each(&:void!)` calls `void!`.
            chain, linked = enclosing[-1][1], True
        if token["name"] and chain and linked:
            chain.names += [text][: _LONGEST_CHAIN - len(chain.names)]
        elif token["name"]:
            in_brackets = bool(enclosing) and enclosing[-1][0] != "{"
            chain = _Chain(token.start(), before in _BEFORE_A_STATEMENT and not in_brackets, [text])
            caller = enclosing[-1][1] if enclosing and before == "(" else None
            chain.is_passed = bool(caller and calls_its_argument(caller.names[-1]))
            if text in _LOADERS:
                chain.module = _string_after(lexed, token.end()) or None
            yield chain
        elif text in ("(", "[", "{"):
            if chain and text == "(":
                chain.called.setdefault(len(chain.names) - 1, _string_after(lexed, token.start()))
                if lexed.code.startswith("()", token.start()):
                    chain.empty.add(len(chain.names) - 1)
            enclosing.append((text, chain))
            chain = None
        elif text in (")", "]", "}") and enclosing:
            # In `(new Mailer).send()`, the chain inside the brackets goes on.
            chain = enclosing.pop()[1] or chain
        elif not token["link"] and not (text == ":" and lexed.code[token.end() : token.end() + 1].isalpha()):
            chain = None
        before, linked = text, bool(token["link"]) or (text == ":" and lexed.code[token.start() - 1].isalnum())


def _string_after(lexed: Lexed, position: int) -> str:
    gap = re.compile(r"[ (]*").match(lexed.code, position)
    return lexed.strings.get(gap.end() if gap else position, (0, ""))[1]
