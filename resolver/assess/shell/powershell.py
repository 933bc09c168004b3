"""Recognises PowerShell that was sent as a POSIX shell's command."""

import re

_VERBS = (
    "Get|Set|New|Remove|Invoke|Start|Stop|Restart|Copy|Move|Rename|Clear|Add|Write|Out|Select|Where|ForEach|Test|Format"
    "|Import|Export|Install|Uninstall|Enable|Disable|Expand|Compress|Convert(?:To|From)|Initialize|Send|Register|Push"
)
_CMDLET = re.compile(rf"(?:{_VERBS})-[A-Z][A-Za-z]+|(?i:(?:remove|get|set|new|copy|move)-(?:child)?item|iex|iwr|irm)")
_SYNTAX = re.compile(rf"\s*(?:\$env:\w+\s*=|\[[A-Z][\w.]+\]::|&\s*['\"]|(?:\$\w+\s*=\s*|\()?(?:{_VERBS})-[A-Z][a-z])")
MISPLACED = "is PowerShell, but was given to another shell"


def is_cmdlet(name: str) -> bool:
    return bool(_CMDLET.fullmatch(name))


def looks_like_powershell(command: str) -> bool:
    return bool(_SYNTAX.match(command))
