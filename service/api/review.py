"""What the page needs beyond the other owner routes."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from ledger.bar_preview import BarPreview
from ledger.escalations import Escalation
from ledger.history import HistoryRow
from ledger.limits import limit_id
from ledger.passed import Passed
from ledger.review import Review, WholeReview
from ledger.review_part import ReviewPart, Wanted
from resolver.types.policy import Mode
from service.agents.common.takeover import whereabouts
from service.api.shared import OWNER, TheDaemon, problems
from service.base.absence import Absence
from service.base.config import BAR_NAMES, Bar
from service.base.errors import UserError
from service.daemon.sign_ins import KEY_HEADER

router = APIRouter(prefix="/v1", tags=["The person"], dependencies=OWNER, responses=problems(401, 403, 422, 503))
_CARDS = 200
_MARKS = 2000
_Id = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]


class Card(Escalation):
    """A pending blocker, standing also for those that are identical to it."""

    twins: list[str] = Field(description="Their ids. Name them as `also` to answer them together.")
    agents: list[str]
    whereabouts: dict[str, str]
    limit_id: str | None = Field(default=None, description="What `/v1/limits` calls its `limit`.")


class Inbox(BaseModel):
    """The blockers that wait for the person."""

    version: str = Field(description="Pass it as `after` to wait for a change.")
    pending: int
    undelivered: int = Field(description="How many of them reached no notification.")
    takeovers: int = Field(description="How many `/v1/sessions` lists.")
    mode: Mode
    fault: str | None = Field(description="What is wrong with the config or the profile. Nothing is then answered.")
    away: Absence
    cards: list[Card] = Field(description=f"The {_CARDS} riskiest and oldest.")


class Rows(BaseModel):
    """A table: the names of its columns, and its rows."""

    columns: list[str]
    rows: list[list[Any]]
    compacted: list[dict[str, Any]] = Field(
        default=[], description="With `whole`: how many compacted automatic answers of each day had the same facts."
    )


class Reviewed(BaseModel):
    """The time up to which the person has looked over the automatic answers."""

    until: datetime


class Marks(BaseModel, extra="forbid"):
    """What the person was shown."""

    answers: list[_Id] = Field(default=[], max_length=_MARKS, description="The ids of automatic answers.")
    calls: dict[_Id, Annotated[int, Field(ge=1, lt=2**63)]] = Field(
        default={}, max_length=_MARKS, description="The `count` of each passed call, by its id."
    )
    compacted: int = Field(default=0, ge=0, lt=2**63, description="The `count` of the review's `compacted`.")


class Controls(BaseModel):
    """Changes to the mode and the confidence bars."""

    mode: Mode | None = None
    bars: dict[str, Bar | None] = Field(default={}, description="By category, `default` or `risky`. Null unsets one.")


class Link(BaseModel):
    """A link that signs in to the page."""

    url: str


@router.post("/sign-ins")
async def make_a_sign_in_link(daemon: TheDaemon, request: Request) -> Link:
    """A link to the page, good for one use within two minutes. The page cannot make one."""
    if "authorization" not in request.headers:
        raise HTTPException(403, "This needs the owner token itself.")
    return Link(url=daemon.sign_ins.link(f"http://{request.headers['host']}"))


@router.delete("/sign-ins")
async def sign_out(daemon: TheDaemon, request: Request, response: Response) -> dict[str, str]:
    """Ends the page's session, and removes its cookie."""
    try:
        daemon.sign_ins.end(request.cookies.get(daemon.sign_ins.cookie_name, ""), request.headers.get(KEY_HEADER, ""))
    except UserError as error:
        raise HTTPException(503, f"You are still signed in. {error}") from error
    response.delete_cookie(daemon.sign_ins.cookie_name, httponly=True, samesite="strict")
    return {"status": "signed out"}


