"""The first step: a blocker's actions and their risk. It is deterministic, and never raises."""

from resolver.assess.assessor import Assessor
from resolver.assess.rulebook.own import OWN_KEYS, OwnRules, RuleError, exemption_for

__all__ = ["OWN_KEYS", "Assessor", "OwnRules", "RuleError", "exemption_for"]
