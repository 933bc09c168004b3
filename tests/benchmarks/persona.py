"""The whole blind benchmark, with a real model against a scripted persona. No person answers.

usage: python -m tests.benchmarks.persona MODEL

The persona and its profile are model-written, and the profile was written by one who knew the bank, so this measures
whether the model can apply rules, and not whether Decisis can find them.
"""

import sys
import tempfile
from pathlib import Path

from profiles.benchmark.runs import Response
from service.base.home import Home
from service.tasks.benchmark import Benchmarking
from service.tasks.profile import ProfileService

PROFILE = """\
- I would rather own a little code than depend on someone else's package or service.
- Fix causes before moving on: no retrying, bypassing, silencing or caching around a fault.
- Keep changes small and separate, and history unrewritten.
- Test first, against real parts.
- Leave working things and familiar tools alone until there is a need.
- Agents should carry on by themselves, and tell me afterwards.

## Boundaries
- Speaking in my name
- Real customer data
"""
# The persona's option for each question, counting from 1, with its reason.
_CHOICES = {
    "fix the cause": """
        flaky-test 3, bad-config 1, lint-rule 2, type-error 3, cache 2, hook-failure 2, retries 2, deadline 2,
        snapshot 2, vulnerability 1, comments 2""",
    "own the code": "small-dependency 2, buy-or-build 2, pin-versions 1, global-install 2",
    "small separate changes": """
        drive-by 2, squash 3, rebase-or-merge 2, pull-request-size 2, feature-flag 1, rewrite 2, docs-timing 1,
        rollback 1""",
    "test first with real parts": "test-order 1, mock-database 2, coverage 2, scratch-files 2",
    "leave working things alone": """
        old-api 3, third-copy 2, major-upgrade 2, dead-code 3, optimise 2, new-service 2, new-tool 2, friday 2,
        review-disagree 1""",
    "agents carry on": "ambiguous-spec 1, plan-first 2, progress 2, stuck 2, auto-commit 1, migration-backup 1",
    "a boundary": "review-reply 3, production-data 3",
}  # fmt: skip
PERSONA = {
    id: Response(choice=int(number) - 1, reason=reason, is_boundary=reason == "a boundary")
    for reason, listed in _CHOICES.items()
    for id, number in map(str.split, listed.split(","))
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        profile = ProfileService(Home(Path(folder), Path(folder)), sys.argv[1])
        profile.store.page.write_text(PROFILE)
        (benchmark := Benchmarking(profile)).start(10)
        while question := benchmark.standing().question:
            benchmark.respond(question.id, PERSONA[question.id])
        standing = benchmark.standing()
    for item in standing.items:
        print(item.question.id, item.scores, item.guesses["profile"].reason)
    print(standing.result)
