"""Derived requests, and the facts about them that cannot be derived again."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from ledger.rule_sets import RuleSet
from resolver.assess import Assessor
from resolver.types.blocker import Blocker
from resolver.types.case import Case
from resolver.types.features import Features, run_of


@dataclass(frozen=True, slots=True)
class Rules:
    """The risk rules in force."""

    rule_set: RuleSet
    assessor: Assessor
    case_of: Callable[[Blocker], Case]
    # The same without a look at the disk.
    blind_case_of: Callable[[Blocker], Case]

    @property
    def fingerprint(self) -> str:
        return self.rule_set.fingerprint

    def features_of(self, blocker: Blocker) -> Features:
        return self.case_of(blocker).features

    def rederive(
        self, blocker_json: str, request_json: str, definitions: dict[str, str], seen: dict[str, Features]
    ) -> Features:
        """Today's shapes for an old answer. What a script has gained on disk since then was never approved.

        `seen` keeps what was assessed, since histories repeat themselves and no rule asks whose run it was.
        """
        blocker = Blocker.model_validate_json(blocker_json)
        if (request := blocker.model_dump_json(exclude={"agent", "session"})) not in seen:
            seen[request] = self.blind_case_of(blocker).features
        features = seen[request]._replace(run=run_of(blocker))
        # Whatever its last field, `words`, was.
        if request_json.startswith(features._replace(words=None).to_json().removesuffix(",null]")):
            return with_definitions(features, definitions)
        steps = dict.fromkeys(features.steps)
        shapes = {step.shape for step in steps}
        steps |= dict.fromkeys(
            step
            for step in self.features_of(blocker).steps
            if step.shape not in shapes and f"[{json.dumps(step.shape)}," in request_json
        )
        words = features.words if len(steps) == len(features.steps) else None
        return with_definitions(features._replace(steps=tuple(steps), words=words), definitions)


def definitions_of(features: Features) -> dict[str, str]:
    return {step.shape: step.definition for step in features.steps if step.definition}


def with_definitions(features: Features, definitions: dict[str, str]) -> Features:
    return features._replace(steps=tuple(s._replace(definition=definitions.get(s.shape)) for s in features.steps))


def json_or_none(value: object) -> str | None:
    return json.dumps(value) if value else None
