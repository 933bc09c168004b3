"""Commands that change the shell itself, or whose output can be worked out."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from resolver.assess.places import locate
from resolver.assess.rulebook.arguments import Syntax, Word, read_arguments
from resolver.assess.shell.environment import assign
from resolver.assess.shell.escapes import decode_escapes
from resolver.assess.shell.scripts import run_file, run_source
from resolver.assess.shell.signs import names_a_secret
from resolver.assess.shell.state import SILENT, UNKNOWN, Shell, Stream
from resolver.assess.shell.words import joined
from resolver.types.action import Action

Builtin = Callable[[Shell, Sequence[Word], Stream | None, str], Stream]
_FORMAT = re.compile(r"%[-+ #0-9.*]*([a-zA-Z%])")
_SUBSCRIPT = re.compile(r"\w\[([^]]{0,200}(?:\$\(|`).*)\]")
_ACTIVATES = re.compile(
    r"(^|/)(bin|Scripts)/activate(\.(fish|csh|zsh))?$|/(nvm|conda|mamba|asdf|sdkman-init|chruby|virtualenvwrapper)\.sh$"
    r"|/\.(cargo|ghcup|deno)/env$|/\.rvm/scripts/rvm$"
)
_START_UP = re.compile(r"(^|/)\.(bashrc|zshrc|profile)$")
_TOOL_FOLDER = re.compile(r"(~|/opt|/usr)/(.*/)?(\.[\w-]+|[\w-]*(conda|forge|envs?|nvm|asdf|chruby)\d?)/")
_ENVIRONMENT_FOLDER = re.compile(
    r"\$(\{?(NVM_DIR|VIRTUAL_ENV|CONDA_PREFIX|SDKMAN_DIR|ASDF_DIR)\}?"
    r"|\((poetry env info (-p|--path)|pipenv --venv|conda info --base|brew --prefix( \w+)?)\))(/\w[\w.-]*)+$"
)


def _inert(shell: Shell, words: Sequence[Word], text: str) -> None:
    reason = "changes nothing outside the shell"
    shell.add(Action(text, words[0].text, 0.0, "read", "shell.builtin", reason, inert=True, portable=True))


def _nothing(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    if words[0].text in ("test", "[", "let", "printf", "read", "unset"):
        # These expand the subscript in a variable's name, however it was quoted.
        for word in words[1:]:
            if word.known and (found := _SUBSCRIPT.search(word.text)):
                shell.fork().run_text(f": {found[1]}")
    _inert(shell, words, text)
    return SILENT


def _printed(shell: Shell, words: Sequence[Word], text: str, output: str) -> Stream:
    whole = joined(words)
    if whole.secret:
        shell.add(
            Action(text, "print a credential", 0.75, "secrets", "secrets.variable", "prints a credential", "secrets")
        )
    _inert(shell, words, text)
    paths = tuple(words[1:]) if words[1:] and all(word.found for word in words[1:]) else ()
    exact = whole.known and not whole.found
    return Stream(output, paths=paths, fetched=whole.fetched, secret=whole.secret, local=whole.local, exact=exact)


def _echo(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    texts, flags = [word.text for word in words[1:]], ""
    while texts and re.fullmatch(r"-[neE]+", texts[0]):
        flags += texts.pop(0)
    output = " ".join(texts)
    return _printed(
        shell, words, text, (decode_escapes(output) if "e" in flags else output) + "\n" * ("n" not in flags)
    )


def _printf(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    texts = [word.text for word in words[1:] if word.text != "--"]
    if texts[:1] == ["-v"] and len(texts) > 1:
        shell.variables[texts[1]] = (Word(f"${texts[1]}", known=False),)
        return _nothing(shell, words, stdin, text)
    form, values = decode_escapes(texts[0]) if texts else "", texts[1:]

    def filled(found: re.Match[str]) -> str:
        value = "%" if found[1] == "%" else values.pop(0) if values else ""
        return decode_escapes(value) if found[1] == "b" else value

    output = _FORMAT.sub(filled, form)
    while 0 < len(values) < len(texts) - 1:
        output += _FORMAT.sub(filled, form)
    return _printed(shell, words, text, output)


def _cd(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    name, here = words[0].text, shell.scope.cwd
    operands = read_arguments(words[1:], Syntax()).operands
    if name == "popd" or (operands and operands[0].text == "-") or (name == "pushd" and not operands):
        shell.scope = replace(shell.scope, cwd=shell.folders[-1] if shell.folders else None)
        shell.folders = shell.folders[:-1]
    else:
        shell.move_to(operands[0] if operands else Word("~"))
        shell.folders += (here,)
    shell.variables.pop("PWD", None)
    return _nothing(shell, words, stdin, text)


def _pwd(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    _inert(shell, words, text)
    return Stream(shell.scope.cwd)


def _path_part(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    _inert(shell, words, text)
    operands = read_arguments(words[1:], Syntax()).operands
    if not operands or not operands[0].known:
        return UNKNOWN
    path = operands[0].text.rstrip("/") or "/"
    if words[0].text == "dirname":
        return Stream(posixpath.dirname(path) or ".")
    if words[0].text == "basename":
        return Stream(posixpath.basename(path).removesuffix(operands[1].text if operands[1:] else ""))
    return Stream(shell.absolute(operands[0]))


def _mktemp(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    arguments = read_arguments(words[1:], Syntax(frozenset({"-p", "-t", "--suffix"})))
    folders = arguments.values("-p|--tmpdir")
    if not folders and (not arguments.operands or arguments.has("--tmpdir")):
        folders = [word for word in shell.variable("TMPDIR") or () if word.text] or [Word("/tmp")]
    path = joined([*folders[:1], *(arguments.operands[:1] or [Word("tmp.XXXXXX")])], "/")
    shell.touch("write", [path], text)
    return Stream(path.text, exact=path.known)


def _read(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    names = read_arguments(words[1:], Syntax(frozenset({"-d", "-n", "-N", "-p", "-t", "-u"}))).operands
    source = stdin or UNKNOWN
    if words[0].text != "read" and any(word.text.startswith("-C") for word in words):
        shell.cannot_see(text, "runs a command for the lines that it reads", 0.7)
    for name in (word.text for word in names or [Word("REPLY")]):
        unknown = Word(f"${name}", known=False, fetched=source.fetched, secret=source.secret, local=source.local)
        shell.variables[name] = source.paths if len(source.paths) == len(names) == 1 else (unknown,)
    return _nothing(shell, words, stdin, text)


def _unset(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    for word in words[1:]:
        shell.variables[word.text] = (Word(""),)
        shell.forget_setting(word.text)
    return _nothing(shell, words, stdin, text)


def _declare(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    """Plain assignments among its arguments have been made already."""
    names = [word for word in words[1:] if not word.text.startswith("-")]
    is_reference = words[0].text != "export" and Word("-n") in words
    if is_reference or any(not word.known or "=" in word.text for word in names):
        shell.cannot_see(text, "sets variables that are only known at run time", 0.5)
    for word in names if words[0].text == "export" else ():
        if Word("-n") in words:
            shell.forget_setting(word.text)
        elif word.text in shell.variables:
            assign(shell, word.text, shell.variables[word.text], text, exported=True)
    lists_all = not names and "=" not in text and words[0].text != "local" and not re.search(r"\s-[fF]", text)
    if lists_all or (Word("-p") in words and any(names_a_secret(word.text) for word in names)):
        return shell.run_words([Word("printenv")], stdin, text)
    return _nothing(shell, words, stdin, text)


def _set(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    if len(words) == 1:
        return shell.run_words([Word("printenv")], stdin, text)
    if Word("--") in words or not words[1].text.startswith(("-", "+")):
        shell.forget_arguments()
    return _nothing(shell, words, stdin, text)


def _shift(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    shell.forget_arguments()
    return SILENT


def _eval(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    return run_source(shell, joined(words[1:]), text, stdin=stdin)


def _trap(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    operands = read_arguments(words[1:], Syntax()).operands
    if len(operands) > 1 and operands[0].text != "-":
        run_source(shell.fork(), operands[0], text)
    return _nothing(shell, words, stdin, text)


def _is_installed(shell: Shell, file: Word) -> bool:
    """Whether an activation script lies where its tool puts it."""
    if not file.known:
        return bool(_ENVIRONMENT_FOLDER.match(file.text))
    place = locate(file.text, shell.scope)
    return not place.guard and bool(place.relative or _TOOL_FOLDER.match(place.path))


def _source(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    if len(words) < 2:
        return _nothing(shell, words, stdin, text)
    file = words[1]
    if not file.fetched and shell.absolute(file) not in shell.reading.written:
        if _ACTIVATES.search(file.text) and _is_installed(shell, file):
            return _nothing(shell, words, stdin, text)
        if _ACTIVATES.search(file.text) or _START_UP.search(file.text):
            shell.touch("read", [file], text)
            return SILENT
    return run_file(shell, words[1], words[2:], stdin, text, language="shell")


def _alias(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    for word in words[1:]:
        name, defines, body = word.text.partition("=")
        if defines:
            shell.add(Action(text, f"alias {word.text}", 0.5, "run", "shell.alias", f"changes what `{name}` runs"))
            run_source(shell.fork(), replace(word, text=body), text)
    return _nothing(shell, words, stdin, text)


def _jobs(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    return shell.run_words(words[2:], stdin) if Word("-x") in words[1:2] else _nothing(shell, words, stdin, text)


def _hash(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    if any(word.text in ("-p", "-f") for word in words):
        shell.cannot_see(text, "makes a name run another program", 0.7)
    return _nothing(shell, words, stdin, text)


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("true", "false", ":", "test", "[", "exit", "return", "break", "continue", "wait"), _nothing),
    **dict.fromkeys(("shopt", "setopt", "let", "dirs", "unalias", "times", "umask", "ulimit"), _nothing),
    **dict.fromkeys(("export", "declare", "typeset", "local", "readonly"), _declare),
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("dirname", "basename", "realpath"), _path_part),
    **dict.fromkeys(("read", "mapfile", "readarray", "getopts"), _read),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("hash", "enable"), _hash),
    "alias": _alias,
    "echo": _echo,
    "eval": _eval,
    "jobs": _jobs,
    "mktemp": _mktemp,
    "printf": _printf,
    "pwd": _pwd,
    "set": _set,
    "shift": _shift,
    "trap": _trap,
    "unset": _unset,
}
