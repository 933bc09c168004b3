"""What Decisis would have saved in the last week of the person's logs, knowing only the days before it."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from ledger.history import ReplayRow
from profiles.harvest.evidence import open_evidence
from profiles.harvest.last_week import PastCall
from profiles.harvest.offers import Habit
from resolver.types.action import Action
from resolver.types.case import Case
from resolver.types.verdict import Verdict
from service.agents.common.ask_rules import covers
from service.engine.engine import Engine
from service.hook.rules import rules_of
from service.hook.rules.found import AgentRules
from service.tasks import harvest as harvesting
from service.tasks.replay import run
from service.tasks.replay.report import Track
from service.tasks.replay.setup import own_history

# With fewer, a share says nothing.
FEWEST_EARLIER_CALLS, FEWEST_PROMPTS = 50, 20
# Keeps a very busy week to some seconds.
MOST_CALLS = 4000
# In the other agents, a hook can stop a call and cannot save its prompt.
_CAN_BE_APPROVED = ("claude-code", "codex", "copilot", "opencode")
_CLAUDE_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_CLAUDE_ASKS_ABOUT = (*_CLAUDE_EDITS, "Bash", "PowerShell", "WebFetch", "WebSearch")
_HELD_BY = {
    "hard_rule": "under a hard rule",
    "limit": "against what you had said",
    "planning": "in plan mode",
    "recent_refusal": "soon after a refusal",
    "spot_check": "spot checks",
}

Unasked = Literal["free", "allowed", "mode", "unknown", "unanswerable"]


@dataclass
class Outcome:
    """One replay of the week's prompts."""

    # What still reaches the person: each kind's requests.
    left: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    approved_refusals: int = 0
    skipped_approvals: int = 0

    @property
    def asked(self) -> int:
        return sum(requests.total() for requests in self.left.values())


@dataclass
class Gain:
    """The week's figures. There is no outcome if there was too little history."""

    start: float
    end: float
    earlier_calls: int
    calls: int
    is_cut: bool
    unasked: Counter[Unasked] = field(default_factory=Counter)
    prompts: int = 0
    # Of the prompts: those that the log proves, and those for which it does not even name the agent's mode.
    proved: int = 0
    without_mode: int = 0
    refusals: int = 0
    as_set_up: Outcome | None = None
    # Only while some of the low-risk routine is not confirmed.
    with_routine: Outcome | None = None


def measure(engine: Engine, track: Track) -> Gain | None:
    """Replays the week on a throwaway ledger, without the model. None if the logs hold no calls."""
    start, week = harvesting.last_week_of(engine.home, lambda logs: track(logs, len(logs), "Reading the last week"))
    if not week:
        return None
    calls = week[-MOST_CALLS:]
    with open_evidence(engine.home.evidence) as evidence:
        earlier = sum(tally.ran for tally in evidence.commonest(start))
    first, last = (one.row.at.timestamp() if one.row.at else start for one in (calls[0], calls[-1]))
    gain = Gain(first, last, earlier, len(calls), is_cut=len(calls) < len(week))
    if earlier < FEWEST_EARLIER_CALLS:
        return gain
    rules, prompts, held = cache(rules_of), list[run.Turn](), list[bool]()
    turns = track(_turns(engine, [one.row for one in calls]), len(calls), "Assessing the last week")
    for call, turn in zip(calls, turns, strict=True):
        own = rules(call.row.agent or "", call.row.project or call.row.cwd or str(Path.home()))
        is_held = covers([*own.ask, *own.deny], turn.case.blocker, turn.case.assessment)
        if why := _why_unasked(call, turn.case, own, is_held=is_held):
            gain.unasked[why] += 1
            continue
        prompts.append(turn)
        held.append(is_held)
        gain.proved += call.was_asked
        gain.without_mode += call.mode == "unknown" and not call.was_asked
        gain.refusals += call.row.answer != "approve"
    gain.prompts = len(prompts)
    if gain.prompts < FEWEST_PROMPTS:
        return gain

    history = own_history(engine.home)
    live, known = {one.precedent.id for one in history}, [one for one in history if one.precedent.at < start]
    policy = replace(engine.resolver.policy, mode="auto")

    def outcome(habits: Sequence[Habit], title: str) -> Outcome:
        routine = _turns(engine, [habit.row(start) for habit in habits])
        learned = [*known, *(run.Learned(turn.precedent) for turn in routine if turn.precedent)]
        verdicts = run.replay(prompts, engine.rules.assessor, policy, 0, history=learned)
        return _outcome(prompts, held, list(track(verdicts, len(prompts), title)))

    offers = harvesting.open_offers(engine, start, lambda ran: track(ran, len(ran), "Learning from the days before"))
    confirmed = [habit for offer in offers for habit in offer.habits if habit.id in live]
    # One that was confirmed and taken back is not offered again.
    offered = [one for offer in offers if offer.is_ticked for one in offer.habits if not engine.precedents.has(one.id)]
    gain.as_set_up = outcome(confirmed, "Replaying the last week")
    if offered and not confirmed:
        gain.with_routine = outcome(offered, "Replaying it with your routine")
    return gain


