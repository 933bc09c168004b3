"""The command that an agent runs, written for the shell that it uses, and read back."""

import os
import re
import shlex
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from service.agents.common.shells import powershell_word

WINDOWS = os.name == "nt"
_SCRIPT = Path(__file__).parents[3] / "decisis.py"


@dataclass(frozen=True)
class Launcher:
    """How a hook starts this installation of Decisis: its program, and its home if that was moved."""

    program: tuple[str, ...]
    home: str | None = None

    @classmethod
    def current(cls) -> "Launcher":
        home = os.environ.get("DECISIS_HOME")
        return cls(_own_program(), Path(home).expanduser().absolute().as_posix() if home else None)

    @classmethod
    def within(cls, words: list[str]) -> "Launcher | None":
        """The launcher of an installed command, if it has the form that `words` gives it."""
        if "hook" not in words[1:]:
            return None
        end = words.index("hook", 1)
        start = end - 2 if end > 1 and words[end - 1].endswith(".py") else end - 1
        return cls(tuple(words[start:end]), words[words.index("--home") + 1] if "--home" in words[:-1] else None)

    def words(self, agent: str, seconds: int, event: str | None = None) -> list[str]:
        return [
            *self.program,
            *("hook", agent),
            *(("--event", event) if event else ()),
            *("--timeout", str(seconds)),
            *(("--home", self.home) if self.home else ()),
        ]

    def for_sh(self, agent: str, seconds: int, event: str | None = None) -> str:
        """Says `{}` once Decisis is uninstalled. With `exec`, the agent's signals reach the hook itself."""
        command = shlex.join(self.words(agent, seconds, event))
        return f"test -f {shlex.quote(self.program[-1])} && exec {command} || echo '{{}}'"

    def for_powershell(self, agent: str, seconds: int, event: str | None = None) -> str:
        call = self._powershell_call(agent, seconds, event)
        return f"if (Test-Path -LiteralPath {powershell_word(self.program[-1])}) {{ {call} }} else {{ '{{}}' }}"

    def never_failing(self, agent: str, seconds: int, *, is_piped: bool = False) -> str:
        """For agents that block the call when a hook fails, as it would if an upgrade took its Python away.

        `is_piped` is for an agent that puts the command after a PowerShell pipe, where no statement can stand.
        """
        if not WINDOWS:
            return f"{shlex.join(self.words(agent, seconds))} 2>/dev/null || echo '{{}}'"
        call = ("$input | " if is_piped else "") + self._powershell_call(agent, seconds)
        statements = f"try {{ {call} 2>$null; if ($LASTEXITCODE) {{ throw }} }} catch {{ '{{}}' }}; exit 0"
        return f"& {{ {statements} }}" if is_piped else statements

    def _powershell_call(self, agent: str, seconds: int, event: str | None = None) -> str:
        return "& " + " ".join(map(powershell_word, self.words(agent, seconds, event)))


def runs_decisis(command: str, agent: str) -> bool:
    pattern = rf"""(?:^|[\s/\\'"])decisis(?:\.py|\.exe)?['"]? hook {re.escape(agent)}(?![\w-])"""
    return re.search(pattern, command) is not None


def _own_program() -> tuple[str, ...]:
    """Symlinks are kept, since a package manager points them at each new version."""
    started = Path(sys.argv[0])
    if started.suffix != ".py":
        installed = Path(sysconfig.get_path("scripts")) / ("decisis.exe" if WINDOWS else "decisis")
        for path in (started, started.with_name(installed.name), installed):
            if path.name == installed.name and path.is_file() and os.access(path, os.X_OK):
                return (Path(os.path.normpath(path.absolute())).as_posix(),)
    return (Path(sys.executable).as_posix(), _SCRIPT.absolute().as_posix())
