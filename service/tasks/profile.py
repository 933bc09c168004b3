"""Builds, reviews and queries the profile, for both the command line and the page."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from ledger.database import Database
from ledger.precedents import Precedents
from profiles import audit, building, distil, installing, portable, query, synthesis
from profiles.benchmark import questions, regression
from profiles.benchmark.runs import load_runs
from profiles.claims import Claim, Evidence, Layer, date_of
from profiles.errors import ProfileError
from profiles.harvest.events import Event
from profiles.harvest.evidence import read_calls, read_events
from profiles.leaks import leaks_in
from profiles.preview import PastRequest, Preview, past_requests, preview
from profiles.private import Private
from profiles.rejections import repeated_by
from profiles.sources import Sources
from profiles.store import Claims, Store, find
from profiles.words import asks_first, share_in
from resolver.assess import Assessor
from resolver.consult.consult import Model
from resolver.masking import mask
from resolver.types.facts import Machine, NoFacts
from service.base.config import load_config
from service.base.home import Home
from service.base.workplace import project_names
from service.model.queue import usable_model

if TYPE_CHECKING:
    from service.model.ollama_model import OllamaModel

# Building and benchmarking are slow work that nobody's agent waits for.
_MODEL_SECONDS = 600
_UNREAD = "unread"
# The share of its old words that a reworded rule must keep to be about the same requests.
_SAME_SUBJECT = 0.5


class Wording(BaseModel):
    """The person's changes to a rule. What is left out stays."""

    do: str | None = None
    because: str | None = None
    not_when: str | None = None
    layer: Layer | None = None
    boundary: bool | None = None


class TooBroad(ProfileError):
    """A rule change was refused because it mends one known case and breaks another."""

    pass


class Established(NamedTuple):
    """The ids of the proposals that were accepted unseen, and why each of the others was not."""

    accepted: list[str]
    held_back: dict[str, str]


def untracked(items: Iterable[Any], _total: int, _description: str) -> Iterable[Any]:
    return items


def today() -> str:
    return f"{datetime.now(UTC).astimezone():%Y-%m-%d}"


def _too_broad(effect: regression.Effect) -> str:
    return (
        f"This rule is too broad. It fixes “{effect.mended[0]}”, and breaks “{effect.broken[0]}” "
        f"({len(effect.mended)} fixed and {len(effect.broken)} broken in all). Narrow it, or force it."
    )


