"""One list of all that is answered without asking, and taking any of it back."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from ledger.errors import Conflict, NotFound
from ledger.lookup import SHORTEST_PREFIX
from ledger.uses import Uses
from resolver.assess import OwnRules
from resolver.assess.rulebook.own import EXEMPTED, Exemption, OwnRule
from resolver.evidence.in_force import Learned, in_force, taken_back
from resolver.evidence.index import PrecedentIndex
from resolver.reach import WHERE
from resolver.types.blocker import Blocker, Decision
from service.engine.config_grants import Entry, entries_of, switch, taken_back_entries
from service.engine.engine import Engine

_ANSWERS = {"approve": "approvals", "skip": "skips"}
# How each condition of a rule is worded, apart from its project and branch.
CONDITIONS = {
    "command": "the command",
    "line": "the command",
    "shape": "the kind",
    "path": "files in",
    "reads": "reading",
    "changes": "changing",
    "tool": "the tool",
    "words": "text matching",
    "category": "the category",
    "except_": "except",
    "with_": "with",
    "without": "without",
    "operand": "an operand matching",
    "no_operand": "no operand matching",
    "min_operands": "operands at least",
    "max_operands": "operands at most",
}


class Grant(BaseModel):
    """Something that is answered without asking, or was until it was taken back."""

    id: str
    answer: Decision | None = Field(description="Null for an exemption, which lets answers count and gives none.")
    what: str = Field(description="The requests that it covers, in words.")
    where: str
    origin: Literal["always", "confirmed", "settled", "when_asked", "rule", "read_only", "exemption"]
    source: str = Field(description="Where it comes from, in words.")
    precedents: list[str] = []
    used: int = Field(description="How many automatic answers rested on it.")
    taken_back: bool = False


class _Listed(NamedTuple):
    grant: Grant
    # Takes it back, or undoes that.
    switch: Callable[[], None]


def list_grants(engine: Engine, uses: Uses) -> list[Grant]:
    return in_order(find_grants(engine, uses))


def find_grants(engine: Engine, uses: Uses) -> Iterator[Grant]:
    """For `in_order`. Thousands take a while, so the engine may decide blockers between any two."""
    return (one.grant for one in _listed(engine, engine.current_index(), uses))


def in_order(found: Iterable[Grant]) -> list[Grant]:
    """The most used first, and those that were taken back last."""
    return sorted({one.id: one for one in found}.values(), key=lambda one: (one.taken_back, -one.used))


def switch_grant(engine: Engine, id: str, uses: Uses, *, take_back: bool) -> Grant:
    """Takes a grant back, or undoes that."""
    by_id = {one.grant.id: one for one in _listed(engine, engine.current_index(), uses)}
    found = [one for key, one in by_id.items() if len(id) >= SHORTEST_PREFIX and key.startswith(id)]
    if len(found) != 1:
        several = f"Several grants begin with {id[:80]!r}. Give more of the id."
        raise NotFound(several if found else f"There is no grant {id[:80]!r}. `decisis grants` lists them.")
    grant, change = found[0]
    if grant.taken_back == take_back:
        raise Conflict(f"Grant {grant.id} {'was already taken back' if take_back else 'is in force'}.")
    change()
    if grant.origin in ("rule", "read_only", "exemption"):
        engine.read_config(is_whole=True)
    return grant.model_copy(update={"taken_back": take_back})


def _listed(engine: Engine, index: PrecedentIndex, uses: Uses) -> Iterator[_Listed]:
    """Of two with one id the later counts, so one that is in force again replaces the record of its taking back."""
    now, path, precedents = engine.clock(), engine.home.config, engine.precedents

    def take_back(one: Learned) -> None:
        precedents.take_back(one.notes(now))

    for one, notes in taken_back(index, now):
        yield _Listed(_learned(one, uses, is_taken_back=True), partial(precedents.give_back, notes))
    for one in in_force(index, now):
        yield _Listed(_learned(one, uses, is_taken_back=False), partial(take_back, one))
    for is_taken_back, entries in ((True, taken_back_entries(path)), (False, entries_of(engine.config.own_rules))):
        for entry in entries:
            grant = _written(entry, engine, uses).model_copy(update={"taken_back": is_taken_back})
            yield _Listed(grant, partial(switch, path, entry, on=is_taken_back))


def _learned(one: Learned, uses: Uses, *, is_taken_back: bool) -> Grant:
    features, reach = one.features, one.reach
    what = f"only `{one.subject.detail}`" if reach.what == "exact" else f"anything of the kind `{one.key}`"
    if reach.what == "exact" and one.subject.detail not in one.key:
        what = f"`{one.key}`, {what}"
    if one.condition:
        what += f", on a {one.condition} where you kept answering so"
    if one.origin == "when_asked":
        what += ", when you ask for it"
    where = WHERE[reach.where].replace("this session", f"the session {features.run} of this project")
    step = one.grounds[0][1]
    if step and step.portable and one.origin == "settled":
        where += ", and at half weight in others"
    count = "your answers" if is_taken_back else f"{one.answers} {_ANSWERS[one.answer]}"
    sources = {"always": "you said always", "confirmed": "routine that you confirmed"}
    cited = [precedent.id for precedent, _ in one.grounds]
    is_given = one.origin in sources
    return Grant(
        id=one.id,
        answer=one.answer,
        what=what,
        where=where.replace("this project", features.project or "no named project"),
        origin=one.origin,
        source=sources.get(one.origin, f"settled by {count}"),
        precedents=cited,
        used=uses.given[cited[0], one.key] if is_given else uses.settled[one.answer, features.project, one.key],
        taken_back=is_taken_back,
    )


def _written(entry: Entry, engine: Engine, uses: Uses) -> Grant:
    rule, everywhere = entry.rule, WHERE["everywhere"]
    if rule is None:
        what, source, used = (
            "read-only commands inside the project",
            "`read_only` in config.toml",
            uses.rules["read_only"],
        )
        return Grant(
            id=entry.id, answer="approve", what=what, where=everywhere, origin="read_only", source=source, used=used
        )
    what = _conditions(rule)
    where = f"in {' or '.join(rule.project)}" if rule.project else everywhere
    where += f", on the branch {' or '.join(rule.branch)}" if rule.branch else ""
    if isinstance(rule, OwnRule):
        source, used = f"your rule `{rule.id}` in config.toml: {rule.because}", uses.rules[rule.id]
        source += f" (from {rule.source})" if rule.source else ""
        return Grant(id=entry.id, answer=rule.answer, what=what, where=where, origin="rule", source=source, used=used)
    what, source = f"{what}: no hard rule, so your answers count", "an exemption in config.toml"
    used = _uses_of(rule, engine, uses)
    return Grant(id=entry.id, answer=None, what=what, where=where, origin="exemption", source=source, used=used)


def _conditions(rule: OwnRule | Exemption) -> str:
    given = rule.model_dump(mode="json", exclude_defaults=True, include=set(CONDITIONS))
    values = {
        name: given[name] if isinstance(given[name], list) else [given[name]] for name in CONDITIONS if name in given
    }
    text = ", ".join(f"{CONDITIONS[name]} {' or '.join(f'`{one}`' for one in each)}" for name, each in values.items())
    return text.replace("` or `!", "` but not `")


def _uses_of(exemption: Exemption, engine: Engine, uses: Uses) -> int:
    """A verdict does not name the exemption, so each exempted blocker is assessed under this one alone."""
    if not uses.exempted:
        return 0
    case_of = engine.rules_under(OwnRules(exempt=(exemption,))).blind_case_of
    return sum(
        count
        for blocker, count in uses.exempted.items()
        if any(
            one.reason.endswith(EXEMPTED) for one in case_of(Blocker.model_validate_json(blocker)).assessment.actions
        )
    )
