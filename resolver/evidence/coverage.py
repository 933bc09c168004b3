"""Which of the person's answers cover an action, and how firmly."""

from collections import defaultdict
from typing import NamedTuple

from resolver.evidence.record import APPROVALS_TO_SETTLE, CONDITIONS, SKIPS_TO_SETTLE, WINDOW, Entry, Record
from resolver.evidence.refusals import meant_not_now
from resolver.types.action import READ_POOL
from resolver.types.features import INERT_SHAPE, Features, Step
from resolver.types.precedent import Precedent
from resolver.types.verdict import CoverKind

# The kinds of cover that settle an action, and the wider set that can support approving it. `CoverKind` explains each.
SETTLING = frozenset({"rule", "standing", "settled", "confirmed", "instructed"})
COVERING = SETTLING | {"routine", "seen", "alike", "broad", "kin"}

# What an approval in another project is worth here.
ELSEWHERE = 0.5
_CITED = 5
# Approvals of the second shape also cover the first, which does less.
IMPLIED_BY = {INERT_SHAPE: READ_POOL, "read temporary files": "write temporary files"}
# Different shapes of a family that must be approved before a new one needs no model.
_BREADTH = 4
_NO_RECORDS: dict[str, Record] = {}


class Cover(NamedTuple):
    """The precedents that bear on one action, and how far they support an answer."""

    kind: CoverKind
    precedents: tuple[Precedent, ...] = ()
    # How many answers stand behind it, here and in other projects.
    here: int = 0
    elsewhere: int = 0
    # What separates this case from the times that the answer was different.
    condition: str | None = None


def _by_name() -> defaultdict[str, Record]:
    return defaultdict(Record)


class Records:
    """Records by shape and project. A portable shape also has one across all projects."""

    def __init__(self) -> None:
        # By project, then by shape or family. Indexing one opens its record.
        self.shapes: defaultdict[str | None, defaultdict[str, Record]] = defaultdict(_by_name)
        self.families: defaultdict[str, defaultdict[str, Record]] = defaultdict(_by_name)

    def here(self, shape: str, features: Features) -> Record | None:
        return self.shapes.get(features.project, _NO_RECORDS).get(shape)

    def anywhere(self, step: Step) -> Record | None:
        return self.shapes.get(None, _NO_RECORDS).get(step.shape) if step.portable else None

    def family(self, step: Step, features: Features) -> Record | None:
        return self.families.get(features.project, _NO_RECORDS).get(step.family) if step.family else None


def cover(step: Step, features: Features, records: Records) -> Cover:
    """The evidence for approving one action."""
    record = records.here(step.shape, features)
    if record is None:
        if step.shape in IMPLIED_BY:
            wider = cover(step._replace(shape=IMPLIED_BY[step.shape]), features, records)
            if wider.kind in COVERING:
                return wider
        return _cover_by_neighbours(step, features, records, None)
    if refusal := record.refused.get(step.detail):
        is_known = step.definition is None or step.definition in record.definitions
        elsewhere = is_known and refusal.features.branch != features.branch
        return (elsewhere and _separated(record, step, features)) or Cover("contested", (refusal,))
    if step.definition and (record.approvals or record.definitions) and step.definition not in record.definitions:
        return Cover("changed", (record.last,))
    if record.standing and record.standing.answer == "approve":
        return _unless_refused_on_branch(Cover("standing", (record.standing,), 1), record, features)
    if record.approvals >= APPROVALS_TO_SETTLE:
        settled = Cover("settled", tuple(record.latest_approvals(_CITED)), record.approvals)
        return _unless_refused_on_branch(settled, record, features)
    if record.refused and (separated := _separated(record, step, features)):
        return separated
    if not record.approvals:
        return Cover("contested", (record.last,))
    return _unless_refused_on_branch(_cover_by_neighbours(step, features, records, record), record, features)


def is_settled(step: Step, features: Features, records: Records) -> bool:
    """Whether `cover` settles it. It runs for every precedent at start-up, so common cases take a short cut."""
    record = records.here(step.shape, features)
    if record and record.approvals >= APPROVALS_TO_SETTLE:
        if not step.definition and step.detail not in record.refused:
            return features.branch not in record.refused_branches or record.refusal_on(features.branch) is None
    elif not (step.portable or step.shape in IMPLIED_BY or (record and (record.standing or record.refused))):
        return False
    return cover(step, features, records).kind in SETTLING


