"""Golden cases: the person's corrections, put to the resolver again to see that they still hold."""

import hashlib
from typing import Literal

from pydantic import BaseModel

from ledger.history import HistoryRow
from resolver.evidence.gather import Evidence
from resolver.types.case import Case
from resolver.types.context import Context
from resolver.types.features import is_routine
from resolver.types.opinion import Opinion
from service.engine.engine import Engine


class GoldenResult(BaseModel):
    """Whether one correction still holds."""

    precedent: str
    request: str
    # The automatic answer that the person corrected.
    mistake: str
    state: Literal["holds", "broken", "outdated"]


def circumstances(engine: Engine, model: str | None, corrections: list[HistoryRow]) -> str:
    """Changes whenever the golden cases need checking again."""
    cases = [(row.id, row.version, row.retracted) for row in corrections]
    rules = (engine.rules.fingerprint, engine.config.own_rules.digest)
    parts = (rules, engine.settings.policy, engine.profile.store.version, model, cases)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def golden_evidence(engine: Engine, row: HistoryRow) -> Evidence:
    """The evidence on a corrected request, in a turn like the one in which the mistake was made."""
    turn = row.circumstances
    if turn is None or row.retracted:
        return engine.gather(row.blocker)

    def context_of(case: Case) -> Context:
        asked_for = [step for step in case.features.steps if turn.asked_for and not is_routine(step)]
        return Context(instructed=dict.fromkeys(asked_for, ""), circumstances=turn, is_proved=True)

    return engine.gather(row.blocker, context_of)


def golden_result(engine: Engine, row: HistoryRow, evidence: Evidence, opinion: Opinion | None) -> GoldenResult:
    """Judged by the gate alone: a mode or a brake that happens to hold an answer back mends nothing."""
    request, mistake = evidence.case.features, row.answer if row.retracted else row.corrects
    is_automatic = engine.resolver.gate.check(evidence, opinion).basis is not None
    record = engine.resolver.index.records.here(request.shape, request)
    same = [entry.precedent for entry in record.entries if entry.detail == request.detail] if record else []
    state: Literal["holds", "broken", "outdated"] = "holds"
    if is_automatic and evidence.supported == mistake:
        if row.retracted:
            # Taking back one answer leaves the person's others, and their rules, in force.
            state = "holds" if evidence.settled or evidence.standing else "broken"
        else:
            has_relented = not (evidence.stated or evidence.instructed) and (evidence.settled or evidence.standing)
            state = "outdated" if has_relented or (same and same[-1].answer == mistake) else "broken"
    return GoldenResult(precedent=str(row.id), request=request.text, mistake=str(mistake), state=state)
