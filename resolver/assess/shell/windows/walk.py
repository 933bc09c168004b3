"""Goes through a PowerShell script as PowerShell would, without running anything."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.scripts import run_downloaded, write_file
from resolver.assess.shell.state import SILENT, UNKNOWN, Shell, Stream
from resolver.assess.shell.unknown import look_inside
from resolver.assess.shell.windows import nodes
from resolver.assess.shell.windows.cmdlets import CMDLETS, TABLES, Argument, judge_effect, run_cmdlet, words_of
from resolver.assess.shell.windows.natives import (
    WORD_SIZE,
    as_path,
    count,
    environment,
    run_native,
    run_twin,
    set_environment,
    size_of,
)
from resolver.assess.shell.windows.syntax import LONGEST, parse
from resolver.assess.shell.words import joined

Words = tuple[Word, ...]

_COMPUTING, _FILTERING, _PRINTING, _VERBS = (
    frozenset(TABLES[name].split()) for name in ("computing", "filtering", "printing", "verbs")
)
_TYPES, _METHODS = (frozenset(TABLES["dotnet"][name].split()) for name in ("types", "methods"))
# Aliases of cmdlets that run or redefine things, which would otherwise pass for programs.
_UNREAD = frozenset({"start", "saps", "icm", "ii", "sal", "nal", "set", "sv", "nv", "gv", "ipmo", "sajb", "sc", "ndr"})
_SETS_A_VARIABLE = re.compile(r"(?i)ov|pv|ev|(out|error|warning)v\w*|pi\w*")
_CONSTANTS = {"true": "True", "false": "False", "null": "", "lastexitcode": "0", "?": "True", "pid": "0"}
_SAME_PATH = frozenset({"fullname", "path", "pspath", "providerpath"})
_TESTS = frozenset({"-eq", "-ne", "unary -not", "unary !"})
_MOST_STEPS = 3000
_MOST_WORDS = 1000
_DEEPEST = 8


def run_powershell(shell: Shell, source: Word, text: str, stdin: Stream | None = None) -> Stream:
    """Assesses text as PowerShell."""
    if source.fetched:
        return run_downloaded(shell, text)
    if not source.known:
        shell.cannot_see(text, "runs commands that are only known at run time", 0.7)
    if len(shell.inside) > _DEEPEST:
        raise RecursionError("the command is too deeply nested")
    count(shell, min(len(source.text), LONGEST))
    script, fault = parse(source.text)
    if fault:
        shell.cannot_see(text[:200], fault, 0.7)
    outer, shell.inside = shell.inside, (*shell.inside, "")
    if stdin:
        shell.variables["$input"] = words_of(stdin)
    output = _Walker(shell, text).script(script)
    shell.inside = outer
    if output.secret:
        _reveal(shell, text)
    return output


def _reveal(shell: Shell, text: str) -> None:
    run_twin(shell, "echo", [Word("", secret=True)], None, text)


def _unknown(words: Sequence[Word] = ()) -> Words:
    """A value that is worked out from these at run time."""
    return (replace(joined(words), text="$(…)", known=False, found=False),)


def _stream(words: Words) -> Stream:
    whole = joined(words, "\n")
    paths = words if len(words) > 1 or whole.found else ()
    text = whole.text if whole.known and not whole.found else None
    return Stream(text, paths=paths, fetched=whole.fetched, secret=whole.secret, local=whole.local)


def _together(outputs: list[Stream]) -> Stream:
    heard = [output for output in outputs if output != SILENT]
    if len(heard) < 2:
        return heard[0] if heard else SILENT
    return _stream(tuple(word for output in heard for word in words_of(output)))


def _key(name: str) -> str:
    """Where a variable is kept in the shell: apart from the environment, and whatever its scope."""
    return "$" + re.sub(r"^(global|script|local|private|variable):", "", name).replace("psitem", "_")


@dataclass(slots=True)
class _Walker:
    shell: Shell
    # The command being read.
    text: str

    def script(self, script: nodes.Script) -> Stream:
        return _together([self._statement(statement) for statement in script])

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        """Forgets whatever is changed by code that may or may not run."""
        count(self.shell, WORD_SIZE + len(self.shell.variables))
        shell, before = self.shell, self.shell.fork()
        yield
        for name, value in shell.variables.items():
            if before.variables.get(name) != value:
                shell.variables[name] = _unknown([*value, *before.variables.get(name, ())])
        if shell.scope.cwd != before.scope.cwd:
            shell.scope = replace(shell.scope, cwd=None)

    def _repeated(self, script: nodes.Script, name: str, items: Words) -> Stream:
        """Reads a body for each item, and again if a round leaves the next one a different state."""
        outputs, variables = [], self.shell.variables
        outer = variables.get(name)
        for item in dict.fromkeys(items):
            self.shell.variables[name] = (item,)
            before = self.shell.fork()
            for _ in range(2):
                with self._perhaps():
                    output = self.script(script)
                changed = any(self.shell.variables.get(key) != value for key, value in before.variables.items())
                if not changed and self.shell.scope == before.scope:
                    break
            outputs.append(output)
        self.shell.variables[name] = outer if outer and name == "$_" else _unknown(items)
        return _together(outputs)

    def _statement(self, statement: nodes.Statement) -> Stream:
        self.shell.reading.steps += 1
        if self.shell.reading.steps > _MOST_STEPS:
            raise RecursionError("the command is too long")
        match statement:
            case nodes.Chain(has_alternative=False):
                return _together(list(map(self._pipeline, statement.pipelines)))
            case nodes.Chain():
                outputs = []
                for pipeline in statement.pipelines:
                    with self._perhaps():
                        outputs.append(self._pipeline(pipeline))
                return _together(outputs).altered
            case nodes.Assignment():
                self._assign(statement)
                return SILENT
            case nodes.Compound():
                return self._compound(statement)

    def _compound(self, compound: nodes.Compound) -> Stream:
        if compound.keyword == "foreach":
            items, body = compound.parts
            return self._repeated(body.script, _key(compound.name), self._value(items))
        if compound.keyword == "function":
            self.shell.cannot_see(f"function {compound.name}", "defines a PowerShell function")
        outputs = []
        for part in compound.parts * (2 if compound.keyword in ("for", "while", "do") else 1):
            with self._perhaps():
                output = self.script(part.script)
            outputs += [output] if isinstance(part, nodes.Block) else []
        return _together(outputs).altered

    def _assign(self, assignment: nodes.Assignment) -> None:
        words, target = words_of(self._statement(assignment.value)), assignment.target
        if assignment.operator != "=":
            words = _unknown([*words, *self._value(target)])
        match target:
            case nodes.Variable(name) if name.startswith("env:"):
                set_environment(self.shell, name[4:], joined(words))
            case nodes.Variable(name) if not re.match(r"\$(ps|ofs$)|.*:", _key(name)):
                self.shell.variables[_key(name)] = words
            case nodes.Member(nodes.TypeName("console"), "outputencoding" | "inputencoding"):
                pass
            case _:
                self.shell.cannot_see(assignment.source, "sets a property or setting whose effect is not known")

    def _pipeline(self, pipeline: nodes.Pipeline) -> Stream:
        output: Stream | None = None
        for stage in pipeline.stages:
            self.text, first = stage.source, stage.elements[0]
            assert not isinstance(first, nodes.Parameter)
            count(self.shell, len(stage.elements) + size_of(output.paths if output else ()))
            targets = [(operator, as_path(joined(self._value(target)))) for operator, target in stage.redirects]
            output = self._command(first, stage, output) if stage.is_command else _stream(self._value(first))
            if output.secret and (targets or stage is not pipeline.stages[-1]):
                _reveal(self.shell, stage.source)
            for operator, path in targets:
                is_output = operator[0] in ">1*"
                if path.text:
                    content = output if is_output else UNKNOWN
                    write_file(self.shell, path, content, stage.source, append=">>" in operator)
                output = SILENT if is_output else output
        return output or UNKNOWN

    def _command(self, first: nodes.Value, stage: nodes.Stage, stdin: Stream | None) -> Stream:
        shell, text = self.shell, stage.source
        program = Word("foreach-object") if isinstance(first, nodes.Block) else joined(self._value(first))
        name = re.sub(r"^microsoft\.powershell\.\w+\\", "", program.text.lower()) if program.known else ""
        arguments, outputs = [], []
        for element in stage.elements[not isinstance(first, nodes.Block) :]:
            label, value = (element.name, element.value) if isinstance(element, nodes.Parameter) else (None, element)
            if isinstance(value, nodes.Block):
                outputs.append(self._repeated(value.script, "$_", words_of(stdin or UNKNOWN)))
                arguments.append(Argument(label, _unknown(words_of(outputs[-1]))))
            else:
                arguments.append(Argument(label, None if value is None else self._value(value)))
        values = [word for argument in arguments for word in argument.words or ()]
        words = [word for argument in arguments for word in _as_native(argument)]
        if name in ("curl", "wget") and any(
            re.match(r"(?i)ur|outf|meth|body|inf|useb", a.name or "") for a in arguments
        ):
            # Windows PowerShell has these two as aliases.
            name = "invoke-webrequest"
        if name in ("more", "sort", "diff") and stdin is None:
            # These open the files that they are given: `more` everywhere, the others outside Windows.
            return run_native(shell, [program, *words], stdin, text)
        if name in CMDLETS:
            return run_cmdlet(shell, name, arguments, stdin, text)
        if name in ("invoke-expression", "iex"):
            return run_powershell(shell, joined(values or words_of(stdin or UNKNOWN), "\n"), text)
        if name in _PRINTING:
            printed = tuple(values) or words_of(stdin or SILENT)
            run_twin(shell, "echo", printed, None, text)
            return _stream(printed) if len(arguments) < 2 else _stream(_unknown(printed))
        if name in _COMPUTING | _FILTERING | {"foreach-object", "foreach", "%", "new-object"}:
            return self._computed(name, arguments, outputs, stdin or UNKNOWN, text)
        if judge_effect(shell, name, words, stdin, text):
            return UNKNOWN
        if (
            name in _UNREAD
            or name in ("cd..", "cd\\", "cd~")
            or (re.fullmatch(r"[a-z]+-\w+", name) and name.partition("-")[0] in _VERBS)
        ):
            shell.cannot_see(text, f"runs {name}, a PowerShell command that no rule knows")
            look_inside(shell, _started(values) if name in ("start-process", "saps", "start") else values, text, name)
            return _stream(_unknown([*values, *words_of(stdin or UNKNOWN)]))
        if re.search(r"[\\/]scripts[\\/]activate(\.ps1)?$", name):
            return run_twin(shell, "source", [Word(as_path(program).text.rpartition("/")[0] + "/activate")], None, text)
        return run_native(shell, [program, *words], stdin, text)

    def _computed(self, name: str, arguments: list[Argument], blocks: list[Stream], stdin: Stream, text: str) -> Stream:
        """The output of a cmdlet that changes nothing itself. `blocks` is what its script blocks gave."""
        values = [word for argument in arguments for word in argument.words or ()]
        is_loop = name in ("foreach-object", "foreach", "%")
        if any(_SETS_A_VARIABLE.fullmatch(argument.name or "") for argument in arguments):
            self.shell.cannot_see(text, "sets variables that are only known at run time")
        elif (
            is_loop
            and len(values) > len(blocks)
            and not {word.text.lower() for word in values} <= _SAME_PATH | {"name", "line"}
        ):
            self.shell.cannot_see(text, "calls a member or script block that is only known at run time")
        elif name == "new-object" and joined(values[:1]).text.lower().removeprefix("system.") not in _TYPES:
            self.shell.cannot_see(text, "makes a .NET object that no rule knows")
        run_twin(self.shell, "true", [], None, text)
        if is_loop and blocks:
            return _together(blocks)
        picks = name.startswith("select") and any(not re.fullmatch(r"(?i)\d+|fullname", word.text) for word in values)
        if name in _FILTERING and not picks and not any((a.name or "").lower().startswith("in") for a in arguments):
            return replace(stdin.altered, paths=stdin.paths)
        return SILENT if name == "out-null" else _stream(_unknown([*values, *words_of(stdin)]))

    def _value(self, value: nodes.Value) -> Words:
        words = self._evaluated(value)
        if len(words) > _MOST_WORDS or sum(len(word.text) for word in words) > LONGEST:
            raise RecursionError("a value is too long")
        count(self.shell, size_of(words))
        return words

    def _evaluated(self, value: nodes.Value) -> Words:
        match value:
            case str():
                return (Word(value),)
            case nodes.Variable():
                return self._variable(value.name)
            case nodes.Joined():
                return (joined([joined(self._value(part)) for part in value.parts], ""),)
            case nodes.Group():
                return words_of(self.script(value.script))
            case nodes.Block():
                return _unknown(words_of(self._repeated(value.script, "$_", _unknown())))
            case nodes.Table():
                pairs = [(*self._value(key), *words_of(self._statement(entry))) for key, entry in value.entries]
                # As `Name: value`, the form in which a header is recognised. A table is never a path or a command.
                return tuple(replace(joined(pair, ": "), known=False) for pair in pairs) or _unknown()
            case nodes.TypeName():
                if value.name.removesuffix("[]") not in _TYPES:
                    self.shell.cannot_see(self.text, f"uses the .NET type {value.name}, which no rule knows")
                return _unknown()
            case nodes.Operation():
                return self._operation(value)
            case nodes.Member():
                return self._member(value)

    def _variable(self, name: str) -> Words:
        if name.startswith("env:"):
            return environment(self.shell, name[4:])
        if name in _CONSTANTS:
            return (Word(_CONSTANTS[name]),)
        if _key(name) in self.shell.variables:
            return self.shell.variables[_key(name)]
        if name in ("home", "pwd"):
            return environment(self.shell, name)
        if ":" in _key(name):
            # `${C:\file}` is that file's content.
            return words_of(run_cmdlet(self.shell, "get-content", [Argument(None, (Word(name),))], None, self.text))
        return (Word(f"${name}", known=False),)

    def _operation(self, operation: nodes.Operation) -> Words:
        values = list(map(self._value, operation.operands))
        words, operators = tuple(word for value in values for word in value), set(operation.operators)
        if operators == {","}:
            return words
        if operators == {"+"} and isinstance(operation.operands[0], str | nodes.Joined):
            return (joined(map(joined, values), ""),)
        if "splat" in operators:
            self.shell.cannot_see(self.text, "takes its parameters from a variable")
        if operators & {"++", "unary ++", "unary --"}:
            self.shell.variables |= {
                _key(o.name): _unknown() for o in operation.operands if isinstance(o, nodes.Variable)
            }
        return (replace(_unknown(words)[0], secret=False),) if operators <= _TESTS else _unknown(words)

    def _member(self, member: nodes.Member) -> Words:
        kind = member.owner.name if isinstance(member.owner, nodes.TypeName) else ""
        arguments = [self._value(argument) for argument in member.arguments or ()]
        given = [word for argument in arguments for word in argument]
        if kind == "environment" and member.name == "getenvironmentvariable" and given and given[0].known:
            return environment(self.shell, given[0].text)
        if kind == "environment" and member.name == "getenvironmentvariables":
            return words_of(run_twin(self.shell, "printenv", [], None, self.text))
        twin = TABLES["dotnet"]["twins"].get(f"{kind} {member.name}") if arguments else None
        owner = () if twin and kind else self._value(member.owner)
        if twin:
            name, *switches = twin.split()
            parts = [switch[1:].partition(":") for switch in switches]
            bound = [Argument(label, (Word(setting),) if setting else None) for label, _, setting in parts]
            taken = 2 if CMDLETS[name]["does"] in ("write", "append", "copy", "move") else 1
            bound += [Argument(None, argument) for argument in arguments[:taken]]
            return words_of(run_cmdlet(self.shell, name, bound, None, self.text))
        if member.arguments is None:
            return owner if member.name in _SAME_PATH else _unknown(owner)
        # A file has a `Replace` too, which overwrites another.
        is_plain = member.name in _METHODS and not (member.name == "replace" and joined(owner).found)
        if not kind and not is_plain:
            self.shell.cannot_see(self.text, f"calls the method {member.name}, which no rule knows")
        return _unknown([*owner, *given])


def _started(values: list[Word]) -> list[Word]:
    """The words of the command line that Start-Process joins its values into."""
    return [replace(word, text=part.removesuffix(".exe")) for word in values for part in word.text.split()]


def _as_native(argument: Argument) -> Words:
    if argument.name is None:
        return argument.words or ()
    if argument.words is None:
        return (Word(f"-{argument.name}"),)
    return (joined([Word(f"-{argument.name}:"), joined(argument.words, ",")], ""),)
