"""What has happened lately within one agent's run."""

from dataclasses import dataclass, field

from resolver.types.features import Features
from resolver.types.policy import Policy
from resolver.types.precedent import Precedent

# An automatic judgment call this close to its bar is borderline.
BORDERLINE = 0.02
_RUNS_KEPT = 2000
_USUAL = Policy()


@dataclass(slots=True)
class Refusal:
    precedent: Precedent
    approvals_since: int = 0


class Refusals:
    """Recent refusals. They come in bursts, when an agent is on the wrong track, and they mostly hit edits."""

    def __init__(self) -> None:
        self._last: dict[str, Refusal] = {}
        self._last_edit: dict[str, Precedent] = {}
        self._approved_files: set[tuple[str, str]] = set()
        self._approved_runs: set[str | None] = set()

    def add(self, precedent: Precedent) -> None:
        features = precedent.features
        run, category = features.run, features.category
        if precedent.answer != "approve":
            if run:
                self._last[run] = Refusal(precedent)
            if category == "edit":
                self._last_edit[features.project] = precedent
            return
        if category != "read" and run in self._last:
            self._last[run].approvals_since += 1
        if category == "edit":
            self._approved_files.update(_files(features))
            self._approved_runs.add(run)

    def is_recent(self, features: Features, now: float) -> bool:
        return self._in_this_run(features, now, _USUAL) is not None

    def calling_for_care(self, features: Features, now: float, policy: Policy) -> str | None:
        """Why this edit should be asked although the evidence covers it, if it should."""
        if self._in_this_run(features, now, policy):
            return "You refused something in this run a moment ago."
        refusal = self._last_edit.get(features.project)
        if not (refusal and features.run and features.category == "edit") or now - refusal.at >= policy.wary_seconds:
            return None
        if features.run not in self._approved_runs:
            return "You refused an edit in this project lately, and this is a run's first."
        if not self._approved_files.issuperset(_files(features)):
            return "You refused an edit in this project lately, and have not seen one to this file."
        return None

    def _in_this_run(self, features: Features, now: float, policy: Policy) -> Refusal | None:
        refusal = self._last.get(features.run or "")
        if refusal is None or features.category != "edit":
            return None
        is_fresh = now - refusal.precedent.at < policy.careful_seconds
        return refusal if is_fresh and refusal.approvals_since < policy.careful_answers else None


def _files(features: Features) -> list[tuple[str, str]]:
    return [(features.project, step.detail) for step in features.steps if step.category == "edit" and not step.portable]


@dataclass(slots=True)
class _Run:
    borderline: int = 0
    failures: dict[str, int] = field(default_factory=dict)


class Brakes:
    """Counts automatic answers since the person last looked at a run."""

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}

    def note_automatic(self, features: Features, *, approved: bool, borderline: bool) -> None:
        accepts_failure = approved and features.kind == "failure"
        if not (borderline or accepts_failure):
            return
        run = self._runs[_name(features)] = self._runs.pop(_name(features), _Run())
        run.borderline += borderline
        if accepts_failure:
            run.failures[features.shape] = run.failures.get(features.shape, 0) + 1
        if len(self._runs) > _RUNS_KEPT:
            del self._runs[next(iter(self._runs))]

    def note_answer(self, features: Features) -> None:
        if run := self._runs.get(_name(features)):
            run.borderline = 0
            run.failures.pop(features.shape, None)

    def applied(self, features: Features, policy: Policy, *, borderline: bool) -> str | None:
        """Why the person should be brought in, if they should."""
        run = self._runs.get(_name(features))
        if run is None:
            return None
        accepted = run.failures.get(features.shape, 0)
        if 0 < policy.repeated_failure <= accepted:
            return f"This failing step was accepted automatically {accepted} times, and keeps coming back."
        if borderline and 0 < policy.borderline_run <= run.borderline:
            return f"The last {run.borderline} judgment calls in this run only just cleared the bar."
        return None


def _name(features: Features) -> str:
    return features.run or f"in {features.project}"
