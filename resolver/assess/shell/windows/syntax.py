"""Parses PowerShell, following the language's two modes: expressions, and a command's arguments.

tree-sitter-powershell 0.26 is not used because it fails on everyday arguments, among them `--format=%h`, `--`, `a, b`
and `$HOME\\Documents`. The tests compare this parser with PowerShell's own.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from resolver.assess.shell.windows import nodes
from resolver.assess.shell.windows.nodes import Operation, Script, Statement, Value

LONGEST = 100_000
_DEEPEST = 40
_MOST_FAULTS = 50
# Other agents wait while a command is read.
_MOST_WORDS = 5000
# PowerShell takes typographic quotes and dashes for plain ones.
_PLAIN = str.maketrans("\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u2013\u2014\u2015\r", "''''\"\"\"---\n")
_ESCAPES = dict(zip("0abefnrtv", "\0\a\b\x1b\f\n\r\t\v", strict=True))
_BLANK = r"(?:[^\S\n]|`\n|<#.*?#>|#[^\n]*)*"
_LINES = r"(?:\s|`\n|<#.*?#>|#[^\n]*)*"
_WORD_END = r"(?=[\s;|&(){},]|\Z)"
_STAGE_END = r"[\n;|&)}]|\Z"
_VARIABLE = r"\$(?:\{([^}`]+)\}|((?:\w+:(?=\w))?[\w?]+|[$^]))"
_NUMBER = r"(?:0x[\da-f]+|\d+(?:\.\d+)?)(?:[kmgt]b)?(?=[\s;|&(){},\]+*/%=<>-]|\.\.|\Z)"
_TYPE = r"\[([a-z_][\w.]*(?:\[[\w., ]*\])?)\]"
_OPERATOR = r"-[a-z]+\b|\.\.|\?\?(?!=)|[-+*/%](?![=>])"
_REDIRECT = r"[1-6*]?>>?"
_CLAUSES = {"if": "elseif|else", "try": "catch|finally", "do": "while|until", "while": "", "for": ""}


class UnparsableError(Exception):
    """Its message completes the sentence "The command …"."""


def parse(text: str) -> tuple[Script, str | None]:
    """The statements that could be made out, and the first fault if there is one."""
    script: Script = []
    if len(text) > LONGEST:
        return script, f"is PowerShell of over {LONGEST:,} characters, which is too long to read"
    parser, faults = _Parser(text), list[str]()
    while len(faults) < _MOST_FAULTS:
        try:
            for statement in parser.statements(r"\Z"):
                script.append(statement)
            break
        except UnparsableError as error:
            faults.append(str(error))
            # Reading goes on from the next statement, so that hard rules hold there too.
            parser.depth = 0
            parser.take(r"[^\n;]*")
    return script, faults[0] if faults else None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


class _Parser:
    def __init__(self, text: str) -> None:
        self.written = text.replace("\r\n", "\n")
        self.text = self.written.translate(_PLAIN)
        self.at = self.depth = self.words = 0

    def sees(self, pattern: str) -> re.Match[str] | None:
        return _compiled(pattern).match(self.text, self.at)

    def take(self, pattern: str, after: str = "") -> re.Match[str] | None:
        """Moves past `after` and then `pattern`, or stays put if `pattern` is not there."""
        start = self.at
        if after and (skipped := self.sees(after)):
            self.at = skipped.end()
        found = self.sees(pattern)
        self.at = found.end() if found else start
        return found

    def need(self, pattern: str, after: str = _LINES) -> re.Match[str]:
        if found := self.take(pattern, after):
            return found
        raise self.fault()

    def fault(self) -> UnparsableError:
        line = self.text.count("\n", 0, self.at) + 1
        return UnparsableError(f"is PowerShell whose syntax could not be read, on line {line}")

    def count_word(self) -> None:
        self.words += 1
        if self.words > _MOST_WORDS:
            raise UnparsableError("is PowerShell that is too long to follow")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.count_word()
        self.depth += 1
        if self.depth > _DEEPEST:
            raise UnparsableError("is PowerShell that is too deeply nested to follow")
        yield
        self.depth -= 1

    def statements(self, closer: str) -> Iterator[Statement]:
        while not self.take(closer, _LINES):
            if self.take(";", _LINES):
                continue
            yield (statement := self.statement())
            if not isinstance(statement, nodes.Compound):
                self.need(rf"[\n;]|(?={closer})", _BLANK)

    def group(self) -> nodes.Group:
        return nodes.Group(list(self.statements(r"\)")))

    def block(self) -> nodes.Block:
        return nodes.Block(list(self.statements(r"\}")))

    def statement(self) -> Statement:
        with self.nested():
            self.take(_LINES)
            if compound := self.compound():
                return compound
            if self.take(rf"(?:return|exit|throw|break|continue){_WORD_END}{_BLANK}") and self.sees(_STAGE_END):
                return nodes.Chain([], has_alternative=False)
            start, first = self.at, self.stage()
            target = first.elements[0]
            is_target = not first.is_command and not isinstance(target, nodes.Parameter)
            if is_target and (operator := self.take(r"(?:[-+*/%]|\?\?)?=", _BLANK)):
                assert not isinstance(target, nodes.Parameter)
                value = self.statement()
                return nodes.Assignment(target, operator[0], value, self.written[start : self.at].strip())
            pipelines, joints = [self.pipeline(first)], []
            while joint := self.take(r"&&|\|\|", _BLANK):
                joints.append(joint[0])
                pipelines.append(self.pipeline(self.stage()))
            return nodes.Chain(pipelines, "||" in joints)

    def compound(self) -> nodes.Compound | None:
        if self.take(r"foreach\s*\("):
            name = self.need(r"\$(\w+)\s+in\b")[1].lower()
            items = self.group()
            self.need(r"\{")
            return nodes.Compound("foreach", name, [items, self.block()])
        if found := self.take(r"(?:function|filter)\s+([\w:-]+)\s*(?:\([\w$,\s\[\]]*\)\s*)?\{"):
            return nodes.Compound("function", found[1], [self.block()])
        if not (found := self.take(r"(?:if|while|for)(?=\s*\()|(?:try|do)(?=\s*\{)")):
            return None
        keyword, parts = found[0].lower(), list[nodes.Group | nodes.Block]()
        while found:
            clause = found[0].lower()
            if clause in ("if", "elseif", "while", "until", "for"):
                self.need(r"\(")
                parts.append(self.group())
            if keyword == "do" and clause != "do":
                break
            self.need(rf"(?:{_TYPE}[,\s]*)*\{{" if clause == "catch" else r"\{")
            parts.append(self.block())
            found = self.take(rf"(?:{_CLAUSES[keyword]})(?=[\s({{])", _LINES) if _CLAUSES[keyword] else None
        return nodes.Compound(keyword, "", parts)

    def pipeline(self, first: nodes.Stage) -> nodes.Pipeline:
        stages = [first]
        while self.take(r"\|(?!\|)", _LINES):
            stages.append(self.stage())
        return nodes.Pipeline(stages)

    def stage(self) -> nodes.Stage:
        self.take(_LINES)
        start, redirects = self.at, list[tuple[str, Value]]()
        is_command = not self.sees(rf"""[$'"(\[{{@!,+-]|{_NUMBER}""")
        if not is_command:
            first = self.expression()
        elif self.take(rf"""(?:&|\.(?=[\s$'"({{])){_BLANK}"""):
            first = self.argument()
        elif self.sees(r"(?:switch|trap|class|enum|using|param|begin|process|end|data|clean)[\s({]"):
            raise self.fault()
        else:
            first = self.bare_word()
        elements: list[Value | nodes.Parameter] = [first]
        end = self.at
        while self.take(_BLANK) and not self.sees(_STAGE_END):
            if self.take(r"[1-6*]>&[12]"):
                pass
            elif redirect := self.take(_REDIRECT):
                self.take(_BLANK)
                redirects.append((redirect[0], self.argument()))
            elif not is_command:
                break
            elif self.sees("--%|<"):
                raise self.fault()
            elif named := self.take(rf"-([a-z_?][\w-]*)(?:(:){_BLANK}|{_WORD_END})"):
                elements.append(nodes.Parameter(named[1], self.arguments() if named[2] else None))
            else:
                elements.append(self.arguments())
            end = self.at
        return nodes.Stage(elements, is_command, redirects, self.written[start:end])

    def arguments(self) -> Value:
        items = [self.argument()]
        while self.take(f",{_LINES}", _BLANK):
            items.append(self.argument())
        return items[0] if len(items) == 1 else Operation(items, [","])

    def argument(self) -> Value:
        if splat := self.take(r"@(\w+)"):
            return Operation([nodes.Variable(splat[1].lower())], ["splat"])
        variable = self.sees(_VARIABLE)
        is_whole = variable and re.match(r"[\s;|&(){},.\[]|\Z", self.text[variable.end() : variable.end() + 1])
        return self.members(self.primary()) if is_whole or self.sees(r"""['"({@]|\$\(""") else self.bare_word()

    def bare_word(self) -> Value:
        parts: list[Value] = []
        while not self.sees(_WORD_END + r"|`\n"):
            parts.append(self.primary() if self.sees("['\"]") else self.piece(r"""[^\s;|&(){},'"`$]+"""))
        if not parts:
            raise self.fault()
        return _joined(parts)

    def piece(self, plain: str) -> Value:
        """The next part of text in which variables are expanded."""
        self.count_word()
        if self.take(r"\$\("):
            return self.group()
        if found := self.take(_VARIABLE):
            return nodes.Variable((found[1] or found[2]).lower())
        if found := self.take(r"`(?!u\{)(.)"):
            return _ESCAPES.get(found[1], found[1])
        return self.written[slice(*self.need(rf"{plain}|\$", "").span())]

    def expression(self, *, commas: bool = True) -> Value:
        operands, operators = list[Value](), list[str]()
        while True:
            while prefix := self.take(r"-(?:not|bnot|join|split)\b|\+\+|--|[!,+-]", _LINES):
                operators.append(f"unary {prefix[0].lower()}")
            self.take(_LINES)
            operands.append(operand := self.members(self.primary()))
            if isinstance(operand, nodes.TypeName) and self.take(r"""(?=[$'"(\[{@\d])""", _BLANK):
                operators.append("cast")
                continue
            if self.take(r"\+\+|--"):
                operators.append("++")
            if not (operator := self.take(_OPERATOR + "|," * commas, _BLANK)):
                return Operation(operands, operators) if operators else operand
            operators.append(operator[0].lower())

    def primary(self) -> Value:
        with self.nested():
            if self.take(r"[$@]?\("):
                return self.group()
            if self.take(r"\{"):
                return self.block()
            if self.take(r"@\{"):
                return self.table()
            if found := self.take(r"@'[^\S\n]*(?=\n)\n??(.*?)\n'@"):
                return self.written[slice(*found.span(1))].removeprefix("\n")
            if found := self.take(r"'((?:[^']|'')*+)'"):
                return self.written[slice(*found.span(1))].replace("''", "'")
            if self.take(r'@"[^\S\n]*(?=\n)'):
                return self.string(r'\n"@', r"[^`$\n]+|\n", is_here=True)
            if self.take('"'):
                return self.string('"(?!")', r'[^`$"]+', is_here=False)
            if found := self.take(_TYPE):
                return nodes.TypeName(found[1].lower().removeprefix("system."))
            if found := self.take(_VARIABLE):
                return nodes.Variable((found[1] or found[2]).lower())
            return self.need(_NUMBER, "")[0]

    def string(self, closer: str, plain: str, *, is_here: bool) -> Value:
        parts: list[Value] = []
        while not self.take(closer):
            if is_here and self.sees(r'`\n"@'):
                raise self.fault()
            parts.append('"' if not is_here and self.take('""') else self.piece(plain))
        return _joined(parts[1:] if is_here else parts)

    def table(self) -> nodes.Table:
        entries: list[tuple[Value, Statement]] = []
        while not self.take(r"\}", _LINES):
            if not self.take(";", _LINES):
                self.take(_LINES)
                key = found[0] if (found := self.take(r"\w+")) else self.primary()
                self.need("=")
                entries.append((key, self.statement()))
        return nodes.Table(entries)

    def members(self, owner: Value) -> Value:
        for _ in range(_DEEPEST):
            if self.take(r"\["):
                owner = nodes.Member(owner, "[]", [self.expression()])
                self.need(r"\]")
            elif found := self.take(r"(?:\.|::)(\w+)(\(|(?=\{))?"):
                arguments: list[Value] | None = None if found[2] is None else [] if found[2] else [self.primary()]
                while found[2] and arguments is not None and not self.take(r"\)", _LINES):
                    if arguments:
                        self.need(",")
                    arguments.append(self.expression(commas=False))
                owner = nodes.Member(owner, found[1].lower(), arguments)
            elif self.sees(r"""(?:\.|::)[$'"(]"""):
                break
            else:
                return owner
        raise self.fault()


def _joined(parts: list[Value]) -> Value:
    texts = [part for part in parts if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(parts) else nodes.Joined(parts)
