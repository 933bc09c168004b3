"""The resolver joined to the ledger and the config. It is not thread-safe: the daemon gives it one thread."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple, TypeVar

from ledger.database import Database
from ledger.escalations import Escalation, Escalations, IdempotencyKey
from ledger.precedents import Precedents
from ledger.scorecard import Scorecard, scorecard
from profiles.store import Store
from profiles.use import Profile, listed
from resolver.evidence.gather import Evidence
from resolver.gate.calibration import Calibration
from resolver.resolver import Resolver
from resolver.types.action import Assessment
from resolver.types.blocker import Answer, Blocker
from resolver.types.case import Case
from resolver.types.opinion import ModelInput, Opinion
from resolver.types.verdict import Verdict
from service.base.config import ConfigFile, Settings
from service.base.home import Home
from service.engine.cache import PrecedentCache
from service.engine.rules import agent_folders, rules_in_force, this_machine

Result = TypeVar("Result")

# How long after its escalation closed a key still means "the same attempt".
RETRY_SECONDS = 600
_TRIALS_LOADED = 2000
_RUN_HISTORY = 500
_LONG_BACKLOG = 2000


class CacheStale(Exception):
    """The blocker must wait for one of the memory's chores. Nothing was recorded."""


class Consultation(NamedTuple):
    """A question for the model."""

    evidence: Evidence
    brief: ModelInput


class Receipt(NamedTuple):
    """Without an escalation, nothing is recorded until the consultation is done. With one, it can follow later."""

    escalation: Escalation | None
    consultation: Consultation | None = None
    # Given when the escalation is new, and not a retry's.
    assessment: Assessment | None = None


