"""The command lines of `powershell`, `pwsh` and `cmd`."""

import base64
import re
from collections.abc import Sequence
from dataclasses import replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.scripts import run_file, source_on
from resolver.assess.shell.state import UNKNOWN, Shell, Stream
from resolver.assess.shell.windows.cmd import run_cmd
from resolver.assess.shell.windows.natives import as_path
from resolver.assess.shell.windows.walk import run_powershell
from resolver.assess.shell.words import joined

# In the order in which an abbreviation is matched.
_OPTIONS = (
    "command", "file", "encodedcommand", "ec", "executionpolicy", "ep", "windowstyle", "workingdirectory", "wd",
    "outputformat", "inputformat", "noprofile", "nologo", "noninteractive", "noexit", "login", "sta", "mta",
)  # fmt: skip
_IGNORED_VALUES = ("executionpolicy", "ep", "windowstyle", "outputformat", "inputformat")


def launch(shell: Shell, program: str, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    inner = shell.fork()
    # A new process has the environment, but none of PowerShell's own variables.
    inner.variables = {name: value for name, value in inner.variables.items() if not name.startswith("$")}
    if program == "cmd":
        return _cmd(inner, list(words), stdin, text)
    return _powershell(inner, program, list(words), stdin, text)


def _fed(shell: Shell, stdin: Stream | None) -> Word:
    return source_on(shell, stdin or UNKNOWN)


def _cmd(shell: Shell, words: list[Word], stdin: Stream | None, text: str) -> Stream:
    # Git Bash needs the slash doubled.
    while words and re.fullmatch(r"(?i)//?([dsqau]|[evf]:o(n|ff))", words[0].text):
        words.pop(0)
    if not words or not (found := re.match(r"(?i)//?[ckr]", words[0].text)):
        return run_cmd(shell, _fed(shell, stdin), text)
    words = [word for word in (replace(words[0], text=words[0].text[found.end() :]), *words[1:]) if word.text]
    if len(words) > 1:
        words = [replace(w, text=f'"{w.text}"' if " " in w.text else re.sub(r"^//(?=\w$)", "/", w.text)) for w in words]
    return run_cmd(shell, joined(words), text, stdin)


def _powershell(shell: Shell, program: str, words: list[Word], stdin: Stream | None, text: str) -> Stream:
    mode = "command" if program == "powershell" else "file"
    while words and (found := re.fullmatch(r"(?:--?|/)([A-Za-z]+)", words[0].text)):
        option = next((name for name in _OPTIONS if name.startswith(found[1].lower())), None)
        words.pop(0)
        if option in ("command", "file"):
            mode = option
            break
        if option in ("encodedcommand", "ec"):
            return _encoded(shell, joined(words[:1]), stdin, text, is_last=len(words) == 1)
        if option in ("workingdirectory", "wd") and words:
            shell.move_to(as_path(words.pop(0)))
        elif option in _IGNORED_VALUES:
            del words[:1]
        elif option is None:
            shell.cannot_see(text, f"starts PowerShell with -{found[1]}, which no rule knows")
    if not words or words[0].text == "-":
        return run_powershell(shell, _fed(shell, stdin), text)
    if mode == "file":
        return run_file(shell, as_path(words[0]), words[1:], stdin, text, language="powershell")
    return run_powershell(shell, joined(words), text, stdin)


def _encoded(shell: Shell, word: Word, stdin: Stream | None, text: str, *, is_last: bool) -> Stream:
    try:
        source = replace(word, text=base64.b64decode(word.text, validate=True).decode("utf-16-le"))
    except ValueError:
        source = replace(word, text="", known=False)
    if not is_last:
        shell.cannot_see(text, "gives PowerShell more options after an encoded command")
    return run_powershell(shell, source, text, stdin)
