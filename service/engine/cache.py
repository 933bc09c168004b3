"""The index of precedents, kept in step with the ledger.

A new answer is learned at once. A change to the past, such as a retraction, means learning every precedent again, in
order. A change to the risk rules means assessing again each one that it can touch. Such slow work is a `Rebuild`,
which the daemon computes on another thread.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from ledger.derive import Rules
from ledger.errors import LedgerError
from ledger.precedents import Cursor, Precedents, Rederived
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.retrieve import terms_of
from resolver.types.features import Features
from resolver.types.precedent import Precedent

Result = TypeVar("Result")

# So many precedents are learned, or assessed, in a few milliseconds.
_FEW = 300
_FEW_TO_REASSESS = 20
# About half a second's work.
_REASSESSED_AT_ONCE = 1000


@dataclass(frozen=True)
class Rebuild(Generic[Result]):
    """Slow work on the index. `compute()` may run on any thread. `apply(result)` must run on the engine's."""

    compute: Callable[[], Result]
    apply: Callable[[Result], None]

    def run(self) -> None:
        self.apply(self.compute())


class _Change(NamedTuple):
    """`before` is None for a new precedent, and `after` for a retracted one."""

    before: Precedent | None
    after: Precedent | None
    # The answer stands as it was, and only its features are new.
    is_reassessed: bool = False


