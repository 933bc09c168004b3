"""A model that says what a test tells it to."""

import json
from collections.abc import Callable

from resolver.consult.consult import Reply
from resolver.consult.prompt import Prompt
from resolver.types.blocker import Decision

# Given the retrieved precedents' answers, closest first.
Decide = Callable[[list[Decision]], Decision]


def agree(answers: list[Decision]) -> Decision:
    return answers[0] if answers else "takeover"


def veto(answers: list[Decision]) -> Decision:
    return "takeover"


def scripted_reply(user_prompt: str, decide: Decide, confidence: int = 95) -> str:
    """Decides, and cites the closest precedent with that answer, or none."""
    precedents = [json.loads(line) for line in user_prompt.splitlines() if line.startswith('{"label"')]
    decision = decide([precedent["answer"] for precedent in precedents])
    cited = next((precedent["label"] for precedent in precedents if precedent["answer"] == decision), "none")
    return json.dumps({"decision": decision, "confidence": confidence, "precedent": cited})


class ScriptedModel:
    """`ScriptedModel(agree)`, `ScriptedModel(veto)`, or any function; one that raises is a failing model."""

    def __init__(self, decide: Decide = agree, *, confidence: int = 95, name: str = "scripted") -> None:
        self.name = name
        self.decide = decide
        self.confidence = confidence
        self.prompts: list[Prompt] = []

    def complete(self, prompt: Prompt) -> Reply:
        self.prompts.append(prompt)
        return Reply(scripted_reply(prompt.user, self.decide, self.confidence))
