"""The words, topics and forms of limit that messages are read by, loaded from the TOML files beside this one."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(files("resolver.conversation").joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A regular expression in which `%name` stands for an entry of words.toml. It is compiled at its first use."""
    return re.compile(_expanded(source), re.IGNORECASE)


def _expanded(source: str) -> str:
    words = table("words")["words"]
    return re.sub(f"%({'|'.join(sorted(words, key=len, reverse=True))})", lambda m: _expanded(words[m[1]]), source)


@dataclass(frozen=True, slots=True)
class Topic:
    """A kind of action that a person can ask for or forbid. topics.toml explains the fields."""

    id: str
    about: str
    phrase: str
    examples: list[list[str]]
    narrows: Literal["files", "branch", "words"] | None = None
    touches: str | None = None
    order: str | None = None
    covers: str | None = None


@dataclass(frozen=True, slots=True)
class LimitForm:
    """One way of wording a limit. limits.toml explains the fields."""

    pattern: str
    matches: list[str]
    spares: list[str]
    topic: str | None = None
    anywhere: bool = False


def respelled(words: str) -> str:
    spellings: dict[str, str] = table("words")["spellings"]
    slips = "|".join(f"({slip})" for slip in spellings)
    meant = list(spellings.values())
    return pattern(rf"(?<![\w'./-])(?:{slips})(?![\w'/-]|\.\w)").sub(
        lambda slip: meant[(slip.lastindex or 0) - 1], words
    )


@cache
def topics() -> dict[str, Topic]:
    return {entry["id"]: Topic(**entry) for entry in table("topics")["topic"]}


@cache
def limit_forms() -> list[LimitForm]:
    return [LimitForm(**entry) for entry in table("limits")["limit"]]


@cache
def paths_meant_by(name: str) -> re.Pattern[str] | None:
    """For a name such as "tests" or "docs", the paths that it stands for."""
    places: dict[str, str] = table("words")["places"]
    return next((pattern(paths) for called, paths in places.items() if pattern(called).fullmatch(name)), None)
