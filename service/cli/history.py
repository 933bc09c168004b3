"""The commands that move precedents in and out as history rows: `import` and `export`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.base.terminal import AsJson, print_json, warn

commands = typer.Typer()


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="History rows as JSON Lines, JSON or CSV, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Add history rows as precedents: all of them, or none if one is faulty."""
    from service.cli.local import open_engine, rows_in
    from service.engine.cache import LARGE

    rows = rows_in(file)
    with open_engine() as engine:
        merged = engine.precedents.merge(rows, str(file), engine.rules, engine.clock())
        if merged.added > LARGE:
            engine.refresh_blocking()  # it leaves the index saved, for the daemon's start
    if as_json:
        return print_json(asdict(merged))
    left_out = f", {merged.automatic} left out because no person gave them" if merged.automatic else ""
    print(f"{merged.added} added, {merged.updated} updated, {merged.unchanged} already there{left_out}.")


@commands.command()
def export() -> None:
    """Print the precedents as history rows. Automatic answers are never among them."""
    from profiles.private import Private
    from service.cli.local import open_engine

    with open_engine() as engine:
        tomorrow, private, named = engine.clock() + 86_400, Private.load(engine.profile.store.private), 0
        for row in engine.precedents.export():
            # Dated by a clock that ran ahead. No import would take that date, and the order of the rows says enough.
            if row.at and row.at.timestamp() > tomorrow:
                row = row.model_copy(update={"at": None})
            named += bool(private.named_in(line := row.to_line()))
            sys.stdout.buffer.write(f"{line}\n".encode())
    if named:
        warn(f"decisis: {named} of these rows hold a name from your private layer. Do not share them.")
