"""Finds the effects of JavaScript, Ruby, Perl, PHP, Lua, R, Elixir and awk by the calls listed for each."""

import re
from functools import cache

from resolver.assess.code.call_names import SQL_START, judge_name
from resolver.assess.code.chains import read_chains
from resolver.assess.code.effects import FRESH_TEMPORARY, HOLE, Effects, joined
from resolver.assess.code.lexing import lex
from resolver.assess.code.tables import NOTES, TABLES

Span = tuple[int, int]

_CALLED_NAME = re.compile(r"(?<![\w$])([A-Za-z_]\w*)\s*\(")
_VARIABLE = re.compile(r"[$@]?[A-Za-z_]\w*")
_STATEMENT_END = r";|\n|\b(?:or|and|if|unless|for|foreach|while|do)\b|\|\||&&"
_RENAMED = re.compile(r"\b(\w+)\s*(?::|\bas\b)\s*(\w+)(?=[^{}]{0,200}\}\s*(?:=\s*(?:require|await)|from)\b)")
_ALIASED = re.compile(r"\b(\w+)\s*=\s*(?:\w+|require\(\"_*\"\))\.(\w+)\s*(?:[;\n,]|$)")
_PASSED = re.compile(r"[(,]\s*(?:\w+|require\(\"_*\"\))\.(?:unlink|rm|rmdir)(?:Sync)?\s*[,)]")
_MAX_NESTING = 4
_MAX_CALLS = 300
_LONGEST_CALL = 4000


@cache
def _calls(language: str) -> dict[str, re.Pattern[str]]:
    flags = re.I if TABLES[language].get("ignore_case") else 0
    return {effect: re.compile(pattern, flags) for effect, pattern in TABLES[language]["calls"].items()}


def read_by_patterns(language: str, source: str, effects: Effects, nesting: int = 0) -> None:
    if nesting > _MAX_NESTING:
        effects.note("computed-code")
    else:
        _Reader(language, source, effects, nesting).read()