class Engine:
    def __init__(self, home: Home, port: int | None = None, clock: Callable[[], float] = time.time) -> None:
        home.prepare()
        self.home, self.clock = home, clock
        self.config_file = ConfigFile(home.config, clock)
        self.profile = Profile(Store(home.profile), clock)
        self.database = Database(home.ledger)
        self.escalations, self.precedents = Escalations(self.database), Precedents(self.database)
        self._machine = this_machine(home, port or self.settings.port, clock)
        self._own_rules = self.config_file.config.own_rules
        assessor, self.rules = rules_in_force(self._machine, self._own_rules)
        self.resolver = Resolver(assessor, self.settings.policy, clock, Random(), boundaries=self.profile.crossed)
        self.cache = PrecedentCache(self.precedents, self.rules)
        # Set by a daemon, which does the memory's chores in the background.
        self.leaves_chores = False
        self._is_resumed = False

    @property
    def settings(self) -> Settings:
        return self.config_file.config.settings

    def brief(self, evidence: Evidence) -> ModelInput:
        return self.profile.brief(evidence, with_private=not self.settings.model.allow_remote)

    def boundaries(self) -> list[str]:
        """Those in force, for the person to read."""
        self.config_file.refresh()
        exact = [f"{one.id}: {one.because} (config.toml)" for one in self.config_file.config.own_rules.boundary]
        return exact + [listed(claim) for claim in self.profile.refresh().boundaries]

    def is_here(self, host: str | None) -> bool:
        return not host or host.lower() in self._machine.names

    def close(self) -> None:
        self.database.close()

    def refresh_blocking(self) -> None:
        """Takes in whatever has changed in the config or the ledger, whoever changed it, however long that takes."""
        self.refresh()
        self.cache.finish()
        self.resolver.index = self.cache.memory

    def refresh(self) -> None:
        """As `refresh_blocking`, but what takes long is left as a chore."""
        self.config_file.refresh()
        own_rules = self.config_file.config.own_rules
        fault = self.config_file.fault or self.profile.refresh().fault
        self.resolver.policy = replace(self.settings.policy, fault=fault) if fault else self.settings.policy
        if not self._is_resumed:
            self._resume()
        folders = agent_folders(self.home)
        if own_rules.digest != self._own_rules.digest or folders != self._machine.agent_folders:
            self._machine = replace(self._machine, agent_folders=folders)
            self.resolver.assessor, self.rules = rules_in_force(self._machine, own_rules)
            self._own_rules = own_rules
        self.cache.follow(self.rules)
        self.resolver.index = self.cache.memory

    def assess(self, blocker: Blocker) -> Assessment:
        self.refresh()
        return self.resolver.assess(blocker).assessment

    def gather(self, blocker: Blocker) -> Evidence:
        """On the ledger as it stands. Raises `CacheStale` rather than do a chore that someone else will."""
        self.refresh()
        if self.cache.outdated and not self.leaves_chores:
            self.refresh_blocking()
        case, cache = self.resolver.assess(blocker), self.cache
        # Any old answer can bear on any request, through the hold rates or the blame for a refused chain.
        if cache.outdated and case.features.answerable:
            raise CacheStale
        if (
            self.leaves_chores
            and cache.memory.text_search.backlog > _LONG_BACKLOG
            and not cache.memory.settles(case.features)
        ):
            raise CacheStale
        evidence = self.resolver.gather(case)
        if not (cache.doubts and cache.doubts.bear_on(evidence, self.resolver.policy, self.clock())):
            return evidence
        if self.leaves_chores:
            raise CacheStale
        self.refresh_blocking()
        return self.resolver.gather(case)

    def with_chores(self, call: Callable[[], Result]) -> Result:
        """Makes a call that does whatever chores it needs."""
        self.leaves_chores = False
        try:
            return call()
        finally:
            self.leaves_chores = True

    def _resume(self) -> None:
        """Restores what the ledger's escalations say of trust and of the runs under way."""
        self.resolver.calibration = Calibration(self.escalations.last_trials(_TRIALS_LOADED))
        for request, verdict, has_reply in self.escalations.last_requests(_RUN_HISTORY, self.rules):
            self.resolver.count(request, verdict)
            if has_reply:
                self.resolver.brakes.note_answer(request)
        # Seeded, yet a restart does not replay the same draws.
        self.resolver.random = Random(f"{self.settings.checks.seed} {sum(self.escalations.counts().values())}")
        self._is_resumed = True

    def receive(self, blocker: Blocker, attempt: IdempotencyKey | None, model: str | None) -> Receipt:
        if retried := self._retried(attempt):
            return Receipt(retried)
        evidence = self.gather(blocker)
        if model is None or not self.resolver.wants_opinion(evidence):
            return self._record(evidence, None, attempt)
        consultation = Consultation(evidence, self.brief(evidence))
        if self.resolver.must_wait_for(model, evidence):
            return Receipt(None, consultation)
        return self._record(evidence, None, attempt)._replace(consultation=consultation)

    def conclude(self, blocker: Blocker, attempt: IdempotencyKey | None, opinion: Opinion) -> Receipt:
        """Weighs afresh, since the person may have changed their mind, or their rules, while the model thought."""
        if retried := self._retried(attempt):
            return Receipt(retried)
        evidence = self.gather(blocker)
        return self._record(evidence, opinion, attempt)

    def add_opinion(self, id: str, evidence: Evidence, opinion: Opinion) -> Escalation:
        """The model's view of a blocker that went to the person without it. It only ever measures the model."""
        before = self.escalations.get(id)
        verdict = self.resolver.with_late_opinion(before, evidence, opinion)
        after = self.escalations.revise(id, verdict)
        if after.reply:
            self.resolver.calibration.add(verdict.trial(after.reply.answer)._replace(claimed=None))
        return after

    def check(self, blocker: Blocker, ask_model: Callable[[ModelInput], Opinion] | None) -> tuple[Case, Verdict]:
        """What would happen to a blocker. Nothing is recorded."""
        evidence = self.gather(blocker)
        opinion = ask_model(self.brief(evidence)) if ask_model and self.resolver.wants_opinion(evidence) else None
        return evidence.case, self.resolver.decide(evidence, opinion, probe=True)

    def reply(
        self,
        id: str,
        answer: Answer,
        via: str,
        *,
        overrule: bool = False,
        witnessed_as: str | None = None,
        also: Sequence[str] = (),
    ) -> Escalation:
        self.refresh()
        escalation = self.escalations.reply(
            id, answer, via, self.clock(), overrule=overrule, witnessed_as=witnessed_as, also=also
        )
        self.resolver.note_answer(self.resolver.assess(escalation.blocker).features, escalation, answer.answer)
        return escalation

    def scorecard(self, days: int | None = None) -> Scorecard:
        self.refresh()
        return self.with_weights(self.tally(days))

    def tally(self, days: int | None) -> Scorecard:
        """The slow part of the scorecard. It only reads the ledger, so any thread may call it."""
        return scorecard(self.database, self.rules.fingerprint, self.clock() - days * 86_400 if days else 0)

    def with_weights(self, card: Scorecard) -> Scorecard:
        for name, figures in card.models.items():
            figures.weight = self.resolver.calibration.weight(name)
        return card

    def _retried(self, attempt: IdempotencyKey | None) -> Escalation | None:
        return self.escalations.retried(attempt, self.clock() - RETRY_SECONDS) if attempt else None

    def _record(self, evidence: Evidence, opinion: Opinion | None, attempt: IdempotencyKey | None) -> Receipt:
        verdict = self.resolver.decide(evidence, opinion)
        escalation = self.escalations.add(evidence.case, verdict, attempt, self.rules, self.clock())
        return Receipt(escalation, assessment=evidence.case.assessment)