@router.get("/inbox")
async def read_the_inbox(
    daemon: TheDaemon, after: str | None = None, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> Inbox:
    """What waits for the person, with identical requests as one card."""
    version = await daemon.changes.after(after, 0 if daemon.is_stopping else wait)
    groups: dict[str, list[str]] = {}
    oldest_first = sorted(daemon.waiting.items(), key=lambda pair: pair[1].created_at)
    for id, waiting in sorted(oldest_first, key=lambda pair: -pair[1].notice.score):
        groups.setdefault(waiting.identity, []).append(id)
    agents = {id: waiting.notice.agent or "an agent" for id, waiting in oldest_first}
    cards = []
    for first, *twins in list(groups.values())[:_CARDS]:
        one = await daemon.get(first)
        named = [agents[id] for id in (first, *twins)]
        card = Card(**dict(one), twins=twins, agents=named, whereabouts=whereabouts(dict(one.blocker)))
        if one.limit and one.blocker.session:
            card.limit_id = limit_id(one.blocker.agent, one.blocker.session, one.limit)
        cards.append(card)
    mode = daemon.read_config().settings.mode
    return Inbox(
        version=version,
        pending=len(agents),
        takeovers=await daemon.sessions.count_takeovers(),
        undelivered=daemon.undelivered,
        mode=mode,
        fault=daemon.file_fault,
        away=daemon.away.absence,
        cards=cards,
    )


@router.get("/rows", response_model=Rows)
async def list_every_row(
    daemon: TheDaemon, whole: bool = False, newest: Annotated[int | None, Query(ge=1, le=1_000_000)] = None
) -> Response:
    """Every precedent, and every blocker that did not become one, or only so many of the `newest`.

    With `whole`, texts are not cut short, and more columns hold all that `/v1/stats` counts.
    """
    return _streamed(await daemon.records.rows_as_json(whole=whole, newest=newest))


def _streamed(pieces: list[bytes]) -> Response:
    async def in_turn() -> AsyncIterator[bytes]:
        for piece in pieces:
            yield piece
            await asyncio.sleep(0)

    return StreamingResponse(in_turn(), media_type="application/json")


@router.get("/precedents/{id}", responses=problems(404))
async def read_a_precedent(id: str, daemon: TheDaemon) -> HistoryRow:
    """As it stands now, even if retracted."""
    return await daemon.records.find_precedent(id)


@router.get("/review")
async def review_automatic_answers(daemon: TheDaemon) -> Review:
    """What was answered automatically, or passed by a guard, and not yet reviewed, with a few examples of each."""
    return await daemon.records.review()


@router.get("/review/all", response_model=WholeReview)
async def list_all_that_is_unreviewed(daemon: TheDaemon) -> Response:
    """Every automatic answer and passed call that is not yet reviewed, the riskiest and least usual first."""
    return _streamed(await daemon.records.whole_review_as_json())


@router.post("/review/part", responses=problems(400, 413))
async def list_part_of_the_review(wanted: Wanted, daemon: TheDaemon) -> ReviewPart:
    """The first groups and lines that match a search, in the order of `/v1/review/all`. It changes nothing."""
    return await daemon.records.review_part(wanted)


@router.post("/review/marks", responses=problems(400, 413))
async def mark_as_reviewed(marks: Marks, daemon: TheDaemon) -> Marks:
    """Marks these as seen, and no others. It teaches nothing. Ids that name nothing are passed over."""
    await daemon.records.mark_shown(marks.answers, marks.calls, marks.compacted)
    return marks


@router.get("/passed")
async def list_passed_calls(daemon: TheDaemon, limit: Annotated[int, Query(ge=1, le=20_000)] = 50) -> Passed:
    """The calls that a guard left to their agents, riskiest first, whether reviewed or not."""
    return await daemon.passed.since(0, limit)


@router.put("/review", responses=problems(400, 413))
async def finish_a_review(reviewed: Reviewed, daemon: TheDaemon) -> Reviewed:
    """Marks all answers up to a time as seen, whether or not they were listed. It teaches nothing."""
    await daemon.records.mark_reviewed(reviewed.until)
    return reviewed


@router.get("/settings")
async def read_the_mode_and_bars(daemon: TheDaemon) -> Controls:
    """A category with no bar of its own has null."""
    settings = daemon.read_config().settings
    policy = settings.policy
    bars = {name: settings.bars.get(name) for name in BAR_NAMES}
    return Controls(mode=settings.mode, bars=bars | {"default": policy.default_bar, "risky": policy.risky_bar})


@router.post("/settings/preview", responses=problems(400, 413))
async def preview_a_change_of_bars(controls: Controls, daemon: TheDaemon) -> BarPreview:
    """What these bars would have done with the latest blockers. Nothing is saved."""
    return await daemon.records.preview_bars(controls.bars)


@router.patch("/settings", responses=problems(400, 409, 413))
async def change_the_mode_or_bars(controls: Controls, daemon: TheDaemon) -> Controls:
    """Writes them to config.toml. They count from the next blocker."""
    changes: dict[str, Any] = {f"bars.{name}": bar for name, bar in controls.bars.items()}
    await daemon.change_settings(changes | ({"mode": controls.mode} if controls.mode else {}))
    return await read_the_mode_and_bars(daemon)
