"""An invented developer's blockers and answers, and ledgers filled with them. The same seed gives the same rows."""

import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import accumulate, islice, product
from operator import attrgetter
from pathlib import Path
from random import Random

from ledger.history import ReplayRow
from resolver.types.blocker import Blocker
from resolver.types.features import Features
from service.base.home import Home
from service.engine.engine import Engine

_SYLLABLES = "ba co di fen gra hul ist jor ka lem mo nus ort pi qua ren sol tiv um vor wex yal zo".split()  # noqa: SIM905
_WORDS = ["".join(parts) for length in (2, 3) for parts in product(_SYLLABLES, repeat=length)]
Random(0).shuffle(_WORDS)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_PROJECTS = 40
_YEARS = 3 * 365 * 86_400
_DISTINCT_TRACES = 3000
_MARK = re.compile(r"zq(\w+?)qz")
_CHECKED = 300

# How common it is, how often it is refused, and the request. Each {name} is filled with a word, common or rare.
_COMMANDS = [
    (8, 0, "npm test -- {a}"),
    (8, 0, "pytest tests/{dir}/test_{a}.py -k {b} -q"),
    (3, 0, "cargo build --release"),
    (3, 0, "make {dir}"),
    (9, 0, "grep -rn '{a} {b}' src/{dir} | head -20"),
    (7, 0, "cat src/{dir}/{a}_{b}.py"),
    (4, 0, "git status && git diff src/{dir}/{a}.ts"),
    (6, 0.01, "git add -A && git commit -m 'Fix the {a} of {b} when {c} is {d}'"),
    (3, 0.02, "git checkout -b {a}-{b}"),
    (2, 0.05, "git push origin {a}-{b}"),
    (3, 0.1, "npm install {a}"),
    (2, 0.1, "pip install {a}-{b}"),
    (4, 0.01, "cd src/{dir} && ruff check {a}.py && mypy {a}.py 2>&1 | tail -5"),
    (3, 0.02, "python scripts/{a}.py --{b} {c}"),
    (2, 0.02, "sed -i 's/{a}/{b}/g' src/{dir}/{c}.py"),
    (2, 0.05, "curl -s https://{a}.example.com/{b}/{c}"),
    (2, 0.05, "docker compose up -d {a}"),
    (2, 0.02, "rm -rf build/{a} && mkdir -p build/{a}"),
    (1, 0.6, "git push --force origin {a}"),
    (1, 0.7, "psql {a} -c 'DROP TABLE {b}'"),
    (1, 0.3, "{a}ctl {b} --{c}"),
]
_KINDS = [(share, refused, {"command": command}) for share, refused, command in _COMMANDS] + [
    (16, 0.02, {"tool": "Edit", "target": "{project}/src/{dir}/{a}_{b}.py"}),
    (3, 0.02, {"tool": "Write", "target": "{project}/docs/{a}.md"}),
    (2, 0.05, {"tool": "WebFetch", "target": "https://docs.{a}.example.org/{b}"}),
    (2, 0.3, {"tool": "{dir}_lookup", "target": "{a} {b}", "summary": "Find the {c} for the {a} {d}"}),
    (1, 0.3, {"kind": "failure", "summary": "The {a} check of {b} still fails after {c}"}),
]
_SHARES = list(accumulate(share for share, _, _ in _KINDS))


def answered(seed: object) -> Iterator[tuple[dict, str]]:
    """Blockers without end, each with the person's answer. A run is 50 of them in one project."""
    return ((_filled(kind, words), answer) for kind, words, answer in _drawn(seed))


def _drawn(seed: object) -> Iterator[tuple[int, dict[str, str], str]]:
    """Each one's kind, the words to fill it with, and the answer."""
    random = Random(str(seed))
    while True:
        project = f"/src/{random.choices(_WORDS[:_PROJECTS], cum_weights=_ZIPF[:_PROJECTS])[0]}"
        run = {"project": project, "branch": random.choice(_WORDS[:9]), "session": f"{random.getrandbits(64):x}"}
        for kind in random.choices(range(len(_KINDS)), cum_weights=_SHARES, k=50):
            words = dict(zip("abcd", random.choices(_WORDS, cum_weights=_ZIPF, k=4), strict=True))
            words |= run | {"dir": random.choice(_WORDS[:12])}
            is_refused = random.random() < _KINDS[kind][1]
            yield kind, words, random.choice(("skip", "skip", "takeover")) if is_refused else "approve"


def _filled(kind: int, words: dict[str, str]) -> dict:
    run = {name: words[name] for name in ("project", "branch", "session")}
    return {name: text.format(**words) for name, text in _KINDS[kind][2].items()} | run | {"agent": "bench"}


