"""`restore` and `uninstall`."""

import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from ledger.errors import LedgerError
from service.base.errors import UserError
from service.base.home import Home
from service.base.terminal import say, table
from service.cli.connecting import Yes

commands = typer.Typer()


@commands.command()
def restore(
    backup: Annotated[
        Path | None, typer.Argument(help="A file, or a name from --list. Default: the latest daily backup.")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="List the backups, and change nothing.")] = False,
    yes: Yes = False,
) -> None:
    """Put a backup in the ledger's place. The ledger that it replaces is kept. Stop the daemon first."""
    from ledger import restoring
    from ledger.backups import PACKED, backups_in
    from service.install.dialogue import agrees

    home = Home.find()
    if show:
        return _list_backups(home)
    if backup is None:
        backup = next(reversed(backups_in(home.backups, time.time())), None)
    else:
        # It may have been compressed since the person noted its name.
        names = (folder / f"{backup}{ending}" for folder in (Path(), home.backups) for ending in ("", PACKED))
        backup = next(filter(Path.exists, names), backup)
    if backup is None:
        raise UserError(f"There is no daily backup in {home.backups}. Name a file, or see `decisis restore --list`.")
    with home.exclusively("Stop it first, with Ctrl-C or `decisis service uninstall`."):
        try:
            question = f"Replace the ledger with {backup} (precedents: {restoring.precedents_in(backup)})?"
            if not agrees(question, yes=yes):
                raise UserError("Nothing was changed.")
            restored = restoring.restore(backup, home.ledger, home.backups, time.time())
        except LedgerError as error:
            raise UserError(f"{error} Nothing was changed. `decisis restore --list` shows the backups.") from error
    say(f"Restored {backup}. Precedents: {restored.precedents}.", "green")
    say("Answers, corrections and retractions made after that backup no longer count.")
    if restored.kept:
        say(f"The ledger that it replaced is kept as {restored.kept}. Restore that to go back.")


def _list_backups(home: Home) -> None:
    from ledger.backups import backups_in
    from ledger.restoring import precedents_in

    def holds(path: Path) -> object:
        try:
            return precedents_in(path)
        except LedgerError:
            return "unusable"

    found = backups_in(home.backups, time.time(), kind="*")
    if not found:
        return say(f"There is no backup in {home.backups}.")
    rows = [(path.name, f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}", holds(path)) for path, at in found.items()]
    table(("Backup", "Made", "Precedents"), rows)


@commands.command()
def uninstall(
    yes: Yes = False,
    delete_data: Annotated[
        bool, typer.Option("--delete-data", help="Also delete the ledger, its backups, the profile and the config.")
    ] = False,
) -> None:
    """Disconnect every agent, and remove the login service and the installed profile. Your data stays."""
    from service.install import uninstalling

    uninstalling.uninstall(Home.find(), yes=yes, delete_data=delete_data)
