"""`replay` and `stats`: how well Decisis answers for this person."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from service.base.errors import UserError
from service.base.home import Home
from service.base.terminal import AsJson, ModelName, print_json, progress, warn

commands = typer.Typer()


@commands.command()
def replay(
    file: Annotated[Path | None, typer.Argument(help="History rows. Default: your own precedents.")] = None,
    as_rows: Annotated[bool, typer.Option("--rows", help="Print a resolution for each row.")] = False,
    bar: Annotated[float | None, typer.Option(min=0, max=1, help="Sets every category's bar.")] = None,
    model: ModelName = None,
    seed: Annotated[int, typer.Option(help="Seeds the spot checks.")] = 0,
    last: Annotated[int | None, typer.Option(min=1, help="Score only the last N rows; the rest are history.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run past answers through the resolver on a throwaway ledger, beside simpler ways to answer."""
    from collections.abc import Iterator

    from ledger.escalations import Resolution
    from profiles.store import Store
    from profiles.use import Profile
    from resolver.assess import Assessor
    from resolver.consult.consult import consult
    from resolver.types.policy import Policy
    from resolver.types.verdict import Verdict
    from service.base.config import load_config
    from service.cli.figures import show_report
    from service.cli.local import own_rows, rows_in
    from service.engine.rules import this_machine
    from service.model.queue import usable_model
    from service.tasks.replay import report, run

    home = Home.find()
    config, rows = load_config(home.config), rows_in(file) if file else own_rows()
    if last:
        rows = [(line, row.model_copy(update={"known": True})) for line, row in rows[:-last]] + rows[-last:]
    assessor, policy = Assessor(this_machine(home, config.settings.port), config.own_rules), config.settings.policy
    found = usable_model(config.settings.model, model)
    if found and (problem := found.problem()):
        warn(f"decisis: {problem} Judgment calls will count as asked.")
    judge = report.Remembering(found) if found else None
    profile, is_local = Profile(Store(home.profile)).refresh(), not config.settings.model.allow_remote
    if profile.fault:
        raise UserError(profile.fault)
    turns = list(progress(run.turns_of(rows, assessor, time.time(), profile.crossed), len(rows), "Assessing"))

    def verdicts(policy: Policy) -> Iterator[Verdict | None]:
        ask = (lambda evidence: consult(judge, profile.brief(evidence, with_private=is_local))) if judge else None
        return run.replay(turns, assessor, policy, seed, ask)

    if as_rows:
        for (line, _), verdict in zip(rows, verdicts(policy if bar is None else policy.at_bar(bar)), strict=True):
            text = (
                Resolution.unrecorded(verdict, f"line-{line}").model_dump_json() if verdict else '{"status": "known"}'
            )
            sys.stdout.buffer.write(f"{text}\n".encode())
        return
    result = report.Bench(turns, policy, verdicts, judge, progress).report(bar)
    if as_json:
        return print_json(result.model_dump())
    show_report(result, is_own_ledger=file is None)


@commands.command()
def stats(
    days: Annotated[int | None, typer.Option(min=1, help="Only the last N days.")] = None, as_json: AsJson = False
) -> None:
    """Show the interruptions saved, and the measured error against the promise."""
    from service.cli.figures import show_scorecard
    from service.cli.local import open_engine

    with open_engine() as engine:
        card = engine.scorecard(days)
    if as_json:
        return print_json(card.model_dump())
    show_scorecard(card)
