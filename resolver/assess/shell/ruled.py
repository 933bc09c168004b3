"""Turns a command into actions as its rule directs: the files it touches, what it sends and what it runs."""

import re
from dataclasses import replace
from typing import Any

from resolver.assess.files import Verb
from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.environment import note_variable
from resolver.assess.shell.scripts import run_code, run_source, source_on
from resolver.assess.shell.shapes import mention_secrets, shown, with_signs
from resolver.assess.shell.signs import is_production
from resolver.assess.shell.state import SILENT, Shell, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.assess.shell.words import joined
from resolver.assess.sql import sql_actions

_SELECTOR = re.compile(r"-\S+|\d(\.\.)?|last|.* or .*")
_CREATING: dict[str, Any] = {
    "shape": "create empty files or folders in the project",
    "score": 0.15,
    "rule": "files.create-empty",
    "reason": "creates an empty file or folder inside the project",
    "family": None,
}
# Where toolchains usually keep the packages that agents read. Each is outside the project, wherever it really is.
_USUAL_FOLDERS = {
    "go env GOMODCACHE": "~/go/pkg/mod",
    "go env GOPATH": "~/go",
    "go env GOROOT": "/usr/local/go",
    "rustc --print sysroot": "~/.rustup/toolchains/stable",
    "npm root -g": "/usr/local/lib/node_modules",
}


def apply_rule(step: MatchedCommand) -> Stream:
    rule = step.rule
    if rule.remote:
        step = _with_given_variables(step)
    paths = touch_paths(step)
    inner = _hand_over(step)
    unread = _query(step) if rule.sql or rule.sql_files else None
    if not (rule.transparent and (inner is not None or unread == [])):
        step.add(step.plain_action(*unread or ()), handled=paths)
    if not rule.inert and not rule.also and rule.category != "secrets":
        mention_secrets(step.shell, step.arguments, step.text, paths)
    return inner or output_of(step)


def _with_given_variables(step: MatchedCommand) -> MatchedCommand:
    """`docker run -e NAME=value` and its like set a variable for what they start."""
    shell = step.shell.fork()
    for word in step.arguments.values("-e=*=*|--env=*=*"):
        name, _, value = word.text.partition("=")
        note_variable(shell, name, replace(word, text=value))
    return replace(step, shell=shell)


def is_recursive(step: MatchedCommand) -> bool:
    recursive = step.rule.recursive
    return recursive if isinstance(recursive, bool) else step.arguments.has(recursive)


def touch_paths(step: MatchedCommand) -> list[Word]:
    rule, touched = step.rule, []
    by_verb: dict[Verb, tuple[str, ...]] = {"read": rule.reads, "write": rule.writes, "delete": rule.deletes}
    for verb, selectors in by_verb.items():
        words = [word for word in step.pick(selectors) if "://" not in word.text]
        step.shell.touch(verb, words, step.text, recursive=is_recursive(step))
        touched += words
        if rule.inert and verb == "read":
            _note_addresses(step, [word for word in step.pick(selectors) if word not in words])
        if verb == "write":
            for word in words:
                step.shell.note_written(word, Stream(fetched=rule.prints == "fetched" or step.passed_on.fetched))
    listed = step.pick(rule.lists)
    list_names(step.shell, listed, step.text)
    created = step.pick(rule.creates)
    for action in filter(None, (step.shell.file_action("write", word, step.text) for word in created)):
        # Approving an empty file or folder is no approval of what an edit would put in it.
        is_plain = action.rule == "files.edit"
        step.shell.add(replace(action, **_CREATING) if is_plain else action)
    return touched + listed + created


def _note_addresses(step: MatchedCommand, urls: list[Word]) -> None:
    """Some readers of files also take a URL, and then it is a request like any other."""
    for url in urls:
        if re.match(r"(https?|ftp|file)://", url.text):
            step.shell.fork().run_words([Word("curl"), url], None, step.text)


def list_names(shell: Shell, words: list[Word], text: str) -> None:
    """Seeing that a credentials file exists is not reading it."""
    for word in words:
        action = shell.file_action("read", word, text)
        if action and action.hard_rule:
            if not action.detail.startswith(("/", "~")):
                action = shell.file_action("read", Word("."), text)
            else:
                reason = f"lists {action.detail}, where credentials are kept"
                action = replace(action, shape=f"list {action.detail}", score=0.45, hard_rule=None, reason=reason)
        if action:
            shell.add(action)


