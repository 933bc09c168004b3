"""The shells in which agents run a hook's command: how each is started, and how it splits a command into words."""

import re
import shlex
import shutil
from dataclasses import dataclass

# PowerShell takes typographic quotes for plain ones.
_QUOTE = "['\u2018-\u201b]"
_POWERSHELL_WORD = re.compile(rf"""'((?:(?!{_QUOTE}).|{_QUOTE}{{2}})*)'|"([^"]*)"|([^\s;]+)""", re.DOTALL)


@dataclass(frozen=True)
class Sh:
    """A POSIX shell."""

    program: str = "/bin/sh"

    def invocation(self, command: str) -> list[str]:
        return [self.program, "-c", command]

    def split(self, command: str) -> list[str]:
        try:
            return shlex.split(command)
        except ValueError:
            return []


@dataclass(frozen=True)
class PowerShell:
    """PowerShell 7, or else Windows PowerShell."""

    # What the agent writes around the command.
    before: str = ""
    after: str = ""

    def invocation(self, command: str) -> list[str]:
        program = shutil.which("pwsh") or "powershell"
        return [program, "-NoProfile", "-NonInteractive", "-Command", f"{self.before}{command}{self.after}"]

    def split(self, command: str) -> list[str]:
        return [
            re.sub(f"{_QUOTE}({_QUOTE})", r"\1", literal) or quoted or bare
            for literal, quoted, bare in _POWERSHELL_WORD.findall(command)
        ]


Shell = Sh | PowerShell


def powershell_word(word: str) -> str:
    return word if re.fullmatch(r"[\w-]+", word) else "'" + re.sub(_QUOTE, r"\g<0>\g<0>", word) + "'"
