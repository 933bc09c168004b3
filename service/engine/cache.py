"""The index of precedents, kept in step with the ledger.

A new answer is learned at once. A change to the past, such as a retraction, means learning every precedent again, in
order. A change to the risk rules means first assessing again each one that it can touch. Such slow work is a `Rebuild`,
which the daemon computes on another thread.
"""

import gc
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from ledger.database import Database
from ledger.derive import Rules
from ledger.errors import LedgerError
from ledger.reading import EXCEPTIONS, Cursor, Reading, added_since
from ledger.rule_sets import RuleSet
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.rereading import Rereading
from resolver.types.case import Case
from resolver.types.precedent import Precedent
from service.engine.saved_index import Saved, SavedIndex

Result = TypeVar("Result")

# So many precedents are learned, or assessed, in a few milliseconds.
_FEW = 300
_FEW_TO_REASSESS = 20
_LONG_BACKLOG = 2000
# About half a second's work.
_REASSESSED_AT_ONCE = 1000
# Up to this many, any rebuild is over in a few seconds, and a start needs no saved index.
LARGE = 5000
# So many are learned in about eight seconds.
_SLOW_TO_LEARN = 200_000
# Beyond this many, the old index and the new one would not fit in a gigabyte together.
_TOO_LARGE_FOR_TWO = 400_000
# Or a person who keeps answering would keep the daemon saving.
_SAVE_AGAIN_SECONDS = 120


@dataclass(frozen=True)
class Rebuild(Generic[Result]):
    """Slow work on the index. `compute()` may run on any thread. `apply(result)` must run on the engine's."""

    compute: Callable[[], Result]
    apply: Callable[[Result], None]

    def run(self) -> None:
        self.apply(self.compute())