def output_of(step: MatchedCommand) -> Stream:
    rule, stdin = step.rule, step.stdin
    if rule.prints == "activation":
        return SILENT
    words = [word.text for word in step.call.words[:3]]
    folder = _USUAL_FOLDERS.get(" ".join([step.call.program, *words]))
    if folder and not step.shell.scope.remote and step.shell.variables.keys().isdisjoint([*words, "GOPATH"]):
        return Stream(step.shell.absolute(Word(folder)))
    sources = step.pick((*rule.reads, *rule.lists))
    fetched = rule.prints == "fetched" or step.passed_on.fetched or any(word.fetched for word in step.call.words)
    if step.shell.reading.written and not fetched:
        fetched = any(step.shell.content_of(word).fetched for word in sources)
    output = replace(step.passed_on, fetched=fetched, local=step.passed_on.local or not fetched)
    if rule.prints == "paths":
        return replace(output, paths=tuple(everything_in(word) for word in sources if word.known))
    if rule.prints == "input" and len(sources) == 1 and sources[0].text != "-":
        return replace(output, file=sources[0])
    if stdin and all(word.text == "-" for word in sources):
        return stdin if rule.prints == "input" else replace(output, paths=stdin.paths if rule.prints == "lines" else ())
    return output


def everything_in(word: Word, pattern: str = "*") -> Word:
    is_file = re.search(r"[^/.]\.\w+$|\*$", word.text) and pattern == "*"
    return replace(word, text=word.text if is_file else f"{word.text.rstrip('/')}/{pattern}", found=True)


def _inner_shell(step: MatchedCommand) -> Shell:
    rule = step.rule
    shell = step.shell.fork()
    if rule.remote:
        names = step.pick([rule.remote]) if _SELECTOR.fullmatch(rule.remote) else [Word(rule.remote)]
        if not all(word.known for word in names):
            shell.cannot_see(step.text, "runs a command on a machine that is only known at run time")
        parts = [*map(shown, names), *step.kept()[0]]
        shell = shell.elsewhere(" ".join(dict.fromkeys(parts)) or step.call.program)
    shell.elevated |= rule.elevates
    return shell


def _text_for(step: MatchedCommand, selector: str) -> Word | None:
    if selector == step.rule.inner and step.match.inner:
        return joined(step.match.inner)
    if words := step.pick([selector]):
        return joined(words, ";\n" if selector.startswith("-") and selector != "--" else " ")
    return source_on(step.shell, step.stdin) if step.stdin and "stdin" in selector else None


def _texts(step: MatchedCommand, selectors: tuple[str, ...]) -> list[Word]:
    """Standard input is the program only when none is given in the arguments."""
    given = [word for selector in selectors if selector != "stdin" and (word := _text_for(step, selector))]
    return given or [word for selector in selectors if selector == "stdin" and (word := _text_for(step, selector))]


def _hand_over(step: MatchedCommand) -> Stream | None:
    """Assesses the command or code that this command runs, if there is one."""
    rule, output = step.rule, None
    if rule.runs and step.match.inner:
        words = step.match.inner
        # Some wrappers take the whole command as one argument.
        if len(words) == 1 and " " in words[0].text:
            output = run_source(_inner_shell(step), words[0], step.text, stdin=step.stdin)
        else:
            output = _inner_shell(step).run_words(words[1:] if words[0].text == "--" else words, step.stdin)
    elif rule.shell:
        for source in _texts(step, rule.shell):
            output = run_source(_inner_shell(step), source, step.text, stdin=step.stdin if step.match.inner else None)
    for source in _texts(step, rule.code):
        output = run_code(_inner_shell(step), rule.language or "", source, step.text)
    if output and rule.remote and rule.prints == "fetched":
        return Stream(fetched=True)
    return output


def _query(step: MatchedCommand) -> list[str] | None:
    """Assesses its SQL. Returns the files of it that could not be read, or None if it was given none."""
    shell, unread = step.shell, []
    files = step.pick(step.rule.sql_files)
    shell.touch("read", files, step.text)
    sources = _texts(step, tuple(selector for selector in step.rule.sql if selector != "stdin"))
    if not sources and not files and step.stdin and any("stdin" in selector for selector in step.rule.sql):
        files, sources = ([step.stdin.file], []) if step.stdin.file else ([], [source_on(shell, step.stdin)])
    for file in files:
        source = source_on(shell, Stream(file=file))
        if source.known or source.fetched:
            sources.append(source)
        else:
            unread.append(shown(file))
    database = with_signs(step.plain_action(), shell, replace(step.arguments, positions=[]), sources)
    for source in sources:
        if source.fetched:
            run_source(shell, source, step.text)
        elif not source.known or database.opaque:
            shell.cannot_see(step.text, "runs statements, or uses a database, only known at run time")
        actions = sql_actions(source.text, shell.scope, step.text, database.shape) if source.text else []
        shell.add_all(replace(a, score=max(a.score, 0.5)) if is_production(database.shape) else a for a in actions)
    return unread if sources or files else None
