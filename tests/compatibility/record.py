"""Has a release write `released/`: `python -m tests.compatibility.record CHECKOUT`. The stored one is from 671affe."""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.compatibility import surface
from tests.compatibility.release import (
    AGENTS,
    PENDING,
    PROJECT,
    RELEASED,
    STANDING,
    USER,
    daemon_of,
    make_real,
    replace_in_texts,
    run,
    stand_ins,
    views,
)
from tests.support.daemon import Daemon
from tests.support.transcripts import JUDGMENT, YES, Transcript


def live_in(daemon: Daemon, user: Path) -> None:
    def ask(**blocker: object) -> str:
        return daemon.post(project=PROJECT, agent="codex", session="one", host="laptop", **blocker)["id"]

    daemon.answer(ask(command=STANDING), "approve", always=True)
    ask(command=STANDING)
    daemon.answer(ask(command="git push --force origin main"), "skip", reason="others build on main")
    daemon.answer(ask(summary="Which base?", kind="question", options=["a", "b"]), "approve", choices=["b"])
    daemon.agent.delete(f"/v1/blockers/{ask(command='make clean')}").raise_for_status()
    ask(command=PENDING, key="first-try")
    rows = [{"command": "npm test", "project": PROJECT, "answer": "approve", "session": f"s{n}"} for n in range(4)]
    run(daemon, "import", "-", input="".join(json.dumps(row) + "\n" for row in rows))
    run(daemon, "retract", daemon.precedents()[0]["id"])
    Transcript().call("make docs", **YES).refuse("make release", "wait for the review").chat(JUDGMENT)
    run(daemon, "harvest", "--yes")
    shutil.rmtree(user / ".claude/projects")
    (daemon.home / "profile.md").write_text("- Running linters is always fine.\n\n## Boundaries\n- `make payroll`\n")
    run(daemon, "profile", "build", "--model", "off", "--yes")
    (user / ".claude/settings.json").write_text('{"theme": "dark"}\n')
    for agent in AGENTS:
        (user / AGENTS[agent]).parent.mkdir(parents=True, exist_ok=True)
        run(daemon, "connect", agent, "--yes")


def replace_in_database(path: Path, old: str, new: str) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, name in database.execute(columns).fetchall():
            change = f'UPDATE "{table}" SET "{name}" = replace("{name}", :old, :new) WHERE instr("{name}", :old)'
            database.execute(change, {"old": old, "new": new})
        database.execute("VACUUM")


def main(checkout: str) -> None:
    program = [sys.executable, str(Path(checkout, "decisis.py").resolve())]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = str(user := Path(folder, "dev"))
        daemon = daemon_of(user, program)
        daemon.home.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("every_key.toml"), daemon.home / "config.toml")
        make_real(user, program)
        for role in ("agent", "owner"):
            (daemon.home / f"{role}.token").write_text(f"{role}-token-for-tests\n")
        with daemon:
            live_in(daemon, user)
            facts, held = {part.__name__: part(daemon, {}) for part in surface.PARTS}, views(daemon)
        shutil.rmtree(RELEASED)
        shutil.copytree(user, RELEASED / "home", ignore=shutil.ignore_patterns("*.log", "*.lock", "backups"))
        (RELEASED / "hook-file").write_text(run(daemon, "hook-file"))
    for name, content in (("surface", facts), ("held", held)):
        (RELEASED / f"{name}.json").write_text(json.dumps(content, indent=1, sort_keys=True) + "\n")
    replace_in_texts(RELEASED, stand_ins(user, program))
    for database in RELEASED.rglob("*.db"):
        replace_in_database(database, str(user), USER)


if __name__ == "__main__":
    main(*sys.argv[1:])
