"""Everything that the person's precedents add up to, kept current one answer at a time."""

from collections import defaultdict
from collections.abc import Iterable

from resolver.blocker import DECISIONS
from resolver.evidence import Records, cover_by_refusals, is_settled
from resolver.likeness import Likeness
from resolver.precedent import Precedent
from resolver.record import Record
from resolver.request import Request, Step
from resolver.retrieve import Index
from resolver.runs import Refusals
from resolver.trust import HoldRates

# A record's first few answers say how this person meets something new. Its later ones would only say it is popular.
_FIRST_ANSWERS = 3


class Memory:
    def __init__(self, precedents: Iterable[Precedent] = (), index: Index | None = None) -> None:
        """`precedents` come oldest first."""
        self.records = Records()
        self.index = index or Index()
        self.likeness = Likeness()
        self.holds = HoldRates()
        self.refusals = Refusals()
        # First answers by category, and overall under None.
        self.first_answers: defaultdict[str | None, list[int]] = defaultdict(lambda: [0] * len(DECISIONS))
        self.newest = float("-inf")
        self.size = 0
        for precedent in precedents:
            self.learn(precedent)

    def learn(self, precedent: Precedent) -> None:
        request = precedent.request
        unsettled = [step for step in request.steps if not is_settled(step, request, self.records)]
        self._measure(precedent, all_settled=not unsettled)
        # Approving a chain approves every part. Refusing it is put down to the parts that were in doubt.
        judged = request.steps if precedent.answer == "approve" else unsettled or _riskiest(request)
        for step in judged:
            self._file(precedent, step)
        if len(request.steps) > 1 and (shape := request.shape) != request.steps[0].shape:
            self._file_whole(precedent, shape)
        for step in request.steps:
            if step.by_likeness:
                self.likeness.add(precedent)
                break
        self.refusals.add(precedent)
        self.index.add(precedent)
        self.newest = max(self.newest, precedent.at)
        self.size += 1

    def settles(self, request: Request) -> bool:
        """Whether approvals settle it, so that weighing it needs no search."""
        return request.answerable and all(is_settled(step, request, self.records) for step in request.steps)

    def _measure(self, precedent: Precedent, *, all_settled: bool) -> None:
        """An answer to a settled matter is a test of whether settled matters hold."""
        request = precedent.request
        if not request.answerable:
            return
        if all_settled:
            soon_after_refusal = self.refusals.is_recent(request, precedent.at)
            self.holds.add(request.category, "approve", precedent.answer == "approve", soon_after_refusal)
        elif cover_by_refusals(request, self.records):
            self.holds.add(request.category, "skip", precedent.answer == "skip", False)

    def _file(self, precedent: Precedent, step: Step) -> None:
        project = precedent.request.project
        record = self.records.open(step.shape, project)
        if record.add(precedent, step.detail, step.definition) and len(record.entries) <= _FIRST_ANSWERS:
            self._count(record, step, precedent)
        if step.portable:
            self.records.open(step.shape, None).add(precedent, step.detail)
        if step.family:
            self.records.open_family(step.family, project).add(precedent, step.shape)

    def _file_whole(self, precedent: Precedent, shape: str) -> None:
        """A chain has a record of its own from its first refusal."""
        request = precedent.request
        if precedent.answer != "approve" or self.records.here(shape, request):
            self.records.open(shape, request.project).add(precedent, request.detail)

    def _count(self, record: Record, step: Step, precedent: Precedent) -> None:
        decision = DECISIONS.index(precedent.answer)
        for counts in (record.shared, self.first_answers[step.category], self.first_answers[None]):
            counts[decision] += 1


def _riskiest(request: Request) -> list[Step]:
    top = max(step.score for step in request.steps)
    return [step for step in request.steps if step.score == top]