def _cover_by_neighbours(step: Step, features: Features, records: Records, record: Record | None) -> Cover:
    """Cover for a shape that this project has not settled: other projects and its family can help."""
    count = record.approvals if record else 0
    cited = record.latest_approvals(count) if record else []
    undisputed = not record or count == record.size
    anywhere = records.anywhere(step)
    if anywhere and undisputed and (refusal := anywhere.refused.get(step.detail)):
        return Cover("contested", (refusal,))
    elsewhere = max(anywhere.approvals - count, 0) if anywhere and undisputed else 0
    if anywhere and elsewhere:
        cited += [other for other in anywhere.latest_approvals(_CITED) if other not in cited]
    weight = count + ELSEWHERE * elsewhere
    if weight >= 2:
        return Cover("settled" if weight >= APPROVALS_TO_SETTLE else "seen", tuple(cited), count, elsewhere)
    family = records.family(step, features)
    if family and undisputed and family.approvals >= APPROVALS_TO_SETTLE:
        kin = [other for other in family.latest_approvals(WINDOW) if is_no_milder(other, step)]
        if len(kin) >= APPROVALS_TO_SETTLE:
            unbroken = family.entries[-WINDOW:]
            shapes = {entry.detail for entry in unbroken if is_no_milder(entry.precedent, step)}
            is_broad = _all(unbroken, "approve") and len(shapes) >= _BREADTH
            return Cover("broad" if is_broad else "kin", tuple(kin[:_CITED]), len(kin))
    return Cover("none", tuple(cited), count, elsewhere)


def is_no_milder(precedent: Precedent, step: Step) -> bool:
    """Whether the precedent was at least as risky as the step. A milder one is no evidence for it."""
    return any(
        other.family == step.family and other.score >= step.score - 0.05 and set(other.marks) >= set(step.marks)
        for other in precedent.features.steps
    )


def _unless_refused_on_branch(found: Cover, record: Record, features: Features) -> Cover:
    """The cover, unless the latest answer on this branch was a refusal."""
    refusal = record.refusal_on(features.branch)
    return Cover("contested", (refusal,)) if refusal else found


def _separated(record: Record, step: Step, features: Features) -> Cover | None:
    """Settles a shape with conflicting answers, if one condition explains every conflict."""
    for condition, value in zip(CONDITIONS, (step.detail, features.branch), strict=True):
        same, others = record.split(condition, value)
        if not value or len(same) < APPROVALS_TO_SETTLE or not _all(same, "approve"):
            continue
        against = [entry for entry in others if entry.precedent.answer != "approve"]
        refused_values = {condition.value_of(entry) for entry in against}
        if len(against) < 2 or None in refused_values:
            continue
        on_their_side = [entry for entry in others if condition.value_of(entry) in refused_values]
        # A first refusal of something new may be a change of mind about the whole shape.
        is_habit = sum(condition.value_of(entry) == condition.value_of(against[-1]) for entry in against) > 1
        if len(on_their_side) == len(against) and is_habit:
            cited = tuple(entry.precedent for entry in same[: -_CITED - 1 : -1])
            return Cover("settled", cited, len(same), condition=condition.name)
    return None


def cover_by_refusals(features: Features, records: Records) -> Cover | None:
    """Settled evidence for skipping. It is about the whole request, since a refused chain blames no single part."""
    shape = features.shape
    record = records.here(shape, features)
    if record is None or not record.refused:
        return None
    if exact := record.standing_skips.get((shape, features.detail)):
        return Cover("standing", (exact,), 1)
    standing = record.standing
    if standing and standing.answer == "skip" and standing.features.shape == shape:
        # "Never this file" must not silence the requests for its neighbours, which the person approves.
        is_mixed = any(entry.precedent.answer == "approve" for entry in record.entries[-WINDOW:])
        if not is_mixed:
            return Cover("standing", (standing,), 1)
    recent = [entry for entry in record.entries[-WINDOW:] if not meant_not_now(entry.precedent)]
    # A log hides the approvals of its neighbours, so a refusal from one speaks only for the very same request.
    recent = [one for one in recent if one.precedent.meant is None or one.precedent.features.detail == features.detail]
    if [entry.precedent.answer for entry in recent].count("skip") < SKIPS_TO_SETTLE:
        return None
    on_branch = [entry for entry in recent if features.branch and entry.precedent.features.branch == features.branch]
    on_target = [entry for entry in recent if entry.precedent.features.detail == features.detail]
    if not _all(on_branch[-1:], "skip"):
        return None
    candidates = ((None, recent), ("target", on_target), ("branch", on_branch))
    for name, entries in candidates:
        # On the very same request only the latest answers matter; a wider claim must never have been contradicted.
        tested = entries[-SKIPS_TO_SETTLE:] if name == "target" else entries
        skips = [entry.precedent for entry in tested if entry.precedent.features.shape == shape]
        if len(skips) >= SKIPS_TO_SETTLE and _all(tested, "skip"):
            is_plain = _all(recent[-SKIPS_TO_SETTLE:], "skip")
            return Cover("settled", tuple(skips[: -_CITED - 1 : -1]), len(skips), condition=None if is_plain else name)
    return None


def _all(entries: list[Entry], answer: str) -> bool:
    return all(entry.precedent.answer == answer for entry in entries)
