"""A verdict laid out for reading, as `check` and `why` print it."""

import json
from typing import Any

from service.base.terminal import COLOURS, facts, say, shorten, table

EXEMPTION_OFFER = "You keep approving this under a hard rule. To let Decisis learn just this, add to config.toml:"


def show_blocker(blocker: dict[str, Any]) -> None:
    """Prints a blocker uncut, since this is where the person reads what was too long for a notification."""
    facts(
        (name.capitalize(), value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in blocker.items()
        if value and (name, value) != ("kind", "permission")
    )


def show_verdict(verdict: dict[str, Any], outcome: str, colour: str) -> None:
    risk = verdict["risk"]
    say(outcome, f"bold {COLOURS.get(colour, '')}")
    say(verdict["why"])
    say()
    suggestion, limit = verdict["suggestion"], verdict.get("limit")
    facts(
        [
            ("Last message", _last_message(verdict)),
            ("Limit", limit and f"\u201c{limit['sentence']}\u201d, taken to mean: ask before {limit['covers']}"),
            ("Risk", f"{risk['score']:.2f}, {risk['category']}"),
            ("Hard rule", risk["hard_rule"]),
            ("Odds", ", ".join(f"{name} {odds:.0%}" for name, odds in verdict["odds"].items())),
            ("Suggestion", suggestion and f"{suggestion}, {verdict['confidence']:.1%} sure; bar {verdict['bar']:.0%}"),
            ("Model", _opinion(verdict["model"])),
        ]
    )
    for action in verdict["actions"]:
        say()
        say(f"  {shorten(action['text'], 200)}".replace("\n", "⏎"), "dim" if action["cover"] == "inert" else "bold")
        hard = f", hard rule {action['hard_rule']}" if action["hard_rule"] else ""
        facts(
            [
                (
                    "    Risk",
                    f"{action['score']:.2f}, {action['category']}{hard}: {action['reason']} ({action['rule']})",
                ),
                ("    Shape", None if action["cover"] == "inert" else action["shape"]),
                ("    Evidence", action["evidence"]),
                ("    Cites", " ".join(id[:8] for id in action["precedents"])),
            ]
        )
    if verdict["matches"]:
        say()
        table(
            ("Precedent", "Answer", "Similarity", "Cited", "Request"),
            (
                (
                    m["id"],
                    m["answer"],
                    f"{m['similarity']:.2f}",
                    "yes" * (m["id"] in verdict["precedents"]),
                    shorten(m["request"]),
                )
                for m in verdict["matches"]
            ),
            wide=["Request"],
        )


def _last_message(verdict: dict[str, Any]) -> str | None:
    doubt = "" if verdict.get("circumstances") else " (as the agent reports it; not proved to be yours)"
    return f"\u201c{said}\u201d{doubt}" if (said := verdict.get("said")) else None


def _opinion(model: dict[str, Any] | None) -> str | None:
    if model is None:
        return None
    if "error" in model:
        return f"{model['name']} failed: {model['error']}"
    return f"{model['name']} would {model['decision']}, citing {model['precedent'] or 'no precedent'}"
