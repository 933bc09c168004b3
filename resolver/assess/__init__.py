"""The first step: a blocker's actions and their risk. It is deterministic, and never raises."""

from resolver.assess.assessor import Assessor
from resolver.assess.path_classes import AGENT_VARIABLES
from resolver.assess.rulebook.own import OWN_KEYS, OwnRules, RuleError, exemption_for

__all__ = ["AGENT_VARIABLES", "OWN_KEYS", "Assessor", "OwnRules", "RuleError", "exemption_for"]
