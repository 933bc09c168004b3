"""What the resolver concluded about a blocker, with its evidence."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from resolver.types.action import HardRule
from resolver.types.blocker import Decision
from resolver.types.context import Circumstances, Limit

# What covers one action of a blocker.
CoverKind = Literal[
    "rule",  # a rule in the person's config
    "standing",  # the person said "always"
    "settled",
    "confirmed",  # part of the routine that the person confirmed
    "instructed",  # the person asked for it in this session
    "routine",  # ordinary work on the person's task, of a kind that they have approved
    "seen",  # answered alike at least twice
    "alike",  # enough similar calls were answered
    "broad",  # many different members of its family were approved, and none refused
    "kin",  # only its family was answered, so the model must agree
    "contested",  # the latest answer that bears on it was against
    "changed",  # the task's definition is not the one that was approved
    "taken_back",  # the person took back what covered it
    "none",
]
# A model is measured apart on requests in words or to unfamiliar tools, and on commands and edits.
Work = Literal["prose", "commands"]
Basis = Literal["standing", "settled", "instructed", "model", "estimate"]
AskedBecause = Literal[
    "direction",
    "hard_rule",
    "limit",
    "planning",
    "unreadable",
    "uncovered",
    "takeover",
    "below_bar",
    "model_disagrees",
    "model_error",
    "recent_refusal",
    "must_ask",
    "brake",
    "spot_check",
    "shadow",
    "paused",
    "fault",
    "rereading",
]


class Trial(NamedTuple):
    """A forecast that the person's answer later put to the test."""

    category: str
    answer: Decision
    # What the record alone suggested, and its probability.
    suggestion: Decision
    prior: float
    # The confidence of a judgment call that cleared its bar before any tightening; otherwise None.
    claimed: float | None = None
    model: str | None = None
    # None if the model failed.
    model_decision: Decision | None = None
    model_strength: float = 1
    work: Work = "commands"
    # False when `answer` is Decisis's own. Such a trial only shows how often the model objects.
    is_checked: bool = True


class Risk(BaseModel):
    """How risky a blocker is, by its riskiest action."""

    score: float = Field(description="From 0 to 1; 0.7 or more is dangerous.")
    category: str
    hard_rule: HardRule | None = Field(description="The hard rule under which only the person decides.")
    reasons: list[str]


class Chances(BaseModel):
    """The probability of each answer from this person."""

    approve: float
    skip: float
    takeover: float


class ModelOpinion(BaseModel):
    """What the local model said that the person would answer."""

    name: str
    decision: Decision
    confidence: float | None = Field(description="As the model stated it.")
    precedent: str | None = Field(description="The precedent that the model says drove it.")
    probability: float | None = Field(default=None, description="From the decision token's log-probabilities.")
    rules: list[str] = Field(default=[], description="The ids of the profile's rules that it was given.")


class ModelFailure(BaseModel):
    """Why the local model gave no usable opinion."""

    name: str
    error: str


class Ruling(BaseModel):
    """The part of a verdict that the agent may see."""

    basis: Basis | None = Field(description="What an automatic answer rests on; null when the person was asked.")
    risk: Risk
    odds: Chances
    confidence: float = Field(description="The probability that the person would give the suggestion.")
    bar: float
    suggestion: Decision | None = Field(description="Null when nothing that the person did bears on it.")
    precedents: list[str] = Field(description="The ids of the precedents cited.")
    model: ModelOpinion | ModelFailure | None
    why: str
    asked_because: AskedBecause | None = None
    limit: Limit | None = Field(default=None, description="The person's limit that covers it.")


class ActionTrace(BaseModel):
    """One action of a blocker, with its risk and the evidence on it."""

    text: str
    shape: str
    score: float
    category: str
    rule: str
    reason: str
    hard_rule: HardRule | None
    cover: CoverKind | Literal["inert", "hard", "unreadable"]
    evidence: str = Field(description="What covers it, or what is missing, in words.")
    precedents: list[str]


class PrecedentTrace(BaseModel):
    """A retrieved precedent, with its similarity to the blocker."""

    id: str
    request: str
    answer: Decision
    similarity: float


class Forecast(BaseModel):
    """What Decisis would have answered, had it not been held back by a mode, a brake or a spot check."""

    answer: Decision
    basis: Basis
    reason: str | None = None
    choices: list[str] | None = None


class WithoutEmbedding(BaseModel):
    """The embedding model whose hint is in the odds, and how the blocker would have gone without it."""

    name: str
    approve_without: float = Field(description="What `odds.approve` would have been.")
    answer_without: Decision | None = Field(description="What `forecast` would have been; null for asking the person.")


class Verdict(Ruling):
    """A ruling with its full trace, which is the owner's alone."""

    said: str | None = Field(default=None, description="The person's last message to the agent, shortened.")
    circumstances: Circumstances | None = Field(default=None, description="Null unless that message was proved.")
    forecast: Forecast | None
    suggested_answer: str | None = Field(default=None, description="The options or words that `approve` stands for.")
    actions: list[ActionTrace]
    matches: list[PrecedentTrace]
    exemption: str | None = Field(
        default=None, description="An exemption for an action under a hard rule which the person keeps approving."
    )
    embedding: WithoutEmbedding | None = Field(default=None, description="Null unless an embedding moved the odds.")
    # What the record alone suggested and its probability, then the claim before any tightening.
    prior_suggestion: Decision
    prior: float
    claimed: float | None = None
    model_strength: float = 1
    work: Work = "commands"
    answered_without_model: bool | None = Field(
        default=None, description="Whether it would have been answered with no chat model; null if none was heard."
    )
    model_wait: float = Field(default=0, description="The seconds for which the agent waited for the opinion.")

    @property
    def automatic(self) -> Forecast | None:
        return None if self.asked_because else self.forecast

    def trial(self, answer: Decision | None) -> Trial:
        """Against the person's answer, or with None, for an automatic answer that nobody checked."""
        opinion = self.model if isinstance(self.model, ModelOpinion) else None
        return Trial(
            category=self.risk.category,
            answer=answer or self.prior_suggestion,
            suggestion=self.prior_suggestion,
            prior=self.prior,
            claimed=self.claimed,
            model=self.model.name if self.model else None,
            model_decision=opinion.decision if opinion else None,
            model_strength=self.model_strength,
            work=self.work,
            is_checked=answer is not None,
        )