class PrecedentCache:
    """Holds the `PrecedentIndex`, knows whether it is behind the ledger, and says which rebuild comes next."""

    def __init__(self, database: Database, rules: Rules, folder: Path) -> None:
        self._database, self._rules, self._file = database, rules, SavedIndex(database, folder)
        self.index = PrecedentIndex()
        # How far the ledger has been read. None until a load has succeeded.
        self.cursor: Cursor | None = None
        # The index is empty until it is learned again, as after a change to the past.
        self.lacks_answers = False
        # The rules have changed, and it is not yet known which precedents that touches: the index has these.
        self._former_rules: list[RuleSet | None] = []
        # Some precedents are in the index with features that the rules in force may not give them.
        self._has_old_shapes = False
        # The rows to assess again, from the last. Repeats of a request come together, so that it is assessed once.
        self.outdated: list[int] = []
        # What lets settled requests go ahead meanwhile.
        self.rereading: Rereading | None = None
        # The index's size when it was last saved.
        self._saved_size, self._saves_after = 0, float("-inf")
        self.is_large = False

    @property
    def is_rereading(self) -> bool:
        """Whether a change of rules has yet to be taken in."""
        return bool(self._former_rules) or self._has_old_shapes

    @property
    def is_behind(self) -> bool:
        return self.lacks_answers or self.is_rereading

    @property
    def may_take_long(self) -> bool:
        """Whether a rebuild could take so long that a question is better than the wait."""
        is_correction = self.lacks_answers and not self.is_rereading
        return self._rows() > _SLOW_TO_LEARN if is_correction else self.is_large

    @property
    def has_backlog(self) -> bool:
        """Whether a search would take so long as to hold up every other request."""
        return self.index.text_search.backlog > _LONG_BACKLOG

    def holds_up(self, case: Case) -> bool:
        """Whether its evidence has to wait for a rebuild."""
        features = case.features
        if case.assessment.stated_skip:
            return False
        # Any precedent that new rules reshape can change the confidence of an answer that rests on precedents.
        if self.lacks_answers or (features.answerable and self.is_rereading):
            return True
        return self.has_backlog and features.answerable and not self.index.settles(features)

    @property
    def needs_rebuild(self) -> bool:
        is_fit_stale = self.index.text_search.awaits_refit or self.index.similar_calls.is_stale
        return self.is_behind or is_fit_stale or self._needs_saving

    @property
    def _needs_saving(self) -> bool:
        is_due = self.is_large and self.index.size > self._saved_size + LARGE / 2
        return is_due and time.monotonic() >= self._saves_after

    def refresh(self, rules: Rules) -> None:
        """Reads what has changed in the ledger, and learns it if that is quick."""
        if self.cursor is None:
            self._load(rules)
        if rules.fingerprint != self._rules.fingerprint:
            self._former_rules = [*self._former_rules, self._rules.rule_set]
            self._rules, self.rereading = rules, None
            self._note_rules()
        self._learn_new(_FEW)
        if self.is_behind and self._rows() <= _FEW:
            if self._former_rules:
                self._finding_outdated().run()
            if self.is_behind and len(self.outdated) <= _FEW_TO_REASSESS:
                self.finish()

    def finish(self) -> None:
        """Brings the index up to date on this thread, however long that takes."""
        while self.is_behind:
            self._catching_up().run()

    def save(self) -> None:
        """Spares the next start its work, if there is much to spare."""
        if self._needs_saving and not self.is_behind:
            self._saving().run()

    def next_rebuild(self) -> Rebuild[Any] | None:
        """The most pressing one, if any is needed."""
        search, similar_calls = self.index.text_search, self.index.similar_calls
        if self.is_large and self.is_rereading and not (self.lacks_answers or self.rereading):
            return self._assessing_exceptions()
        if self.lacks_answers or self._former_rules or (self._has_old_shapes and not self.outdated):
            return self._catching_up()
        if similar_calls.is_stale:
            return Rebuild(*similar_calls.refit())
        if search.awaits_refit:
            return Rebuild(*search.refit())
        if self.outdated:
            return self._reassessment()
        return self._saving() if self._needs_saving else None

    def _catching_up(self) -> Rebuild[Any]:
        if self.lacks_answers or not (self._former_rules or self.outdated):
            return self._relearning()
        return self._finding_outdated() if self._former_rules else self._reassessment()

    def _rows(self) -> int:
        return self._database.value("SELECT max(number) FROM precedents") or 0

    def _note_rules(self) -> None:
        # It only saves a later start some work.
        with suppress(LedgerError):
            self._rules.rule_set.save(self._database)

    def _load(self, rules: Rules) -> None:
        self._rules, self.is_large = rules, self._rows() > LARGE
        self._note_rules()
        with _without_collection(self.is_large):
            if self.is_large and (saved := self._file.load()):
                self.index, self.cursor, self._saved_size = saved.learned, saved.cursor, saved.learned.size
                if saved.rules != rules.fingerprint:
                    self._former_rules = [rules.rule_set.earlier(saved.rules, self._database)]
                del saved
                self._learn_new(LARGE)
            if self.cursor is None or self.lacks_answers:
                self._relearning().run()

    def _learn_new(self, most: int) -> None:
        assert self.cursor is not None
        if self.lacks_answers:
            return
        added, cursor = added_since(self._database, self._rules, self.cursor, most) or ([], None)
        if cursor is None or (added and added[0].at < self.index.newest):
            self._drop_index()
            self.is_large = self._rows() > LARGE
            return
        for precedent in added:
            self.index.learn(precedent)
            if self.rereading:
                self.rereading.add(precedent)
        self.cursor, self.is_large = cursor, cursor.number > LARGE

    def _drop_index(self) -> None:
        self.index, self.rereading, self.lacks_answers = PrecedentIndex(), None, True

    def _relearning(self) -> Rebuild[PrecedentIndex]:
        """Builds a new index from every precedent.

        The first, and one after a change to the past, takes features as they are stored. The last after a change of
        rules assesses whatever is left, which is nothing unless the ledger cannot be written.
        """
        rules, is_large, is_first = self._rules, self.is_large, self.cursor is None
        is_last = self._has_old_shapes and not self.outdated
        reading = Reading(self._database, rules, reassess=is_last)
        if self.index.size > _TOO_LARGE_FOR_TWO:
            self._drop_index()

        def compute() -> PrecedentIndex:
            with _without_collection(is_large):
                index = PrecedentIndex(reading)
            # A start and a large ledger leave it for later, so that settled requests do not wait for it.
            if index.text_search.awaits_refit and not (is_first or is_large):
                index.text_search.refresh()
            return index

        def apply(index: PrecedentIndex) -> None:
            self.index, self.cursor, self.lacks_answers, self._saved_size = index, reading.cursor, False, 0
            self._former_rules = [] if rules is self._rules else [rules.rule_set]
            self._has_old_shapes, self.outdated, self.rereading = bool(reading.outdated), _in_turn(reading), None
            _store(reading)
            self._learn_new(_FEW)

        return Rebuild(compute, apply)

    def _finding_outdated(self) -> Rebuild[bool]:
        former, reading = self._former_rules, Reading(self._database, self._rules, reassess=False)
        tests = [self._rules.rule_set.outdates(one) for one in former]

        def compute() -> bool:
            # Another process may have stored new features already, so `reading.outdated` is not enough.
            is_touched = False
            for precedent in reading:
                is_touched = is_touched or any(is_outdated(precedent.features) for is_outdated in tests)
            return is_touched

        def apply(is_touched: bool) -> None:
            if self._former_rules is former:
                self._former_rules, self.outdated, self._saved_size = [], _in_turn(reading), 0
                self._has_old_shapes |= is_touched or bool(self.outdated)

        return Rebuild(compute, apply)

    def _reassessment(self) -> Rebuild[Any]:
        queue = self.outdated
        reading = Reading.among(self._database, self._rules, "number", queue[-_REASSESSED_AT_ONCE:])

        def apply(_: object) -> None:
            _store(reading)
            del queue[-_REASSESSED_AT_ONCE:]

        return Rebuild(lambda: list(reading), apply)

    def _assessing_exceptions(self) -> Rebuild[Rereading]:
        """Nothing is stored: so many scattered rows in one transaction would hold up every request."""
        rules, index, cursor = self._rules, self.index, self.cursor
        assert cursor is not None
        reading = Reading(self._database, rules, f"({EXCEPTIONS}) AND +number <= ?2", cursor.number)
        assessed: dict[str, Precedent] = {}

        def reassessed(ids: Collection[str]) -> list[Precedent]:
            if missing := [id for id in ids if id not in assessed]:
                assessed.update((one.id, one) for one in Reading.among(self._database, rules, "id", missing))
            return [assessed[id] for id in ids if id in assessed]

        def apply(rereading: Rereading) -> None:
            if rules is self._rules and index is self.index and self.cursor:
                since = "number > ?2 AND number <= ?3"
                for precedent in Reading(self._database, rules, since, cursor.number, self.cursor.number):
                    rereading.add(precedent)
                self.rereading = rereading

        return Rebuild(lambda: Rereading(reading, reassessed), apply)

    def _saving(self) -> Rebuild[str | None]:
        """The engine goes on meanwhile, so the file is written again if anything was learned while it was written."""
        assert self.cursor is not None
        saved = Saved(self.index, self.cursor, self._rules.fingerprint)

        def apply(digest: str | None) -> None:
            self._learn_new(_FEW)
            with suppress(LedgerError, OSError):
                if saved.learned is self.index and saved.cursor == self.cursor:
                    # A failure to write costs only time, and is not tried again at once.
                    self._saved_size = self.index.size
                    if digest:
                        self._file.keep(digest)
                else:
                    self._saves_after = time.monotonic() + _SAVE_AGAIN_SECONDS
                self._file.discard()

        return Rebuild(lambda: self._file.write(saved), apply)


def _in_turn(reading: Reading) -> list[int]:
    """In the ledger's order, so that a batch writes few pages, but for repeats, which join the first of their kind."""
    first: dict[int, int] = {}
    return sorted(reading.outdated, key=lambda number: first.setdefault(reading.outdated[number], number))


def _store(reading: Reading) -> None:
    # Storing only saves work, and `status` names a ledger that cannot be written.
    with suppress(LedgerError):
        reading.store()


@contextmanager
def _without_collection(is_large: bool) -> Iterator[None]:
    """Keeps the garbage collector off a large index: it has no cycles, and each scan would take half a second."""
    if not (is_large and gc.isenabled()):
        yield
        return
    gc.collect()
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
