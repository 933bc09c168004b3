"""Running the blind benchmark on this person's profile."""

from random import Random

from pydantic import BaseModel

from profiles.benchmark import questions, regression
from profiles.benchmark.questions import Question
from profiles.benchmark.runs import Arm, Item, Response, Result, Run, guess, load_runs, rules_for, save_runs
from profiles.building import Track
from profiles.claims import Claim, Evidence, claim_id
from profiles.errors import ProfileError
from resolver.consult.consult import Model
from resolver.masking import mask
from service.tasks.profile import ProfileService, today, untracked


class Scored(Item):
    """A benchmark question with its answers and their scores."""

    scores: dict[Arm, int]


class Standing(BaseModel):
    """The state of a benchmark run. The models' answers are left out until the person has answered every question."""

    unspent: int
    spent: int
    golden: int
    seal: str | None = None
    model: str | None = None
    question: Question | None = None
    answered: int = 0
    total: int = 0
    result: Result | None = None
    items: list[Scored] = []


class Benchmarking:
    """Starts benchmark runs, takes the person's answers and marks, and stores the results."""

    def __init__(self, profiling: ProfileService) -> None:
        self._profiling, self._runs = profiling, load_runs(profiling.store)

    @property
    def _model(self) -> Model:
        if self._profiling.model is None:
            raise ProfileError("The benchmark needs a model. See `decisis doctor`, or name one with --model.")
        return self._profiling.model

    @property
    def is_under_way(self) -> bool:
        return bool(self._runs and self._runs[-1].waiting)

    def _unspent(self, pool: list[Question]) -> list[Question]:
        claims, asked = self._profiling.claims, {item.question.id for run in self._runs for item in run.items}
        return [one for one in pool if one.id not in asked and not questions.answer_key_in(one, claims)]

    def standing(self) -> Standing:
        unspent, done = len(self._unspent(list(questions.bank()))), regression.answered(self._runs)
        golden = sum(item.score("profile") <= 0 for item in done)
        standing = Standing(unspent=unspent, spent=len(questions.bank()) - unspent, golden=golden)
        if self._runs:
            run = self._runs[-1]
            standing.seal, standing.model, standing.total = run.seal, run.model, len(run.items)
            standing.answered = sum(item.response is not None for item in run.items)
            if run.waiting:
                standing.question = run.waiting.question
            else:
                standing.result = run.result()
                standing.items = [Scored(**dict(i), scores={arm: i.score(arm) for arm in i.guesses}) for i in run.items]
        return standing

    def start(self, count: int, own: int = 0, track: Track = untracked) -> None:
        """`own` of the questions come from the person's escalations, as do any that the bank cannot supply."""
        if self.is_under_way:
            raise ProfileError("A run is under way. Answer its questions first.")
        claims, model = self._profiling.claims, self._model
        banked = self._unspent(list(questions.bank()))
        Random(len(self._runs)).shuffle(banked)
        drawn = self._unspent(questions.from_escalations(self._profiling.sources.observations, claims))
        if self._profiling.settings.model.allow_remote:
            drawn = [one for one in drawn if not self._profiling.private.named_in(one.text)]
        chosen = [*drawn[:own], *banked, *drawn[own:]][:count]
        if not chosen:
            raise ProfileError("Every question is spent. Only `decisis profile regression` can use them now.")
        controls = [guess(model, one, []) for one in track(chosen, len(chosen), "The model alone")]
        rules = self._profiling.for_model(claims)
        guesses = [guess(model, one, rules_for(one, rules)) for one in track(chosen, len(chosen), "With your profile")]
        items = [
            Item(question=q, guesses={"control": c, "profile": g})
            for q, c, g in zip(chosen, controls, guesses, strict=True)
        ]
        run = Run(at=today(), model=model.name, items=items)
        run.seal = run.sealed()
        self._runs.append(run)
        self._save()

    def respond(self, id: str, response: Response) -> None:
        if not self._runs:
            raise ProfileError("No run has been started.")
        self._runs[-1].respond(id, response)
        self._save()

    def mark(self, id: str, arm: Arm, score: int) -> None:
        self._item(id).marks[arm] = score
        self._save()

    def learn(self, id: str, do: str) -> Claim:
        """Proposes the lesson of one question. It cites the question, and quotes neither it nor the answer."""
        question, do = self._item(id).question, mask(do).strip()
        if not do:
            raise ProfileError("A rule needs something to do.")
        evidence = Evidence(source=f"benchmark:{question.id}", quote="", tier="stated", date=today())
        claim = Claim(id=claim_id("benchmark", id, do), do=do, status="proposed", origin="words", evidence=[evidence])
        with self._profiling.store.changing() as claims:
            if claim.id not in claims or claims[claim.id].status != "accepted":
                claims[claim.id] = claim
            return claims[claim.id]

    def regression(self, track: Track = untracked) -> list[tuple[Item, bool]]:
        items, claims = regression.answered(self._runs), self._profiling.for_model(self._profiling.claims)
        return [
            (item, regression.holds(item, claims, self._model)) for item in track(items, len(items), "Asking again")
        ]

    def _item(self, id: str) -> Item:
        if found := [item for item in regression.answered(self._runs) if item.question.id == id]:
            return found[-1]
        raise ProfileError(f"No finished run has the question {id!r}.")

    def _save(self) -> None:
        save_runs(self._profiling.store, self._runs)