class PrecedentCache:
    """Holds the `PrecedentIndex`, knows whether it is behind the ledger, and says which rebuild comes next."""

    def __init__(self, precedents: Precedents, rules: Rules) -> None:
        self._precedents, self._rules = precedents, rules
        self._start_over()

    def _start_over(self) -> None:
        self.index = PrecedentIndex()
        # The rows whose features were derived under other rules, and the new features of those found to differ.
        self.outdated: set[int] = set()
        self._reshaped: dict[int, Features] = {}
        # The order in which to assess them. It may hold rows that are no longer outdated, and lack new ones.
        self._queue: list[int] = []
        # None until a load has succeeded.
        self._cursor: Cursor | None = None
        # By row number, and in that order, which breaks ties in time.
        self._known: dict[int, Precedent] = {}
        # The changes that are in `_known`, and not yet in the index.
        self._unlearned: list[_Change] = []

    @property
    def cursor(self) -> Cursor | None:
        """How far the ledger has been read."""
        return self._cursor

    @property
    def is_behind(self) -> bool:
        """Whether the index has yet to learn a change to the past."""
        return bool(self._unlearned)

    @property
    def lacks_answers(self) -> bool:
        """Whether it is behind in what the person said, and not only in how the rules shape it."""
        return not all(change.is_reassessed for change in self._unlearned)

    @property
    def needs_rebuild(self) -> bool:
        is_fit_stale = self.index.text_search.awaits_refit or self.index.similar_calls.is_stale
        return self.is_behind or bool(self.outdated) or is_fit_stale

    def refresh(self, rules: Rules) -> None:
        """Reads what has changed in the ledger, and learns it if that is quick."""
        if rules.fingerprint != self._rules.fingerprint:
            self._adopt(rules)
        if self._cursor is None or (changes := self._precedents.since(self._cursor, rules)) is None:
            self._load()
        elif changes.changed:
            self._cursor = changes.cursor
            self._take([_Change(self._store(number, one), one) for number, one in changes.changed.items()])
            self.outdated |= changes.outdated
        if len(self.outdated) <= _FEW_TO_REASSESS and (self.outdated or self._reshaped):
            self._reassessment().run()

    def finish(self) -> None:
        """Brings the index up to date on this thread, however long that takes."""
        while self.outdated:
            self._reassessment().run()
        if self.is_behind:
            self._relearning().run()

    def next_rebuild(self) -> Rebuild[Any] | None:
        """The most pressing one, if any is needed."""
        search, similar_calls = self.index.text_search, self.index.similar_calls
        if self.is_behind:
            return self._relearning()
        if similar_calls.is_stale:
            return Rebuild(*similar_calls.refit())
        if search.awaits_refit:
            return Rebuild(search.fit, search.adopt)
        return self._reassessment() if self.outdated else None

    def _adopt(self, rules: Rules) -> None:
        is_outdated = rules.rule_set.outdates(self._rules.rule_set)
        self.outdated.update(self._reshaped, (n for n, one in self._known.items() if is_outdated(one.features)))
        self._rules, self._reshaped, self._queue = rules, {}, []
        self._note_rules()

    def _note_rules(self) -> None:
        # It only saves a later start some work.
        with suppress(LedgerError):
            self._precedents.note_rules(self._rules)

    def _load(self) -> None:
        self._start_over()
        self._note_rules()
        with _without_collection(self._precedents.count()):
            changes = self._precedents.since(Cursor(), self._rules)
            assert changes is not None
            self._known = {number: precedent for number, precedent in changes.changed.items() if precedent}
            self.index = PrecedentIndex(sorted(self._known.values(), key=attrgetter("at")))
        self._cursor, self.outdated = changes.cursor, changes.outdated

    def _store(self, number: int, precedent: Precedent | None) -> Precedent | None:
        before = self._known.get(number)
        self.outdated.discard(number)
        self._reshaped.pop(number, None)
        if precedent:
            self._known[number] = precedent
        elif before:
            del self._known[number]
        return before

    def _take(self, changes: list[_Change]) -> None:
        """Learns the changes now if that is quick, and otherwise leaves them for a rebuild."""
        if not (changes := [change for change in changes if change.before or change.after]):
            return
        added = sorted((after for before, after, _ in changes if after and not before), key=attrgetter("at"))
        if not self.is_behind and len(added) == len(changes) <= _FEW and added[0].at >= self.index.newest:
            for precedent in added:
                self.index.learn(precedent)
        elif len(self._known) <= _FEW:
            self.index, self._unlearned = PrecedentIndex(sorted(self._known.values(), key=attrgetter("at"))), []
        else:
            self._unlearned += changes

    def _next_batch(self) -> list[int]:
        """Repeats of a request come together, so that it is assessed once."""
        if not self._queue:
            self._queue = sorted(self.outdated, key=lambda number: self._known[number].features[:3])
        batch = self._queue[-_REASSESSED_AT_ONCE:]
        del self._queue[-_REASSESSED_AT_ONCE:]
        return [number for number in batch if number in self.outdated]

    def _reassessment(self) -> Rebuild[dict[int, Rederived]]:
        """Assesses a batch of outdated precedents. After the last batch, those that differ are a change to the past."""
        rules, before = self._rules, {n: self._known[n] for n in self._next_batch()}

        def apply(fresh: dict[int, Rederived]) -> None:
            if rules is not self._rules:
                return
            # Storing only saves the next start this work, and `status` names a ledger that cannot be written.
            with suppress(LedgerError):
                self._precedents.store(fresh, rules)
            for number, old in before.items():
                if self._known.get(number) is old:
                    self.outdated.discard(number)
                    if number in fresh and fresh[number].features != old.features:
                        self._reshaped[number] = fresh[number].features
            if not self.outdated:
                reshaped = {n: self._known[n]._replace(features=features) for n, features in self._reshaped.items()}
                self._take([_Change(self._store(number, one), one, True) for number, one in reshaped.items()])

        return Rebuild(lambda: self._precedents.rederive(list(before), rules), apply)

    def _relearning(self) -> Rebuild[PrecedentIndex]:
        """Builds a new index from every precedent."""
        old, precedents, taken = self.index, list(self._known.values()), len(self._unlearned)
        changes = [(was.features, now.features) for was, now, _ in self._unlearned if was and now]

        def compute() -> PrecedentIndex:
            # The text search's fit is kept unless shapes have changed, since they are among its terms.
            is_reshaped = any(terms_of(before) != terms_of(after) for before, after in changes)
            with _without_collection(len(precedents)):
                precedents.sort(key=attrgetter("at"))
                index = PrecedentIndex(precedents, None if is_reshaped else old.text_search.emptied())
                index.text_search.refresh()
                index.text_search.prepare()
            return index

        def apply(index: PrecedentIndex) -> None:
            if self.index is old:
                later, self._unlearned, self.index = self._unlearned[taken:], [], index
                self._take(later)

        return Rebuild(compute, apply)


@contextmanager
def _without_collection(precedents: int) -> Iterator[None]:
    """Keeps the garbage collector off a large index: it has no cycles, and each scan would take half a second."""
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
