"""The part of `harvest` and `init` that imports the agents' own lists and the limits in their instruction files."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import typer

from service.base.home import Home
from service.base.terminal import say, shorten, warn
from service.tasks.harvest import places_for
from service.tasks.lists.finding import Entry, shown
from service.tasks.lists.importing import Import

_EFFECTS = {"skip": "always skipped", "ask": "always asked  "}


def import_quietly(home: Home, *, dry_run: bool) -> dict[str, Any]:
    """Takes only what tightens, and returns the report for `--json`."""
    found = Import(home, places_for(home, []), dry_run=dry_run)
    report = {
        "added": [one.fields for one in found.tightening],
        "offered": [one.fields | {"caution": one.caution or None} for one in found.offers],
        "dropped": [one.id for one in (*found.dropped_allows, *found.dropped_limits)],
        "left_out": [dict(zip(("source", "line", "why"), one, strict=True)) for one in found.left_out],
        "unreadable": found.unreadable,
    }
    if not dry_run:
        found.apply()
    return report


def import_lists(home: Home, *, dry_run: bool, may_ask: bool) -> None:
    found = Import(home, places_for(home, []), dry_run=dry_run)
    if found.tightening:
        say(f"\nFrom your agents' lists and instructions, {'would hold' if dry_run else 'now'} in every agent:", "bold")
        for heading, entries in groupby(found.tightening, _heading):
            lines = dict.fromkeys(f"    {_EFFECTS[one.effect]}  {shorten(one.words, 160)}" for one in entries)
            say("\n".join([f"  {heading}", *lines]))
        if not dry_run:
            say(f"To take one back, delete its entry in {shown(str(home.config))}. It will not return.")
    _show_left_out(found.left_out if dry_run else found.newly_left_out)
    for fault in found.unreadable:
        warn(f"Could not read {fault}. What was imported from it before still holds.")
    for rule in found.dropped_allows:
        say(f"{'Would remove' if dry_run else 'Removed'} {rule.id}, as it is no longer so that {rule.because}.")
    if not dry_run:
        # Before any question, which the person may interrupt.
        found.apply(was_shown=True)
    may_ask = may_ask and not dry_run
    if found.dropped_limits:
        say("\nThese are gone from their files, and still in force here:", "bold")
        say("\n".join(f"  {one.id}: {one.because}" for one in found.dropped_limits))
        if not may_ask:
            say("Run `decisis harvest` in a terminal to lift them.")
        elif typer.confirm("Lift them here too?", default=True):
            found.apply(lifted=found.dropped_limits)
        else:
            found.apply(kept=found.dropped_limits)
    if found.offers and (may_ask or dry_run):
        _show_offers(found.offers)
    if found.offers and may_ask:
        taken = _chosen(found.offers)
        found.apply(taken=taken, declined=[one for one in found.offers if one not in taken])
        say(f"Took {len(taken)} of {len(found.offers)}. Each is a [[rule]] in {shown(str(home.config))}.")
    elif found.offers and not dry_run:
        say(
            f"\nNo allow was taken from your agents' lists, which hold {len(found.offers)}. "
            "Run `decisis harvest` in a terminal, with no flags, to choose among them."
        )


def _heading(entry: Entry) -> str:
    return f"{entry.source}, {'in that project only' if entry.project else 'in all projects'}"


def _show_left_out(lines: Sequence[tuple[str, str, str]]) -> None:
    if lines:
        say("\nNot imported:", "bold")
    for (source, why), alike in groupby(sorted(lines, key=lambda one: one[::2]), lambda one: one[::2]):
        say("\n".join([f"  {source}: {why}", *(f"    {shorten(line, 160)}" for _, line, _ in alike)]))


def _show_offers(offers: Sequence[Entry]) -> None:
    say("\nYour agents allow these. Each that you take is approved in every agent, but never past a hard rule:", "bold")
    for heading, numbered in groupby(enumerate(offers, 1), lambda pair: _heading(pair[1])):
        say(f"  {heading}")
        for number, one in numbered:
            remark = f"  not recommended; {one.caution}" if one.caution else ""
            say(f"  {number:>4}  {one.words}{remark}", "yellow" if one.caution else None)


def _chosen(offers: Sequence[Entry]) -> list[Entry]:
    numbers = {str(number): one for number, one in enumerate(offers, 1)}
    groups = {"none": [], "recommended": [one for one in offers if not one.caution]}
    while True:
        typed = typer.prompt("Take which? Give numbers, `recommended` or `none`", default="none")
        words = re.findall(r"[^\s,]+", typed.lower())
        if unknown := [word for word in words if word not in numbers and word not in groups]:
            say(f"{unknown[0]!r} is not on the list.")
            continue
        chosen = [one for word in words for one in (groups[word] if word in groups else [numbers[word]])]
        return [one for one in offers if one in chosen]
