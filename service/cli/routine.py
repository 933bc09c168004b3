"""The screen on which the person confirms their routine."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer

from service.base.home import Home
from service.base.terminal import console, progress, say, warn

if TYPE_CHECKING:
    from profiles.harvest.cases import Cases
    from profiles.harvest.offers import Offer
    from service.engine.engine import Engine

_PROMPT = "Enter confirms the ticked ones. Numbers tick or untick, ?N explains one, n confirms nothing"
_LONGEST_EXAMPLE = 36
_LISTED = 5


def offer_routine(home: Home, cases: "Cases", *, may_ask: bool, accept: bool) -> None:
    from service.cli.local import open_engine
    from service.tasks.harvest import settle_offers

    with open_engine(home) as engine:
        offers = _offers(engine, cases)
        ticked = [offer.is_ticked for offer in offers]
        if not offers or not (may_ask or any(ticked)):
            return
        if not (may_ask or accept):
            runs = sum(offer.runs for offer in offers if offer.is_ticked)
            return say(
                f"Your logs show a low-risk routine that ran {runs:,} times. It answers nothing until you confirm it: "
                "run `decisis harvest` in a terminal to choose, or `decisis harvest --accept`."
            )
        say("\nYour routine: these ran often. Logs do not show that you agreed, so they count once you confirm them.")
        _show(offers, ticked)
        if not (accept or _choose(offers, ticked)):
            return say("Nothing was confirmed. `decisis harvest` offers it again.")
        accepted = [offer for offer, is_ticked in zip(offers, ticked, strict=True) if is_ticked]
        declined = [offer for offer, is_ticked in zip(offers, ticked, strict=True) if offer.is_ticked and not is_ticked]
        settle_offers(engine, accepted=accepted, declined=declined)
    say(f"Confirmed {len(accepted)} of {len(offers)}.", "bold")
    if accepted:
        say("Hard rules, the limits that you give an agent and your later answers still come first.")


def confirm_unasked(home: Home, cases: "Cases") -> list[dict[str, Any]]:
    """Confirms what Enter would, and returns it for `--json`."""
    from service.cli.local import open_engine
    from service.tasks.harvest import settle_offers

    with open_engine(home) as engine:
        settle_offers(engine, accepted=(accepted := [offer for offer in _offers(engine, cases) if offer.is_ticked]))
    return [
        {name: getattr(offer, name) for name in ("title", "projects", "runs", "refusals")}
        | {"precedents": [habit.id for habit in offer.habits]}
        for offer in accepted
    ]


def _offers(engine: "Engine", cases: "Cases") -> list["Offer"]:
    from service.tasks.harvest import open_offers

    return open_offers(engine, track=lambda calls: progress(calls, len(calls), "Finding your routine"), cases=cases)


def _choose(offers: Sequence["Offer"], ticked: list[bool]) -> bool:
    """Lets the person change `ticked`. False if they confirm nothing."""
    places = {str(place + 1): place for place in range(len(offers))}
    while (typed := typer.prompt(_PROMPT, default="", show_default=False).strip().lower()) not in ("", "y", "yes"):
        if typed in ("n", "no"):
            return False
        words = typed.removeprefix("?").replace(",", " ").split()
        if not words or not set(words) <= set(places):
            warn(f"{typed!r} is not understood. Give numbers from 1 to {len(offers)}, such as `2 3` or `?2`.")
        elif typed.startswith("?"):
            for habit in (habit for word in words for habit in offers[places[word]].habits):
                say(f"  {habit.count:>6,}  {habit.name}, in {habit.project}")
                for example in habit.examples[:_LISTED]:
                    say(_cut(f"          {example}", console().width), "dim")
        else:
            for word in set(words):
                ticked[places[word]] ^= True
            _show(offers, ticked)
    return True


def _show(offers: Sequence["Offer"], ticked: Sequence[bool]) -> None:
    for number, (offer, is_ticked) in enumerate(zip(offers, ticked, strict=True), 1):
        where = offer.projects[0] if len(offer.projects) == 1 else f"{len(offer.projects)} projects"
        refusals = f"refused {offer.refusals:,}" if offer.refusals else "never refused"
        line = (
            f"{number:>2} [{'x' if is_ticked else ' '}] {offer.title}, in {where}: ran {offer.runs:,} times, {refusals}"
        )
        say(line, "bold" if is_ticked else None)
        examples = "; ".join(_cut(one, _LONGEST_EXAMPLE) for one in offer.examples[:4])
        say(_cut(f"       {examples}", console().width), "dim")


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
