"""Text tools that take a program or a pattern before their files."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from resolver.assess.embedded import embedded_actions
from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.ruled import everything_in, is_recursive
from resolver.assess.shell.scripts import commands_apart, run_source, source_on
from resolver.assess.shell.state import Stream
from resolver.assess.shell.step import MatchedCommand

_SED_ADDRESS = re.compile(
    r"(?:[\s;{}!,$\d~+]|/(?:\\.|\[[^]\n]*\]|[^/\\])*/[IM]*|\\(.)(?:\\.|(?!\1).)*\1[IM]*)*+", re.DOTALL
)
_SED_REPLACE = re.compile(r"[sy](.)(?:\\.|(?!\1)[^\\])*+\1(?:\\.|(?!\1)[^\\])*+\1([gpiImMe\d]*)", re.DOTALL)
# What `s` puts in, and the text of `a`, `i` and `c`.
_SED_WRITTEN = re.compile(r"s([/|#,@!:])(?:\\.|(?!\1)[^\\])*+\1((?:\\.|(?!\1)[^\\])++)\1|(?:^|[\d$/])[aic][\\ ]\s*(.+)")
_SED_TEXT = re.compile(r"(?:\\.|[^\n\\])*+", re.DOTALL)
_AWK_LITERAL = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\w)\]])/(?:\\.|[^/\\\n])+/')
_AWK_RUNS = re.compile(r"\bsystem\s*\(|(?<!\|)\|(?!\|)|@(load|include)")
_AWK_WRITES = re.compile(r'\bprintf?\b(?:[^;{}()>]|\([^;{}]*?\))*>>?\s*(?:"(\d+)"(?=\s*(?:[;}\n]|$)))?')
_AWK_READS = re.compile(r'\bgetline\b[^;{}<]*<\s*(?:"(\d+)")?')


def _program_and_files(step: MatchedCommand, inline: str) -> tuple[list[Word], list[Word]]:
    arguments = step.arguments
    files = arguments.values("-f|--file")
    step.shell.touch("read", files, step.text)
    programs = arguments.values(inline) + [source_on(step.shell, Stream(file=file)) for file in files]
    operands = [word for word in arguments.operands if word.text]
    return (programs, operands) if programs else (operands[:1], operands[1:])


def _filtered(step: MatchedCommand, files: list[Word]) -> Stream:
    fetched = bool(step.shell.reading.written) and any(step.shell.content_of(file).fetched for file in files)
    output = step.passed_on
    return replace(output, fetched=output.fetched or fetched, local=output.local or bool(files))


def _sed_effects(script: str) -> Iterator[tuple[str, str]]:
    """The commands in a sed script that reach beyond its input, each with its argument."""
    at = 0
    while (address := _SED_ADDRESS.match(script, at)) and (at := address.end()) < len(script):
        letter = script[at]
        if letter in "sy":
            if not (found := _SED_REPLACE.match(script, at)):
                return
            at = found.end()
            if "e" in found[2]:
                yield "e", ""
        elif letter in "aic#rRwWe":
            rest = _SED_TEXT.match(script, at + 1)
            assert rest
            at = rest.end()
            if letter in "rRwWe":
                yield letter.lower(), rest[0].strip()
        elif letter in ":btT":
            at += len(re.split(r"[;\n]", script[at:], maxsplit=1)[0])
        elif letter in "pPdDnNgGhHxlqQz=F":
            at += 1
        else:
            # sed refuses a script with an unknown command before it runs any of it.
            return


def sed(step: MatchedCommand) -> Stream:
    shell = step.shell
    scripts, files = _program_and_files(step, "-e|--expression")
    if any(script.fetched or (not script.known and not re.match(r"[\d/s]|\$.*p$", script.text)) for script in scripts):
        shell.cannot_see(step.text, "runs a sed script that is only known at run time", 0.4)
    for letter, argument in _sed_effects("\n".join(script.text for script in scripts)):
        if letter == "e":
            run_source(shell.fork(), Word(argument, known=bool(argument)), step.text)
        else:
            shell.touch("read" if letter == "r" else "write", [Word(argument)], step.text)
    in_place = step.arguments.find("-i|-I|--in-place", abbreviated=True)
    shell.touch("write" if in_place else "read", files, step.text)
    for found in (found for script in scripts if in_place for found in _SED_WRITTEN.finditer(script.text)):
        added = re.sub(r"\\([/&|#])", r"\1", found[2] or found[3]).replace("\\n", "\n").replace("\\t", "\t")
        for file in files:
            # Without quotes of its own, text in a JSON file lands inside a string.
            body = json.dumps(added) if file.text.endswith(".json") and '"' not in added else added
            shell.add_all(embedded_actions(file.text, body, shell.scope, partial(commands_apart, shell)))
    step.add()
    return _filtered(step, files)


def awk(step: MatchedCommand) -> Stream:
    shell = step.shell
    programs, operands = _program_and_files(step, "-e|--source")
    files = [word for word in operands if not re.match(r"\w+=", word.text)]
    for program in programs:
        if not program.known:
            shell.cannot_see(step.text, "runs an awk program that is only known at run time", 0.5)
        _awk_effects(step, program.text)
    shell.touch("write" if step.arguments.has("-i=inplace") else "read", files, step.text)
    step.add()
    return _filtered(step, files)


def _awk_effects(step: MatchedCommand, program: str) -> None:
    literals: list[str] = []

    def numbered(found: re.Match[str]) -> str:
        literals.append(found[0][1:-1])
        return f'"{len(literals) - 1}"'

    def literal(number: str | None) -> Word:
        return Word(literals[int(number)]) if number and int(number) < len(literals) else Word("$NAME", known=False)

    code = _AWK_LITERAL.sub(numbered, program)
    if _AWK_RUNS.search(code):
        step.shell.cannot_see(step.text, "runs commands from an awk program")
        for before, after in re.findall(r'(?:system\s*\(|\|)\s*"(\d+)"|"(\d+)"\s*\|', code):
            step.shell.fork().run_text(literal(before or after).text)
    if re.search(r"\bARGV\[[^]]*\]\s*=(?!=)", code):
        step.shell.cannot_see(step.text, "chooses its files inside an awk program", 0.5)
    if "ENVIRON" in code:
        step.shell.run_words([Word("printenv"), *map(Word, literals)], None, step.text)
    step.shell.touch("write", [literal(found[1]) for found in _AWK_WRITES.finditer(code)], step.text)
    step.shell.touch("read", [literal(found[1]) for found in _AWK_READS.finditer(code)], step.text)


def search(step: MatchedCommand) -> Stream:
    """`grep` and its like. The pattern is only data."""
    arguments, shell = step.arguments, step.shell
    has_pattern = arguments.has("-e|--regexp|-f|--file|--files|--type-list")
    files = arguments.operands[0 if has_pattern else 1 :]
    recursive = is_recursive(step)
    if not files and recursive and (step.stdin is None or step.call.program == "grep"):
        files = [Word(".")]
    names = [word.text for word in arguments.values("--include|-g|--glob") if not word.text.startswith("!")]
    narrowed = [everything_in(file, name) for file in files for name in names]
    shell.touch("read", [*files, *narrowed, *arguments.values("-f|--file")], step.text, recursive=recursive)
    for command in arguments.values("--pre|--pager|--hostname-bin"):
        run_source(shell.fork(), command, step.text)
    step.add()
    output = _filtered(step, files)
    if arguments.has("-l|-L|--files-with-matches|--files-without-match|--files"):
        return replace(output, paths=tuple(narrowed or (w if w.found else everything_in(w) for w in files if w.known)))
    keeps_lines = step.stdin and not files and not arguments.has("-o|--only-matching|-n|-c|-r|--replace")
    return replace(output, paths=step.stdin.paths) if step.stdin and keeps_lines else output
