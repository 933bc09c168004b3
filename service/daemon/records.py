"""Reading and correcting the ledger from the running daemon."""

import asyncio
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from ledger import overview, review
from ledger.answer_groups import answers_in, overruled_in
from ledger.bar_preview import BarPreview
from ledger.compaction import Schedule, compaction_steps
from ledger.database import Database
from ledger.escalations import Escalation, Status
from ledger.history import HistoryRow
from ledger.retention import drop_old_words
from ledger.review_part import ReviewPart, Wanted, review_part
from ledger.scorecard import Scorecard, tally_in
from ledger.traces import Trace, trace
from ledger.uses import count_uses, uses_in
from profiles.harvest.record import recognise
from resolver.types.blocker import Answer
from service.base.config import RetentionSettings
from service.daemon.hinting import Hinting
from service.daemon.passed_calls import PassedCalls
from service.daemon.worker import EngineWorker
from service.engine.engine import Engine
from service.engine.golden import GoldenResult, circumstances, golden_evidence, golden_result
from service.engine.grants import Grant, find_grants, in_order, switch_grant
from service.model.queue import ModelQueue

# Between two transactions of a compaction. A writer that met the lock tries again well within it.
_PAUSE_SECONDS = 0.05
# Some milliseconds of the engine's thread, which blockers need too.
_GRANTS_AT_ONCE = 25
_SUMMARIES = (tally_in, answers_in, overruled_in, uses_in, overview.work_in)


def compaction_under(retention: RetentionSettings, database: Database, now: float) -> Iterator[int]:
    if age := retention.compact_after:
        notable = now - retention.compact_notable_after if retention.compact_notable_after else 0
        yield from compaction_steps(database, recognise, Schedule(now - age, notable, retention.compact_earlier))


class Records:
    """What has been decided and learnt. Long reads get a thread of their own, so that no blocker waits for them."""

    def __init__(
        self, engine: Engine, worker: EngineWorker, model_queue: ModelQueue, hinting: Hinting, passed: PassedCalls
    ) -> None:
        self._engine, self._worker = engine, worker
        self._model_queue, self._hinting, self._passed = model_queue, hinting, passed

    async def find_escalation(self, id_or_prefix: str) -> Escalation:
        return await self._worker.run(self._engine.escalations.get, id_or_prefix, by_prefix=True)

    async def trace(self, id_or_prefix: str) -> Trace:
        return await self._worker.run(trace, self._engine.database, id_or_prefix)

    async def list_escalations(self, status: Status | None, limit: int, offset: int) -> list[Escalation]:
        return await self._worker.run(self._engine.escalations.page, status, limit, offset)

    async def count_escalations(self) -> dict[str, int]:
        return await self._worker.run(self._engine.escalations.counts)

    async def find_precedent(self, id_or_prefix: str) -> HistoryRow:
        return await self._worker.run(self._engine.precedents.get, id_or_prefix)

    async def has_precedent(self, id: str) -> bool:
        return await self._worker.run(self._engine.precedents.has, id)

    async def list_precedents(self, limit: int, offset: int) -> list[HistoryRow]:
        return await self._worker.run(self._engine.precedents.page, limit, offset)

    async def count_precedents(self) -> int:
        return await self._worker.run(self._engine.precedents.count)

    async def amend(self, id: str, answer: Answer, *, keep: bool = False) -> HistoryRow:
        return await self._worker.run(self._engine.precedents.amend, id, answer, self._engine.clock(), keep=keep)

    async def retract(self, id: str) -> HistoryRow:
        return await self._worker.run(self._engine.precedents.retract, id)

    async def scorecard(self, days: int | None) -> Scorecard:
        await self._worker.run(self._engine.refresh)
        return await self._worker.run(self._engine.with_weights, await asyncio.to_thread(self._engine.tally, days))

    async def preview_bars(self, bars: dict[str, float | None]) -> BarPreview:
        return await asyncio.to_thread(self._engine.preview_bars, bars)

    async def model_standing(self) -> list[str]:
        """What say the model in use has and why, in words."""
        name = self._model_queue.name
        return await self._worker.run(self._engine.model_standing, name) if name else []

    async def rows_as_json(self, *, whole: bool, newest: int | None) -> list[bytes]:
        return await asyncio.to_thread(overview.rows_as_json, self._engine.database, whole=whole, newest=newest)

    async def review(self) -> review.Review:
        await self._passed.save()
        return await asyncio.to_thread(review.review, self._engine.database)

    async def whole_review_as_json(self) -> list[bytes]:
        await self._passed.save()
        return await asyncio.to_thread(review.whole_review_as_json, self._engine.database)

    async def review_part(self, wanted: Wanted) -> ReviewPart:
        await self._passed.save()
        return await asyncio.to_thread(review_part, self._engine.database, wanted)

    async def mark_reviewed(self, until: datetime) -> None:
        await self._worker.run(review.mark_reviewed, self._engine.database, until)

    async def mark_shown(self, answers: list[str], calls: dict[str, int], compacted: int = 0) -> None:
        await self._worker.run(review.mark_shown, self._engine.database, answers, calls, compacted)

    async def list_grants(self) -> list[Grant]:
        uses = await asyncio.to_thread(count_uses, self._engine.database)
        rest, found = await self._worker.run(find_grants, self._engine, uses), []
        while some := await self._worker.run(lambda: list(islice(rest, _GRANTS_AT_ONCE))):
            found += some
        return in_order(found)

    async def switch_grant(self, id_or_prefix: str, *, take_back: bool) -> Grant:
        uses = await asyncio.to_thread(count_uses, self._engine.database)
        return await self._worker.run(switch_grant, self._engine, id_or_prefix, uses, take_back=take_back)

    async def summarise(self) -> None:
        """Ahead of the views, so that a first visit is as quick as the next. A block at a time, so that it can stop."""
        while await asyncio.to_thread(self._engine.database.summarise_a_block, _SUMMARIES):
            await asyncio.sleep(_PAUSE_SECONDS)

    async def drop_old_words(self, age: float) -> None:
        await asyncio.to_thread(drop_old_words, self._engine.database, self._engine.clock() - age)

    async def compact(self) -> None:
        """It reads the config before each step, so that a change of mind stops it. A broken config may hide one."""
        engine = self._engine
        retention = engine.read_config().settings.retention
        steps = compaction_under(retention, engine.database, engine.clock())
        while not (config := engine.read_config()).fault and config.settings.retention == retention:
            if not await asyncio.to_thread(next, steps, 0):
                return
            await asyncio.sleep(_PAUSE_SECONDS)

    async def golden_cases(self) -> tuple[list[HistoryRow], str]:
        """The person's corrections, and a digest that changes whenever they need checking again."""
        await self._worker.run(self._engine.refresh)
        await self._model_queue.follow(self._engine.settings.model)
        rows = await self._worker.run(self._engine.precedents.corrections)
        return rows, circumstances(self._engine, self._model_queue.name, rows)

    async def check_golden_case(self, row: HistoryRow) -> GoldenResult:
        await self._hinting.read(row.blocker)
        evidence, opinion = await self._worker.run(golden_evidence, self._engine, row), None
        model = self._model_queue.name
        is_heard = await self._worker.run(self._engine.resolver.hears, model, evidence) if model else False
        if evidence.supported and is_heard:
            opinion = await self._model_queue.opinion(self._engine.model_input(evidence), urgent=False)
        return await self._worker.run(golden_result, self._engine, row, evidence, opinion)
