"""`serve`, `status`, `mode` and `demo`."""

import gc
from enum import StrEnum
from typing import Annotated

import typer

from service.base.client import Client
from service.base.home import Home
from service.base.status import show_status
from service.base.terminal import AsJson, ModelName, print_json, warn

commands = typer.Typer()


class Mode(StrEnum):
    """The modes that `decisis mode` can switch to."""

    auto = "auto"
    shadow = "shadow"
    paused = "paused"


_MEANINGS = {
    "auto": "Decisis answers what it can, and asks you the rest.",
    "shadow": "Decisis asks you everything, and records what it would have said.",
    "paused": "Decisis asks you everything, and consults no model.",
}


@commands.command()
def serve(
    port: Annotated[int | None, typer.Option(min=0, max=65_535, help="Default: 7347, or as configured.")] = None,
    model: ModelName = None,
) -> None:
    """Run the daemon in the foreground, on 127.0.0.1."""
    gc.disable()  # until the daemon is ready, since it would only search what the start loads, again and again
    try:
        from service.api import server

        server.serve(Home.find(), port, model)
    finally:
        gc.enable()


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the daemon runs, and how. Exits 6 if it does not."""
    show_status(as_json=as_json)


@commands.command("open")
def open_page(
    id: Annotated[str | None, typer.Argument(help="A blocker to show.")] = None,
    browser: Annotated[bool, typer.Option(help="Start the browser, as well as printing the link.")] = True,
) -> None:
    """Open the page, signed in by a link that works once, within two minutes."""
    import os
    import sys
    import webbrowser

    client = Client("owner")
    shown = client.call("GET", "escalations", id) if id else None
    url = client.call("POST", "sign-ins")["url"]
    if shown:
        url += f"&view={'inbox' if shown['status'] == 'pending' else 'map'}/{shown['id']}"
    print(url, flush=True)
    # With no display, a text browser would use the link up.
    has_display = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if not (browser and has_display and webbrowser.open(url)):
        warn("Open this link in a browser on this machine. It works once, within two minutes.")


@commands.command()
def mode(
    new: Annotated[Mode | None, typer.Argument(metavar="[auto|shadow|paused]")] = None, as_json: AsJson = False
) -> None:
    """Show the mode, or switch it. A running daemon follows at once."""
    from service.base.config import change_setting, load_config

    home = Home.find()
    if new:
        home.prepare()
        change_setting(home.config, "mode", new.value)
    current = load_config(home.config).settings.mode
    if as_json:
        return print_json({"mode": current})
    print(f"{current}: {_MEANINGS[current]}")


@commands.command()
def demo() -> None:
    """Take a one-minute tour, on a throwaway ledger."""
    from service.cli.tour import tour

    tour()
