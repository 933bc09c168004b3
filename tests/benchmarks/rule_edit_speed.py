"""The processor time that an upgrade, and each kind of edit to the person's rules, costs before a blocker is weighed.

python -m tests.benchmarks.rule_edit_speed CACHE [PRECEDENTS]
"""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from resolver.types.blocker import Blocker
from service.base.home import Home
from service.engine.engine import CacheStale, Engine
from tests.benchmarks.workload import copy_of_ledger

# The kind of entry, its keys, and a command that it is about.
EDITS = [
    ("rule", 'command = "npm test"\nanswer = "approve"', "npm test"),
    ("rule", 'command = "make"\nanswer = "skip"', "make docs"),
    ("boundary", 'command = "terraform apply"', "terraform apply"),
    ("boundary", 'command = "git push"', "git push origin next"),
    ("boundary", 'path = "docs"', "touch docs/new.md"),
    ("rule", 'command = "cargo build"\nscore = 0.6', "cargo build"),
]


def measure(engine: Engine, name: str, commands: list[str]) -> None:
    start = time.process_time()
    engine.refresh()
    figures = [f"{engine.outdated_precedents:,} outdated"]
    for command in commands:
        while True:
            try:
                engine.gather(Blocker(command=command, project="/src/app"))
                break
            except CacheStale:
                engine.next_rebuild().run()
        figures.append(f"`{command}` after {time.process_time() - start:.2f} s")
    print(f"{name}: {', '.join(figures)}", flush=True)
    while rebuild := engine.next_rebuild():
        rebuild.run()


def main(cache: Path, size: int) -> None:
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(*[copy_of_ledger(cache, size, Path(folder) / "home")] * 2)
        with closing(sqlite3.connect(home.ledger)) as ledger, ledger:
            ledger.execute("UPDATE precedents SET rules = 'older'")
        with closing(Engine(home)) as engine:
            engine.rebuilds_in_background = True
            measure(engine, "Start after an upgrade", ["git push --force", "ls"])
            config = ""
            for place, (kind, keys, command) in enumerate(EDITS):
                config += f'[[{kind}]]\nid = "e{place}"\nbecause = "matters"\n{keys}\n'
                home.config.write_text(config)
                engine.read_config(is_whole=True)
                measure(engine, f"{kind}, {' '.join(keys.split())}", [command, "ls"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100_000)
