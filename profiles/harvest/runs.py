"""The calls that ran, reduced to what is worth counting, and the actions in them."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from profiles.calls import call_fields
from profiles.harvest.answers import Locate
from profiles.harvest.events import storable
from profiles.harvest.evidence import CallTally
from profiles.harvest.session import LoggedCall
from resolver.masking import mask
from resolver.types.blocker import Blocker
from resolver.types.case import Case

CaseOf = Callable[[Blocker], Case]
_LONGEST_COMMAND = 2000


class Ran(NamedTuple):
    """A tally, with its call assessed."""

    tally: CallTally
    case: Case


def masked_json(text: str) -> str:
    return json.dumps(mask(storable(text)), ensure_ascii=False)


def request_of(call: LoggedCall, quoted: Callable[[str], str]) -> str | None:
    """The call's command, or its tool and target, as a blocker's fields in JSON. What it wrote is left out."""
    if (command := call.command) is not None:
        if not command.strip() or len(command) > _LONGEST_COMMAND:
            return None
        fields = {"command": command}
    else:
        target = call_fields(call.tool, call.arguments).get("target")
        target = target[0] if isinstance(target, list) else target
        fields = {"target": target} if target and len(target) <= _LONGEST_COMMAND else {"summary": call.tool}
    fields |= {"tool": call.tool, "cwd": call.cwd or ""}
    return "{" + ", ".join([f'"{name}": {quoted(value)}' for name, value in fields.items() if value]) + "}"


def assessed(tallies: Iterable[CallTally], case_of: CaseOf, locate: Locate) -> Iterator[Ran]:
    for tally in tallies:
        try:
            blocker = Blocker(
                **json.loads(tally.request), project=tally.project, repo=locate(tally.project).get("repo")
            )
        except ValueError:  # a log can hold what no blocker may, such as a blank target
            continue
        yield Ran(tally, case_of(blocker))
