"""The resolver's memory, kept in step with the ledger.

A new answer is learned at once. A change to the past means learning everything again, in order. That is a chore, which
can run on another thread while the old memory serves the requests that the change does not bear on.
When the risk rules change, each precedent is assessed again, in chores too. What differs is then a change to the past.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from operator import attrgetter

from ledger.derive import Rules
from ledger.errors import LedgerError
from ledger.precedents import Cursor, Precedents, Rederived
from resolver.doubts import Change, Doubts
from resolver.evidence.index import PrecedentIndex
from resolver.types.features import Features
from resolver.types.precedent import Precedent

# Runs on any thread, and returns the step that puts its result to use, which must run on the memory's own.
Chore = Callable[[], Callable[[], None]]

# So many precedents are learned in a few milliseconds.
_FEW = 300
_FEW_TO_REREAD = 20
# About half a second's work.
_REREAD_AT_ONCE = 1000


class PrecedentCache:
    def __init__(self, precedents: Precedents, rules: Rules) -> None:
        self._precedents, self._rules = precedents, rules
        self._start_over()

    def _start_over(self) -> None:
        self.memory = PrecedentIndex()
        # Set while the memory is behind the ledger.
        self.doubts: Doubts | None = None
        # The rows whose shapes are still those of other rules, and the new requests of those that were found to differ.
        self.outdated: set[int] = set()
        self._reshaped: dict[int, Features] = {}
        # None until a load has succeeded.
        self._mark: Cursor | None = None
        # By row number, and in that order, which breaks ties in time.
        self._known: dict[int, Precedent] = {}
        self._since_behind: list[Change] = []

    def follow(self, rules: Rules) -> None:
        """Reads what has changed, and learns it if that is quick."""
        if rules.fingerprint != self._rules.fingerprint:
            self._rules, self.outdated, self._reshaped = rules, set(self._known), {}
        if self._mark is None or (news := self._precedents.since(self._mark, rules)) is None:
            self._load()
        elif news.changed:
            self._mark = news.mark
            self._take([Change(self._store(number, one), one) for number, one in news.changed.items()])
            self.outdated |= news.outdated
        if len(self.outdated) <= _FEW_TO_REREAD and (self.outdated or self._reshaped):
            self._rereading()()()

    def finish(self) -> None:
        """Leaves no doubt, however long it takes."""
        while self.outdated:
            self._rereading()()()
        if self.doubts:
            self._relearning()()()

    @property
    def has_chore(self) -> bool:
        return (
            bool(self.doubts or self.outdated)
            or self.memory.text_search.awaits_refit
            or self.memory.similar_calls.is_stale
        )

    def chore(self) -> Chore | None:
        """The most pressing."""
        if self.doubts:
            return self._relearning()
        if self.memory.similar_calls.is_stale:
            return self.memory.similar_calls.refit()
        index = self.memory.text_search

        def refit() -> Callable[[], None]:
            fit = index.fit()
            return lambda: index.adopt(fit)

        if index.awaits_refit:
            return refit
        return self._rereading() if self.outdated else None

    def _load(self) -> None:
        self._start_over()
        with _kept_for_long(self._precedents.count()):
            news = self._precedents.since(Cursor(), self._rules)
            assert news is not None
            self._known = {number: precedent for number, precedent in news.changed.items() if precedent}
            self.memory = PrecedentIndex(sorted(self._known.values(), key=attrgetter("at")))
        self._mark, self.outdated = news.mark, news.outdated

    def _store(self, number: int, precedent: Precedent | None) -> Precedent | None:
        before = self._known.get(number)
        self.outdated.discard(number)
        self._reshaped.pop(number, None)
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
            self.memory = PrecedentIndex(sorted(self._known.values(), key=attrgetter("at")))
            self.doubts, self._since_behind = None, []
        else:
            self.doubts = self.doubts or Doubts(self.memory)
            self.doubts.add(changes)
        if self.doubts:
            self._since_behind += changes

    def _rereading(self) -> Chore:
        rules, before = self._rules, {number: self._known[number] for number in islice(self.outdated, _REREAD_AT_ONCE)}

        def reread() -> Callable[[], None]:
            fresh = self._precedents.rederive(list(before), rules)
            return lambda: adopt(fresh)

        def adopt(fresh: dict[int, Rederived]) -> None:
            if rules is not self._rules:
                return
            # Storing only saves the next start this work, and `status` names a ledger that cannot be written.
            with suppress(LedgerError):
                self._precedents.store(fresh, rules)
            for number, old in before.items():
                if self._known.get(number) is old:
                    self.outdated.discard(number)
                    if number in fresh and fresh[number].request != old.features:
                        self._reshaped[number] = fresh[number].request
            if not self.outdated:
                reshaped = {n: self._known[n]._replace(features=request) for n, request in self._reshaped.items()}
                self._take([Change(self._store(number, one), one) for number, one in reshaped.items()])

        return reread

    def _relearning(self) -> Chore:
        old, precedents, taken = self.memory, list(self._known.values()), len(self._since_behind)
        # The index's fit has the old shapes among its terms.
        is_reshaped = self.doubts and self.doubts.has_new_shapes

        def relearn() -> Callable[[], None]:
            with _kept_for_long(len(precedents)):
                precedents.sort(key=attrgetter("at"))
                memory = PrecedentIndex(precedents, None if is_reshaped else old.text_search.emptied())
                memory.text_search.refresh()
                memory.text_search.prepare()
            return lambda: adopt(memory)

        def adopt(memory: PrecedentIndex) -> None:
            if self.memory is old:
                later, self._since_behind = self._since_behind[taken:], []
                self.memory, self.doubts = memory, None
                self._take(later)

        return relearn


@contextmanager
def _kept_for_long(precedents: int) -> Iterator[None]:
    """A memory has no cycles, and each search of a large one for them would stop the process for half a second."""
    if precedents <= 10 * _FEW or not gc.isenabled():
        yield
        return
    gc.collect()
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
