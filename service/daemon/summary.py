"""The one summary of an absence: what each agent did, what was answered in the person's name, and what still waits."""

from datetime import datetime

from pydantic import BaseModel, Field

from ledger import overview
from ledger.answer_groups import Answered
from ledger.database import Database
from ledger.passed import PassedCall, passed_since
from ledger.review import answered_between, count_overruled
from service.base.absence import Absence
from service.base.terminal import duration, shorten
from service.daemon.session_list import LiveSession, SessionList, SessionRequest, State
from service.notify.notice import Notice

_SHAPES_SHOWN = 4
_PASSED_SHOWN = 5
_WORDS_SHOWN = 300
_PAST = {"approve": "approved", "skip": "skipped", "takeover": "stopped at"}


class AgentWork(BaseModel):
    """What one session did, as far as its requests show."""

    who: str = Field(description="The agent, its project and its branch.")
    state: State | None = Field(description="As it is now. Null once it has left the list of sessions.")
    instruction: str | None = Field(description="The last message that it was sent.")
    automatic: int = Field(description="How many of its requests Decisis answered.")
    by_person: int = Field(description="How many the person answered.")
    approved: dict[str, int] = Field(description=f"The {_SHAPES_SHOWN} commonest shapes that it was let do, counted.")
    last_words: str | None = Field(description="The end of what it said when it last finished a turn.")


class StillWaiting(SessionRequest):
    """Something that waits for the person now."""

    who: str


class Summary(BaseModel):
    """The present or latest absence. With none, its lists are empty."""

    since: datetime | None = None
    until: datetime | None = Field(default=None, description="Null while the person is away.")
    headline: str = "You have not been away."
    agents: list[AgentWork] = []
    answered: list[Answered] = Field(default=[], description="Automatic answers, riskiest first.")
    passed: list[PassedCall] = Field(default=[], description=f"The {_PASSED_SHOWN} riskiest that a guard passed.")
    waiting: list[StillWaiting] = Field(default=[], description="Oldest first.")


def summarise(database: Database, absence: Absence, sessions: SessionList, now: float, groups: int | None) -> Summary:
    """It only reads the ledger, so any thread may call it."""
    if not absence.since:
        return Summary()
    since, until = absence.since.timestamp(), absence.until.timestamp() if absence.until else now
    work = overview.work_between(database, since, until)
    automatic, overruled = sum(one.automatic for one in work.values()), count_overruled(database, since, until)
    agents, waiting = [], []
    for one in sessions.items:
        waiting += [StillWaiting(**dict(wait), who=_who(one)) for wait in one.waits_for]
        # One that has only begun its present state since the return may not have been there at all.
        was_active = one.seen_at >= absence.since and one.since.timestamp() <= until
        if one.id in work or was_active:
            agents.append(_agent(_who(one), work.pop(one.id, overview.Work()), one))
    agents += [_agent(_name(left.agent, left.folder, None), left, None) for left in work.values()]
    waiting.sort(key=lambda wait: wait.since)
    passed = passed_since(database, since, _PASSED_SHOWN, until)
    counts = (
        _counted(len(agents), "agent") + " at work",
        _counted(automatic, "answer") + " in your name",
        *([f"{overruled} of them overruled"] if overruled else []),
        *([_counted(passed.total, "request") + " passed by the guard"] if passed.total else []),
        f"{len(waiting) or 'nothing'} still waiting",
    )
    return Summary(
        since=absence.since,
        until=absence.until,
        headline=f"Away for {duration(max(until - since, 0))}: {', '.join(counts)}.",
        agents=agents,
        answered=[] if groups == 0 else answered_between(database, since, until).summed(groups),
        passed=passed.items,
        waiting=waiting,
    )


def notice_of_summary(summary: Summary) -> Notice | None:
    """None if there is nothing to tell, so that a short break ends in silence."""
    is_still_away = summary.since and not summary.until
    if not (summary.answered or summary.passed or summary.waiting or is_still_away):
        return None
    lines = [summary.headline]
    for riskiest in summary.answered[:1]:
        request = shorten(riskiest.examples[0].request) + " (overruled)" * riskiest.examples[0].overruled
        lines.append(f"Riskiest ({riskiest.risk:.2f}): {_PAST[riskiest.answer]} {request}")
    if is_still_away:
        lines.append("You still count as away. To end that, run: decisis away off")
    else:
        lines.append("To see it all, click here, or run: decisis away")
    return Notice(id="summary", agent=None, project=None, request="", score=0, category="", summary=lines)


def _agent(who: str, work: overview.Work, live: LiveSession | None) -> AgentWork:
    return AgentWork(
        who=who,
        state=live.state if live else None,
        instruction=live.instruction if live else None,
        automatic=work.automatic,
        by_person=work.by_person,
        approved=dict(work.approved.most_common(_SHAPES_SHOWN)),
        last_words=work.last_words and _end_of(work.last_words),
    )


def _end_of(words: str) -> str:
    """On one line. The end is where an agent asks."""
    line = " ".join(words.split())
    return line if len(line) <= _WORDS_SHOWN else f"[…] {line[-_WORDS_SHOWN:]}"


def _who(one: LiveSession) -> str:
    return _name(one.agent, one.project_name, one.branch)


def _name(agent: str | None, project: str | None, branch: str | None) -> str:
    return (agent or "An agent") + (f" in {project}" if project else "") + (f" ({branch})" if branch else "")


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count or 'no'} {noun}s"
