"""The resolver joined to the ledger and the config. It is not thread-safe: the daemon gives it one thread."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple, TypeVar

from ledger.bar_preview import BarPreview, preview_bars
from ledger.conversations import Conversations
from ledger.database import Database
from ledger.derive import Rules
from ledger.escalations import Escalation, Escalations, IdempotencyKey
from ledger.precedents import Precedents
from ledger.reading import Cursor
from ledger.scorecard import Scorecard, scorecard
from profiles.store import Store
from profiles.use import Profile, listed
from resolver.assess import OwnRules
from resolver.conversation.conversation import Conversation, LimitReader, Message
from resolver.evidence.gather import Evidence
from resolver.evidence.hints import Subject, subject_of, subjects_of
from resolver.evidence.index import PrecedentIndex
from resolver.evidence.rereading import incomplete
from resolver.gate.calibration import Calibration
from resolver.resolver import Resolver
from resolver.types.action import Assessment
from resolver.types.blocker import Answer, Blocker
from resolver.types.case import Case
from resolver.types.context import NO_CONTEXT, Context
from resolver.types.opinion import Judge, ModelInput, Opinion
from resolver.types.verdict import Verdict
from service.base.config import Config, ConfigFile, Settings
from service.base.home import Home
from service.engine.cache import PrecedentCache, Rebuild
from service.engine.rules import agent_folders, rules_in_force, this_machine

Result = TypeVar("Result")

# How long after its escalation closed a key still means "the same attempt".
RETRY_SECONDS = 600
_TRIALS_LOADED = 2000
_RUN_HISTORY = 500
_READINGS_KEPT = 200


class CacheStale(Exception):
    """The blocker must wait until the index of precedents is rebuilt. Nothing was recorded."""


class Consultation(NamedTuple):
    """A question for the model, and the evidence that it was made from."""

    evidence: Evidence
    model_input: ModelInput


class Submission(NamedTuple):
    """How far `Engine.submit` got with a blocker."""

    # None when the decision needs the model: submit the blocker again, with its opinion.
    escalation: Escalation | None
    # Beside an escalation, it only measures the model: hand the opinion to `Engine.add_opinion`.
    consultation: Consultation | None = None
    # Given when the escalation is new, and not a retry's.
    assessment: Assessment | None = None


class Engine:
    """Decides blockers and records answers for one home. Start reading at `submit`."""

    def __init__(self, home: Home, port: int | None = None, clock: Callable[[], float] = time.time) -> None:
        home.prepare()
        home.ensure_mask_key()
        self.home, self.clock = home, clock
        self._config_file = ConfigFile(home.config, clock)
        self.profile = Profile(Store(home.profile), clock)
        self.database = Database(home.ledger)
        self.escalations, self.precedents = Escalations(self.database), Precedents(self.database)
        self.conversations = Conversations(self.database)
        self._machine = this_machine(home, port or self.settings.port, clock)
        self._own_rules = self.config.own_rules
        assessor, self.rules = rules_in_force(self._machine, self._own_rules)
        self.resolver = Resolver(assessor, self.settings.policy, clock, Random(), boundaries=self.profile.crossed)
        self._cache = PrecedentCache(self.database, self.rules, home.cache)
        # Set by the daemon. A call that needs a rebuild then raises `CacheStale`, in place of running it.
        self.rebuilds_in_background = False
        # Set by the daemon, which calls `read_config` once a request. Otherwise the file is read for each blocker.
        self.caller_reads_config = False
        # Set by the daemon. A spot check would stop an agent until the person is back.
        self.is_person_away: Callable[[], bool] = lambda: False
        self._is_resumed = self._has_waited = False
        self._calibrated_at: Cursor | None = None
        self._revision: int | None = None
        # By digest: what the model found in messages that came with a blocker, and so were not yet stored.
        self._readings: dict[str, Sequence[str]] = {}

    def submit(
        self,
        blocker: Blocker,
        key: IdempotencyKey | None = None,
        *,
        model: str | None = None,
        opinion: Opinion | None = None,
    ) -> Submission:
        """A blocker's whole way: assess, listen, gather, consult, gate, ledger.

        The engine never waits for the model. It hands back a consultation, and the caller submits again with the
        `opinion`. All is then done afresh, since the person may have changed their mind or their rules meanwhile.
        """
        if key and (earlier := self.escalations.retried(key, self.clock() - RETRY_SECONDS)):
            return Submission(earlier)
        case = self.assess(blocker)
        conversation = self._heard(case, blocker.messages)
        case = self.resolver.listen(case, conversation)
        evidence = self._gather(case)
        consultation = None
        if model and opinion is None and self.resolver.wants_opinion(evidence, model):
            consultation = Consultation(evidence, self.model_input(evidence))
            if self.resolver.must_wait_for(model, evidence):
                return Submission(None, consultation)
        verdict = self.resolver.decide(evidence, opinion, may_spot_check=not self.is_person_away())
        escalation = self.escalations.add(case, verdict, key, self.rules, self.clock())
        self._count_in_turn(case, conversation)
        return Submission(escalation, consultation, case.assessment)

    def check(
        self, blocker: Blocker, judge: Judge | None, *, from_owner: bool = False, reader: LimitReader | None = None
    ) -> tuple[Case, Verdict]:
        """What `submit` would decide. Nothing is recorded. The owner's `said` needs no proof."""
        case = self.assess(blocker)
        conversation = self.conversations.get(case.features.run)
        conversation.hear(blocker.messages, from_owner=from_owner, reader=reader or self._reading_of)
        case = self.resolver.listen(case, conversation)
        evidence = self._gather(case)
        opinion = judge.ask(self.model_input(evidence)) if judge and self.resolver.hears(judge.name, evidence) else None
        return case, self.resolver.decide(evidence, opinion, probe=True)

    def answer(
        self,
        id: str,
        answer: Answer,
        via: str,
        *,
        overrule: bool = False,
        witnessed_as: str | None = None,
        also: Sequence[str] = (),
    ) -> Escalation:
        """Records the person's answer and its precedent. `Escalations.reply` explains the options."""
        self.refresh()
        escalation = self.escalations.reply(
            id, answer, via, self.clock(), overrule=overrule, witnessed_as=witnessed_as, also=also
        )
        if not escalation.blocker.wants_direction:
            self.resolver.note_answer(self.resolver.assess(escalation.blocker).features, escalation, answer.answer)
        return escalation

    def add_opinion(self, id: str, evidence: Evidence, opinion: Opinion) -> Escalation:
        """Records the model's view of a blocker that went to the person without it. It only measures the model."""
        before = self.escalations.get(id)
        verdict = self.resolver.with_late_opinion(before, evidence, opinion)
        after = self.escalations.revise(id, verdict)
        if after.reply:
            self.resolver.calibration.add(verdict.trial(after.reply.answer)._replace(claimed=None))
        return after

    def assess(self, blocker: Blocker) -> Case:
        """Masks the blocker, splits it into actions and scores their risk."""
        if not self.caller_reads_config:
            self.read_config()
        self._take_in_changes()
        return self.resolver.assess(blocker)

    def in_conversation(self, blocker: Blocker) -> Case:
        """As `assess`, with what its session's conversation says of it."""
        case = self.assess(blocker)
        return self.resolver.listen(case, self.conversations.get(case.features.run))

    def gather(self, blocker: Blocker, context_of: Callable[[Case], Context] = lambda _: NO_CONTEXT) -> Evidence:
        """The evidence on a blocker, without deciding it."""
        case = self.assess(blocker)
        return self._gather_all(replace(case, context=context_of(case)))

    def subject(self, blocker: Blocker) -> Subject | None:
        """What an embedding model should read of a blocker, if a hint could bear on it."""
        features = self.assess(blocker).features
        is_decided = self.resolver.policy.mode == "paused" or self.resolver.index.settles(features)
        return None if is_decided else subject_of(features)

    def answered_subjects(self) -> list[Subject]:
        """Those of the precedents that hints are weighed on."""
        return subjects_of(self.resolver.index.similar_calls.requests)

    def unread(self, run: str | None, said: list[str]) -> list[Message]:
        """The latest messages, of a session and of `said`, that the model has yet to read. Nothing is recorded."""
        conversation = self.conversations.get(run)
        conversation.hear(said, reader=self._reading_of)
        return conversation.unread

    def note_reading(self, run: str | None, digest: str, forbidden: Sequence[str], text: str) -> None:
        """Records the topics that the model found a message to forbid."""
        self._readings = dict([*self._readings.items(), (digest, forbidden)][-_READINGS_KEPT:])
        if run:
            self.conversations.change(run, None, self.clock(), lambda one: one.add_reading(digest, forbidden, text))

    def may_approve_change(self, blocker: Blocker, model: str | None) -> bool:
        """Whether it is more than a read, and would be approved as things stand, or if the model agreed."""
        case = self.assess(blocker)
        conversation = self.conversations.get(case.features.run)
        conversation.hear(blocker.messages, reader=self._reading_of)
        try:
            evidence = self._gather(self.resolver.listen(case, conversation))
        except CacheStale:  # it waits for the rebuild once, when it is submitted
            return not case.assessment.only_reads
        reason = self.resolver.gate.check(evidence, Opinion(model, "approve") if model else None).reason
        # By the time that it is submitted, incomplete evidence may be complete.
        may_approve = evidence.is_incomplete or (evidence.supported == "approve" and reason is None)
        return may_approve and not case.assessment.only_reads

    def _reading_of(self, message: Message) -> Sequence[str] | None:
        return self._readings.get(message.digest)

    def _heard(self, case: Case, said: list[str]) -> Conversation:
        """The session's conversation, with the messages that came with this blocker. They are stored before use."""

        def hear(conversation: Conversation) -> Conversation:
            conversation.hear(said, reader=self._reading_of)
            return conversation

        if said and case.features.run:
            return self.conversations.change(case.features.run, case.blocker.project, self.clock(), hear)
        return hear(self.conversations.get(case.features.run))

    def _count_in_turn(self, case: Case, conversation: Conversation) -> None:
        if case.features.run and conversation.messages and conversation.note(case):
            self.conversations.change(case.features.run, case.blocker.project, self.clock(), lambda one: one.note(case))

    def _gather(self, case: Case) -> Evidence:
        """As `_gather_all`, but that on a large ledger a blocker does not wait for the end of a long rebuild."""
        cache, resolver = self._cache, self.resolver
        if not (self.rebuilds_in_background and cache.holds_up(case) and cache.may_take_long):
            return self._gather_all(case)
        if cache.rereading and (sure := cache.rereading.approval(case, cache.index, resolver.policy, self.clock())):
            return sure
        # With nobody there to ask, a question would cost more than the wait.
        if (self._has_waited or cache.rereading) and not (case.blocker.unattended or self.is_person_away()):
            old = resolver.gather(case, searches=not cache.has_backlog)
            if self._has_waited or not old.supported:
                return incomplete(old)
        raise CacheStale

    def _gather_all(self, case: Case) -> Evidence:
        if not self.rebuilds_in_background:
            self._finish_rebuilds()
        elif self._cache.holds_up(case):
            raise CacheStale
        return self.resolver.gather(case, searches=not (self.rebuilds_in_background and self._cache.has_backlog))

    def current_index(self) -> PrecedentIndex:
        """With every change to the ledger and the config taken in."""
        self.refresh()
        if self.rebuilds_in_background and self._cache.is_behind:
            raise CacheStale
        self._finish_rebuilds()
        return self._cache.index

    def rules_under(self, own: OwnRules) -> Rules:
        """The risk rules as they would be with these in place of the config's."""
        return rules_in_force(self._machine, own)[1]

    def model_input(self, evidence: Evidence) -> ModelInput:
        """What the model is shown. A remote one sees nothing of the private profile."""
        return self.profile.brief(evidence, with_private=not self.settings.model.allow_remote)

    @property
    def config(self) -> Config:
        """The snapshot that was last read."""
        return self._config_file.current

    @property
    def settings(self) -> Settings:
        return self.config.settings

    def read_config(self, *, is_whole: bool = False) -> Config:
        """Publishes a new snapshot if config.toml has changed. Any thread may call it."""
        return self._config_file.read(is_whole=is_whole)

    def boundaries(self) -> list[str]:
        """The boundaries in force, for the person to read."""
        own = self.read_config().own_rules
        imported_denials = [one for one in own.rule if one.source and one.answer == "skip"]
        exact = [f"{one.id}: {one.because} (config.toml)" for one in own.boundary]
        exact += [f"{one.id}: {one.because} (config.toml; skipped)" for one in imported_denials]
        return exact + [listed(claim) for claim in self.profile.refresh().boundaries]

    def is_here(self, host: str | None) -> bool:
        """Whether a blocker's `host` is this machine."""
        return not host or host.lower() in self._machine.names

    def refresh(self) -> None:
        """Takes in what has changed in the config, the profile or the ledger. What takes long is left as a rebuild."""
        self.read_config()
        self._take_in_changes()

    def refresh_blocking(self) -> None:
        """As `refresh`, and it runs the rebuilds too."""
        self.refresh()
        self._finish_rebuilds()
        self._cache.save()

    @property
    def needs_rebuild(self) -> bool:
        return self._cache.needs_rebuild

    @property
    def outdated_precedents(self) -> int:
        """How many have yet to be assessed under changed risk rules."""
        return len(self._cache.outdated)

    @property
    def is_rereading(self) -> bool:
        return self._cache.is_rereading

    def next_rebuild(self) -> Rebuild[Any] | None:
        return self._cache.next_rebuild()

    def with_rebuilds(self, call: Callable[[], Result]) -> Result:
        """Makes a call that runs whatever rebuilds it needs, in place of raising `CacheStale`."""
        self.rebuilds_in_background = False
        try:
            return call()
        finally:
            self.rebuilds_in_background = True

    def after_waiting(self, call: Callable[[], Result]) -> Result:
        """Makes a call whose blocker has waited long enough for a rebuild, and now goes to the person."""
        self._has_waited = True
        try:
            return call()
        finally:
            self._has_waited = False

    def _finish_rebuilds(self) -> None:
        self._cache.finish()
        self.resolver.index = self._cache.index

    def _take_in_changes(self) -> None:
        config = self.config
        policy, fault = config.settings.policy, config.fault or self.profile.refresh().fault
        self.resolver.policy = replace(policy, fault=fault) if fault else policy
        if not self._is_resumed:
            self._resume()
        folders = agent_folders(self.home)
        if config.own_rules.digest != self._own_rules.digest or folders != self._machine.agent_folders:
            self._machine = replace(self._machine, agent_folders=folders)
            self.resolver.assessor, self.rules = rules_in_force(self._machine, config.own_rules)
            self._own_rules = config.own_rules
        self._cache.refresh(self.rules)
        self.resolver.index = self._cache.index
        if self._cache.cursor != self._calibrated_at:
            self._calibrate()

    def _calibrate(self) -> None:
        """Measures the calibration from the ledger: at the start, and after an answer was retracted or amended."""
        if (revision := self.precedents.last_revision()) != self._revision:
            self.resolver.calibration = Calibration(self.escalations.last_trials(_TRIALS_LOADED))
        self._calibrated_at, self._revision = self._cache.cursor, revision

    def _resume(self) -> None:
        """Restores the brakes from the ledger's latest escalations."""
        for features, verdict, has_reply in self.escalations.last_requests(_RUN_HISTORY, self.rules):
            self.resolver.count(features, verdict)
            if has_reply and verdict.asked_because != "direction":
                self.resolver.brakes.note_answer(features)
        # Seeded, yet a restart does not replay the same draws.
        self.resolver.random = Random(f"{self.settings.checks.seed} {sum(self.escalations.counts().values())}")
        self._is_resumed = True

    def scorecard(self, days: int | None = None) -> Scorecard:
        self.refresh()
        return self.with_weights(self.tally(days))

    def tally(self, days: int | None) -> Scorecard:
        """The slow part of the scorecard. It only reads the ledger, so any thread may call it."""
        return scorecard(self.database, self.rules.fingerprint, self.clock() - days * 86_400 if days else 0)

    def preview_bars(self, bars: Mapping[str, float | None]) -> BarPreview:
        """What these changes to the bars would have done. It saves nothing, and any thread may call it."""
        settings = self.read_config().settings
        return preview_bars(self.database, settings.policy, settings.policy_with(bars))

    def with_weights(self, card: Scorecard) -> Scorecard:
        """Fills in the weight and the standing that each model has now."""
        for name, figures in card.models.items():
            figures.weight = self.resolver.calibration.weight(name)
            figures.standing = self.resolver.calibration.summary(name)
        return card

    def model_standing(self, model: str) -> list[str]:
        """What say the model has and why, in words."""
        self.refresh()
        return self.resolver.calibration.summary(model)

    def close(self) -> None:
        self.database.close()
