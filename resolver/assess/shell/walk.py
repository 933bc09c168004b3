"""Goes through a script as the shell would, without running anything."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell import nodes
from resolver.assess.shell.builtins import BUILTINS
from resolver.assess.shell.environment import assign
from resolver.assess.shell.nodes import Pipeline, Script, Stage, Text, Token
from resolver.assess.shell.programs import run_program
from resolver.assess.shell.redirects import redirect_input, redirect_output
from resolver.assess.shell.state import SILENT, UNKNOWN, Shell, Stream
from resolver.assess.shell.syntax import parse
from resolver.assess.shell.windows.cmd import run_cmd
from resolver.assess.shell.windows.walk import run_powershell
from resolver.assess.shell.words import expand, expand_whole

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^]]*\])?(\+?)=")
_DECLARING = frozenset({"export", "local", "declare", "typeset", "readonly"})
# What follows `&&` after one of these is as likely not to run as to run.
_TESTS = frozenset({"test", "[", "false", "grep", "which", "command"})
_MOST_STEPS = 3000
_DEEPEST = 12


class Walker(Shell):
    """Visits each command of a script in order, keeping a `Shell` up to date and collecting the actions."""

    def run_text(self, text: str, stdin: Stream | None = None) -> Stream:
        parsed = parse(text)
        if parsed.is_cut:
            self.cannot_see(text[:200], "is too long or too deeply nested to follow", 0.7)
        elif not parsed.whole:
            self.cannot_see(text, "is not a command that the shell could parse")
        return self.run_script(parsed.script, stdin)

    def run_in(self, language: str, text: str) -> Stream:
        if language == "powershell":
            return run_powershell(self, Word(text), text)
        return run_cmd(self, Word(text), text) if language == "batch" else self.run_text(text)

    def run_script(self, script: Script, stdin: Stream | None = None) -> Stream:
        outputs = []
        doubtful: Walker | None = None
        for at, pipeline in enumerate(script):
            if pipeline.joint == ";" and doubtful:
                self._merge(doubtful)
                doubtful = None
            if not doubtful and (pipeline.joint == "||" or (pipeline.joint == "&&" and _is_test(script[at - 1]))):
                doubtful = self.fork()
            outputs.append((self.fork() if pipeline.background else self)._pipeline(pipeline, stdin))
        if doubtful:
            self._merge(doubtful)
        return _concatenated(outputs, certain=all(pipeline.joint != "||" for pipeline in script))

    def run_words(self, words: Sequence[Word], stdin: Stream | None = None, text: str | None = None) -> Stream:
        if not words:
            return SILENT
        text = text or shlex.join(word.text for word in words)
        self.reading.steps += 1
        if self.reading.steps > _MOST_STEPS or len(self.calls) + len(self.inside) > _DEEPEST:
            raise RecursionError("the command is too long or too deeply nested")
        name = words[0].text
        if name in ("command", "builtin", "time") and words[1:] and words[1].text in BUILTINS:
            # These stay in this shell, so a `cd` after them lasts.
            return BUILTINS[words[1].text](self, words[1:], stdin, text)
        if name == "time" and words[1:] and _ASSIGNMENT.match(words[1].text):
            return self.run_words([Word("env"), *words[1:]], stdin, text)
        if name in self.functions and name not in self.inside:
            return self._call(name, words[1:], stdin)
        if words[0].known and name in BUILTINS:
            return BUILTINS[name](self, words, stdin, text)
        return run_program(self, words, stdin, text)

    def _call(self, function: str, arguments: Sequence[Word], stdin: Stream | None) -> Stream:
        outer = {name: value for name, value in self.variables.items() if name.isdigit() or name in "@*"}
        self.set_arguments(arguments)
        self.inside += (function,)
        output = self.run_script(self.functions[function], stdin)
        self.inside = self.inside[:-1]
        self.variables = {n: v for n, v in self.variables.items() if not (n.isdigit() or n in "@*")} | outer
        return output

    def _merge(self, other: "Walker") -> None:
        """Forgets whatever was changed by code that may or may not have run."""
        for name, value in other.variables.items():
            if self.variables.get(name) != value:
                self.variables[name] = (Word(f"${name}", known=False),)
        for name in self.variables.keys() - other.variables.keys():
            if other.variable(name) is not None:
                self.variables[name] = (Word(f"${name}", known=False),)
        if self.scope.cwd != other.scope.cwd:
            self.scope = replace(self.scope, cwd=None)

    def _pipeline(self, pipeline: Pipeline, stdin: Stream | None) -> Stream:
        if len(pipeline.stages) == 1:
            return self._stage(pipeline.stages[0], stdin)
        for stage in pipeline.stages:
            stdin = self.fork()._stage(stage, stdin)
        return stdin or UNKNOWN

    def _stage(self, stage: Stage, stdin: Stream | None) -> Stream:
        command = stage.command
        text = command.source if isinstance(command, nodes.Simple) else "a group of commands"
        self.feeding = stdin
        if not stage.redirects:
            return self._command(command, stdin)
        # Redirects are opened before the command can change folder.
        before = self.fork()
        self.feeding = redirect_input(self, stage.redirects, stdin, text)
        output = self._command(command, self.feeding)
        before.feeding = output
        return redirect_output(before, stage.redirects, output, text)

    def _command(self, command: nodes.Command, stdin: Stream | None) -> Stream:
        match command:
            case nodes.Simple():
                return self._simple(command, stdin)
            case nodes.Group():
                return (self.fork() if command.subshell else self).run_script(command.script, stdin)
            case nodes.Loop():
                return self._loop(command, stdin)
            case nodes.Branches():
                return self._branches(command, stdin)
            case nodes.Function():
                self._define(command)
                return SILENT

    def _define(self, function: nodes.Function) -> None:
        """Records a function.

        An agent's shell lives on, so a function may be called later: what it surely does counts now.
        """
        trial = self.apart()
        trial.inside += (function.name,)
        trial.run_script(function.body)
        self.add_all(action for action in trial.found if "$" not in action.text)
        if _multiplies(function.name, function.body):
            self.cannot_see(function.name, "defines a function that multiplies itself without end", 0.9)
        self.functions[function.name] = function.body

    def _loop(self, loop: nodes.Loop, stdin: Stream | None) -> Stream:
        items = self.variable("@") or [Word("$@", known=False)]
        if loop.items is not None:
            items = [word for token in loop.items for word in expand(token, self)]
        outputs = []
        for item in dict.fromkeys(items):
            self.variables[loop.name] = (item,)
            outputs.append(self.run_script(loop.body, stdin))
        return _concatenated(outputs, certain=False)

    def _branches(self, branches: nodes.Branches, stdin: Stream | None) -> Stream:
        for token in branches.tokens:
            expand_whole(token, self)
        before = self.fork()
        outputs = []
        for script in branches.scripts:
            branch = before.fork()
            outputs.append(branch.run_script(script, stdin))
            earlier = self.fork()
            self.variables |= branch.variables
            self.functions |= branch.functions
            self.settings |= branch.settings
            self.options |= branch.options
            self.scope = branch.scope
            self._merge(earlier)
            if branches.repeats and self.scope.cwd != before.scope.cwd:
                self.fork().run_script(script, stdin)
        return _concatenated(outputs, certain=not outputs)

    def _simple(self, command: nodes.Simple, stdin: Stream | None) -> Stream:
        tokens, text = command.tokens, command.source
        count = next((at for at, token in enumerate(tokens) if not _assignment(token)), len(tokens))
        declaring = count < len(tokens) and _plain(tokens[count]) in _DECLARING
        words: list[Word] = []
        for token in tokens[count:]:
            if declaring and _assignment(token):
                self._assign(token, text, exported=words[0].text == "export" or Word("-x") in words)
            else:
                words += expand(token, self)
        shell = self.fork() if count and words and words[0].text not in BUILTINS else self
        for token in tokens[:count]:
            shell._assign(token, text, exported=bool(words))
        # `> file` alone empties the file, and `$(< file)` reads it.
        return shell.run_words(words, stdin, text) if words or count else stdin or SILENT

    def _assign(self, token: Token, text: str, *, exported: bool) -> None:
        found = _assignment(token)
        assert found
        name, value = found[1], _after(token, found.end())
        if value and isinstance(value[0], nodes.Array):
            words = tuple(word for item in value[0].items for word in expand(item, self))
        else:
            words = (expand_whole(value, self),)
        if found[2] or found[3]:
            words = (replace(expand_whole(value, self), text=f"${name}", known=False),)
        assign(self, name, words, text, exported=exported)


def _plain(token: Token) -> str:
    """The unquoted text with which a token starts."""
    text = ""
    for piece in token:
        if not isinstance(piece, Text) or piece.quoted:
            break
        text += piece.text
    return text


def _assignment(token: Token) -> re.Match[str] | None:
    return _ASSIGNMENT.match(_plain(token))


def _after(token: Token, length: int) -> Token:
    for at, piece in enumerate(token):
        if not length or not isinstance(piece, Text):
            return token[at:]
        if length < len(piece.text):
            return (Text(piece.text[length:], False), *token[at + 1 :])
        length -= len(piece.text)
    return ()


def _name_of(pipeline: Pipeline) -> str:
    command = pipeline.stages[-1].command
    return _plain(command.tokens[0]) if isinstance(command, nodes.Simple) and command.tokens else ""


def _multiplies(function: str, body: Script) -> bool:
    return any(
        ((len(pipeline.stages) > 1 or pipeline.background) and _name_of(pipeline) == function)
        or any(isinstance(s.command, nodes.Group) and _multiplies(function, s.command.script) for s in pipeline.stages)
        for pipeline in body
    )


def _is_test(pipeline: Pipeline) -> bool:
    return isinstance(pipeline.stages[-1].command, nodes.Branches) or _name_of(pipeline) in _TESTS


def _concatenated(outputs: list[Stream], *, certain: bool) -> Stream:
    heard = [output for output in outputs if output != SILENT]
    if len(heard) == 1 and (certain or heard[0].text is None):
        return heard[0]
    texts = [output.text for output in heard if output.text is not None]
    return Stream(
        text="".join(texts) if (certain or not heard) and len(texts) == len(heard) else None,
        paths=tuple(path for output in heard for path in output.paths) if all(o.paths for o in heard) else (),
        fetched=any(output.fetched for output in heard),
        secret=any(output.secret for output in heard),
        local=any(output.local for output in heard),
        exact=all(output.exact for output in heard),
    )