class _Reader:
    def __init__(self, language: str, source: str, effects: Effects, nesting: int) -> None:
        self._language = language
        self._table = TABLES[language]
        self._source = source
        self._effects = effects
        self._nesting = nesting
        self._lexed = lex(language, source)
        self._code = self._lexed.code
        self._loaded: list[str] = []

    def read(self) -> None:
        for command in self._lexed.commands:
            self._effects.run(command)
        for code in self._lexed.embedded:
            read_by_patterns(self._language, code, self._effects, self._nesting + 1)
        found = [
            (call.end(), effect, call.groupdict().get("name"))
            for effect, pattern in _calls(self._language).items()
            for call in pattern.finditer(self._code)
        ]
        found += self._calls_by_other_names()
        if len(found) > _MAX_CALLS:
            self._effects.note("unreadable")
        for end, effect, name in sorted(found, key=lambda call: call[0])[:_MAX_CALLS]:
            if name:
                self._effects.apply(effect, name)
            else:
                self._call(effect, self._arguments(end))

        services = [name for name in self._loaded if re.match(self._table.get("services", "(?!)"), name)]
        for service in services:
            self._effects.note("service", service)
        understood = any(effect not in ("load", "query", "read", "environment") for _, effect, _ in found)
        if not understood and any(re.match(self._table.get("powerful", "(?!)"), name) for name in self._loaded):
            self._effects.note("computed-command")
        for called in dict.fromkeys(_CALLED_NAME.findall(self._code)):
            judge_name(called, self._effects, uses_service=bool(services))
        if self._language != "awk":
            read_chains(self._language, self._lexed, self._effects)

    def _calls_by_other_names(self) -> list[tuple[int, str, str | None]]:
        """JavaScript's `{rmSync: wipe}`, `const wipe = fs.rmSync` and `paths.forEach(fs.unlinkSync)`."""
        if self._language != "javascript":
            return []
        if _PASSED.search(self._code):
            self._effects.file("delete", HOLE)
        aliases = {(real, alias) for real, alias in _RENAMED.findall(self._code)}
        aliases |= {(real, alias) for alias, real in _ALIASED.findall(self._code)}
        found: list[tuple[int, str, str | None]] = [
            (call.end(), effect, None)
            for real, alias in sorted(aliases)
            for effect, pattern in _calls(self._language).items()
            if pattern.match(f"{real}(")
            for call in re.finditer(rf"(?<![\w.]){alias}(?=\s*\()", self._code)
        ]
        if "child_process" in self._source:
            for module in re.finditer(r"(\w+)\s*(?:=\s*require\(|from\s*)\W(?:node:)?child_process", self._source):
                found += [(call.end(), "run", None) for call in re.finditer(rf"\b{module[1]}\.exec\b", self._code)]
        return found

    def _call(self, effect: str, spans: list[Span]) -> None:
        effects = self._effects
        values = [self._value(span) for span in spans]
        first = values[0] if values else HOLE
        match effect:
            case "run" | "run-arguments":
                self._run(effect, spans, values)
            case "task":
                effects.run(f"{self._table['task_runner']} {first}")
            case "load":
                self._loaded.append(first)
                if HOLE in first:
                    effects.note("computed-import")
                elif "://" in first:
                    effects.note("downloaded-code")
                elif first.startswith((".", "/", "~")):
                    effects.file("read", first)
            case "evaluate" if HOLE in "".join(values) or not values:
                effects.note("computed-code")
            case "evaluate":
                read_by_patterns(self._language, values[-1], effects, self._nesting + 1)
            case "query":
                if SQL_START.match(first):
                    effects.sql(first, "the code's database")
            case "perl-open":
                self._perl_open(values[1:])
            case "get":
                options = self._source[spans[0][0] : spans[-1][1]] if spans else ""
                method = re.search(r"\bmethod\W*:\s*(?:['\"`](\w+))?", options)
                has_body = bool(re.search(r"[{,]\s*\W?(?:body|data|json)\b", options))
                hidden = len(spans) > 1 and _VARIABLE.fullmatch(self._code[slice(*spans[1])].strip())
                effects.request(first, method[1] or HOLE if method else HOLE if hidden else "get", has_body=has_body)
            case "read" | "open" if "://" in first:
                effects.request(first, "get")
            case "open" if first.startswith("|"):
                effects.run(first[1:])
            case "open":
                effects.apply(effect, first, values[1] if len(values) > 1 else "r")
            case "delete" | "delete-tree" if self._language != "javascript":
                paths = [path for span in spans if not self._is_option(span) for path in self._list(span)]
                for path in paths or [HOLE]:
                    effects.apply(effect, path)
            case _:
                effects.apply(effect, "" if effect in NOTES else first, values[1] if len(values) > 1 else HOLE)

    def _run(self, effect: str, spans: list[Span], values: list[str]) -> None:
        code = [self._code[slice(*span)].strip() for span in spans]
        if effect == "run" and (self._language in ("javascript", "php", "lua", "r") or len(spans) < 2):
            spans = spans[:1]
        words = [word for span in spans if not self._is_option(span) for word in self._list(span)]
        folder = None
        for text in code[1:]:
            if option := re.search(r"\b(?:cwd|chdir)\b\s*:?\s*", text):
                folder = self._value(self._split(self._code.index(text) + option.end(), ",")[0])
        as_line = len(words) == 1 or any(re.search(r"\bshell\s*:\s*true", text) for text in code)
        self._effects.run(" ".join(words) if as_line else words, folder)

    def _perl_open(self, values: list[str]) -> None:
        """`open(F, "<", path)`, or the mode and the path in one string, where a bar makes it a command."""
        target = " ".join(values).strip() or HOLE
        if target.startswith(("|", "-|")) or target.endswith("|"):
            self._effects.run(target.strip("|- "))
        else:
            mode = re.match(r"[+<>]*(?::\S+)?\s*", target)
            path = target[mode.end() :] if mode else target
            self._effects.file("write" if target[0] in "+>" else "read", path or HOLE)

    def _is_option(self, span: Span) -> bool:
        return bool(re.match(r"\s*(?:\{|\w+\s*[:=](?!:)|:\w|function\b|\(.*\)\s*=>)", self._code[slice(*span)]))

    def _arguments(self, position: int) -> list[Span]:
        opening = re.compile(r"[ \t]*[(\[]|\{(?=\")").match(self._code, position)
        return self._split(opening.end(), ",", enclosed=True) if opening else self._split(position, ",")

    def _split(self, start: int, separator: str, *, enclosed: bool = False, end: int | None = None) -> list[Span]:
        """The parts between separators, up to the bracket that closes them or the end of the statement."""
        end = min(len(self._code), start + _LONGEST_CALL) if end is None else end
        marks = re.compile(rf"[()\[\]{{}}]|(?P<between>{separator})" + ("" if enclosed else f"|{_STATEMENT_END}"))
        spans, depth = [], 0
        for mark in marks.finditer(self._code, start, end):
            if mark[0] in "([{":
                depth += 1
            elif depth:
                depth -= mark[0] in ")]}"
            elif mark["between"]:
                spans.append((start, mark.start()))
                start = mark.end()
            else:
                end = mark.start()
                break
        return [*spans, (start, end)] if spans or self._code[start:end].strip() else []

    def _list(self, span: Span) -> list[str]:
        if opening := re.compile(r"\s*(?:\[|c\()").match(self._code, *span):
            return [self._value(item) for item in self._split(opening.end(), ",", enclosed=True)]
        return [self._value(span)]

    def _value(self, span: Span, depth: int = 0) -> str:
        """The string that an expression holds, with a `HOLE` for each unknown part."""
        text = self._code[slice(*span)]
        start, text = span[0] + len(text) - len(text.lstrip()), text.strip()
        end = start + len(text)
        if depth > _MAX_NESTING or not text:
            return HOLE
        if (string := self._lexed.strings.get(start)) and string[0] == end:
            return string[1]
        plus = r"\.\." if self._language == "lua" else r"\." if self._table.get("sigils") else r"\+"
        if len(parts := self._split(start, plus, enclosed=True, end=end)) > 1:
            return "".join(self._value(part, depth + 1) for part in parts)
        for name, value in (("home", "~"), ("temporary", FRESH_TEMPORARY), ("here", ".")):
            if name in self._table and re.fullmatch(self._table[name], text, re.S):
                if name == "home" and "home" not in self._source[start:end].lower():
                    return HOLE
                return "/tmp" if re.search(r"\btmpdir(\(\))?$|temp_dir", text) else value
        if "join" in self._table and text.endswith(")") and (call := re.match(self._table["join"], text)):
            path = [self._value(part, depth + 1) for part in self._split(start + call.end(), ",", enclosed=True)]
            return joined(path) if "resolve" in call[0] else "/".join(path) or HOLE
        if _VARIABLE.fullmatch(text):
            assigned = list(re.finditer(rf"(?<![\w.$]){re.escape(text)}\s*([+.]?=(?![=~])|<-)", self._code))
            if len(assigned) == 1 and assigned[0][1] in ("=", "<-") and (spans := self._split(assigned[0].end(), ",")):
                return self._value(spans[0], depth + 1)
        return HOLE
