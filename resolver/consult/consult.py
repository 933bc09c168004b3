"""Asks a model about a judgment call, and checks what it says."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from resolver.consult.prompt import NO_PRECEDENT, Prompt, build_prompt, labelled
from resolver.masking import mask
from resolver.types.blocker import DECISIONS, Decision
from resolver.types.opinion import ModelInput, Opinion

# Below this share of the token's probability, the schema chose the words and the model did not.
_LEAST_LABEL_MASS = 0.05
_ERROR_CHARACTERS = 300


class ModelError(Exception):
    """The model gave no usable reply. The message is for the person."""


@dataclass(frozen=True, slots=True)
class Token:
    """One token of a model's reply."""

    text: str
    # The likeliest tokens at this place, with their log-probabilities.
    alternatives: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model returned, before it is checked."""

    text: str
    # Empty when the server reports no probabilities.
    tokens: tuple[Token, ...] = ()


class Model(Protocol):
    """A language model that can be asked about a judgment call."""

    @property
    def name(self) -> str: ...

    def complete(self, prompt: Prompt) -> Reply:
        """Blocks until there is a reply to the whole prompt, or raises `ModelError`."""


def consult(model: Model, brief: ModelInput) -> Opinion:
    """The model's checked opinion. Any fault becomes `Opinion.error`.

    An approval always cites a retrieved approval. A skip or a takeover may cite nothing: that is how a model
    objects when every precedent is an approval.
    """
    return opinion_from(model.name, lambda: model.complete(build_prompt(brief)), brief)


def opinion_from(name: str, get_reply: Callable[[], Reply], brief: ModelInput) -> Opinion:
    """As `consult`, for a caller that makes the call itself."""
    try:
        return _check(name, get_reply(), brief)
    except Exception as error:
        message = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        return Opinion(name, error=mask(message)[:_ERROR_CHARACTERS] or "the model failed")


def _check(name: str, reply: Reply, brief: ModelInput) -> Opinion:
    try:
        fields = json.loads(reply.text)
    except ValueError:
        raise ModelError("the reply was not JSON") from None
    if not isinstance(fields, dict) or fields.get("decision") not in DECISIONS:
        raise ModelError("the reply held no decision")
    decision: Decision = fields["decision"]
    return Opinion(
        name,
        decision=decision,
        confidence=_confidence(fields.get("confidence")),
        probability=_probability(reply.tokens, decision),
        precedent=_citation(fields.get("precedent"), decision, brief),
        rules=brief.rule_ids,
    )


def _confidence(stated: object) -> float:
    if isinstance(stated, bool) or not isinstance(stated, int | float) or not 0 <= stated <= 100:
        raise ModelError("the reply held no confidence from 0 to 100")
    # A server that ignores the schema may give a fraction.
    return stated if isinstance(stated, float) and stated <= 1 else stated / 100


def _citation(cited: object, decision: Decision, brief: ModelInput) -> str | None:
    if cited in (None, NO_PRECEDENT):
        if decision == "approve":
            raise ModelError("the reply approved without citing a precedent")
        return None
    example = labelled(brief.examples).get(cited) if isinstance(cited, str) else None
    if example is None:
        raise ModelError("the reply cited a precedent that was not retrieved")
    if example.answer != decision:
        raise ModelError(f"the reply decided {decision}, but cited a precedent whose answer was {example.answer}")
    return example.id


def _probability(tokens: tuple[Token, ...], decision: Decision) -> float | None:
    """The decision's share among the three decisions, at the token where its word begins."""
    text = "".join(token.text for token in tokens)
    key = text.find('"decision"')
    start = text.find(f'"{decision}"', key) + 1
    if key < 0 or not start:
        return None
    offset = 0
    for token in tokens:
        if offset + len(token.text) > start:
            return _share(token, text[offset:start], decision)
        offset += len(token.text)
    return None


def _share(token: Token, lead: str, decision: Decision) -> float | None:
    # The figures are from before the schema was applied, so they include tokens that begin no decision.
    mass = dict.fromkeys(DECISIONS, 0.0)
    for text, logprob in token.alternatives:
        for label in DECISIONS:
            if len(text) > len(lead) and f'{lead}{label}",'.startswith(text) and logprob <= 0:
                mass[label] += math.exp(logprob)
    total = sum(mass.values())
    return mass[decision] / total if total >= _LEAST_LABEL_MASS else None
