"""A decision in plain words. An agent reads `why`, so it quotes only its request and what it was told."""

from datetime import UTC, datetime

from resolver.evidence.coverage import COVERING, Cover, Records
from resolver.evidence.gather import Evidence
from resolver.evidence.grants import USUAL, reach_of
from resolver.evidence.record import APPROVALS_TO_SETTLE
from resolver.evidence.turns import edits_work
from resolver.folders import without_folders
from resolver.gate.gate import GateResult
from resolver.percent import exact_percent, percent
from resolver.reach import WHERE
from resolver.types.action import Action
from resolver.types.case import Case
from resolver.types.features import step_of, weighty_actions
from resolver.types.opinion import Opinion
from resolver.types.policy import ALWAYS_ASK
from resolver.types.precedent import Precedent
from resolver.types.verdict import ActionTrace

_PAST = {"approve": "approved", "skip": "skipped", "takeover": "took over"}
_VERB = {"approve": "approve", "skip": "skip", "takeover": "take over"}
_DAY = 86_400


def why(evidence: Evidence, result: GateResult, opinion: Opinion | None, records: Records, now: float) -> str:
    """The gate's own reason to ask, if it has one, and then what the evidence says."""
    limit = evidence.case.context.limit
    if limit and result.reason and result.reason.because == "limit":
        read = " The model read that as a limit on this." if limit.by_model else ""
        return f"You told the agent: {_quoted(limit.sentence)}{read}"
    note = result.reason and result.reason.note
    return " ".join(filter(None, (note, _about_evidence(evidence, result, opinion, records, now))))


def as_clause(reason: str) -> str:
    """An action's reason as the end of a sentence. It may end in the person's own words, with their full stop."""
    return f"it {reason}{'' if reason.endswith(('.', '!', '?')) else '.'}"


def _about_evidence(
    evidence: Evidence, result: GateResult, opinion: Opinion | None, records: Records, now: float
) -> str:
    assessment = evidence.case.assessment
    confidence = percent(result.odds.of(evidence.supported or result.odds.likeliest), bar=result.bar)
    if result.shortfall == "below_bar" and result.bar >= ALWAYS_ASK:
        return "Your bar for this is 1, so you are always asked."
    is_ruled = evidence.standing and not (evidence.cited or result.shortfall)
    if evidence.stated and is_ruled:
        return f"Your rule {evidence.stated.rule} says to {evidence.stated.answer} this: {evidence.stated.because}"
    summary = _summary(evidence, records, now)
    match result.shortfall:
        case "hard_rule":
            return f"Only you decide this ({assessment.hard_rule} rule): {as_clause(assessment.reasons[0])}"
        case "direction":
            return "Only you say what an agent does next. Your answer is no precedent."
        case "planning":
            return "The agent is in a plan or read-only mode, and this is more than a read."
        case "unreadable":
            return f"This cannot be judged safely: {as_clause(next(a.reason for a in assessment.actions if a.opaque))}"
        case "takeover":
            return f"{summary} Taking over is only ever suggested."
        case "below_bar" if turn := _about_turn(evidence):
            return (
                f"{summary} But {turn}. That makes it {confidence} sure, under the bar of {exact_percent(result.bar)}."
            )
        case "below_bar":
            return f"{summary} That makes it {confidence} sure, under the bar of {exact_percent(result.bar)}."
        case "model_error" if opinion:
            return f"{summary} The model gave no usable opinion: {opinion.error}"
        case "model_disagrees" if opinion:
            return f"{summary} The model disagrees, and would {_VERB[opinion.decision or 'takeover']}."
        case "uncovered" if evidence.needs_model:
            return f"{summary} That is not enough without a trusted model's agreement."
        case None if result.basis == "model":
            cited = f", given your rules {', '.join(opinion.rules[:5])}" if opinion and opinion.rules else ""
            return f"{summary} The model agrees{cited}."
    return summary


def _summary(evidence: Evidence, records: Records, now: float) -> str:
    """The evidence on the action that matters most: the riskiest of those least covered."""
    case = evidence.case
    pairs = [(action, evidence.covers[step_of(action, case.blocker)]) for action in weighty_actions(case.assessment)]
    action, found = min(pairs, key=lambda pair: (_firmness(pair[1]), -pair[0].score))
    others = len({step.shape for step in evidence.covers}) - 1
    text = _evidence(action, found, case, records, now)
    if others and evidence.supported == "approve":
        text += f" The other {'action is' if others == 1 else f'{others} actions are'} covered too."
    return text


def _firmness(found: Cover) -> float:
    return {"rule": 4, "standing": 3, "settled": 2.5, "confirmed": 2.5, "instructed": 2}.get(
        found.kind, found.kind in COVERING
    )


def _about_turn(evidence: Evidence) -> str | None:
    """What in the conversation lowered the odds."""
    if (turn := evidence.turn) is None:
        return None
    if turn.unasked:
        return "you have not asked for it in this turn"
    if not edits_work(evidence.case.features):
        return None
    what = (
        "you asked for a plan"
        if turn.plan
        else "you asked a question"
        if turn.question
        else "you objected"
        if turn.objection
        else "your message"
    )
    return (
        f"this is {'an early' if turn.earlier_edits else 'the first'} edit after {what}"
        if turn.earlier_edits <= 2
        else "you have refused edits lately"
    )


def _quoted(sentence: str) -> str:
    return f"\u201c{sentence}\u201d"


