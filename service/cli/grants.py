"""`grants`: what is answered without asking, and taking it back."""

from typing import Annotated, Any

import typer

from service.base.client import Client
from service.base.errors import NoDaemon, UserError
from service.base.terminal import AsJson, print_json, say, shorten, table

commands = typer.Typer()


@commands.command()
def grants(
    take_back: Annotated[str | None, typer.Option(metavar="ID", help="Be asked about its like again.")] = None,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Restore one that you took back.")] = None,
    as_json: AsJson = False,
) -> None:
    """List all that is answered without asking you, or take one back."""
    if take_back is not None and undo is not None:
        raise UserError("Give --take-back or --undo, not both.")
    if (id := undo if take_back is None else take_back) is not None:
        grant = _switched(id, take_back=undo is None)
        if as_json:
            return print_json(grant)
        say(f"{'Taken back' if undo is None else 'Restored'}: {shorten(grant['what'], 200)}, {grant['where']}.")
        if undo is None:
            say(f"`decisis grants --undo {grant['id'][:8]}` restores it. {_what_remains(grant)}", "dim")
        return None
    found = _listed()
    if as_json:
        return print_json(found)
    if current := [one for one in found if not one["taken_back"]]:
        _show(current)
        say("\nTake one back with `decisis grants --take-back ID`.", "dim")
    else:
        say("Nothing is granted. Three approvals, an always or a rule in config.toml would be listed here.")
    if gone := [one for one in found if one["taken_back"]]:
        say("\nTaken back. Restore one with `decisis grants --undo ID`.", "bold")
        _show(gone)
    return None


def _what_remains(grant: dict[str, Any]) -> str:
    other = "A rule in config.toml" if grant["precedents"] else "Another grant"
    return f"{other} that covers the same still counts, and so does what you tell an agent to do."


def _show(found: list[dict[str, Any]]) -> None:
    rows = [
        (one["id"][:8], one["answer"] or "exempt", shorten(one["what"], 200), one["where"], one["source"], one["used"])
        for one in found
    ]
    table(("Id", "Answer", "What", "Where", "Source", "Used"), rows, wide=["What", "Where", "Source"])


def _listed() -> list[dict[str, Any]]:
    from ledger.uses import count_uses
    from service.cli.local import open_engine
    from service.engine.grants import list_grants

    with open_engine() as engine:
        return [one.model_dump(mode="json") for one in list_grants(engine, count_uses(engine.database))]


def _switched(id: str, *, take_back: bool) -> dict[str, Any]:
    """Through the daemon if it runs, which would otherwise take a shorter config.toml for a half-saved one."""
    try:
        return dict(Client("owner").call("DELETE" if take_back else "PUT", "grants", id or "?"))
    except NoDaemon:
        from ledger.uses import count_uses
        from service.cli.local import open_engine
        from service.engine.grants import switch_grant

        with open_engine() as engine:
            return switch_grant(engine, id, count_uses(engine.database), take_back=take_back).model_dump(mode="json")
