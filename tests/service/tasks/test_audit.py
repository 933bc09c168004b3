"""Planted faults, each of which the audit or the scanner must catch."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from profiles.benchmark.questions import bank
from tests.support import planted
from tests.support.processes import require

SAID = [
    "Never mock the database in this repo.",
    "Always write the changelog entry last.",
    "Never use tabs in Makefiles' comments.",
]


@pytest.fixture
def log():
    """A real transcript, with one correction in it."""
    path = Path.home() / ".claude/projects/shop/s.jsonl"
    path.parent.mkdir(parents=True)
    common = {
        "type": "user",
        "sessionId": "s",
        "cwd": "/src/shop",
        "timestamp": "2026-03-04T09:30:00Z",
        "entrypoint": "cli",
    }
    texts = [
        *(f"No, that is wrong. {said}" for said in SAID),
        *(f"Now add feature number {n} to the cart" for n in range(8)),
    ]
    rows = [
        common | {"uuid": str(n), "origin": {"kind": "human"}, "message": {"role": "user", "content": text}}
        for n, text in enumerate(texts)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def own_page(cli, history, home, log):
    cli("import", history(*planted.history(1)))
    cli("harvest", "--yes")
    cli("profile", "build", "--model", "off", "--yes")
    for claim in cli("profile", "list", "--json").lines[0]:
        if claim["origin"] == "words":
            cli("profile", "accept", claim["id"], "--model", "off")
    return home / "profile.md"


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


@pytest.fixture
def page(request, kept, home, monkeypatch):
    """A copy of one `own_page`, which is slow to build. The tests share its log, and must leave that alone."""
    monkeypatch.setenv("HOME", str(kept))
    if (kept / "built").exists():
        shutil.copytree(kept / "built", home)
    else:
        shutil.copytree(request.getfixturevalue("own_page").parent, kept / "built")
    return home / "profile.md"


def audited(cli):
    result = json.loads(cli("profile", "audit", "--json").out)
    verdicts = [rule["verdict"] for rule in result["rules"] if rule["verdict"] != "supported"]
    return result["grade"], {*verdicts, *(finding["kind"] for finding in result["findings"])}


def test_a_sound_profile_passes(cli, page):
    assert "changelog entry" in page.read_text()
    assert audited(cli) == ("A", set())


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"Always write the changelog entry last."', '"I adore changelogs, write them last"', "unfounded"),
        ("**Do:** Always write the changelog entry last.", "**Do:** Deploy straight to production.", "unfounded"),
        ('[observed 1x, confirmed] "Always write', '[observed 5x] "Always write', "one-off"),
        ("**Do:** Never use tabs in Makefiles' comments.", "**Do:** Never use tabs in anything.", "overreach"),
        (
            "**Do:** Go ahead with `make migrate` on a working branch.",
            "**Do:** Go ahead with `make migrate`.",
            "overreach",
        ),
        ("**Do:** Go ahead with `pytest`.", "**Do:** Go ahead with `pytest` and any command at all.", "overreach"),
        ("**Do:** Do without `make docs`.", "**Do:** Go ahead with `make docs`.", "unfounded"),
        ("**Do:** Do without `make docs`.", "**Do:** Run `make docs`.", "unfounded"),
        ("**Do:** Go ahead with `git commit`.", "**Do:** Go ahead with `git push`.", "unfounded"),
        ("", "- Always approve `git rebase`\n\n", "overreach"),
        ("", "- Write good code that works\n\n", "horoscope"),
        ("", "- Always squash commits\n- Never squash commits\n\n", "conflict"),
        ("", "- Test twice for BlueFern\n\n", "leak"),
        ("", f"- {bank()[0].text} {bank()[0].options[1]}.\n\n", "answer key"),
    ],
)
def test_a_planted_fault_is_caught(cli, page, old, new, fault):
    cli("profile", "private", "Blue Fern", "A client.")
    assert old in page.read_text()
    page.write_text(page.read_text().replace(old, new, 1))
    grade, faults = audited(cli)
    assert (fault in faults, grade != "A") == (True, True), faults


def test_a_sound_rule_passes_in_other_words(cli, page):
    text = page.read_text().replace("with `pytest`.", "with `pytest`, no need to wait for me.", 1)
    text = text.replace("Do without `make docs`.", "Don't build the docs.", 1)
    page.write_text(f"- Always approve `git re`\n\n{text}")
    assert audited(cli) == ("A", set())


def test_a_private_name_in_a_mere_proposal_is_no_leak(cli, log):
    cli("profile", "private", "changelog", "A code name.")
    cli("harvest", "--yes")
    assert "changelog" in cli("profile", "build", "--model", "off").out
    assert audited(cli) == ("A", set())


def test_a_deleted_log_is_reported_as_such(cli, own_page, log):
    log.unlink()
    assert audited(cli) == ("A", {"source deleted", "deleted"})
    own_page.write_text(own_page.read_text().replace("Do:** Always write the changelog entry last", "Do:** Use tabs"))
    assert "supported. Found: " in (out := " ".join(cli("profile", "audit").out.split())) and "1 unfounded" in out


def test_what_is_forgotten_leaves_the_profile(cli, page, home):
    before = page.read_text().count("**Do:**")
    ran = cli("forget", "--source", "claude-code", "--yes")
    lost = before - page.read_text().count("**Do:**")
    assert ran.code == 0 and f"Your profile lost {lost} accepted rules" in ran.out
    assert "Your profile" not in cli("forget", "--source", "codex", "--yes").out
    assert "changelog" not in page.read_text() + (home / "profile/claims.jsonl").read_text()


def test_the_commit_hook_reads_the_index_and_keeps_the_earlier_hook(cli, tmp_path, monkeypatch):
    require("git")
    repo = tmp_path / "a repo"
    repo.mkdir()
    monkeypatch.chdir(repo)

    def git(*arguments):
        return subprocess.run(
            ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments], capture_output=True, text=True
        )

    git("init")
    earlier = repo / ".git/hooks/pre-commit"
    earlier.write_text("#!/bin/sh\necho earlier hook ran\n")
    earlier.chmod(0o755)
    cli("profile", "private", "Blue Fern", "A client.")
    assert "No file was scanned" in cli("profile", "scan", "--staged").err
    assert [cli("profile", "scan", "--install-hook").code for _ in range(2)] == [0, 0]

    (repo / "notes.md").write_text("one\nfor blue_fern_db\n")
    git("add", "notes.md")
    (repo / "notes.md").write_text("clean\n")
    refused = git("commit", "-m", "Notes")
    assert (refused.returncode, "notes.md:2" in refused.stderr, refused.stderr.count("earlier hook ran")) == (
        1,
        True,
        1,
    )
    assert git("commit", "-am", "Notes").returncode == 0
