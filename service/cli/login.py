"""`service install`, `uninstall`, `status` and `logs`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from service.base.errors import NoDaemon
from service.base.home import Home
from service.base.terminal import AsJson, print_json, say

commands = typer.Typer()
group = typer.Typer(help="Run the daemon from login.", no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(group, name="service")


@group.command()
def install(
    linger: Annotated[
        bool | None, typer.Option("--linger/--no-linger", help="systemd: keep running after you log out.")
    ] = None,
) -> None:
    """Start the daemon now, and at every login. Run it again after an upgrade."""
    from service.install import login
    from service.install.login.systemd import Systemd

    home = Home.find()
    manager = login.manager_for(home)
    can_ask = linger is None and sys.stdin.isatty()
    if can_ask and isinstance(manager, Systemd) and not manager.absence() and not manager.lingers():
        linger = typer.confirm("Keep Decisis running after you log out, for agents left overnight?")
    say("\n".join(login.install(home, linger=bool(linger))))


@group.command()
def uninstall() -> None:
    """Stop the service and remove it. The ledger and the config stay."""
    from service.install import login

    say("\n".join([*login.uninstall(Home.find()), "Your ledger and config are untouched."]))


@group.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the service is installed and running. Exits 6 unless it is known to run."""
    from service.install import login

    state = login.state(Home.find())
    if as_json:
        print_json(asdict(state))
    else:
        say(state.detail)
    if not state.running:
        raise typer.Exit(NoDaemon.exit_code)


@group.command()
def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, help="How many of the latest lines.")] = 50,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new lines.")] = False,
) -> None:
    """Show what the service has printed."""
    from service.install import login

    for line in login.manager_for(Home.find()).logs(lines, follow=follow):
        say(line.rstrip("\n"))


@group.command(hidden=True)
def run(environment: str) -> None:
    """What the Windows task starts: `serve`, with an environment given as JSON, and its output in a log."""
    from service.install.login.windows import enter_task

    home = enter_task(environment)
    from service.api import server

    server.serve(home, None, None)
