"""The `mcp` command, which starts the MCP server."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from service.base.home import Home
from service.base.terminal import warn

commands = typer.Typer()


@commands.command()
def mcp(
    home: Annotated[Path | None, typer.Option(help="Stands in for DECISIS_HOME, which some clients drop.")] = None,
) -> None:
    """Serve MCP on standard input and output, for an agent to escalate through."""
    from service.mcp.server import create_server

    if sys.stdin.isatty():
        warn("This is for an agent to start, as in `claude mcp add decisis -- decisis mcp`. Ctrl-D ends it.")
    folder = home and home.expanduser().absolute()
    create_server(Home(folder, folder) if folder else Home.find()).run("stdio")
