"""A blocker made ready for judging: masked, assessed and reduced to its features."""

from collections.abc import Callable
from dataclasses import dataclass

from resolver.types.action import Action, Assessment
from resolver.types.blocker import Blocker
from resolver.types.context import NO_CONTEXT, Context
from resolver.types.features import Features

# Finds the boundaries of the person's profile that a blocker touches, each as an action under a hard rule.
Boundaries = Callable[[Blocker, Assessment], list[Action]]


@dataclass(frozen=True, slots=True)
class Case:
    """A masked blocker, with its assessment and the features that precedents are looked up by."""

    blocker: Blocker
    assessment: Assessment
    features: Features
    context: Context = NO_CONTEXT
