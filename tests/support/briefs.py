"""A small judgment call to put to a model."""

from resolver.types.action import Action, Assessment
from resolver.types.blocker import Blocker
from resolver.types.opinion import Example, ModelInput

EXAMPLES = (
    Example("id-lint", "npm run lint", "approve", None, same_project=True, similarity=0.8),
    Example("id-deploy", "npm run deploy", "skip", "never from a laptop", same_project=False, similarity=0.5),
)


def brief(command="npm run lint -- --fix", examples=EXAMPLES, rules=(), **fields) -> ModelInput:
    action = Action(command, "npm run lint", 0.2, "run", "node.task", "runs one of the project's tasks")
    return ModelInput(Blocker(command=command, **fields), Assessment((action,)), tuple(examples), tuple(rules))
