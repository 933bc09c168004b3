"""Times `decisis harvest` on generated logs. It is the part `harvest` of daemon_speed.py."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from random import Random

from tests.benchmarks.rig import report

SCRIPT = Path(__file__).parents[2] / "decisis.py"
MEGABYTES_A_SECOND = 50
TRANSCRIPTS, CURSOR_GIGABYTES = 3000, 3
TRANSCRIPT_BYTES = 2 * 10**9 // TRANSCRIPTS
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


def megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 10**6


def run_harvest(home: Path, *flags: str) -> tuple[float, float, float]:
    """The process's seconds of CPU, its peak memory, and the megabytes that it read from any file."""
    environment = {name: value for name, value in os.environ.items() if name == "PYTHONPYCACHEPREFIX"}
    environment |= {"HOME": str(home), "DECISIS_HOME": str(home / "decisis")}
    command = [sys.executable, SCRIPT, "harvest", "--yes", *flags]
    with subprocess.Popen(command, env=environment, cwd=home, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        read = int(Path(f"/proc/{process.pid}/io").read_text().split()[1])
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, "the harvest failed"
    print(*(f"  {line}\n" for line in printed.splitlines() if line.startswith("Added")), end="")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, read / 10**6


def first_and_again(title: str, home: Path) -> None:
    size = megabytes_in(home)
    seconds, memory, _ = run_harvest(home)
    report(f"{title}, {size:,.0f} MB: CPU time", seconds, "s", size / MEGABYTES_A_SECOND)
    report(f"{title}: read in a second of CPU", size / seconds, "MB")
    report(f"{title}: peak memory", memory, "MB")
    report(f"{title}, with nothing new: CPU time", run_harvest(home)[0], "s")


def harvest(_cache: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_transcripts(home := Path(folder), TRANSCRIPTS)
        first_and_again("Transcripts", home)
        before = megabytes_in(home / ".claude")
        grow_transcripts(home)
        added = megabytes_in(home / ".claude") - before
        # With --json, as in the daemon, it does not look for a routine to offer.
        seconds, _, read = run_harvest(home, "--json")
        report(f"Transcripts, with {added:,.0f} MB added: CPU time", seconds, "s")
        report("The same: read from all files, its own too", read, "MB", 3 * added)
    with tempfile.TemporaryDirectory() as folder:
        write_cursor(home := Path(folder), CURSOR_GIGABYTES)
        first_and_again("Cursor's database", home)
