"""What covers an action because of the person's own, proved words in this session."""

from resolver.evidence.coverage import SETTLING, Cover, Records, cover, is_no_milder
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.turns import is_ordinary
from resolver.types.action import CHECKS, EDITS, READ_POOL
from resolver.types.case import Case
from resolver.types.features import INERT_SHAPE, Step, is_routine

_CITED = 5
# Approving an edit or a check in a project covers these, which do less.
_PART_OF_ANY_WORK = (READ_POOL, INERT_SHAPE, "read temporary files", "write temporary files")


def with_conversation(case: Case, covers: dict[Step, Cover], index: PrecedentIndex, now: float) -> dict[Step, Cover]:
    """The covers, with those that fall short replaced where an instruction or the task at hand makes up for it."""
    if not (case.context.is_proved and case.features.answerable and case.features.kind == "permission"):
        return covers
    return {
        step: found
        if found.kind in SETTLING
        else _instructed(step, found, case)
        or _asked_again(step, found, case, index, now)
        or _on_task(step, found, case, index.records)
        for step, found in covers.items()
    }


def _instructed(step: Step, found: Cover, case: Case) -> Cover | None:
    """An instruction outranks an earlier refusal, unless that was of something which may have been asked for too."""
    if step not in case.context.instructed:
        return None
    if found.kind == "contested":
        refusal = found.precedents[0]
        is_this_session = refusal.features.run == case.features.run
        # A live refusal has no circumstances when it came before the proof of the message.
        turn = refusal.circumstances
        may_be_asked_for = turn.asked_for if turn else is_this_session and refusal.meant is None
        if may_be_asked_for or (is_routine(step) and is_this_session):
            return None
    return Cover("instructed")


def _asked_again(step: Step, found: Cover, case: Case, index: PrecedentIndex, now: float) -> Cover | None:
    """Words too vague to instruct ("deploy it") are enough once the person has settled what they mean by them."""
    context, turn = case.context, case.context.circumstances
    if not (turn and turn.asked_for) or found.kind == "contested" or step in context.unrequested:
        return None
    settled = cover(step, case.features, index.when_asked)
    settled = index.taken_back.what_is_left(settled, step, case.features, index.when_asked, now)
    # A step that is only chained to what was asked for must have been approved along with that.
    asked = {one.shape for one in (*context.instructed, *context.wished)}
    came_along = any(one.shape in asked for precedent in settled.precedents for one in precedent.features.steps)
    return settled if settled.kind == "settled" and (came_along or is_ordinary(step)) else None


def _on_task(step: Step, found: Cover, case: Case, records: Records) -> Cover:
    """While the person is directing the agent, one approval of ordinary work covers more of its kind."""
    if found.kind in ("contested", "changed", "taken_back") or step.by_likeness or not is_ordinary(step):
        return found
    if found.precedents:
        return found._replace(kind="routine")
    if step.shape in _PART_OF_ANY_WORK:
        work = (records.family(step._replace(family=family), case.features) for family in (EDITS, CHECKS))
        kin = [one for record in work if record for one in record.latest_approvals(_CITED)]
    else:
        family = records.family(step, case.features)
        kin = [one for one in family.latest_approvals(_CITED) if is_no_milder(one, step)] if family else []
    return Cover("routine", tuple(kin[:_CITED]), len(kin)) if kin else found
