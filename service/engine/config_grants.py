"""The entries of config.toml that answer or loosen. Taking one back turns its lines into marked comments."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from resolver.assess import OwnRules, RuleError
from resolver.assess.rulebook.own import Exemption, OwnRule
from service.base.config import parse_config, text_of_config
from service.base.errors import ConfigError
from service.base.home import write_privately

_MARK = "# taken back: "
_HEADER = re.compile(r"\s*\[\[?\s*[\w.\"-]+\s*\]\]?\s*(#.*)?$")
_READ_ONLY = re.compile(r"\s*read_only\s*=\s*true\b")


class Entry(NamedTuple):
    """A rule with an answer, an exemption, or `read_only` when it is None."""

    rule: OwnRule | Exemption | None

    @property
    def id(self) -> str:
        content = self.rule.model_dump_json(exclude_defaults=True) if self.rule else "read_only"
        return hashlib.sha256(content.encode()).hexdigest()[:12]


def entries_of(own: OwnRules) -> list[Entry]:
    rules: list[OwnRule | Exemption] = [*(rule for rule in own.rule if rule.answer), *own.exempt]
    return [Entry(None)] * own.read_only + [Entry(rule) for rule in rules]


def taken_back_entries(path: Path) -> list[Entry]:
    return [entry for entry, _ in _places(_lines(path), is_marked=True)]


def switch(path: Path, entry: Entry, *, on: bool) -> None:
    """Comments the entry out, or back in. Nothing is written unless that is the only change in meaning."""
    lines, name = _lines(path), f"the rule {entry.rule.id}" if entry.rule and entry.rule.id else "this entry"
    if isinstance(entry.rule, OwnRule) and entry.rule.score is not None:
        raise ConfigError(f"In {path}, {name} also raises a score. Delete its `answer` line to be asked again.")
    before = parse_config("\n".join(lines), str(path))
    for place in [place for found, place in _places(lines, is_marked=on) if found == entry]:
        lines[place] = [line.removeprefix(_MARK) if on else _MARK + line for line in lines[place]]
    with suppress(ConfigError):
        after = parse_config("\n".join(lines), str(path))
        changed = {one.id for one in entries_of(before.own_rules)} ^ {one.id for one in entries_of(after.own_rules)}
        if (changed, before.settings, before.own_rules.boundary) == (
            {entry.id},
            after.settings,
            after.own_rules.boundary,
        ):
            return write_privately(path, "\n".join(lines))
    raise ConfigError(f"In {path}, {name} is written in a way that cannot be changed for you. Edit it there.")


def _lines(path: Path) -> list[str]:
    return (text_of_config(path) or "").split("\n")


def _places(lines: list[str], *, is_marked: bool) -> Iterator[tuple[Entry, slice]]:
    """Each entry among the marked lines, or among the others, from its header to its last key."""
    seen = [line.removeprefix(_MARK) if line.startswith(_MARK) == is_marked else "" for line in lines]
    headers = [at for at, line in enumerate(lines) if _HEADER.match(line.removeprefix(_MARK))] + [len(lines)]
    yield from ((Entry(None), slice(at, at + 1)) for at in range(headers[0]) if _READ_ONLY.match(seen[at]))
    for start, following in pairwise(headers):
        if seen[start]:
            end = max(at for at in range(start, following) if seen[at].strip()[:1] not in ("", "#")) + 1
            with suppress(RuleError):
                own = OwnRules.parse("\n".join(seen[start:end]), "")
                yield from ((entry, slice(start, end)) for entry in entries_of(own))
