"""A shell script's structure, free of the parser's quirks."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Text:
    """Literal text within a word."""

    text: str
    quoted: bool


@dataclass(frozen=True, slots=True)
class Variable:
    """A `$name` or `${name…}` expansion."""

    name: str
    quoted: bool
    source: str
    # As in `${name:-argument}`.
    operator: str = ""
    argument: "Token" = ()


@dataclass(frozen=True, slots=True)
class Substitution:
    """A script inside a word, as in `$(…)` or `<(…)`."""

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
    """The `(a b c)` of an array assignment."""

    items: tuple["Token", ...]


Piece = Text | Variable | Substitution | Computed | Array
# One word before expansion.
Token = tuple[Piece, ...]


@dataclass(slots=True)
class Redirect:
    """A redirection of input or output, such as `> file` or a heredoc."""

    operator: str
    descriptor: str = ""
    # The file, or the text of a heredoc or here-string.
    target: Token = ()


@dataclass(slots=True)
class Simple:
    """A simple command: assignments, a program and its arguments."""

    tokens: list[Token]
    source: str


@dataclass(slots=True)
class Group:
    """Commands in `{ …; }`, or in a subshell's `( … )`."""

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
    """The definition of a shell function."""

    name: str
    body: "Script"


Command = Simple | Group | Loop | Branches | Function


@dataclass(slots=True)
class Stage:
    """One command of a pipeline, with its redirects."""

    command: Command
    redirects: list[Redirect]


@dataclass(slots=True)
class Pipeline:
    """One or more commands joined by `|`."""

    stages: list[Stage] = field(default_factory=list)
    # How it follows the pipeline before it: `;`, `&&` or `||`.
    joint: str = ";"
    background: bool = False


Script = list[Pipeline]
