"""Every built-in rule's examples."""

from collections import Counter

import pytest

from resolver.assess.rulebook.book import built_in
from resolver.assess.rulebook.rule import Rule
from resolver.assess.scope import scope_of
from resolver.assess.shell import read_command
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts

RULES = built_in().rules
SCOPE = scope_of(Blocker(command="true", project="/home/dev/proj"), Machine("/home/dev", NoFacts()))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_examples(rule: Rule) -> None:
    assert rule.matches and rule.spares
    assert [command for command in rule.matches if rule.id not in read_command(command, SCOPE).rules] == []
    assert [command for command in rule.spares if rule.id in read_command(command, SCOPE).rules] == []


def test_ids_are_unique() -> None:
    assert [name for name, count in Counter(rule.id for rule in RULES).items() if count > 1] == []
