"""Derived requests, and the facts about them that cannot be derived again."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from resolver.types.blocker import Blocker
from resolver.types.features import Request


@dataclass(frozen=True, slots=True)
class Rules:
    """The risk rules in force."""

    fingerprint: str
    request_of: Callable[[Blocker], Request]
    # The same without a look at the disk.
    blind_request_of: Callable[[Blocker], Request]

    def rederive(self, blocker_json: str, request_json: str, definitions: dict[str, str]) -> Request:
        """Today's shapes for an old answer. What a script has gained on disk since then was never approved."""
        blocker = Blocker.model_validate_json(blocker_json)
        request = self.blind_request_of(blocker)
        if request.to_json() == request_json:
            return with_definitions(request, definitions)
        steps = dict.fromkeys(request.steps)
        shapes = {step.shape for step in steps}
        steps |= dict.fromkeys(
            step
            for step in self.request_of(blocker).steps
            if step.shape not in shapes and f"[{json.dumps(step.shape)}," in request_json
        )
        return with_definitions(request._replace(steps=tuple(steps)), definitions)


def definitions_of(request: Request) -> dict[str, str]:
    return {step.shape: step.definition for step in request.steps if step.definition}


def with_definitions(request: Request, definitions: dict[str, str]) -> Request:
    return request._replace(steps=tuple(s._replace(definition=definitions.get(s.shape)) for s in request.steps))


def json_or_none(value: object) -> str | None:
    return json.dumps(value) if value else None
