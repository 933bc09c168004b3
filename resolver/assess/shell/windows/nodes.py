"""The structure of a PowerShell script. Names are in lower case, because PowerShell ignores case."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Variable:
    """`$name`, with its scope or drive, such as `env:`, in the name."""

    name: str


@dataclass(frozen=True, slots=True)
class Joined:
    """A string or bare word with variables or subexpressions in it."""

    parts: "list[Value]"


@dataclass(frozen=True, slots=True)
class Operation:
    """Operands and operators, each in the order written. A list's operators are commas."""

    operands: "list[Value]"
    operators: list[str]


@dataclass(frozen=True, slots=True)
class Group:
    """Statements in `(…)`, `$(…)` or `@(…)`."""

    script: "Script"


@dataclass(frozen=True, slots=True)
class Block:
    """Statements in `{…}`, which may run any number of times."""

    script: "Script"


@dataclass(frozen=True, slots=True)
class Table:
    """A hash table, `@{…}`."""

    entries: "list[tuple[Value, Statement]]"


@dataclass(frozen=True, slots=True)
class TypeName:
    """A .NET type in brackets, without `System.`."""

    name: str


@dataclass(frozen=True, slots=True)
class Member:
    """A property, a method call if it has `arguments`, or an index if its name is `[]`."""

    owner: "Value"
    name: str
    arguments: "list[Value] | None"


@dataclass(frozen=True, slots=True)
class Parameter:
    """`-Name` or `-Name:value`. The name is as written, since a native program receives it so."""

    name: str
    value: "Value | None"


Value = str | Variable | Joined | Operation | Group | Block | Table | TypeName | Member


@dataclass(frozen=True, slots=True)
class Stage:
    """One command of a pipeline, or an expression, which is its only element."""

    elements: list[Value | Parameter]
    is_command: bool
    redirects: list[tuple[str, Value]]
    source: str


@dataclass(frozen=True, slots=True)
class Pipeline:
    """Stages joined by `|`."""

    stages: list[Stage]


@dataclass(frozen=True, slots=True)
class Chain:
    """Pipelines joined by `&&` and `||`."""

    pipelines: list[Pipeline]
    has_alternative: bool


@dataclass(frozen=True, slots=True)
class Assignment:
    """`target = value`, or `+=` and its relatives."""

    target: Value
    operator: str
    value: "Statement"
    source: str


@dataclass(frozen=True, slots=True)
class Compound:
    """`if`, `try`, a loop or a function. `name` is the variable of a `foreach`, or the function's name."""

    keyword: str
    name: str
    parts: list[Group | Block]


Statement = Chain | Assignment | Compound
Script = list[Statement]
