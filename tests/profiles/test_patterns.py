import pytest

from ledger.history import HistoryRow
from profiles.patterns import observe, patterns
from profiles.phrasing import claims_from
from resolver.assess import Assessor
from resolver.types.facts import Machine, NoFacts
from tests.support import planted


def drawn(rows):
    observations = observe([HistoryRow(**row) for row in rows], Assessor(Machine("/home/dev", NoFacts())))
    return list(claims_from(patterns(observations))), observations


@pytest.mark.parametrize("seed", [101, 102, 103])
def test_planted_preferences_are_recovered_and_none_is_invented(seed):
    recovered, sides, invented = planted.recovery(*drawn(planted.history(seed)))
    assert (recovered, invented) == (sides, [])


def test_each_decoy_gets_what_it_deserves():
    claims = {claim.do: claim for claim in drawn(planted.history(1))[0]}
    assert claims["Ask me about `git stash`."].status == "question"
    assert claims["Do without `terraform plan`."].tentative
    assert "before that I answered otherwise" in claims["Do without `make docs`."].because
    assert {claim.label for do, claim in claims.items() if "cherry-pick" in do} == {"observed 1x, tentative"}
    assert "Go ahead with `make docs`." not in claims


def test_a_conflict_becomes_a_linked_pair_of_conditions():
    claims = {claim.condition: claim for claim in drawn(planted.history(1))[0] if "migrate" in claim.do}
    shared, working = claims["on a shared branch"], claims["on a working branch"]
    assert (shared.links["conflicts_with"], shared.layer) == ([working.id], "environment")
    assert "working branch" in shared.not_when


def test_one_package_says_nothing_of_all_packages_and_a_hard_rule_is_still_asked():
    commands = ["npm install zod"] * 4 + ["git push -f origin cart"] * 4
    claims, _ = drawn([{"id": str(at), "command": command, "answer": "approve"} for at, command in enumerate(commands)])
    assert [claim.do for claim in claims] == [
        "Go ahead with `npm install zod`.",
        "Expect a yes to `git push --force origin cart`, but ask me first.",
    ]
