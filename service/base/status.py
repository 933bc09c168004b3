"""`decisis status`. Prompts and status bars poll it, so it imports next to nothing."""

import json
import sys
from datetime import datetime

from service.base.client import Client
from service.base.display import visible
from service.base.errors import NoDaemon, UserError


def main(arguments: list[str]) -> None:
    try:
        show_status(as_json="--json" in arguments)
    except UserError as error:
        _warn(f"decisis: {error}")
        sys.exit(error.exit_code)


def show_status(*, as_json: bool) -> None:
    try:
        client = Client("owner")
        state = {"running": True, "url": client.url} | client.call("GET", "status")
    except NoDaemon:
        if as_json:
            print(json.dumps({"running": False}))
        raise
    if as_json:
        return print(json.dumps(state))
    counts = {"pending": 0, "auto": 0, "answered": 0} | state["escalations"]
    # An older daemon may still be running, and sends no such count.
    rereading = f", of which {unread} await the changed risk rules" if (unread := state.get("rereading")) else ""
    print(f"Running at {state['url']}, in {state['mode']} mode.")
    if (away := state.get("away")) and away["on"]:
        since = datetime.fromisoformat(away["since"]).astimezone()
        print(f"Away:           since {since:%a %H:%M}" + (", when the screen locked" if away["by"] == "lock" else ""))
    print(f"Model:          {state['model']}")
    if any((jobs := state.get("model_jobs", {})).values()):
        for job, name in jobs.items():
            print(f"  for {job + ':':17}{visible(name or 'none')}")
    for line in state.get("model_standing", ()):
        print(f"  {line}")
    print(f"Notifications:  {state['notifications']}")
    print(f"Precedents:     {state['precedents']}{rereading}")
    print("Blockers:       {pending} pending, {auto} answered automatically, {answered} by you".format_map(counts))
    if (boundaries := state.get("boundaries")) is not None:
        print("Boundaries:     " + ("\n                ".join(map(visible, boundaries)) or "none"))
    if outdated := state.get("outdated_hooks"):
        commands = ", ".join(f"`decisis connect {name}`" for name in outdated)
        print(f"Hooks:          out of date, so limits or finished turns may be missed. Run {commands}.")
    for problem in state["problems"]:
        _warn(f"Problem: {problem}")


def _warn(text: str) -> None:
    print(visible(text, keep_newlines=True), file=sys.stderr, flush=True)
