"""Mutation fuzzers, to run by hand. What they find becomes a case in test_finds.py.

python -m tests.faults.fuzz commands SECONDS FILE...   # JSON lines with `command`; they may be gzipped
python -m tests.faults.fuzz logs SECONDS FOLDER...     # home folders that hold agents' logs

Commands are only ever read, never run. Logs are copied to a temporary home before they are changed.
"""

import gzip
import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
import traceback
from contextlib import closing, suppress
from pathlib import Path
from random import Random

from resolver.types.blocker import Blocker
from resolver.types.features import Features
from service.base.home import Home
from service.engine.engine import Engine
from service.tasks import harvest as harvesting

SYNTAX = [*"\"'`\\(){}[]<>|&;$#*?~=!\n\t\r\0é\u202e", "$(", "${", "$((", "<<E\n", "<(", "$'\\x", "{1..9}", "{a,b}"]
SYNTAX += [" && ", " -- ", " -", "../", "eval ", "sh -c ", "xargs ", "for x in ", "if ", "f() {", "http://[", "9" * 30]
JUNK = [None, True, -1, 1e308, float("nan"), 10**30, "", "\ud800", "\0", "x" * 9000, [], [None], [[]], {}, {"": {}}]
JUNK += ["9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00", "/\0", "~nobody/x", {"type": []}, -1e18]
_SLOW = 2


def commands(random, files, home):
    lines = [line for file in files for line in (gzip.open if file.suffix == ".gz" else open)(file, "rb")]
    seeds = [command for line in lines if (command := json.loads(line).get("command"))]
    resolver = Engine(home).resolver

    def attempt(command):
        case = resolver.assess(Blocker(command=command, project="/src/shop", home="/home/ada", host="another"))
        faults = [action for action in case.assessment.actions if action.rule == "assess.fault"]
        if faults:
            resolver.assessor._bounded(case.blocker)  # raises what was caught
        assert not faults and Features.from_json(case.features.to_json()) == case.features
        assert resolver.decide(resolver.gather(case), None, probe=True).automatic is None

    while True:
        text = random.choice(seeds)[:2000]
        for _ in range(random.randint(1, 4)):
            start = random.randint(0, len(text))
            piece = random.choice([random.choice(SYNTAX), random.choice(SYNTAX), random.choice(seeds)[:80], ""])
            repeats = random.choice([1] * 60 + [50, 600])
            text = text[:start] + piece * repeats + text[start + random.choice([0, 0, 1, 5, 500]) :]
        if text.strip():
            yield text, attempt


def mutated(random, value):
    if isinstance(value, dict | list) and value and random.random() < 0.85:
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if random.random() < 0.1:
            del value[key]
        else:
            value[key] = mutated(random, value[key])
        return value
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return json.dumps(mutated(random, json.loads(value)))
    return (
        value + random.choice(["\ud800", "\0"]) if isinstance(value, str) and random.random() < 0.2 else _junk(random)
    )


def _junk(random):
    return json.loads(json.dumps(random.choice(JUNK)))


def _spoil(random, path):
    content = path.read_bytes()
    if content.startswith(b"SQLite") and random.random() < 0.9:
        with suppress(sqlite3.Error, ValueError, OverflowError, IndexError), closing(sqlite3.connect(path)) as db, db:
            (table,) = random.choice(db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall())
            rows = db.execute(f'SELECT rowid, * FROM "{table}"')
            row, at = random.choice(rows.fetchall()), random.randrange(1, len(rows.description))
            change = f'UPDATE "{table}" SET "{rows.description[at][0]}" = ? WHERE rowid = ?'
            db.execute(change, (mutated(random, row[at]), row[0]))
        return
    lines = content.split(b"\n") if path.suffix != ".json" else [content]
    for at in random.choices(range(len(lines)), k=1 + len(lines) // 3):
        try:
            lines[at] = json.dumps(mutated(random, json.loads(lines[at]))).encode()
        except (ValueError, RecursionError):
            cut = random.randint(0, len(lines[at]))
            lines[at] = lines[at][:cut] + random.randbytes(random.randint(0, 2)) + lines[at][cut + 2 :]
    path.write_bytes(b"\n".join(lines))


def logs(random, folders, home):
    def attempt(_):
        harvesting.harvest(home, files=[], dry_run=False, progress=iter)
        with closing(Engine(home)) as engine:
            engine.refresh_blocking()
            assert all(row.to_line() for row in engine.precedents.export())
            harvesting.open_offers(engine)

    while True:
        for folder in (Path.home(), home.data_folder):
            shutil.rmtree(folder, ignore_errors=True)
        for seed in random.sample(folders, min(len(folders), 12)):
            shutil.copytree(seed, Path.home(), dirs_exist_ok=True)
        for path in [path for path in Path.home().rglob("*") if path.is_file()]:
            _spoil(random, path)
        yield Path.home(), attempt


def main(kind, seconds, *paths):
    folder, found, tried = Path(tempfile.mkdtemp(prefix="fuzz-")), set(), 0
    os.environ.clear()
    os.environ["HOME"] = str(folder / "user")
    deadline, home = time.monotonic() + float(seconds), Home(folder / "decisis", folder / "decisis")
    for case, attempt in {"commands": commands, "logs": logs}[kind](Random(), list(map(Path, paths)), home):
        tried, began = tried + 1, time.process_time()
        try:
            attempt(case)
            assert kind == "logs" or time.process_time() - began < _SLOW, "slow"
        except Exception as error:
            if (where := (type(error), *traceback.extract_tb(error.__traceback__)[-1][:2])) not in found:
                found.add(where)
                kept = folder / f"find-{len(found)}"
                shutil.copytree(case, kept) if kind == "logs" else kept.write_text(case)
                print(kept, "".join(traceback.format_exception(error, limit=-4))[-1500:], sep="\n", flush=True)
        if time.monotonic() > deadline:
            break
    print(f"{tried} cases, {len(found)} distinct faults")


if __name__ == "__main__":
    main(*sys.argv[1:])
