"""What the profile's commands have in common."""

from typing import TYPE_CHECKING, Annotated

import typer

from service.base.home import Home
from service.base.terminal import facts, say

if TYPE_CHECKING:
    from profiles.claims import Claim
    from service.tasks.profile import ProfileService

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
RuleId = Annotated[str, typer.Argument(metavar="ID")]


def opened(model: str | None = None) -> "ProfileService":
    from service.tasks.profile import ProfileService

    return ProfileService(Home.find(), model)


def show_claim(claim: "Claim", quotes: int = 2) -> None:
    kind = "boundary" if claim.boundary else claim.layer.replace("_", " ")
    say(f"{claim.id}  {claim.do}", "bold")
    facts(
        [
            ("  Because", claim.because),
            ("  Not when", claim.not_when),
            ("  Evidence", f"[{claim.label}] {claim.status}; {kind}; {claim.theme or 'your own words'}"),
            *(("", f"“{one.quote}” ({one.date})") for one in claim.evidence[::-1][:quotes] if one.quote),
            ("  Project", claim.project),
            ("  Links", "; ".join(f"{name.replace('_', ' ')} {', '.join(ids)}" for name, ids in claim.links.items())),
            ("  Notice", claim.notice),
        ]
    )
    say()
