"""Goes through a line of cmd or a batch file, without running anything."""

import re
from dataclasses import replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.scripts import run_downloaded, write_file
from resolver.assess.shell.state import SILENT, UNKNOWN, Shell, Stream
from resolver.assess.shell.windows.cmdlets import Argument, run_cmdlet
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
from resolver.assess.shell.windows.syntax import LONGEST
from resolver.assess.shell.words import joined

_TOKEN = re.compile(r'\d?>&\d|\d?>>?|<|&&?|\|\|?|\n|[()]|(?:"[^"\n]*"?|\^.|[^\s"&|<>()])+', re.DOTALL)
_JOINTS = ("&", "&&", "||", "|", "\n", "(", ")")
_COMMENT = re.compile(r"(?im)^[ \t@]*(?:rem[ \t]|::).*")
_VARIABLE = re.compile(r"%(\w+)%")
_SWITCHES = re.compile(r"(/-?[A-Za-z](:?-?[a-z]{1,2})?(?<!/tmp)(?<!/etc))+")
_CMDLETS = {
    **dict.fromkeys(("del", "erase", "rd", "rmdir"), "remove-item"),
    **dict.fromkeys(("cd", "chdir", "pushd"), "set-location"),
    **dict.fromkeys(("md", "mkdir"), "mkdir"),
    **dict.fromkeys(("ren", "rename"), "rename-item"),
    "copy": "copy-item",
    "move": "move-item",
    "type": "get-content",
    "dir": "get-childitem",
    "popd": "pop-location",
}
_INERT = frozenset({"cls", "ver", "title", "pause", "exit", "setlocal", "endlocal", "chcp", "rem"})
_UNREAD = frozenset({"if", "else", "for", "goto", "start", "mklink", "assoc", "ftype", "path", "doskey"})


def run_cmd(shell: Shell, source: Word, text: str, stdin: Stream | None = None) -> Stream:
    """Assesses text as cmd's commands."""
    if source.fetched:
        return run_downloaded(shell, text)
    if len(source.text) > LONGEST:
        shell.cannot_see(text[:200], f"is cmd of over {LONGEST:,} characters, which is too long to read", 0.7)
        return UNKNOWN
    if not source.known:
        shell.cannot_see(text, "runs commands that are only known at run time", 0.7)
    output, tokens = UNKNOWN, list[str]()
    for line in _COMMENT.sub("", source.text).replace("\r", "").replace("^\n", "").split("\n"):
        # A line's variables are expanded before any of it runs.
        start, found = shell.fork(), _TOKEN.findall(line)
        count(shell, len(line) + len(shell.variables) + WORD_SIZE * len(found))
        for token in [*found, "\n"]:
            if token not in _JOINTS:
                tokens.append(token)
                continue
            if token in "()":
                shell.cannot_see(text, "groups commands in cmd, which is not followed")
            if tokens:
                output = _redirected(shell, start, tokens, stdin)
            if token == "||" and shell.scope.cwd != start.scope.cwd:
                shell.scope = replace(shell.scope, cwd=None)
            stdin, tokens = output if token == "|" else None, []
    return output


def _word(shell: Shell, token: str) -> Word:
    bare = re.sub(r'"([^"]*)"?|\^(.)', lambda found: found[1] or found[2] or "", token)
    parts = [joined(environment(shell, p)) if at % 2 else Word(p) for at, p in enumerate(_VARIABLE.split(bare))]
    count(shell, size_of(parts[1::2]))
    word = joined(parts, "")
    # Substrings, arguments and delayed expansion are not followed, nor a value that would be read as more commands.
    is_unclear = re.search(r"%[~*\d]|%\w+:|%%|!\w+!", bare) or any(re.search(r"[&|<>]", p.text) for p in parts[1::2])
    splits = '"' not in token and any(" " in part.text for part in parts[1::2])
    return replace(word, known=False) if is_unclear or splits else word


def _redirected(shell: Shell, start: Shell, tokens: list[str], stdin: Stream | None) -> Stream:
    text, waiting, words, targets = " ".join(tokens), iter(tokens), [], []
    for token in waiting:
        if token == "<":
            stdin = run_twin(shell, "cat", [as_path(_word(start, next(waiting, "")))], None, text)
        elif re.fullmatch(r"\d?>>?", token):
            targets.append((token, as_path(_word(start, next(waiting, "")))))
        elif not re.fullmatch(r"\d?>&\d", token):
            words.append(_word(start, token))
    output = _command(shell, words, stdin, text) if words else SILENT
    for operator, path in targets:
        if path.text.lower() != "nul":
            write_file(shell, path, UNKNOWN if operator[0] == "2" else output, text, append=">>" in operator)
    return output


def _command(shell: Shell, words: list[Word], stdin: Stream | None, text: str) -> Stream:
    first, *rest = words
    # A built-in command needs no space after it: `rd/s/q`, `cd..`, `echo.`
    found = re.fullmatch(r"@*([A-Za-z]+)(/.*|\\.*|\.+|[,;=].*|)", first.text)
    name = found[1].lower() if found and first.known else ""
    if found and found[2] and name in _CMDLETS:
        rest.insert(0, Word(found[2]))
    if name in _CMDLETS:
        return _built_in(shell, _CMDLETS[name], rest, text)
    if name == "echo":
        return run_twin(shell, "echo", rest, None, text)
    if name in _INERT and name == first.text.lstrip("@").lower():
        return run_twin(shell, "true", [], None, text)
    if name == "call" and rest:
        return _command(shell, rest, stdin, text)
    if name == "set":
        variable, assigns, value = joined(rest).text.partition("=")
        if not assigns:
            return run_twin(shell, "printenv", [], None, text)
        if re.fullmatch(r"\w+", variable):
            set_environment(shell, variable, replace(joined(rest), text=value))
            return SILENT
    if name == "if" and (test := re.match(r"(?i)(not )?exist ", joined(rest).text)):
        body = rest[3 if test[1] else 2 :]
        if body and body[0].text.lower() not in ("cd", "chdir", "pushd", "set"):
            return _command(shell, body, stdin, text)
    if name in _UNREAD or name == "set" or re.fullmatch(r"[A-Za-z]:", first.text):
        shell.cannot_see(text, f"uses cmd's `{name or first.text}`, which is not followed")
        return UNKNOWN
    return run_native(shell, [replace(first, text=first.text.lstrip("@")), *rest], stdin, text)


def _built_in(shell: Shell, cmdlet: str, words: list[Word], text: str) -> Stream:
    switches = dict.fromkeys(word for word in words if _SWITCHES.fullmatch(word.text))
    paths = [word for word in words if word not in switches]
    # Outside quotes these separate names too, and by now the quotes are gone.
    paths = [replace(word, text=part) for word in paths for part in re.split(r"[,;=+]", word.text) if part]
    if cmdlet == "set-location" and not paths:
        return run_twin(shell, "pwd", [], None, text)
    if cmdlet == "set-location":
        paths = [joined(paths)]
    last = [paths.pop()] if cmdlet in ("copy-item", "move-item", "rename-item") and len(paths) > 1 else []
    arguments = [Argument(None, tuple(group)) for group in (paths, last) if group]
    # `del FOLDER` empties the folder.
    is_folder = any(not re.search(r"[^.\\/]\.[\w*]+$", path.text) for path in paths)
    if cmdlet == "remove-item" and (is_folder or "/s" in joined(switches).text.lower()):
        arguments.append(Argument("recurse", None))
    return run_cmdlet(shell, cmdlet, arguments, None, text)
