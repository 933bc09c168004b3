"""Wrappers that build their inner command."""

import re
from dataclasses import replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.rulebook.book import built_in
from resolver.assess.shell.environment import assign
from resolver.assess.shell.readers.find import substituted
from resolver.assess.shell.ruled import apply_rule
from resolver.assess.shell.scripts import run_downloaded, run_source, source_on
from resolver.assess.shell.shapes import shown
from resolver.assess.shell.state import UNKNOWN, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.assess.shell.words import joined
from resolver.types.action import Action

_MOST_ITEMS = 20
# `parallel` fills these with an item's folder, its stem, one of several items, or what some Perl makes of it.
_PART_OF_ITEM = re.compile(r"\{(\d*[/.]+|\d+|=.*=)\}")


def env(step: MatchedCommand) -> Stream:
    """`env` and `sudo` take assignments before the command."""
    shell, words = step.shell.fork(), list(step.match.inner)
    shell.elevated |= step.rule.elevates
    for unset in step.arguments.values("-u|--unset") if not step.rule.elevates else ():
        shell.forget_setting(unset.text)
    if step.arguments.has("-i|--ignore-environment"):
        shell.settings, shell.options = {}, {}
    while words and (words[0].text == "-" or re.match(r"\w+=", words[0].text)):
        name, _, value = words[0].text.partition("=")
        assign(shell, name, (replace(words.pop(0), text=value),), step.text, exported=True)
    if split := step.arguments.values("-S|--split-string"):
        return run_source(shell, joined([*split, *words]), step.text, stdin=step.stdin)
    if step.rule.elevates and step.arguments.has("-e|--edit"):
        words.insert(0, Word("sudoedit"))
    if words:
        return shell.run_words(words, step.stdin)
    if step.rule.elevates:
        return apply_rule(step)
    return shell.run_words([Word("printenv")], step.stdin, step.text)


def _items(step: MatchedCommand) -> list[Word]:
    source = step.stdin or UNKNOWN
    files = step.arguments.values("-a|--arg-file")
    step.shell.touch("read", files, step.text)
    if source.paths and not files:
        return list(source.paths)
    if source.text is not None and source.exact and not files and 0 < len(source.text.split()) <= _MOST_ITEMS:
        return [Word(item.strip("'\"")) for item in source.text.split()]
    return [Word("$INPUT", known=False, fetched=source.fetched, secret=source.secret, local=source.local)]


def xargs(step: MatchedCommand) -> Stream:
    """`xargs` and `parallel` add what they are fed to the command."""
    words, items = list(step.match.inner), _items(step)
    is_parallel = step.call.program == "parallel"
    if is_parallel and (step.arguments.has("-S|--ssh*|--slf") or Word("::::") in words):
        step.shell.cannot_see(step.text, "runs jobs on other machines, or with arguments from a file", 0.7)
    if is_parallel and not words:
        return run_source(step.shell.fork(), source_on(step.shell, step.stdin or UNKNOWN), step.text)
    words = words or [Word("echo")]
    if Word(":::") in words:
        start = words.index(Word(":::"))
        words, items = words[:start], [word for word in words[start:] if word.text != ":::"]
    if is_parallel and any(_PART_OF_ITEM.search(word.text) for word in words):
        words = [replace(word, text=_PART_OF_ITEM.sub("{}", word.text)) for word in words]
        items = [Word("$INPUT", known=False)]
    marks = [word.text for word in step.arguments.values("-I|-J|--replace")]
    if step.arguments.has("-i|--replace") or (is_parallel and any("{}" in word.text for word in words)):
        marks.append("{}")
    commands = [substituted(words, marks[0], item) for item in items] if marks and marks[0] else [words + items]
    if is_parallel and not words:
        commands = [[item] for item in items]
    output = UNKNOWN
    for command in commands:
        if is_parallel and command and " " in command[0].text:
            output = run_source(step.shell.fork(), joined(command), step.text)
        else:
            output = step.shell.fork().run_words(command)
    step.add()
    return output if output.paths else output.altered


def package_runner(step: MatchedCommand) -> Stream:
    """`npx` and its like run a tool, and first install it if the project does not have it."""
    shell, words = step.shell, list(step.match.inner)
    packages = step.arguments.values("-p|--package|--from|--with|--spec")
    if any(re.search(r"://|^(github|git|gist):", word.text) for word in (*packages, *words[:1])):
        return run_downloaded(shell, step.text)
    for command in step.arguments.values("-c|--call"):
        run_source(shell.fork(), command, step.text)
    if words:
        name = re.sub(r"(?<=.)(@|==)[^/]*$", "", words[0].text)
        book = built_in()
        is_script = name.startswith((".", "/")) or name.endswith(".py")
        if step.rule.category == "install" and not is_script and not book.knows(book.call(name, ())):
            packages.append(replace(words[0], text=name))
        words[0] = replace(words[0], text=name if is_script else name.replace("/", ":"))
    for package in packages:
        reason = f"may install and run the package {shown(package)}"
        shape = f"install and run {shown(package)}"
        shell.add(Action(step.text, shape, 0.45, "install", step.rule.id, reason, opaque=not package.known))
    if not words:
        step.add()
    return shell.fork().run_words(words, step.stdin)