def _turns(engine: Engine, rows: Sequence[ReplayRow]) -> Iterator[run.Turn]:
    return run.turns_of(list(enumerate(rows, 1)), engine.rules.assessor, time.time(), engine.profile.crossed)


def _why_unasked(call: PastCall, case: Case, own: AgentRules, *, is_held: bool) -> Unasked | None:
    """Why a call is no prompt that Decisis could save. In doubt it is none, so that the gain is not overstated."""
    row = call.row
    if row.agent not in _CAN_BE_APPROVED:
        return "unanswerable"
    if call.was_asked:
        return None
    if row.agent != "claude-code":
        return "unknown"
    asks_about_tool = row.tool in _CLAUDE_ASKS_ABOUT or (row.tool or "").startswith("mcp__")
    actions = [one for one in case.assessment.actions if not (row.command and (one.inert or one.category == "read"))]
    if not is_held and not (asks_about_tool and actions):
        return "free"
    if call.mode == "never asks":
        return "mode"
    if is_held:
        return None
    if not (rest := [one for one in actions if not _is_allowed(one, case, own)]):
        return "allowed"
    # That mode also lets through commands such as `mkdir` and `rm`.
    is_edit = all(one.category in ("edit", "delete") for one in rest) if row.command else row.tool in _CLAUDE_EDITS
    return "mode" if call.mode == "accepts edits" and is_edit else None


def _is_allowed(action: Action, case: Case, own: AgentRules) -> bool:
    """An agent matches each part of a chain alone."""
    part = case.blocker.model_copy(update={"command": action.text}) if case.blocker.command else case.blocker
    return covers(own.allow, part, replace(case.assessment, actions=(action,)))


def _outcome(prompts: Sequence[run.Turn], held: Sequence[bool], verdicts: Sequence[Verdict | None]) -> Outcome:
    outcome = Outcome()
    for turn, is_held, verdict in zip(prompts, held, verdicts, strict=True):
        assert verdict is not None
        if verdict.automatic and not is_held:
            is_approved, was_approved = verdict.automatic.answer == "approve", turn.row.answer == "approve"
            outcome.approved_refusals += is_approved and not was_approved
            outcome.skipped_approvals += was_approved and not is_approved
            continue
        uncovered = [one for one in verdict.actions if one.cover in ("none", "kin", "contested", "changed", "hard")]
        cause = max(uncovered or verdict.actions, key=lambda one: (one.cover == "hard", one.score))
        kind = "under the agent's ask rules" if is_held else _HELD_BY.get(verdict.asked_because or "", cause.category)
        outcome.left[kind][cause.shape] += 1
    return outcome
