"""Grants that the person took back. The answers behind them stay on record, and cover nothing within that reach."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from resolver.evidence.coverage import IMPLIED_BY, Cover, Records
from resolver.evidence.grants import NEVER, filed_under, is_within
from resolver.evidence.record import APPROVALS_TO_SETTLE
from resolver.types.features import Features, Step
from resolver.types.precedent import Precedent, TakenBack

_CITED = 5


class Note(NamedTuple):
    """One taking back, with the action that it is about. For a skip that is None: the whole request."""

    precedent: Precedent
    taken: TakenBack
    step: Step | None


class TakenBackIndex:
    """Says since when a request's like has been taken back, and what is left of its cover."""

    def __init__(self) -> None:
        # By whether it was an approval, and by shape or family.
        self._notes: defaultdict[tuple[bool, str], list[Note]] = defaultdict(list)

    def __iter__(self) -> Iterator[Note]:
        return (note for notes in self._notes.values() for note in notes)

    def add(self, precedent: Precedent) -> None:
        steps = precedent.features.steps
        for taken in precedent.taken_back:
            if taken.answer != "approve":
                self._notes[False, precedent.features.shape].append(Note(precedent, taken, None))
                continue
            # Under changed risk rules the part may be gone, and asking too much is the safe side.
            for step in [step for step in steps if step.detail == taken.part] or steps:
                self._notes[True, filed_under(taken.reach, step)].append(Note(precedent, taken, step))

    def approvals_since(self, step: Step, features: Features, now: float) -> float:
        """The time before which approvals do not cover this action."""
        return max((note.taken.at for note in self._reaching(step, features, now)), default=NEVER)

    def skips_since(self, features: Features, now: float) -> float:
        times = (
            taken.at
            for precedent, taken, _ in self._notes.get((False, features.shape), ())
            if is_within(taken.reach, precedent, features, now)
            and (taken.reach.what != "exact" or precedent.features.detail == features.detail)
        )
        return max(times, default=NEVER)

    def what_is_left(self, found: Cover, step: Step, features: Features, records: Records, now: float) -> Cover:
        """Once taken back, only a new "always" or three new approvals in this project cover it again."""
        if not self._notes or found.kind in ("contested", "changed"):
            return found
        record = records.here(step.shape, features)
        notes = list(self._reaching(step, features, now))
        if record is None and step.shape in IMPLIED_BY:
            notes += self._reaching(step._replace(shape=IMPLIED_BY[step.shape]), features, now)
        if found.elsewhere:
            # What was taken back in one project is no evidence in the next.
            notes += [note for note in self._notes.get((True, step.shape), ()) if note.taken.reach.where == "project"]
        since = max((note.taken.at for note in notes), default=NEVER)
        if since == NEVER or (found.kind == "standing" and found.precedents[0].at >= since):
            return found
        is_exact = all(note.taken.reach.what == "exact" for note in notes)
        later = takewhile(lambda entry: entry.precedent.at >= since, reversed(record.entries if record else ()))
        alike = (entry.precedent for entry in later if not is_exact or entry.detail == step.detail)
        fresh = list(takewhile(lambda precedent: precedent.answer == "approve", alike))
        is_settled = len(fresh) >= APPROVALS_TO_SETTLE and found.kind in ("settled", "standing")
        return Cover("settled" if is_settled else "taken_back", tuple(fresh[:_CITED]), len(fresh))

    def _reaching(self, step: Step, features: Features, now: float) -> Iterator[Note]:
        for note in (*self._notes.get((True, step.shape), ()), *self._notes.get((True, step.family or ""), ())):
            is_other = note.taken.reach.what == "exact" and note.step and note.step.detail != step.detail
            if not is_other and is_within(note.taken.reach, note.precedent, features, now):
                yield note
