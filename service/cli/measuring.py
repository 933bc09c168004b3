"""`replay`."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from service.cli.output import AsJson, ModelName
from service.home import Home

commands = typer.Typer()


@commands.command()
def replay(
    file: Annotated[Path, typer.Argument(help="History rows.")],
    as_rows: Annotated[bool, typer.Option("--rows", help="Print a resolution for each row.")] = False,
    bar: Annotated[float | None, typer.Option(min=0, max=1, help="Sets every category's bar.")] = None,
    model: ModelName = None,
    seed: Annotated[int, typer.Option(help="Seeds the spot checks.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Run past answers through the resolver, on a throwaway ledger."""
    from ledger.escalations import Resolution
    from resolver.assess import Assessor
    from service.cli.local import rows_in
    from service.config import load_config
    from service.consultant import model_asker
    from service.desk import brief_for
    from service.machine import this_machine
    from service.replay import run

    home = Home.find()
    config, rows = load_config(home.config), rows_in(file)
    assessor, policy = Assessor(this_machine(home, config.settings.port), config.own_rules), config.settings.policy
    if bar is not None:
        policy = replace(policy, default_bar=bar, risky_bar=bar, category_bars={})
    asker = model_asker(config.settings.model, model)
    turns = list(run.turns_of(rows, assessor, time.time()))
    verdicts = run.replay(turns, assessor, policy, seed, asker and (lambda weighing: asker(brief_for(weighing, home))))
    for (line, _), verdict in zip(rows, verdicts, strict=True):
        text = Resolution.unrecorded(verdict, f"line-{line}").model_dump_json() if verdict else '{"status": "known"}'
        sys.stdout.buffer.write(f"{text}\n".encode())
