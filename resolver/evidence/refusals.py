"""The person's recent refusals, after which edits are asked about for a while."""

from collections import Counter
from dataclasses import dataclass

from resolver.conversation.vocabulary import pattern
from resolver.evidence.turns import RecentRefusals, Signals, edits_work, signals_of
from resolver.types.context import Circumstances
from resolver.types.features import Features
from resolver.types.policy import Policy
from resolver.types.precedent import Precedent

_USUAL = Policy()
# Approved edits after which a file is no longer new to a session.
_FAMILIAR = 3


def meant_not_now(precedent: Precedent) -> bool:
    """Whether it is a refusal of the moment or the manner ("not yet", "not like that"), which is no ban."""
    if precedent.answer == "approve" or precedent.always:
        return False
    turn = precedent.circumstances
    if turn and (turn.limited or turn.unasked or (edits_work(precedent.features) and not turn.asked_for)):
        return True
    return bool(precedent.reason and pattern("%not_yet").search(precedent.reason))


@dataclass(slots=True)
class Refusal:
    """A run's latest refusal, and the number of approvals since."""

    precedent: Precedent
    approvals_since: int = 0


class Refusals:
    """Recent refusals. They come in bursts, when an agent is on the wrong track, and they mostly hit edits."""

    def __init__(self) -> None:
        self._last: dict[str, Refusal] = {}
        self._last_edit: dict[str, Precedent] = {}
        self._approved_files: Counter[tuple[str, str]] = Counter()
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

    def signals(self, features: Features, turn: Circumstances, now: float) -> Signals:
        """The turn and the recent refusals, as the turn model takes them."""
        in_run, in_project = self._last.get(features.run or ""), self._last_edit.get(features.project)
        just_refused = in_run and not in_run.approvals_since and now - in_run.precedent.at < _USUAL.careful_seconds
        lately = in_project and now - in_project.at < _USUAL.wary_seconds
        refusals = RecentRefusals(bool(just_refused), bool(in_run), bool(lately))
        is_familiar = all(self._approved_files[file] >= _FAMILIAR for file in _files(features))
        return signals_of(features, turn, refusals, is_familiar=is_familiar)

    def calling_for_care(self, features: Features, now: float, policy: Policy) -> str | None:
        """Why this edit should be asked although the evidence covers it, if it should."""
        if self._in_this_run(features, now, policy):
            return "You refused something in this run a moment ago."
        refusal = self._last_edit.get(features.project)
        if not (refusal and features.run and features.category == "edit") or now - refusal.at >= policy.wary_seconds:
            return None
        if features.run not in self._approved_runs:
            return "You refused an edit in this project lately, and this is a run's first."
        if not all(file in self._approved_files for file in _files(features)):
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
