"""A blocker made ready for judging: masked, assessed and reduced to a request."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from resolver.assess import Assessor
from resolver.masking import mask, mask_blocker
from resolver.types.action import Action, Assessment
from resolver.types.blocker import Blocker
from resolver.types.features import Features, features_of

# Finds the boundaries of the person's profile that a blocker touches, each as an action under a hard rule.
Boundaries = Callable[[Blocker, Assessment], list[Action]]


@dataclass(frozen=True, slots=True)
class Case:
    blocker: Blocker
    assessment: Assessment
    features: Features


def assess_case(raw: Blocker, assessor: Assessor, boundaries: Boundaries | None = None) -> Case:
    """Nothing past this point sees a secret."""
    blocker = mask_blocker(raw)
    assessment = assessor.assess(blocker)
    if blocker is not raw:
        assessment = _with_hidden_risk(assessment, assessor.assess(raw))
    if boundaries and (crossed := boundaries(blocker, assessment)):
        assessment = Assessment((*assessment.actions, *crossed))
    return Case(blocker, assessment, features_of(blocker, assessment))


def _with_hidden_risk(shown: Assessment, true: Assessment) -> Assessment:
    """Masking must not make a blocker look safer than it is."""
    known_rules = {action.rule for action in shown.actions}
    hidden = [
        replace(
            action,
            text="(in the masked text)",
            shape=f"masked {action.rule}",
            detail="",
            reason=mask(action.reason),
            opaque=True,
            stated=None,
        )
        for action in true.actions
        if not action.inert
        and (action.score > shown.score or action.rule not in known_rules or (action.hard_rule and not shown.hard_rule))
    ]
    return Assessment((*shown.actions, *dict.fromkeys(hidden)))