class ProfileService:
    """The operations on the profile. Make one for each command or request, since it caches what it reads."""

    def __init__(
        self, home: Home, model_name: str | None = None, queued: Callable[["OllamaModel"], Model] | None = None
    ) -> None:
        """The daemon gives `queued`, which puts the model's calls behind those of blockers."""
        home.prepare()
        self._queued = queued
        self.home, self.store, self._model_name = home, Store(home.profile), model_name or home.running_model()
        self.settings = load_config(home.config).settings

    @cached_property
    def model(self) -> Model | None:
        patient = self.settings.model.model_copy(update={"timeout": _MODEL_SECONDS})
        model = usable_model(patient, self._model_name, self.home, "profile")
        return self._queued(model) if model and self._queued else model

    @cached_property
    def private(self) -> Private:
        return Private.load(self.store.private)

    @cached_property
    def sources(self) -> Sources:
        with closing(Database(self.home.ledger)) as database:
            rows = {str(row.id): row for row in Precedents(database).export()}
        events = {event.id: event for event in read_events(self.home.evidence)}
        # What is on disk today says nothing of what was answered then.
        return Sources(
            rows, events, Assessor(Machine(str(Path.home()), NoFacts())), lambda: read_calls(self.home.evidence)
        )

    @property
    def claims(self) -> list[Claim]:
        """The rules and proposals, with those that need the person's attention first."""
        order = ("question", "proposed", "accepted", "rejected")
        ranked = sorted(self.store.load().values(), key=portable.worth, reverse=True)
        return sorted(ranked, key=lambda claim: (order.index(claim.status), claim.tentative))

    def build(self, track: building.Track = untracked, limit: int | None = None) -> building.Built:
        def may_read(event: Event) -> bool:
            return not (self.settings.model.allow_remote and self._is_private(event))

        built = building.build(self.store, self.sources, self.model, track, limit, may_read)
        self.store.set_note(_UNREAD, built.unread)
        kept = self.store.load()
        return built.model_copy(update={"added": [id for id in built.added if id in kept]})

    @property
    def unread(self) -> int:
        """How many messages the last build left for a model to read."""
        return int(self.store.note(_UNREAD, 0))

    def _is_private(self, event: Event) -> bool:
        return bool(leaks_in(f"{event.proposed}\n{event.said}\n{event.project}", self.private))

    def for_model(self, claims: Iterable[Claim]) -> list[Claim]:
        """A model that may be on another machine gets nothing private."""
        return self.shareable(claims) if self.settings.model.allow_remote else list(claims)

    def forget(self) -> int:
        """Takes out whatever has been erased from the ledger and the evidence. Counts the accepted rules that go."""
        if not self.store.claims_file.exists():
            return 0
        with self.store.changing() as claims:
            accepted = {id for id, claim in claims.items() if claim.status == "accepted"}
            building.drop_lost_evidence(claims, self.sources, even_accepted=True)
            return len(accepted - claims.keys())

    def accept(
        self, id: str, wording: Wording | None = None, *, force: bool = False, unless_rejected: bool = False
    ) -> regression.Effect:
        """Puts a rule in force, and asks no model.

        A change that mends one known case and breaks another is refused, unless it is forced. So is a rule that is
        rejected meanwhile or, with `unless_rejected`, already was.
        """
        before = self.store.load()
        seen = find(before, id)
        effect = self._effect(before, self._reworded(seen, wording or Wording()))
        if effect.is_too_broad and not force:
            raise TooBroad(_too_broad(effect))
        with self.store.changing() as claims:
            claim = find(claims, seen.id)
            if claim.status == "rejected" and (unless_rejected or seen.status != "rejected"):
                raise ProfileError(f"{claim.id} was rejected meanwhile, and stays so. Restore it to accept it.")
            claims[claim.id] = self._reworded(claim, wording or Wording())
        return effect

    def _effect(self, before: Claims, changed: Claim) -> regression.Effect:
        if changed.reworded and share_in(before[changed.id].do, changed.do) < _SAME_SUBJECT:
            changed = changed.model_copy(update={"match": None})
        old, new = list(before.values()), list((before | {changed.id: changed}).values())
        items = regression.answered(load_runs(self.store))
        return regression.effect_of(old, new, items, self.sources.observations)

    def preview(self, id: str, wording: Wording | None = None) -> Preview:
        """Which past requests a rule would stop if it were accepted in these words. Nothing is changed."""
        claim = self._reworded(find(self.store.load(), id), wording or Wording())
        return preview(claim, self._past_requests) if claim.boundary else Preview(boundary=False)

    @cached_property
    def _past_requests(self) -> list[PastRequest]:
        calls = read_calls(self.home.evidence)
        return past_requests(self.sources.precedents.values(), calls, self.sources.assessor)

    @staticmethod
    def _reworded(claim: Claim, wording: Wording) -> Claim:
        given = {
            name: mask(v) if isinstance(v, str) else v for name, v in wording.model_dump(exclude_none=True).items()
        }
        changed = Claim.model_validate(claim.model_dump() | given | {"status": "accepted", "notice": ""})
        if not changed.do:
            raise ProfileError("A rule needs something to do.")
        if changed.do != claim.do:
            changed.title, changed.reworded = "", True
        if changed.reworded and asks_first(changed.do):
            if wording.boundary is False:
                raise ProfileError("A rule that says to ask you first is a boundary. Reword it to make it a plain one.")
            changed.boundary = True
        if claim.tier == "inferred" and claim.status != "accepted":
            # Accepting a proposal is weaker evidence than the person having said it themselves.
            changed.evidence = [one.model_copy(update={"tier": "endorsed"}) for one in claim.evidence]
        elif claim.status == "question" and changed.do != claim.do:
            changed.evidence = [
                *claim.evidence,
                Evidence(source="person:", quote=changed.do, tier="stated", date=today()),
            ]
        changed.tentative, changed.confirmed = False, changed.confirmed or changed.is_thin
        return changed

    def accept_established(self) -> Established:
        """Accepts the proposals that pass the audit and are not too broad, except tentative ones and an agent's."""
        claims, accepted = self.store.load(), []
        unseen = {
            claim.id: self._reworded(claim, Wording())
            for claim in sorted(claims.values(), key=portable.worth, reverse=True)
            if claim.status == "proposed" and not (claim.tentative or claim.is_thin) and claim.origin != "agent"
        }
        faults = self.failing([one for one in (claims | unseen).values() if one.status == "accepted"]) if unseen else {}
        held_back = {id: why for id, why in faults.items() if id in unseen}
        for id in (id for id in unseen if id not in faults):
            if (effect := self._effect(claims, unseen[id])).is_too_broad:
                held_back[id] = _too_broad(effect)
            else:
                claims[id] = unseen[id]
                accepted.append(id)
        with self.store.changing() as stored:
            accepted = [id for id in accepted if id in stored and stored[id].status == "proposed"]
            for id in accepted:
                stored[id] = self._reworded(stored[id], Wording())
        return Established(accepted, held_back)

    def failing(self, claims: Sequence[Claim]) -> dict[str, str]:
        """Why each of these rules that fails the audit does so, by id."""
        result = audit.audit(claims, self.sources, self.private)
        faults = result.faults
        found = {one.rule: f"{one.kind}: {one.text}" for one in result.findings if one.rule and one.kind in faults}
        return found | {one.id: f"{one.verdict}: {one.why}" for one in result.rules if one.verdict in faults}

    def reject(self, id: str) -> None:
        with self.store.changing() as claims:
            find(claims, id).status = "rejected"

    def restore(self, id: str) -> Claim:
        """Undoes a rejection. The rule waits for review again."""
        with self.store.changing() as claims:
            claim = find(claims, id)
            if claim.status != "rejected":
                raise ProfileError(f"{claim.id} is not rejected.")
            claim.status, claim.confirmed = "proposed", False
            claim.tentative = claim.is_thin
        return claim

    def propose(self, proposal: distil.Proposal) -> Claim:
        quoted = (self.sources.events[id] for id in proposal.quotes if id in self.sources.events)
        try:
            claim = distil.checked(proposal, {one.id: one for one in quoted if not self._is_private(one)}, "agent")
        except distil.Unsupported as error:
            raise ProfileError(f"The rule was dropped: {error}.") from error
        with self.store.changing() as claims:
            rejected = [one for one in claims.values() if one.status == "rejected"]
            held = repeated_by(claim, rejected) or synthesis.add(claims, claim)
            synthesis.synthesise(claims)
        return held

    def shareable(self, claims: Iterable[Claim]) -> list[Claim]:
        def whole(claim: Claim) -> str:
            return " ".join([claim.title, claim.text, claim.because, claim.condition, claim.theme, claim.project or ""])

        return [claim for claim in claims if claim.is_in_force and not leaks_in(whole(claim), self.private)]

    def answer_agent(self, question: str) -> query.Reply:
        """Only accepted rules, no quotations, and nothing private."""
        return query.query(self.shareable(self.claims), question, with_quotes=False)

    def evidence_for_agent(self) -> list[dict[str, Any]]:
        events = sorted(self.sources.events.values(), key=lambda event: (-event.score, event.id))
        return [
            {"id": e.id, "kind": e.kind, "date": date_of(e.at), "proposed": e.proposed, "said": e.said}
            for e in events
            if not self._is_private(e)
        ]

    def delivery(self, project: str | None, claims: Sequence[Claim] | None = None) -> portable.Delivery:
        claims = self.claims if claims is None else claims
        if project is None:
            return portable.portable(claims, self.private)
        return portable.environment(claims, project_names(project), self.private, today())

    def audit(self) -> audit.Audit:
        claims, findings = self.claims, []
        for name, record in self.store.note(installing.INSTALLED, {}).items():
            if installing.has_drifted(name, self.delivery(record.get("project"), claims).text):
                text = f"{name} differs from the profile. Run `decisis profile install`."
                findings.append(audit.Finding(kind="drift", text=text))
        if uncovered := len(self.sources.events.keys() - self.store.note(building.COVERED, {}).keys()):
            text = f"{uncovered} harvested events are not covered yet. Run `decisis profile update`."
            findings.append(audit.Finding(kind="uncovered", text=text))
        for question in questions.bank():
            key = questions.answer_key_in(question, claims)
            if key and not any(one.source.startswith("benchmark:") for one in key.evidence):
                text = f"It gives away the benchmark's question {question.id}, which is therefore spent."
                findings.append(audit.Finding(kind="answer key", rule=key.id, text=text))
        return audit.audit(claims, self.sources, self.private, findings)
