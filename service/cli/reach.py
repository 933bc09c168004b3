"""Saying and choosing how far `--always` goes."""

import sys
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from service.base.errors import UserError
from service.base.terminal import facts, say

What = Annotated[
    Literal["exact", "kind"] | None,
    typer.Option(help="With --always: this exact request, or its kind. Deletions and prose default to exact."),
]
Where = Annotated[
    Literal["session", "hour", "project", "everywhere"] | None,
    typer.Option(help="With --always: where and how long it holds. The default is this project."),
]
Offer = dict[str, Any]


def show_offer(offer: Offer) -> None:
    say("\nHow far --always can go:")
    facts(
        (f"  --{part} {name}", words + " (default)" * (name == offer["default"][part]))
        for part in ("what", "where")
        for name, words in offer[part].items()
    )


def reach_for(
    decision: str, always: bool, what: What, where: Where, find_offer: Callable[[], Offer | None], *, is_quiet: bool
) -> dict[str, str] | None:
    """The reach to send. It is said first, and at a terminal the person is asked if they named none."""
    is_chosen = bool(what or where)
    if is_chosen and not always:
        raise UserError("--what and --where say how far --always goes, so they need --always.")
    if not always or decision == "takeover" or (offer := find_offer()) is None:
        # The ledger says why such a reach cannot apply.
        return {"what": what or "kind", "where": where or "project"} if is_chosen else None
    if decision == "skip":
        offer["default"]["what"] = "kind"
    reach = {"what": what or offer["default"]["what"], "where": where or offer["default"]["where"]}
    if is_quiet:
        return reach if is_chosen else None
    if not is_chosen and _is_at_a_terminal():
        show_offer(offer)
        reach, is_chosen = {part: _asked(part, offer) for part in reach}, True
    if reach["where"] in offer["where"]:
        say(f"Always means: {decision} {offer['what'][reach['what']]}, {offer['where'][reach['where']]}.")
    return reach if is_chosen else None


def _is_at_a_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _asked(part: str, offer: Offer) -> str:
    while True:
        chosen: str = typer.prompt(f"{part.title()} ({', '.join(offer[part])})", offer["default"][part])
        if chosen in offer[part]:
            return chosen
