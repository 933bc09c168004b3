"""Times the assessor on a file of commands: one JSON object a line, each with a `command`.

python tests/benchmarks/assess_speed.py commands.jsonl.gz
"""

import argparse
import gzip
import json
import statistics
import time
from pathlib import Path

from resolver.assess import Assessor
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts

PROJECT = "/home/dev/proj"


def commands_in(path: Path) -> list[str]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    rows = [json.loads(line) for line in content.splitlines() if line.strip()]
    return [row["command"] for row in rows if row.get("command")]


def main() -> int:
    parser = argparse.ArgumentParser(description="Times the assessor on a file of commands.")
    parser.add_argument("file", type=Path, help="a .jsonl or .jsonl.gz file whose rows have a `command`")
    commands = commands_in(parser.parse_args().file)
    if not commands:
        parser.error("the file has no commands")
    assessor = Assessor(Machine("/home/dev", NoFacts()))
    assessor.assess(Blocker(command="ls", project=PROJECT))  # The rules load on first use.
    times, faults = [], 0
    for command in commands:
        blocker = Blocker(command=command, project=PROJECT)
        start = time.perf_counter()
        assessment = assessor.assess(blocker)
        times.append((time.perf_counter() - start) * 1000)
        faults += sum(action.rule == "assess.fault" for action in assessment.actions)
    median, p99 = statistics.median(times), sorted(times)[len(times) * 99 // 100]
    print(f"{len(times)} commands: median {median:.2f} ms, p99 {p99:.2f} ms, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    raise SystemExit(main())
