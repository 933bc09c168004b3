"""`why` credits the person only with what they answered, and quotes no other request."""

import re
from collections import Counter
from random import Random

import pytest

from tests.support.person import PROJECT, Person

FAMILIES = [
    ["npm test", "npm test -- cart", "CI=1 npm test", "npm test && git status", "echo 'npm test'"],
    ["git status", "git status --short", "ls", "ls src", "cat notes.txt"],
    ["python sync.py", "DRY_RUN=1 python sync.py", "python sync.py --limit 5"],
    ["git commit -m a", "git commit -m ab", f"git commit -m {'a' * 700}", f"git commit -m {'a' * 701}"],
]
CLAIM = re.compile(r"(?:[Yy]ou (approved|skipped)|always to (approve|skip)) `([^`]*)`([^.]*)")


@pytest.mark.parametrize("seed", range(40))
def test_a_command_is_named_only_with_the_answers_that_it_got(seed):
    random, person, given = Random(seed), Person(), Counter()
    commands = random.sample(FAMILIES[seed % len(FAMILIES)], 2)
    for _ in range(6):
        command, project = random.choice(commands), random.choice([PROJECT, PROJECT, "/home/dev/blog"])
        answer, times = random.choice(["approve"] * 5 + ["skip"]), random.choice([1, 2, 7])
        person.answered(command, answer, times, always=random.random() < 0.05, project=project)
        given[command, answer, project == PROJECT] += times
        for asked in FAMILIES[seed % len(FAMILIES)]:
            verdict = person.verdict(asked)
            for text in (verdict.why, *(action.evidence for action in verdict.actions)):
                assert all(quoted.rstrip("…") in asked for quoted in re.findall("`([^`]*)`", text))
                for past, standing, named, rest in CLAIM.findall(text):
                    claimed = standing or {"approved": "approve", "skipped": "skip"}[past]
                    meant = asked if named.endswith("…") else named
                    assert given[meant, claimed, True] + given[meant, claimed, False], text
                    for place, count in re.findall(r"(this project|other projects) (once|twice|\d+)", rest):
                        count = int({"once": 1, "twice": 2}.get(count, count))
                        assert count <= given[meant, claimed, place == "this project"], text


def test_it_names_the_command_until_another_is_counted():
    person = Person()
    person.answered("git status", times=14)
    assert person.verdict("git status").why.startswith("You approved `git status` in this project 14 times")
    person.answered("ls")
    person.answered("git status", times=6)
    why = person.verdict("git status").why
    assert why.startswith("You approved requests like `git status` in this project 21 times")
    assert why.endswith("They count as one kind: read inside the project.")
