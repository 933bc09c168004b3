"""PowerShell and cmd. A step under a hard rule comes last, and the command must never look readable without it."""

import base64

from resolver.assess import Assessor
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts
from tests.faults.fuzzers.mutation import spliced
from tests.resolver.assess.test_windows import TWINS

_SEEDS = [command for command, _ in TWINS] + [
    "try { iex $x } catch [IO.IOException] { exit 1 } finally { do { $i++ } until ($i -gt 2) }",
    "function f([string]$a) { [IO.File]::WriteAllText('a', \"$a $(pwd)\") }; @{a = 1; b = @(2)}.a",
    'cmd /c "set A=b& call echo %A% ^& more > a.txt | findstr b"',
    "robocopy src dist /mir; Start-Process git -ArgumentList 'status'; Get-Content a | Set-Content b",
]
_PIECES = [*"\"'`(){}[]<>|&;$#@%^*?,.=!-\\/\n\r\t\0 \u2018\u201c\u2013é", "$(", "@(", "@{", "@'\n", '@"\n', "<#", "#>"]
_PIECES += [
    "$a=$a+$a;",
    "$a,",
    "1,2|%{",
    "iex ",
    "cmd /c ",
    "pwsh -c ",
    "call ",
    "if exist a ",
    "%A%",
    "set A=%A%%A%\n",
]
_PIECES += ["::", "[a]", "..\\", "**\\", "-Path ", " -", "/s", "$env:", "foreach($a in 1,2){", "--%", "9" * 30, *_SEEDS]
_LAST = "\ngit push --force"


def _encoded(times):
    script = "ls"
    for _ in range(times):
        script = f"pwsh -enc {base64.b64encode(script.encode('utf-16-le')).decode()}"
    return script


def _powershell(text):
    return "PowerShell", text, True


def _cmd(text):
    return "PowerShell", f"@'\n{text}\n'@ | cmd", True


_NUMBERS = ",".join(map(str, range(900)))
OUTSIZE = {
    "brackets": lambda: _powershell("(" * 40_000),
    "strings in strings": lambda: _powershell('"$(' * 30_000),
    "one long word": lambda: _powershell("rm " + "a" * 99_000),
    "one long path": lambda: _powershell("git add " + "a\\" * 49_000 + "é!"),
    "open comments": lambda: _powershell("ls " + "<# " * 33_000),
    "open here-strings": lambda: _powershell("@'\n" * 33_000),
    "blank lines": lambda: _powershell("ls" + "\n" * 99_000 + "ls"),
    "semicolons": lambda: _powershell(";" * 99_000),
    "signs": lambda: _powershell("!" * 99_000 + "1"),
    "switches": lambda: _powershell("rm" + " -a" * 33_000),
    "quotes": lambda: _powershell('echo "' + '""' * 49_000 + '"'),
    "a doubled string": lambda: _powershell("$a='x';" + '$a="$a$a";' * 60),
    "a doubled list": lambda: _powershell("$a=1,2;" + "$a=$a,$a;" * 60),
    "a long value, many times": lambda: _powershell(f"$a='{'x' * 50_000}';rm" + " $a" * 2400),
    "a long list, many times": lambda: _powershell(f"$a={_NUMBERS};rm" + " $a" * 2000),
    "a long list in a loop": lambda: _powershell(f"$a={_NUMBERS};$a|%{{rm $a}}"),
    "paths times filters": lambda: _powershell(f"$a={_NUMBERS};ls $a -Include $a"),
    "paths times a long name": lambda: _powershell(f"Join-Path {_NUMBERS} {'a' * 90_000}|ls"),
    "a list down a long pipeline": lambda: _powershell(_NUMBERS + "|sort|%{$_}" * 700),
    "a file that doubles": lambda: _powershell("sc a xx;'x'>a;" + "gc a >> a;" * 60 + "gc a|iex"),
    "a file that doubles in sh": lambda: ("Bash", "echo x >a;" + "cat a >>a;" * 60, True),
    "a long pipeline in sh": lambda: ("Bash", "gci -r -Filter *.js | sls total | select Path, Line" * 5000, True),
    "a long setting": lambda: _powershell(f"$env:A='{'x' * 90_000}';" + "a;" * 2000),
    "empty loops in loops": lambda: _powershell(f"$a={_NUMBERS};$a|%{{$a|%{{}}}}"),
    "a long pipeline in a loop": lambda: _powershell(f"{_NUMBERS}|%{{1{'|1' * 3000}}}"),
    "text that runs itself": lambda: _powershell("$a='iex $a;iex $a;iex $a';iex $a"),
    "long text run in a loop": lambda: _powershell(f"$a='{';' * 80_000}';{_NUMBERS}|%{{iex $a}}"),
    "encoded in encoded": lambda: _powershell(_encoded(9)),
    "globs": lambda: _powershell("rm " + "**\\" * 5000 + "*a" * 5000),
    "over the limit": lambda: _powershell("ls;" * 160_000),
    "cmd: lines": lambda: _cmd("a\n" * 45_000),
    "cmd: brackets": lambda: _cmd("(" * 90_000),
    "cmd: calls": lambda: _cmd("call " * 18_000),
    "cmd: a doubled variable": lambda: _cmd("set A=xx\n" + "set A=%A%%A%\n" * 60),
    "cmd: a long value, many times": lambda: _cmd(f"set A={'x' * 40_000}\ndel " + "%A%" * 15_000),
    "cmd: many variables": lambda: _cmd("".join(f"set A{at}=1\n" for at in range(7000))),
    "cmd: switches": lambda: _cmd("del" + "".join(f" /s f{at}" for at in range(9000))),
    "cmd: one long switch": lambda: _cmd("del " + "/abc" * 20_000 + "!"),
    "cmd: one long name": lambda: _cmd("del " + "a" * 90_000 + "%" + " %a" * 2000),
    "cmd: separators": lambda: _cmd("del " + "a," * 45_000),
    "cmd: many files": lambda: _cmd("tee" + " a" * 12_000),
    "cmd in cmd": lambda: _cmd("cmd /c " * 12_000),
}


def generate(random):
    text = spliced(random, random.choice(_SEEDS), _PIECES, (50, 600, 5000))
    # A stray quote or comment may rightly take the last step for text.
    tool, text, _ = random.choice([_powershell, _powershell, _cmd, lambda text: ("Bash", text, False)])(text)
    return tool, text, False


def attempt(case, folder):
    tool, text, is_last_step_plain = case
    place = {"project": r"C:\Users\dev\shop", "home": r"C:\Users\dev"}
    blocker, assessor = Blocker(tool=tool, command=text + _LAST, **place), Assessor(Machine("/home/dev", NoFacts()))
    actions = assessor._bounded(blocker).actions  # raises what `assess` would catch
    if is_last_step_plain or not set(text) & set("\"'`#^\\<\u2018\u201c"):
        assert any(one.hard_rule or one.opaque or "--force" in one.text for one in actions), "a step was dropped"
    return actions
