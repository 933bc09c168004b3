"""The form of a rule. docs/rule-format.md describes each key."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from resolver.types.action import DANGEROUS, Category, HardRule

_SELECTOR = re.compile(r"--|-\S+|\S+=|last|but-last|[1-9]\d*(\.\.)?|stdin|cwd")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _selector(text: str) -> str:
    if not all(_SELECTOR.fullmatch(choice) for choice in text.split(" or ")):
        raise ValueError(f"{text!r} is not a selector")
    return text


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from error
    return text


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


Text = Annotated[str, AfterValidator(_filled)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Selector = Annotated[str, AfterValidator(_selector)]
Selectors = Annotated[tuple[Selector, ...], BeforeValidator(_listed)]
Pattern = Annotated[Text, AfterValidator(_pattern)]
Score = Annotated[float, Field(ge=0, le=1)]
# Programs whose arguments are a language of their own are read by code.
Reader = Literal[
    "awk", "copy", "env", "fd", "fetch", "find", "git-checkout", "git-clone", "git-config", "git-push", "git-show",
    "interpreter", "link", "move", "package-runner", "permissions", "remote-copy", "search", "sed", "shell", "socket",
    "program", "ssh", "tar", "task", "tee", "xargs", "git-init", "git-worktree", "git-reset", "java",
    "console", "framework-command",
]  # fmt: skip


class Form(BaseModel):
    """The base of every table in a rule file."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Tool(Form):
    """How one program, under all its names, reads its arguments."""

    names: Texts
    values: Texts = ()
    leading: Texts = ()
    single_dash: bool = False
    abbreviates: bool = False
    long_flags: Texts = ()
    ignore_case: bool = False
    keep: Texts = ()
    dry_run: Texts = ()
    help: Texts = ()
    # Flags that name the folder in which it runs.
    folder: Texts = ()
    category: Category | None = None


class Conditions(Form):
    """Which commands a rule is about."""

    command: Texts = ()
    except_: Texts = Field(default=(), alias="except")
    with_: Texts = Field(default=(), alias="with")
    without: Texts = ()
    operand: Pattern | None = None
    no_operand: Pattern | None = None
    min_operands: int = 0
    max_operands: int | None = None
    values: Texts = ()
    switches: Texts = ()
    matches: Texts = ()
    spares: Texts = ()


class Rule(Conditions):
    """What a command does, and what of it belongs in its shape."""

    id: Text
    because: Text
    score: Score = 0.0
    category: Category | None = None
    hard: HardRule | None = None
    inert: bool = False
    opaque: bool = False
    portable: bool = True
    family: str | None = None
    also: bool = False
    dry_run: Texts = ()

    shape: str | None = None
    keep: Selectors = ()
    keep_flags: bool = False
    # The ids in kept operands, which are all one to a person.
    ids: Pattern | None = None

    reads: Selectors = ()
    writes: Selectors = ()
    deletes: Selectors = ()
    # Paths that are made empty if they are missing, and otherwise left as they are.
    creates: Selectors = ()
    # Paths whose names are looked at, but not their contents.
    lists: Selectors = ()
    recursive: bool | str = False
    prints: Literal["fetched", "paths", "lines", "input", "activation"] | None = None

    runs: Selector | None = None
    rest: Selector | None = None
    shell: Selectors = ()
    sql: Selectors = ()
    sql_files: Selectors = ()
    code: Selectors = ()
    language: str | None = None
    remote: str | None = None
    elevates: bool = False
    transparent: bool = False
    reader: Reader | None = None
    # It also holds for the program of every agent that Decisis can connect to.
    every_agent: bool = False
    # The last word of the command is the task, as in `npm test`.
    names_task: bool = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.command:
            raise ValueError("needs a command")
        if not self.inert and not self.score:
            raise ValueError("needs a score, or inert = true")
        if self.inert and (self.hard or self.score >= DANGEROUS):
            raise ValueError("cannot be both inert and hard or dangerous")
        if self.code and not self.language and not self.reader:
            raise ValueError("needs the language of its code")
        return self

    @property
    def inner(self) -> str | None:
        """The selector from which the rest of the words belong to another command."""
        return (
            self.runs
            or self.rest
            or next((selector for selector in self.shell if ".." in selector or selector == "--"), None)
        )


class RuleFile(Form):
    """One TOML file of built-in rules, with the tools that they are about."""

    tool: tuple[Tool, ...] = ()
    rule: tuple[Rule, ...] = ()
