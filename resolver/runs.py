"""What has happened lately within one agent's run."""

from dataclasses import dataclass, field

from resolver.policy import Policy
from resolver.precedent import Precedent
from resolver.request import Request

# An automatic judgment call this close to its bar is borderline.
BORDERLINE = 0.02
_RUNS_KEPT = 2000
_RECENT = Policy().careful_seconds


@dataclass(slots=True)
class Refusal:
    precedent: Precedent
    approvals_since: int = 0


class Refusals:
    """The last refusal in each run. Refusals come in bursts, when the agent is on the wrong track."""

    def __init__(self) -> None:
        self._last: dict[str, Refusal] = {}

    def add(self, precedent: Precedent) -> None:
        run = precedent.request.run
        if run and precedent.answer != "approve":
            self._last[run] = Refusal(precedent)
        elif run in self._last and precedent.request.category != "read":
            self._last[run].approvals_since += 1

    def is_recent(self, run: str | None, now: float) -> bool:
        return run in self._last and now - self._last[run].precedent.at < _RECENT

    def calling_for_care(self, request: Request, now: float, policy: Policy) -> Precedent | None:
        """The refusal after which this request should be asked, if there is one. Reading can do no harm."""
        refusal = self._last.get(request.run or "")
        if refusal is None or request.category == "read":
            return None
        is_fresh = now - refusal.precedent.at < policy.careful_seconds
        return refusal.precedent if is_fresh and refusal.approvals_since < policy.careful_answers else None


@dataclass(slots=True)
class _Run:
    borderline: int = 0
    failures: dict[str, int] = field(default_factory=dict)


class Brakes:
    """Counts automatic answers since the person last looked at a run."""

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}

    def note_automatic(self, request: Request, *, approved: bool, borderline: bool) -> None:
        accepts_failure = approved and request.kind == "failure"
        if not (borderline or accepts_failure):
            return
        run = self._runs[_name(request)] = self._runs.pop(_name(request), _Run())
        run.borderline += borderline
        if accepts_failure:
            run.failures[request.shape] = run.failures.get(request.shape, 0) + 1
        if len(self._runs) > _RUNS_KEPT:
            del self._runs[next(iter(self._runs))]

    def note_answer(self, request: Request) -> None:
        if run := self._runs.get(_name(request)):
            run.borderline = 0
            run.failures.pop(request.shape, None)

    def applied(self, request: Request, policy: Policy, *, borderline: bool) -> str | None:
        """Why the person should be brought in, if they should."""
        run = self._runs.get(_name(request))
        if run is None:
            return None
        accepted = run.failures.get(request.shape, 0)
        if 0 < policy.repeated_failure <= accepted:
            return f"This failing step was accepted automatically {accepted} times, and keeps coming back."
        if borderline and 0 < policy.borderline_run <= run.borderline:
            return f"The last {run.borderline} judgment calls in this run only just cleared the bar."
        return None


def _name(request: Request) -> str:
    return request.run or f"in {request.project}"