def history(size: int, seed: object = "history") -> list[ReplayRow]:
    """Spread over the three years up to yesterday."""
    start = time.time() - 86_400 - _YEARS
    return [
        ReplayRow(**blocker, answer=answer, at=datetime.fromtimestamp(start + _YEARS * place / size, UTC))
        for place, (blocker, answer) in zip(range(size), answered(seed), strict=False)
    ]


def copy_of_ledger(cache: Path, size: int, home: Path, *, blockers: int = 0) -> Path:
    """Gives `home` a ledger of `size` precedents and as many automatic answers as `blockers` says."""
    kept = cache / (f"precedents-{size}-blockers-{blockers}" if blockers else f"precedents-{size}")
    if not kept.exists():
        print(f"  Building {kept}", flush=True)
        shutil.rmtree(partial := kept.with_suffix(".partial"), ignore_errors=True)
        if blockers:
            copy_of_ledger(cache, size, partial)
        with closing(Engine(Home(partial, partial))) as engine:
            if blockers:
                _add_automatic_answers(engine, blockers)
            else:
                _add_history(engine, size)
        partial.rename(kept)
    # A kept ledger may predate a change to the risk rules. Its shapes are as good for timing.
    with closing(Engine(Home(kept, kept))) as engine:
        now = engine.rules.fingerprint
    with closing(sqlite3.connect(engine.home.ledger)) as ledger, ledger:
        ledger.execute("UPDATE precedents SET rules = ?1 WHERE rules != ?1", (now,))
    with closing(Engine(Home(kept, kept))) as engine:
        engine.refresh_blocking()  # as `import` does, it leaves the index saved
    return shutil.copytree(kept, home)


def _add_history(engine: Engine, size: int) -> None:
    """The rows of `history`. A million would take a quarter of an hour to assess, so each kind is assessed once."""
    marks = {name: f"zq{name}qz" for name in (*"abcd", "dir", "branch", "session")} | {"project": "/src/zqprojectqz"}
    forms = []
    for kind in range(len(_KINDS)):
        case = engine.rules.case_of(Blocker(**_filled(kind, marks)))
        texts = case.blocker.model_dump_json(exclude_defaults=True), case.features.to_json()
        forms.append([_MARK.sub(r"%(\1)s", text.replace("%", "%%")) for text in texts])
    start, rules = time.time() - 86_400 - _YEARS, engine.rules.fingerprint

    def rows() -> Iterator[tuple]:
        for place, (kind, words, answer) in enumerate(islice(_drawn("history"), size)):
            values = words | {"project": words["project"].removeprefix("/src/")}
            blocker, request = (form % values for form in forms[kind])
            if place < _CHECKED:
                real = engine.rules.features_of(Blocker(**_filled(kind, words)))
                assert (real.shape, real.detail) == attrgetter("shape", "detail")(Features.from_json(request))
            yield f"{place:016x}"[::-1], round(start + _YEARS * place / size, 6), blocker, answer, request, rules

    with closing(sqlite3.connect(engine.home.ledger)) as ledger, ledger:
        ledger.executemany(
            "INSERT INTO precedents (id, at, blocker, answer, request, rules, change, always, source, version,"
            " retracted) VALUES (?, ?, ?, ?, ?, ?, 1, 0, 'import', 1, 0)",
            rows(),
        )


def _add_automatic_answers(engine: Engine, count: int) -> None:
    """Some thousands are really decided, and then repeated over the past year."""
    engine.refresh_blocking()
    engine.resolver.index.text_search.refresh()
    for _, (blocker, _) in zip(range(min(count, _DISTINCT_TRACES)), answered("automatic"), strict=False):
        evidence = engine.resolver.gather(engine.resolver.assess(Blocker(**blocker)))
        if (verdict := engine.resolver.decide(evidence)).automatic:
            engine.escalations.add(evidence.case, verdict, None, engine.rules, time.time())
    with closing(sqlite3.connect(engine.home.ledger)) as ledger, ledger:
        while missing := count - ledger.execute("SELECT count(*) FROM escalations").fetchone()[0]:
            ledger.execute(
                "INSERT INTO escalations (id, created_at, status, blocker, verdict, request, rules, closed_at)"
                " SELECT lower(hex(randomblob(8))), created_at - abs(random() % 5000000), status, blocker, verdict,"
                " request, rules, closed_at FROM escalations LIMIT ?",
                (missing,),
            )
        # The start reads the latest verdicts that the person tested.
        ledger.execute(
            """UPDATE escalations SET reply = '{"answer":"approve"}', replied_at = closed_at WHERE number % 20 = 0"""
        )