def _answered(action: Action, found: Cover, case: Case, records: Records) -> str | None:
    """The action's text or the whole request's, if every answer that is counted was to exactly that."""
    text, answer, count = found.precedents[0].features.text, found.precedents[0].answer, found.here + found.elsewhere
    # A text that was cut short proves nothing about its end.
    if text not in (action.text, case.blocker.headline) or any(p.features.text != text for p in found.precedents):
        return None
    if count > len(found.precedents):
        step = step_of(action, case.blocker)
        record = records.anywhere(step) if found.elsewhere else records.here(step.shape, case.features)
        is_last = record and (record.last.features.text, record.last.answer) == (text, answer)
        if not (record and is_last) or found.condition or record.repeats < count:
            return None
    return text if case.blocker.command else action.text


def _evidence(action: Action, found: Cover, case: Case, records: Records, now: float) -> str:
    what = f"`{_short(action.text)}`"
    last = max(found.precedents, key=lambda precedent: precedent.at, default=None)
    if found.kind == "rule" and action.stated:
        return f"Your rule {action.stated.rule} covers {what}."
    if found.kind == "instructed":
        return f"You asked for {what}: {_quoted(case.context.instructed[step_of(action, case.blocker)])}"
    if found.kind == "taken_back":
        since = f" You have approved it {_times(found.here)} since." if found.here else ""
        return f"You took back the automatic answer to requests like {what}.{since}"
    if last is None:
        return f"You have not answered anything like {what} before."
    did = "answered" if last.answer == "approve" and case.blocker.needs_answer else _PAST[last.answer]
    when = _when(last, now)
    if answered := _answered(action, found, case, records):
        what = f"`{_short(answered)}`"
    else:
        what = f"requests like {what}" if found.here + found.elsewhere > 1 else f"a request like {what}"
    match found.kind:
        case "standing":
            return f"You said always to {_VERB[last.answer]} {_reached(what, action, last)}, {when}."
        case "confirmed":
            return f"You confirmed as routine {_reached(what, action, last)}, {when}."
        case "contested":
            return f"You {did} {what} {when}."
        case "changed":
            return f"You approved {what} {when}, but not as it is defined now."
        case "routine":
            return f"This is ordinary work on your task, and you approved {what} {when}."
        case "broad" | "kin" | "alike":
            if found.here <= 1:
                return f"You {did} a request similar to `{_short(action.text)}` {when}."
            return f"You {did} {found.here} requests similar to `{_short(action.text)}`, {_latest(when)}."
    places = [(found.here, f"on this {found.condition}" if found.condition else "in this project")]
    places.append((found.elsewhere, "in other projects"))
    times = " and ".join(f"{place} {_times(count)}" for count, place in places if count)
    text = f"You {did} {what} {times}, {_latest(when) if found.here + found.elsewhere > 1 else when}."
    shape = step_of(action, case.blocker).shape
    if not answered and shape != action.text and any(step.shape == shape for step in last.features.steps):
        # The shape comes from this request, so it gives nothing of the others away.
        text += f" They count as one kind: {_short(shape)}."
    settling = "equal answers" if case.blocker.needs_answer else "approvals"
    return f"{text} {APPROVALS_TO_SETTLE} {settling} here settle it." if found.kind == "none" else text


def _reached(what: str, action: Action, grant: Precedent) -> str:
    """Which requests the grant is for, and where."""
    reach = reach_of(grant) or USUAL
    if reach.what == "exact":
        what = f"exactly `{_short(action.text)}`"
    elif reach.what == "family" and action.family:
        what = f"all of \u201c{action.family}\u201d"
    return f"{what} {WHERE[reach.where]}"


def action_traces(evidence: Evidence, records: Records, now: float) -> list[ActionTrace]:
    case, traces = evidence.case, []
    weighty = {id(action) for action in weighty_actions(case.assessment)}
    for action in case.assessment.actions:
        fields = {name: getattr(action, name) for name in ("shape", "score", "category", "rule", "reason", "hard_rule")}
        found = evidence.covers[step_of(action, case.blocker)] if id(action) in weighty else None
        if action.stated and action.stated.answer == "skip":
            fields |= {"cover": "rule", "evidence": f"Your rule {action.stated.rule} skips it."}
        elif action.hard_rule:
            fields |= {"cover": "hard", "evidence": "No history answers it."}
        elif action.opaque:
            fields |= {"cover": "unreadable", "evidence": "No history answers it."}
        elif found is None:
            fields |= {"cover": "inert", "evidence": "It needs no evidence."}
        elif evidence.is_incomplete:
            fields |= {"cover": found.kind, "evidence": "Your answers to its like are being learned again."}
        else:
            fields |= {"cover": found.kind, "evidence": _evidence(action, found, case, records, now)}
        cited = [precedent.id for precedent in found.precedents] if found else []
        traces.append(ActionTrace(text=_cut(action.text, 400), precedents=cited, **fields))
    return traces


def _short(text: str, limit: int = 80) -> str:
    """A path gives up its folders before its file's name."""
    return _cut(without_folders(text, limit), limit)


def _cut(text: str, limit: int) -> str:
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _latest(when: str) -> str:
    return "the last time just now" if when == "just now" else f"last {when}"


def _when(precedent: Precedent, now: float) -> str:
    age = now - precedent.at
    for limit, unit, name in ((3600, 60, "minutes"), (2 * _DAY, 3600, "hours"), (14 * _DAY, _DAY, "days")):
        if age < 2 * limit and age < 14 * _DAY:
            return "just now" if age < 120 else f"{int(age // unit)} {name} ago"
    return f"on {datetime.fromtimestamp(precedent.at, UTC):%Y-%m-%d}"
