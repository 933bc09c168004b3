"""Times `decisis harvest` on generated logs: python -m tests.benchmarks.harvest_speed"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from random import Random
from shutil import rmtree

SCRIPT = Path(__file__).parents[2] / "decisis.py"
TRANSCRIPT_BYTES = 2 * 10**9 // 3000
ROWS_OF_A_TURN = 18
OUTPUT = '    def handle(self, request):\n        return render("page.html", {"items": items})  # é\n' * 200
COMMANDS = ("npm test", "git status", "git diff src/m{}.py", "pytest tests/test_{}.py -q", "grep -rn name{} src")
PROMPTS = (
    "Add a column for item {} to the report and show it in the table",
    "Now look at the failing test number {} in the parser",
    "No, don't mock the database in test {}, because we always want the real queries to run first",
)


def rows_of(number: int, random: Random, delay: int = 0):
    """Each turn is a prompt, eight calls and a reply. The person answers one call in eight."""
    at = 1_750_000_000 + number * 3600 + delay
    common = {"sessionId": f"session-{number}", "cwd": f"/work/project{number % 40}", "version": "2.1.358"}
    common |= {"entrypoint": "cli", "gitBranch": "main", "isSidechain": False, "userType": "external"}

    def row(kind, content, **fields):
        nonlocal at
        at += 3
        stamps = {"uuid": f"{random.getrandbits(128):x}", "timestamp": datetime.fromtimestamp(at, UTC).isoformat()}
        return {"type": kind, "message": {"role": kind, "content": content}, **stamps, **common, **fields}

    while True:
        yield row("user", random.choice(PROMPTS).format(random.randrange(10**6)))
        for _ in range(8):
            id, name = f"toolu_{random.getrandbits(96):x}", random.randrange(300)
            edit = {"file_path": f"{common['cwd']}/src/m{name}.py", "old_string": id, "new_string": OUTPUT[:300]}
            command = {"command": random.choice(COMMANDS).format(name), "description": "Check the change"}
            tool, given = ("Edit", edit) if random.random() < 0.3 else ("Bash", command)
            yield row("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}])
            output, source = OUTPUT[: random.randrange(5000)], "user_temporary" if random.random() < 1 / 8 else "config"
            yield row(
                "user",
                [{"type": "tool_result", "tool_use_id": id, "content": output}],
                toolUseResult={"stdout": output},
                permissionDecision={"decision": "accept", "source": source},
            )
        yield row("assistant", [{"type": "text", "text": f"That is done. {OUTPUT[:600]} Shall I go on?"}])


def write_transcripts(home: Path, count: int) -> None:
    random = Random(0)
    for number in range(count):
        path = home / f".claude/projects/-work-project{number % 40}/session-{number}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            size, rows = 0, rows_of(number, random)
            while size < TRANSCRIPT_BYTES:
                size += file.write(json.dumps(next(rows)) + "\n")


def grow_transcripts(home: Path) -> None:
    """Adds a turn to each, a day later."""
    random = Random(1)
    for path in sorted(home.glob(".claude/projects/*/*.jsonl")):
        rows = rows_of(int(path.stem.rpartition("-")[2]), random, delay=86_400)
        with path.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in islice(rows, ROWS_OF_A_TURN))


def write_cursor(home: Path, gigabytes: float) -> None:
    path = home / ".config/Cursor/User/globalStorage/state.vscdb"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        for number in range(int(gigabytes * 10**9 / (100 * len(OUTPUT)))):
            rows = {f"composerData:{number}": {"fullConversationHeadersOnly": [{"bubbleId": n} for n in range(100)]}}
            for n in range(100):
                text = PROMPTS[n % 3].format(number * 100 + n)
                rows[f"bubbleId:{number}:{n}"] = {"type": 2 if n % 10 else 1, "text": text, "context": OUTPUT}
            database.executemany(
                "INSERT INTO cursorDiskKV VALUES (?, ?)", [(k, json.dumps(v)) for k, v in rows.items()]
            )


def measure(title: str, home: Path, *flags: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name == "PYTHONPYCACHEPREFIX"}
    environment |= {"HOME": str(home), "DECISIS_HOME": str(home / "decisis")}
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, SCRIPT, "harvest", "--yes", *flags],
        env=environment,
        cwd=home,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        lines = process.stdout.read().splitlines()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, "the harvest failed"
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    added = next((line for line in lines if line.startswith("Added")), "")
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"{title}: {seconds:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB. {added}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, default=3000)
    parser.add_argument("--cursor", type=float, default=3, help="the size of Cursor's database in GB")
    options = parser.parse_args()
    for title, write, size in (
        (f"{options.transcripts} transcripts", write_transcripts, options.transcripts),
        (f"Cursor, {options.cursor} GB", write_cursor, options.cursor),
    ):
        if size:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), size)
                measure(title, Path(folder))
                measure("  again, with nothing new", Path(folder))
                if write is write_transcripts:
                    grow_transcripts(Path(folder))
                    # With --json, as in the daemon, it does not look for a routine to offer.
                    measure("  reading alone, with a turn added to each", Path(folder), "--json")
                    rmtree(Path(folder, "decisis"))
                    measure("  reading alone, from nothing", Path(folder), "--json")


if __name__ == "__main__":
    main()
