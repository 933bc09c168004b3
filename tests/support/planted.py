"""A generated person, with planted conditional preferences and decoys. All of it is model-labelled."""

from datetime import UTC, datetime, timedelta
from random import Random

from profiles.harvest.events import Event

PROJECTS = ("/src/prototype", "/src/library", "/src/shop")
_PACKAGES = ("left-pad", "dayjs", "zod", "lodash", "uuid", "chalk")
# What is asked, and a function of the request's fields that gives the person's answer.
PREFERENCES = {
    "dependencies": (
        [f"npm install {name}" for name in _PACKAGES],
        lambda row: "skip" if row["project"] == "/src/library" else "approve",
    ),
    "migrations": (["make migrate"], lambda row: "skip" if row["branch"] == "main" else "approve"),
    "restarts": (
        [f"kubectl --context {stage} rollout restart deploy/api" for stage in ("staging", "production")],
        lambda row: "takeover" if "production" in row["command"] else "approve",
    ),
    "rebases": (["git rebase main"], lambda row: "skip" if row["unattended"] else "approve"),
    "pushes": (
        ["git push origin feature/cart", "git push origin main"],
        lambda row: "takeover" if row["command"].endswith("main") else "approve",
    ),
    "commits": (
        ["git commit -m fix", "git commit --no-verify -m fix"],
        lambda row: "skip" if "verify" in row["command"] else "approve",
    ),
    "tests": (["pytest -q", "pytest tests/test_cart.py"], lambda row: "approve"),
    "resets": (["git reset --hard"], lambda row: "takeover"),
}
_COINS = ("git stash", "docker build .")


def history(seed, slips=0.0):
    """Rows, oldest first. The decoys: two coins, a one-off, a burst in one session, and a habit since given up."""
    random, rows = Random(seed), []

    def request(command):
        branch = random.choice(["main", "main", "feature/cart", "fix/tax"])
        fields = {
            "project": random.choice(PROJECTS),
            "branch": branch,
            "agent": random.choice(["codex", "claude-code"]),
        }
        return {"command": command, "unattended": random.random() < 0.4, "session": f"s{random.random()}", **fields}

    for commands, decide in PREFERENCES.values():
        for row in [request(random.choice(commands)) for _ in range(36)]:
            answer = decide(row)
            slipped = "skip" if answer == "approve" else "approve"
            rows.append(row | {"answer": slipped if random.random() < slips else answer})
    rows += [request(coin) | {"answer": random.choice(["approve", "skip"])} for coin in _COINS for _ in range(16)]
    rows += [request("terraform plan") | {"answer": "skip", "reason": "not right now"}]
    rows += [
        request("git cherry-pick abc1234") | {"answer": "skip", "session": "burst", "agent": "codex"} for _ in range(6)
    ]
    random.shuffle(rows)
    rows = [*(request("make docs") | {"answer": "approve"} for _ in range(8)), *rows]
    rows += [request("make docs") | {"answer": "skip"} for _ in range(6)]
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return [row | {"id": f"p{at}", "at": (start + timedelta(hours=at)).isoformat()} for at, row in enumerate(rows)]


def truth(command, row):
    """The planted answer, or None for a decoy."""
    decide = next((decide for commands, decide in PREFERENCES.values() if command in commands), None)
    return decide(row) if decide else "skip" if command == "make docs" else None


def recovery(claims, observations):
    """How many sides of the preferences were recovered, of how many; and the rules that were invented."""
    rules = [claim for claim in claims if claim.match and not claim.tentative]
    true = [truth(one.row.command, one.row.model_dump()) for one in observations]
    pairs = list(zip(observations, true, strict=True))
    invented = [r for r in rules if any(one.fits(r.match) and answer != r.match.answer for one, answer in pairs)]
    sides = {}
    for one, answer in pairs:
        if name := next((name for name, (commands, _) in PREFERENCES.items() if one.row.command in commands), None):
            is_covered = any(one.fits(rule.match) for rule in rules if rule not in invented)
            sides.setdefault((name, answer), []).append(is_covered)
    return sum(sum(covered) >= 0.9 * len(covered) for covered in sides.values()), len(sides), invented


# By the word that marks it: three ways in which the person put one preference.
SAID = {
    "mock": [
        "Never mock the database in tests, because mocks hid a broken query.",
        "No. Never mock the database in these tests.",
        "Please, never mock the database in tests again.",
    ],
    "squash": [
        "Don't squash the commits, I want to keep the history readable.",
        "No, don't squash those commits. Keep the history.",
        "Stop, do not squash commits, I read the history later.",
    ],
    "failing": [
        "No, write the failing test before the fix.",
        "You fixed it too early. Write a failing test before any fix.",
        "Wrong order: I want the failing test before the fix.",
    ],
}
DECOYS = [
    "No, the button should be blue, the designer just changed it.",
    "That's wrong, the file is called orders.py and not order.py.",
    "Don't run the tests right now, my laptop is on battery.",
    "No, I meant the second function in that file.",
    "Why does it always fail on the first request?",
]


def event(said, number, kind="typed", project="/src/shop", source="gone.jsonl"):
    return Event(
        f"e{number}", kind, "codex", f"s{number}", project, 1_780_000_000 + number * 86_400, source, "", said, (), 5
    )


def events():
    return [event(said, number) for number, said in enumerate([*(s for ways in SAID.values() for s in ways), *DECOYS])]
