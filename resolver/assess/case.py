"""Turns a blocker into a `Case`: masks it, assesses it, and applies the person's boundaries."""

from dataclasses import replace

from resolver.assess.assessor import Assessor
from resolver.assess.credentials import with_credentials
from resolver.assess.rulebook.rule_words import words_beyond
from resolver.masking import mask, mask_blocker
from resolver.types.action import Action, Assessment
from resolver.types.blocker import Blocker
from resolver.types.case import Boundaries, Case
from resolver.types.features import features_of


def assess_case(raw: Blocker, assessor: Assessor, boundaries: Boundaries | None = None) -> Case:
    """Masks and assesses a blocker. Nothing past this point sees a secret."""
    # The conversation keeps what was said, and for no longer than it is needed.
    raw = raw.model_copy(update={"said": None}) if raw.said is not None else raw
    blocker = mask_blocker(raw, assessor.machine.mask_key)
    if blocker.wants_direction:
        assessment = Assessment((_direction(blocker),))
        return Case(blocker, assessment, features_of(blocker, assessment)._replace(words=""))
    # Shapes come from the masked text, which is all that is left when they are derived again. Risk comes from both.
    shown = assessor.assess(blocker)
    assessment = with_credentials(shown, blocker)
    if blocker is not raw:
        assessment = _with_hidden_risk(assessment, assessor.assess(raw))
    if boundaries and (crossed := boundaries(blocker, assessment)):
        assessment = Assessment((*assessment.actions, *crossed))
    features = features_of(blocker, assessment)
    return Case(blocker, assessment, features._replace(words=words_beyond(features, shown.wording, blocker)))


def _direction(blocker: Blocker) -> Action:
    """A plan or a finished turn runs nothing, and no rule applies to it. Each step that follows is assessed itself."""
    what = "a plan" if blocker.kind == "plan" else "a finished turn"
    return Action(what, what, 0.0, "question", f"direction.{blocker.kind}", "asks what to do next")


def _with_hidden_risk(shown: Assessment, true: Assessment) -> Assessment:
    """Adds back any risk that masking hid, so that a masked blocker never looks safer than it is."""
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
