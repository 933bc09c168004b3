"""How far an answer reaches, in plain words."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from resolver.evidence.grants import default_reach_for
from resolver.types.blocker import Blocker, Reach
from resolver.types.verdict import ActionTrace

WHERE = {
    "session": "in this session, for a day at most",
    "hour": "in this project, for an hour",
    "project": "in this project",
    "everywhere": "in every project",
}
# A sensitive file is a kind of its own.
_ONE_FILE = re.compile(r"(edit|write|replace) [^\s*?]*[^\s*?/]")
_OTHERS = {
    "delete": "deleting other files",
    "edit": "any change to other files there",
    "read": "other reads like it",
    "request": "close rewordings of it",
    "question": "close rewordings with the same options",
    "failure": "other failures of it",
}


class ReachOffer(BaseModel):
    """The choices for how far "always" goes on one blocker, each in words."""

    what: dict[str, str]
    where: dict[str, str]
    default: Reach = Field(description="What `always` means on an approval with no `reach`. A skip is for its kind.")


def offer_for(blocker: Blocker, actions: Sequence[ActionTrace]) -> ReachOffer | None:
    """None where no "always" would count."""
    weighty = [action for action in actions if action.cover != "inert"]
    if blocker.wants_direction or any(action.hard_rule or action.cover == "unreadable" for action in actions):
        return None
    shapes = " and ".join(f"`{shape}`" for shape in dict.fromkeys(action.shape for action in weighty))
    others = ", or ".join(dict.fromkeys(map(_also_covered, weighty)))
    exact = "only this exact request"
    if any(action.category == "edit" for action in weighty):
        exact = "only this request's files, whatever the change"
    elif len(weighty) > 1:
        exact = "only this exact request, and each of its parts"
    return ReachOffer(
        what={"exact": exact, "kind": f"every request of the kind {shapes}, which also covers {others}"},
        where={name: words for name, words in WHERE.items() if name != "session" or blocker.session},
        default=default_reach_for(action.category for action in weighty),
    )


def _also_covered(action: ActionTrace) -> str:
    if action.category == "edit" and _ONE_FILE.fullmatch(action.shape):
        return "other changes to that file"
    return _OTHERS.get(action.category, "requests that differ from it only in minor arguments")
