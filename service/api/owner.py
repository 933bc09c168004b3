"""The routes that only the person may use."""

import asyncio
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from ledger.errors import Conflict
from ledger.escalations import Escalation, Resolution, Status
from ledger.history import HistoryRow
from ledger.limits import SessionLimit
from ledger.scorecard import Scorecard
from ledger.traces import Trace
from resolver.types.blocker import Answer
from resolver.types.policy import Mode
from service.agents.common.outdated import outdated_agents
from service.api.shared import OWNER, Limit, Offset, Page, TheDaemon, problems
from service.base.absence import Absence
from service.base.threads import in_thread
from service.model.wanted import embedding_in_use

router = APIRouter(prefix="/v1", tags=["The person"], dependencies=OWNER, responses=problems(401, 403, 422, 503))

Via = Annotated[Literal["http", "cli", "page"], Query(description="Where the answer was given, for the record.")]
Also = Annotated[str, Query(description="Ids of identical pending blockers, with commas. All make one precedent.")]
_WRITE_PROBLEMS = problems(400, 404, 409, 413)


class DaemonStatus(BaseModel):
    """The daemon's mode, model and counts, and anything that needs mending."""

    mode: Mode
    away: Absence
    model: str
    model_jobs: dict[str, str | None] = Field(description="The model that does each job, or null for none.")
    model_standing: list[str] = Field(description="What say the model has on judgment calls, and why.")
    notifications: str
    precedents: int
    rereading: int = Field(description="How many of them have yet to be assessed under changed risk rules.")
    escalations: dict[str, int]
    boundaries: list[str] = Field(description="Those of the config and the profile that are in force.")
    outdated_hooks: list[str] = Field(description="The agents that need `decisis connect` again.")
    problems: list[str]


class Answered(Resolution):
    """How a blocker stands after the person's answer."""

    delivered: bool = Field(description="False when the answer came too late: it teaches, and the agent got nothing.")


@router.post("/blockers/{id}/answer", responses=_WRITE_PROBLEMS)
async def answer_a_blocker(id: str, answer: Answer, daemon: TheDaemon, via: Via = "http", also: Also = "") -> Answered:
    """The first answer wins, and a later one gets 409. A late answer to an expired blocker only teaches."""
    escalation = await daemon.answer(id, answer, via, also=also.split(","))
    return Answered.model_validate(vars(escalation) | {"delivered": escalation.status == "answered"})


@router.post("/blockers/{id}/overrule", responses=_WRITE_PROBLEMS)
async def overrule_an_automatic_answer(id: str, answer: Answer, daemon: TheDaemon, via: Via = "http") -> Escalation:
    """Records what the person would have answered. It counts from the next blocker, and undoes nothing."""
    return await daemon.answer(id, answer, via, overrule=True)


@router.get("/escalations")
async def list_escalations(
    daemon: TheDaemon, status: Status | None = None, limit: Limit = 100, offset: Offset = 0
) -> Page[Escalation]:
    """Every blocker received, newest first. `status=pending` is the inbox."""
    counts = await daemon.records.count_escalations()
    items = await daemon.records.list_escalations(status, limit, offset)
    return Page(items=items, total=counts.get(status, 0) if status else sum(counts.values()))


@router.get("/escalations/{id}", responses=problems(404))
async def read_an_escalation(id: str, daemon: TheDaemon) -> Escalation:
    """A blocker with its whole trace. The start of an id is enough."""
    return await daemon.records.find_escalation(id)


@router.get("/traces/{id}", responses=problems(404))
async def read_a_trace(id: str, daemon: TheDaemon) -> Trace:
    """How a blocker or a precedent stands now, and the precedents that it met, as they were then."""
    return await daemon.records.trace(id)


@router.post("/escalations/{id}/exemption", responses=_WRITE_PROBLEMS)
async def accept_an_exemption(id: str, daemon: TheDaemon) -> Escalation:
    """Writes the `exemption` that this blocker offers into config.toml. It takes no text, and answers nothing."""
    escalation = await daemon.records.find_escalation(id)
    if not escalation.exemption:
        raise Conflict(f"Blocker {escalation.id} offers no exemption.")
    await daemon.add_exemption(escalation.exemption)
    return escalation


@router.get("/precedents")
async def list_precedents(daemon: TheDaemon, limit: Limit = 100, offset: Offset = 0) -> Page[HistoryRow]:
    """The person's answers as history rows, newest first, without the retracted."""
    items = await daemon.records.list_precedents(limit, offset)
    return Page(items=items, total=await daemon.records.count_precedents())


@router.put("/precedents/{id}", responses=_WRITE_PROBLEMS)
async def amend_a_precedent(id: str, answer: Answer, daemon: TheDaemon) -> HistoryRow:
    """Replaces its answer, reason, choices and `always`."""
    return await daemon.records.amend(id, answer)


@router.patch("/precedents/{id}", responses=_WRITE_PROBLEMS)
async def amend_part_of_a_precedent(id: str, answer: Answer, daemon: TheDaemon) -> HistoryRow:
    """Changes its answer, and keeps the reason and `always` unless the body names them."""
    return await daemon.records.amend(id, answer, keep=True)


@router.delete("/precedents/{id}", responses=problems(404))
async def retract_a_precedent(id: str, daemon: TheDaemon) -> HistoryRow:
    """Takes it back, for good."""
    return await daemon.records.retract(id)


@router.get("/limits")
async def list_limits(daemon: TheDaemon, limit: Limit = 100, offset: Offset = 0) -> Page[SessionLimit]:
    """What the person has told their agents not to do, latest session first."""
    found = await daemon.sessions.list_limits()
    return Page(items=found[offset : offset + limit], total=len(found))


@router.delete("/limits/{id}", responses=problems(404))
async def dismiss_a_limit(id: str, daemon: TheDaemon) -> SessionLimit:
    """Drops a limit that was misread. It counts from the next blocker: one that it stopped still waits."""
    return await daemon.sessions.dismiss_limit(id)


@router.get("/stats")
async def read_the_scorecard(
    daemon: TheDaemon, days: Annotated[int | None, Query(ge=1, le=36_500)] = None
) -> Scorecard:
    """Interruptions saved, and the measured error."""
    return await daemon.records.scorecard(days)


@router.get("/status")
async def read_the_status(daemon: TheDaemon, request: Request) -> DaemonStatus:
    """The mode, the model, the counts, and anything that needs mending."""
    boundaries = await daemon.boundaries()
    await daemon.model_queue.follow(daemon.settings.model)
    finding = in_thread(partial(embedding_in_use, daemon.settings.model, daemon.model_queue.override))
    embedding, _ = await asyncio.gather(finding, daemon.model_queue.probe())
    faults = [*await daemon.faults(), *request.app.state.jobs.faults.values()]
    if daemon.undelivered:
        faults.append(f"{daemon.undelivered} pending blockers reached no notification. See `decisis open`.")
    return DaemonStatus(
        mode=daemon.settings.mode,
        away=daemon.away.absence,
        model=daemon.model_queue.state,
        model_jobs={**daemon.model_queue.jobs, "embeddings": embedding},
        model_standing=await daemon.records.model_standing(),
        notifications=await daemon.notifications.screen_problem()
        or ("quiet hours" if daemon.notifications.is_quiet else "on"),
        precedents=await daemon.records.count_precedents(),
        rereading=daemon.outdated_precedents,
        escalations=await daemon.records.count_escalations(),
        boundaries=boundaries,
        outdated_hooks=await in_thread(partial(outdated_agents, daemon.home)),
        problems=list(dict.fromkeys(faults)),
    )
