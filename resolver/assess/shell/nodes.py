"""A shell script's structure, free of the parser's quirks."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    quoted: bool


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    quoted: bool
    source: str
    # As in `${name:-argument}`.
    operator: str = ""
    argument: "Token" = ()


@dataclass(frozen=True, slots=True)
class Substitution:
    script: "Script"
    quoted: bool
    source: str
    kind: Literal["$(", "<(", ">("] = "$("


@dataclass(frozen=True, slots=True)
class Computed:
    """Arithmetic, or an expansion that is not followed. What is inside it still runs."""

    source: str
    inside: "Token"
    number: bool = False


@dataclass(frozen=True, slots=True)
class Array:
    items: tuple["Token", ...]


Piece = Text | Variable | Substitution | Computed | Array
# One word before expansion.
Token = tuple[Piece, ...]


@dataclass(slots=True)
class Redirect:
    operator: str
    descriptor: str = ""
    # The file, or the text of a heredoc or here-string.
    target: Token = ()


@dataclass(slots=True)
class Simple:
    tokens: list[Token]
    source: str


@dataclass(slots=True)
class Group:
    script: "Script"
    subshell: bool


@dataclass(slots=True)
class Loop:
    """`for name in items`. No items means the positional parameters."""

    name: str
    items: list[Token] | None
    body: "Script"


@dataclass(slots=True)
class Branches:
    """`if`, `case`, `while` and tests: tokens that are expanded, and scripts that may or may not run."""

    tokens: list[Token]
    scripts: list["Script"]
    repeats: bool = False


@dataclass(slots=True)
class Function:
    name: str
    body: "Script"


Command = Simple | Group | Loop | Branches | Function


@dataclass(slots=True)
class Stage:
    command: Command
    redirects: list[Redirect]


@dataclass(slots=True)
class Pipeline:
    stages: list[Stage] = field(default_factory=list)
    # How it follows the pipeline before it: `;`, `&&` or `||`.
    joint: str = ";"
    background: bool = False


Script = list[Pipeline]
