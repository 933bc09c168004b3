"""Brings the person in when one agent's run has had too many doubtful automatic answers in a row."""

from dataclasses import dataclass, field

from resolver.types.features import Features
from resolver.types.policy import Policy

# An automatic judgment call this close to its bar is borderline.
BORDERLINE = 0.02
_RUNS_KEPT = 2000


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
