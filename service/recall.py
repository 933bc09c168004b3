"""The resolver's memory, kept in step with the ledger.

A new answer is learned at once. A change to the past means learning everything again, in order. That is a chore, which
can run on another thread while the old memory serves the requests that the change does not bear on.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter

from ledger.derive import Rules
from ledger.precedents import Mark, Precedents
from resolver.doubts import Change, Doubts
from resolver.memory import Memory
from resolver.precedent import Precedent

# Runs on any thread, and returns the step that puts its result to use, which must run on the memory's own.
Chore = Callable[[], Callable[[], None]]

# So many precedents are learned in a few milliseconds.
_FEW = 300


class Recall:
    def __init__(self, precedents: Precedents) -> None:
        self._precedents = precedents
        self._rules = ""
        self._start_over()

    def _start_over(self) -> None:
        self.memory = Memory()
        # Set while the memory is behind the ledger.
        self.doubts: Doubts | None = None
        self._mark = Mark()
        # By row number, and in that order, which breaks ties in time.
        self._known: dict[int, Precedent] = {}
        self._since_behind: list[Change] = []

    def follow(self, rules: Rules) -> None:
        """Reads what has changed, and learns it if that is quick."""
        if rules.fingerprint != self._rules or (news := self._precedents.since(self._mark, rules)) is None:
            return self._load(rules)
        self._mark = news.mark
        self._take([Change(self._store(number, precedent), precedent) for number, precedent in news.changed.items()])

    def finish(self) -> None:
        """Leaves no doubt, however long it takes."""
        if self.doubts:
            self._relearning()()()

    @property
    def has_chore(self) -> bool:
        return bool(self.doubts) or self.memory.index.awaits_refit or self.memory.likeness.is_stale

    def chore(self) -> Chore | None:
        """The most pressing."""
        if self.doubts:
            return self._relearning()
        if self.memory.likeness.is_stale:
            return self.memory.likeness.refit()
        index = self.memory.index

        def refit() -> Callable[[], None]:
            fit = index.fit()
            return lambda: index.adopt(fit)

        return refit if index.awaits_refit else None

    def _load(self, rules: Rules) -> None:
        self._rules = ""  # so that a load that fails is tried again
        self._start_over()
        with _kept_for_long(self._precedents.count()):
            news = self._precedents.since(Mark(), rules)
            assert news is not None
            self._known = {number: precedent for number, precedent in news.changed.items() if precedent}
            self.memory = Memory(sorted(self._known.values(), key=attrgetter("at")))
        self._mark, self._rules = news.mark, rules.fingerprint

    def _store(self, number: int, precedent: Precedent | None) -> Precedent | None:
        before = self._known.get(number)
        if precedent:
            self._known[number] = precedent
        elif before:
            del self._known[number]
        return before

    def _take(self, changes: list[Change]) -> None:
        if not (changes := [change for change in changes if change.before or change.after]):
            return
        added = sorted((after for before, after in changes if after and not before), key=attrgetter("at"))
        if len(added) == len(changes) <= _FEW and added[0].at >= self.memory.newest:
            for precedent in added:
                self.memory.learn(precedent)
        elif len(self._known) <= _FEW:
            self.memory = Memory(sorted(self._known.values(), key=attrgetter("at")))
            self.doubts, self._since_behind = None, []
        else:
            self.doubts = self.doubts or Doubts(self.memory)
            self.doubts.add(changes)
        if self.doubts:
            self._since_behind += changes

    def _relearning(self) -> Chore:
        old, precedents, taken = self.memory, list(self._known.values()), len(self._since_behind)

        def relearn() -> Callable[[], None]:
            with _kept_for_long(len(precedents)):
                precedents.sort(key=attrgetter("at"))
                memory = Memory(precedents, old.index.emptied())
                memory.index.prepare()
            return lambda: adopt(memory)

        def adopt(memory: Memory) -> None:
            if self.memory is old:
                later, self._since_behind = self._since_behind[taken:], []
                self.memory, self.doubts = memory, None
                self._take(later)

        return relearn


@contextmanager
def _kept_for_long(precedents: int) -> Iterator[None]:
    """A memory has no cycles, and each search of a large one for them would stop the process for half a second."""
    if precedents <= 10 * _FEW:
        yield
        return
    gc.collect()
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
