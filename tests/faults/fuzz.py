"""Seeded fuzzers. Each runs in a child process, under a cap on memory and on each input's processor time.

python -m tests.faults.fuzz windows|lists|conversation|relay   # first the outsize shapes, then mutations
python -m tests.faults.fuzz commands FILE...                   # JSON lines with `command`; they may be gzipped
python -m tests.faults.fuzz logs FOLDER...                     # home folders that hold agents' logs

Inputs are only ever read, never run. Logs are copied to a temporary home before they are changed. A find is named by
its input, which `--only` tries again, and becomes a case in test_finds.py or test_readers.py.
"""

import argparse
import gzip
import importlib
import json
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from contextlib import closing, suppress
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from random import Random
from types import SimpleNamespace

from resolver.types.blocker import Blocker
from resolver.types.features import Features
from service.base.home import Home
from service.engine.engine import Engine
from service.tasks import harvest as harvesting
from tests.faults.fuzzers.mutation import mutated, spliced

READERS = ("windows", "lists", "conversation", "relay")
SYNTAX = [*"\"'`\\(){}[]<>|&;$#*?~=!\n\t\r\0é\u202e", "$(", "${", "$((", "<<E\n", "<(", "$'\\x", "{1..9}", "{a,b}"]
SYNTAX += [" && ", " -- ", " -", "../", "eval ", "sh -c ", "xargs ", "for x in ", "if ", "f() {", "http://[", "9" * 30]
# Over what the process has at its start. A reader may catch MemoryError, so its peak is checked too.
_ADDRESS_SPACE, _PEAK = 1024 * 2**20, 400 * 2**20


def commands(files, home):
    lines = [line for file in files for line in (gzip.open if file.suffix == ".gz" else open)(file, "rb")]
    seeds = [command for line in lines if (command := json.loads(line).get("command"))]
    resolver = Engine(home).resolver

    def attempt(command, folder):
        case = resolver.assess(Blocker(command=command, project="/src/shop", home="/home/ada", host="another"))
        faults = [action for action in case.assessment.actions if action.rule == "assess.fault"]
        if faults:
            resolver.assessor._bounded(case.blocker)  # raises what was caught
        assert not faults and Features.from_json(case.features.to_json()) == case.features
        assert resolver.decide(resolver.gather(case), None, probe=True).automatic is None

    def generate(random):
        return "true; " + spliced(random, random.choice(seeds)[:2000], [*SYNTAX, *random.choices(seeds, k=20)])

    return SimpleNamespace(OUTSIZE={}, generate=generate, attempt=attempt)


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


def logs(folders, home):
    def attempt(case, folder):
        harvesting.harvest(home, files=[], dry_run=False, progress=iter)
        with closing(Engine(home)) as engine:
            engine.refresh_blocking()
            assert all(row.to_line() for row in engine.precedents.export())
            harvesting.open_offers(engine)

    def generate(random):
        for folder in (Path.home(), home.data_folder):
            shutil.rmtree(folder, ignore_errors=True)
        for seed in random.sample(folders, min(len(folders), 12)):
            shutil.copytree(seed, Path.home(), dirs_exist_ok=True)
        for path in [path for path in Path.home().rglob("*") if path.is_file()]:
            _spoil(random, path)

    return SimpleNamespace(OUTSIZE={}, generate=generate, attempt=attempt)


class Slow(BaseException):
    """No reader's `except Exception` catches it."""


def _interrupt(*_):
    raise Slow


def _inputs(reader, options):
    """Each one's name. A mutation's is its number, which with the seed is all that makes it."""
    return options.only or chain(reader.OUTSIZE, islice(map(str, count()), options.mutations))


def _work(reader, options, folder, tried, spent):
    """Tries inputs from number `tried` on. It ends at the first find, since the peak of memory cannot be reset."""
    size, resident = (int(pages) * resource.getpagesize() for pages in Path("/proc/self/statm").read_text().split()[:2])
    resource.setrlimit(resource.RLIMIT_AS, (size + _ADDRESS_SPACE,) * 2)
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, _interrupt)
    for name in islice(_inputs(reader, options), tried.value, None):
        if name.isdigit() and spent.value > options.seconds:
            return
        tried.value, began = tried.value + 1, time.process_time()
        # The first ends the process, for C code that heeds no signal. The last is for a call that blocks.
        resource.setrlimit(resource.RLIMIT_CPU, (int(began + 2 * options.cap + 2), resource.RLIM_INFINITY))
        signal.setitimer(signal.ITIMER_PROF, options.cap)
        signal.setitimer(signal.ITIMER_REAL, 10 * options.cap)
        try:
            reader.attempt(
                reader.OUTSIZE.get(name, partial(reader.generate, Random(f"{options.seed} {name}")))(), folder
            )
            assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 < resident + _PEAK, "too much memory"
        except (Exception, Slow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            print("".join(traceback.format_exception(error, limit=-4, chain=False))[-1000:], end="", flush=True)
            sys.exit(1)
        finally:
            took = time.process_time() - began
            spent.value += took * name.isdigit()
        if took > options.cap / 5:
            print(f"{name!r} took {took:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=[*READERS, "commands", "logs"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="processor time for all the mutations")
    parser.add_argument("--mutations", type=int, help="stop after this many")
    parser.add_argument("--cap", type=float, default=5, help="processor seconds for one input")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--only", nargs="+", metavar="INPUT")
    options, processes, finds = parser.parse_args(), multiprocessing.get_context("fork"), 0
    tried, spent = processes.RawValue("l"), processes.RawValue("d")
    with tempfile.TemporaryDirectory(prefix="fuzz-") as name:
        folder = Path(name)
        os.environ.clear()
        os.environ["HOME"] = str(folder / "user")
        if options.kind in READERS:
            reader = importlib.import_module(f"tests.faults.fuzzers.{options.kind}")
        else:
            reader = {"commands": commands, "logs": logs}[options.kind](options.paths, Home(*[folder / "decisis"] * 2))
        while True:
            (child := processes.Process(target=_work, args=(reader, options, folder, tried, spent))).start()
            child.join()
            if not child.exitcode:
                break
            finds, last = finds + 1, next(islice(_inputs(reader, options), tried.value - 1, None))
            print(f"FIND: {last!r} (exit code {child.exitcode})\n", flush=True)
    print(f"{options.kind}: {tried.value} inputs, {finds} finds")
    return bool(finds)


if __name__ == "__main__":
    sys.exit(main())
