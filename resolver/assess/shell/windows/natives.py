"""What PowerShell and cmd share: paths, the environment, and starting a program."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.environment import assign
from resolver.assess.shell.signs import names_a_secret
from resolver.assess.shell.state import Shell, Stream
from resolver.assess.shell.words import joined

_IN_HOME = {
    "USERPROFILE": "",
    "HOME": "",
    "APPDATA": "/AppData/Roaming",
    "LOCALAPPDATA": "/AppData/Local",
    "TEMP": "/AppData/Local/Temp",
    "TMP": "/AppData/Local/Temp",
}
_ON_SYSTEM_DRIVE = {
    "SYSTEMDRIVE": "C:",
    "SYSTEMROOT": "C:/Windows",
    "WINDIR": "C:/Windows",
    "PROGRAMFILES": "C:/Program Files",
    "PROGRAMDATA": "C:/ProgramData",
}
_PATH = re.compile(r"(?:(?:[A-Za-z]:|\.\.?|~)[\\/]|/)[^\n|;\"']*|[\w.@*-]+[\\/][\w.@*\\/-]*")
# Windows' own programs, whose subcommands and switches ignore case.
_CASE_BLIND = frozenset({"reg", "robocopy", "xcopy", "cipher", "vssadmin", "wbadmin", "cmdkey", "schtasks", "taskkill"})
# A word counts for this many characters besides its own, so the limit also stands for 20,000 words.
WORD_SIZE = 50
_MOST_EXPANDED = 1_000_000


def size_of(words: Iterable[Word]) -> int:
    return sum(WORD_SIZE + len(word.text) for word in words)


def count(shell: Shell, size: int) -> None:
    """Called before the work is done. Loops and variables multiply, so the command's length does not bound it."""
    shell.reading.expanded += size
    if shell.reading.expanded > _MOST_EXPANDED:
        raise RecursionError("the command expands to too much")


def as_path(word: Word) -> Word:
    """The word with forward slashes. A share or device, which starts with two backslashes, stays as it is."""
    if re.match(r"[A-Za-z]:(?![\\/])", word.text):
        # `D:name` starts from wherever the shell last was on that drive.
        return replace(word, known=False)
    if word.text.startswith("\\\\"):
        return word
    return replace(word, text=re.sub(r"^(?=-)", "./", word.text.replace("\\", "/")))


def environment(shell: Shell, name: str) -> tuple[Word, ...]:
    name = name.upper()
    if name in shell.variables:
        return shell.variables[name]
    if name in _IN_HOME:
        return (Word(shell.scope.home.replace("\\", "/") + _IN_HOME[name]),)
    if name in _ON_SYSTEM_DRIVE:
        return (Word(_ON_SYSTEM_DRIVE[name]),)
    return shell.variable(name) or (Word(f"${name}", known=False, secret=names_a_secret(name)),)


def set_environment(shell: Shell, name: str, value: Word) -> None:
    assign(shell, name.upper(), (value,), f"export {name.upper()}={value.text}", exported=True)


def run_twin(shell: Shell, twin: str, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    """Assesses the POSIX command `twin`, given these words."""
    return shell.run_words([*map(Word, twin.split()), *words], stdin, text)


def run_native(shell: Shell, words: Sequence[Word], stdin: Stream | None, text: str) -> Stream:
    """Assesses a program under the rules that it has in any shell."""
    program = as_path(words[0])
    if "/" not in program.text:
        name = re.sub(
            r"\.(exe|com)$|^(npm|npx|pnpm|yarn|mvn|gradle|az|gcloud)\.(cmd|bat)$", r"\2", program.text.lower()
        )
        program = replace(program, text=name if "." not in name else program.text)
    elif wrapper := re.fullmatch(r"(.*/(?:gradlew|mvnw))\.(?:bat|cmd)", program.text):
        program = replace(program, text=wrapper[1])
    arguments = [as_path(word) if _PATH.fullmatch(word.text) else word for word in words[1:]]
    if program.text in ("cmd", "powershell", "pwsh"):
        arguments = list(words[1:])
    elif program.text in _CASE_BLIND:
        arguments = [replace(w, text=w.text.lower()) if re.fullmatch(r"/?\w+", w.text) else w for w in arguments]
    if program.text in ("robocopy", "xcopy"):
        return _copy_tree(shell, arguments, text)
    return shell.run_words([program, *arguments], stdin, text)


def _copy_tree(shell: Shell, words: list[Word], text: str) -> Stream:
    switches = {word.text for word in words if re.fullmatch(r"/\w+(:.*)?", word.text)}
    paths = [as_path(word) for word in words if word.text not in switches]
    if switches & {"/mir", "/purge"}:
        shell.touch("delete", paths[1:2], text, recursive=True)
    if switches & {"/mov", "/move"}:
        shell.touch("delete", paths[:1], text, recursive=True)
    if any(switch.startswith(("/job", "/log", "/unilog", "/save")) for switch in switches):
        shell.cannot_see(text, "takes its options from a file, or writes a log")
    count(shell, size_of(paths[:1]) * len(paths))
    shell.touch("read", [joined([paths[0], name], "/") for name in paths[2:]], text)
    return run_twin(shell, "cp -r", paths[:2], None, text)
