"""Shells and language interpreters: code in a flag, on standard input, or in a file."""

import re
from dataclasses import replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.rulebook.book import built_in
from resolver.assess.shell.scripts import is_launcher, run_code, run_file, run_launcher, run_source
from resolver.assess.shell.state import UNKNOWN, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.assess.shell.unknown import judge_unknown
from resolver.assess.shell.windows.launch import launch
from resolver.assess.shell.words import joined

_SUBSTITUTION = re.compile(r"(\s*(s|tr|y)([/|#!,])(\\.|(?!\3).)*\3(\\.|(?!\3).)*\3[gimsxr]*\s*;?)+", re.DOTALL)


def _run_rest(step: MatchedCommand, words: list[Word], language: str) -> Stream:
    if not words and step.stdin is None:
        step.add()
        return UNKNOWN
    file, *arguments = words or [Word("-")]
    if file.text == "-" and step.stdin and step.stdin.file and step.stdin.file.text != "/dev/fd/63":
        file = step.stdin.file
    if is_launcher(file):
        return run_launcher(step.shell, file, arguments, step.stdin, step.text, language)
    if re.search(r"(^|/)(node_modules/\.bin|vendor/bin)/[\w-]+$", file.text):
        return step.shell.run_words(words, step.stdin, step.text)
    return run_file(step.shell, file, arguments, step.stdin, step.text, language=language)


def shell(step: MatchedCommand) -> Stream:
    words = list(step.match.inner)
    if step.rule.language == "powershell":
        return launch(step.shell, step.call.program, step.call.words, step.stdin, step.text)
    if words and re.fullmatch(r"\+[A-Za-z]+", words[0].text):
        # `+x` turns an option off, and more flags may follow it.
        before = step.call.words[: len(step.call.words) - len(words)]
        rest = words[2:] if words[0].text.endswith(("o", "O")) else words[1:]
        return step.shell.run_words([Word(step.call.program), *before, *rest], step.stdin, step.text)
    for file in step.arguments.values("--rcfile|--init-file"):
        run_file(step.shell, file, (), None, step.text, language="shell")
    if step.arguments.has("-n") and not step.arguments.has("-c|-i"):
        step.shell.touch("read", words[:1], step.text)
        return UNKNOWN
    if step.arguments.has("-c|--command") and words:
        inner = step.shell.fork()
        if words[1:]:
            inner.variables["0"] = (words[1],)
        inner.set_arguments(words[2:])
        return run_source(inner, words[0], step.text, stdin=step.stdin)
    return _run_rest(step, [Word("-"), *words] if step.arguments.has("-s") else words, "shell")


def interpreter(step: MatchedCommand) -> Stream:
    rule, arguments, words = step.rule, step.arguments, list(step.match.inner)
    language = rule.language or step.call.program
    if language == "python" and (flags := arguments.find("-m|-c")):
        first = min(flags, key=lambda flag: flag.position)
        if first.name == "-m" and first.value:
            joined_up = step.call.words[first.position] != Word("-m") and first.value not in step.call.words
            return _run_module(step, first.value, list(step.call.words[first.position + (1 if joined_up else 2) :]))
    for module in step.pick(rule.keep):
        if "/" in module.text and not module.text.startswith("@") and not module.text.endswith(("/register", "/esm")):
            run_file(step.shell, module, (), None, step.text, language=language)
    sources = step.pick(rule.code)
    if not sources:
        return _run_rest(step, words, language)
    source = joined(sources, "\n")
    in_place = language in ("perl", "ruby") and arguments.has("-i")
    # The code is free to open whatever it is handed.
    paths = [word for word in words if in_place or re.search(r"[./]", word.text)]
    step.shell.touch("write" if in_place else "read", paths, step.text)
    if language == "perl" and source.known and _SUBSTITUTION.fullmatch(source.text) and "@{" not in source.text:
        step.add(replace(step.plain_action(), inert=True, score=0.0, reason="replaces text"))
    else:
        run_code(step.shell, language, source, step.text)
    if step.passed_on.fetched and re.search(r"\b(exec|eval)\b", source.text):
        run_source(step.shell, Word("", fetched=True), step.text)
    return replace(step.passed_on, local=True)


def _run_module(step: MatchedCommand, module: Word, words: list[Word]) -> Stream:
    book = built_in()
    for name in (f"python-m-{module.text}", module.text):
        if not module.known or book.knows(book.call(name, ())):
            return step.shell.run_words([replace(module, text=name), *words], step.stdin, step.text)
    judge_unknown(step.shell, f"python -m {module.text}", book.call("", words).arguments(), step.text, "run")
    return step.passed_on
