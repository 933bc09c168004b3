"""Prepares a replay with this home's config, profile and model."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from ledger.history import ReplayRow
from ledger.reading import Reading
from profiles.store import Store
from profiles.use import Profile
from resolver.assess import Assessor
from resolver.consult.consult import consult
from resolver.evidence.hints import subjects_of
from resolver.types.policy import Policy
from resolver.types.verdict import Verdict
from service.base.config import Config
from service.base.errors import UserError
from service.base.home import Home
from service.engine.engine import Engine
from service.engine.rules import this_machine
from service.model.hint_reader import read_hints
from service.model.queue import limit_reader, usable_model
from service.tasks.replay import run
from service.tasks.replay.report import Bench, Remembering, Track


def own_history(home: Home) -> list[run.Learned]:
    """The person's precedents as their daemon would load them, oldest first."""
    if not home.ledger.exists():
        return []
    with closing(Engine(home, home.running_port())) as engine:
        versions = {row.id: row.version for row in engine.precedents.corrections()}
        return [run.Learned(one, versions.get(one.id, 1)) for one in Reading(engine.database, engine.rules)]


def prepare(
    home: Home,
    config: Config,
    rows: Sequence[tuple[int, ReplayRow]],
    *,
    model: str | None,
    seed: int,
    last: int | None,
    track: Track,
    warn: Callable[[str], None],
    history: Sequence[run.Learned] = (),
) -> Bench:
    """Assesses the rows, ready to be replayed. With `last`, all but that many are only history, and are not scored."""
    settings = config.settings
    if last:
        rows = [*((line, row.model_copy(update={"known": True})) for line, row in rows[:-last]), *rows[-last:]]
    assessor = Assessor(this_machine(home, settings.port), config.own_rules)
    found = usable_model(settings.model, model, home)
    if found and (problem := found.problem()):
        warn(f"decisis: {problem} Judgment calls will count as asked.")
    judge = Remembering(found) if found else None
    profile, is_local = Profile(Store(home.profile)).refresh(), not settings.model.allow_remote
    if profile.fault:
        raise UserError(profile.fault)
    reader = limit_reader(settings.model, model, home) if any(row.messages for _, row in rows) else None
    turns = list(track(run.turns_of(rows, assessor, time.time(), profile.crossed, reader), len(rows), "Assessing"))
    requests = [*(one.precedent.features for one in history), *(turn.case.features for turn in turns)]
    hints = read_hints(settings.model, model, subjects_of(requests), warn)

    def verdicts(policy: Policy) -> Iterator[Verdict | None]:
        ask = (lambda evidence: consult(judge, profile.brief(evidence, with_private=is_local))) if judge else None
        return run.replay(turns, assessor, policy, seed, ask, history, judge.name if judge else None, hints)

    return Bench(turns, settings.policy, verdicts, judge, track, [one.precedent for one in history])
