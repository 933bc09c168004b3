"""PowerShell is recognised but not read, so it is always asked."""

import re

from resolver.types.action import Action, HardRule

_VERBS = (
    "Get|Set|New|Remove|Invoke|Start|Stop|Restart|Copy|Move|Rename|Clear|Add|Write|Out|Select|Where|ForEach|Test|Format"
    "|Import|Export|Install|Uninstall|Enable|Disable|Expand|Compress|Convert(?:To|From)|Initialize|Send|Register|Push"
)
_CMDLET = re.compile(rf"(?:{_VERBS})-[A-Z][A-Za-z]+|(?i:(?:remove|get|set|new|copy|move)-(?:child)?item|iex|iwr|irm)")
_SYNTAX = re.compile(rf"\s*(?:\$env:\w+\s*=|\[[A-Z][\w.]+\]::|&\s*['\"]|(?:\$\w+\s*=\s*|\()?(?:{_VERBS})-[A-Z][a-z])")
_SIGNS: tuple[tuple[re.Pattern[str], HardRule | None, str], ...] = tuple(
    (re.compile(pattern, re.IGNORECASE), hard_rule, does)
    for pattern, hard_rule, does in list[tuple[str, HardRule | None, str]]([
        (r"(?=.*\b(iex|Invoke-Expression)\b).*(iwr|irm|Invoke-(Web|Rest)|Download)",
         "downloaded-code", "run downloaded code"),
        (r"\b(Format-Volume|Clear-Disk|Initialize-Disk|Remove-Partition|diskpart|format\s+[a-z]:)",
         "data", "erase a disk"),
        (r"\b(Remove-Item|rm|ri|del|rd|rmdir)\b[^;|]*\s['\"]?([a-z]:[\\/]|~|\$|\.\.|\\)",
         "data", "delete outside the project"),
        (r"\bgit\s[^;|]*(push\s[^;|]*(-f\b|--force)|reset\s+--hard|clean\s+-\w*f)", "git-work", "discard git work"),
        (r"[\\/]\.(ssh|aws)[\\/]|[\s\\/]\.env\b(?!\.example)", "secrets", "touch credentials"),
        (r"\b(Remove|Stop|Clear|Disable|Uninstall|Restart)-\w|\b(del|rd|rmdir)\s|\s-e(nc\w*)?\s",
         None, "destroy or hide something"),
    ])
)  # fmt: skip


def is_cmdlet(name: str) -> bool:
    return bool(_CMDLET.fullmatch(name))


def looks_like_powershell(command: str) -> bool:
    return bool(_SYNTAX.match(command))


def judge_powershell(text: str) -> Action:
    reason = "is PowerShell, which Decisis does not read"
    for pattern, hard_rule, does in _SIGNS:
        if pattern.search(text[:2000]):
            reason += f", and seems to {does}"
            return Action(text, "PowerShell", 0.85, "unknown", "shell.powershell", reason, hard_rule, opaque=True)
    return Action(text, "PowerShell", 0.5, "unknown", "shell.powershell", reason, opaque=True)
