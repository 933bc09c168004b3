"""An edit to the person's rules reassesses only what it can touch, and ends where assessing everything would."""

import json
import shutil
from contextlib import closing
from itertools import islice
from random import Random

import pytest

from ledger.history import ReplayRow
from resolver.assess import OwnRules
from resolver.assess.rulebook.book import built_in
from resolver.types.blocker import Blocker
from service.base.home import Home
from service.engine.engine import CacheStale, Engine
from tests.benchmarks.workload import answered, history
from tests.faults.support import sql
from tests.support.precedents import merge, weigh

# Requests whose text does not show what a rule matches in them.
INDIRECT = [
    {"command": command}
    for command in (
        "c'ar'go bu\\ild",
        "A=car; ${A}go build",
        "$'\\x63argo' build",
        "sudo /usr/bin/git -C app push origin main",
        "bash -c 'cd src && echo hi > notes.md'",
        "pip3 install left",
        "rm -rf build",
        "echo " + "long " * 150 + "&& cargo build",
        "echo PRODUCT\u0130ON",
        "curl https://example.com/items/12",
    )
] + [{"tool": "Write", "target": "notes.md"}, {"tool": "PowerShell", "command": "ri -Recurse build"}]
CONDITIONS = [
    *({"command": one} for one in ("cargo build", "git push|commit", "pip install", "ech*", "cd", "git ** origin")),
    *({"line": one} for one in ("git push *", "cargo b*", ["npm *", "!npm test *"], "*go build")),
    *({"shape": one} for one in ("git push", "cargo build", "edit files in the project's root", "write notes.md")),
    *({"path": one} for one in ("docs", "src/**", "[mn]otes.md", "*.md")),
    *({"changes": one} for one in ("build/deep/kept.txt", "/src/app/**", "**/*.py")),
    *({"words": one} for one in ("production", r"\bdrop\s+table|force", "pu?sh", "carg(o|x)", r"fixx\.*|tests?")),
    *({"category": one} for one in ("install", "read", "failure")),
    *({"tool": one} for one in ("Web*", "*_lookup")),
    {"reads": "src/**"},
    {"command": "git", "words": "force"},
]
KINDS = [("boundary", {}), ("exempt", {}), *(("rule", {"score": score}) for score in (0.3, 0.8))]
KINDS += [("rule", {"answer": "skip"}), ("rule", {"answer": "approve"})]


def entry(kind, id="mine", **fields):
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in {"id": id, "because": "matters", **fields}.items()]
    return f"[[{kind}]]\n{''.join(lines)}"


def any_entry(random):
    while True:
        (kind, says), about = random.choice(KINDS), random.choice(CONDITIONS)
        loosens = kind == "exempt" or says.get("answer") == "approve"
        if not (loosens and about.keys() <= {"words", "category"}):
            return entry(kind, f"e{random.randrange(1000)}", **about, **says)


def edit(engine, text):
    engine.home.config.write_text(text)
    assert not engine.read_config(is_whole=True).fault
    engine.refresh()


def opened(folder):
    return closing(Engine(Home(folder, folder)))


def learned(engine):
    shapes = engine.resolver.index.records.shapes
    return {(project, shape): one.entries for project, records in shapes.items() for shape, one in records.items()}


def decided(engine, blocker):
    evidence = engine.gather(blocker)
    result = engine.resolver.gate.check(evidence, None)
    return None if result.reason else evidence.supported, evidence


@pytest.fixture
def engine(home):
    with opened(home) as engine:
        merge(engine, history(400))
        engine.refresh_blocking()
        engine.resolver.index.text_search.refresh()
        engine.rebuilds_in_background = True
        yield engine


@pytest.mark.parametrize("seed", range(2))
def test_edits_in_any_order_decide_as_a_full_rebuild_does(tmp_path, seed):
    random, folder, entries = Random(seed), tmp_path / "edited", []
    indirect = [{**one, "project": "/src/app"} for one in INDIRECT]
    probes = [Blocker(**one) for one in indirect + [fields for fields, _ in islice(answered(seed), 40)]]
    with opened(folder) as engine:
        merge(engine, history(300, seed) + [ReplayRow(**one, answer="approve") for one in indirect * 3])
        engine.refresh_blocking()
        engine.rebuilds_in_background = True
        for turn in range(2):
            for _ in range(3):
                entries = random.sample(entries, len(entries)) if random.random() < 0.2 else entries
                entries = [one for one in entries if random.random() < 0.8] + [any_entry(random), any_entry(random)]
                edit(engine, "".join(entries))
                if random.random() < 0.5 and (rebuild := engine.next_rebuild()):
                    rebuild.run()
            early = {}
            for place, probe in enumerate(probes):
                try:
                    early[place] = decided(engine, probe)[0]
                except CacheStale:
                    continue
            copies = [shutil.copytree(folder, tmp_path / f"{name}{turn}") for name in ("restarted", "rebuilt")]
            sql(copies[1] / "ledger.db", "UPDATE precedents SET rules = 'unknown'")
            with opened(copies[0]) as restarted, opened(copies[1]) as rebuilt:
                for one in (engine, restarted, rebuilt):
                    one.refresh_blocking()
                assert learned(engine) == learned(restarted) == learned(rebuilt)
                for place, probe in enumerate(probes):
                    (ours, evidence), (right, full) = decided(engine, probe), decided(rebuilt, probe)
                    assert (ours, early.get(place, right), evidence.covers) == (right, right, full.covers)


def test_whatever_an_entry_changes_is_outdated_by_it(home):
    examples = [one for rule in built_in().rules for one in rule.matches]
    requests = [*INDIRECT, *({"command": one} for one in Random(0).sample(examples, 40))]
    blockers = [Blocker(**one, project="/src/app") for one in requests]
    blockers += [Blocker(**fields) for fields, _ in islice(answered("entries"), 80)]
    with opened(home) as engine:
        before = [engine.rules.blind_case_of(one).features for one in blockers]
        for about in CONDITIONS:
            rules = engine.rules_under(OwnRules.parse(entry("rule", **about, score=1.0), "test"))
            is_outdated = rules.rule_set.outdates(engine.rules.rule_set)
            spared = [(one, old) for one, old in zip(blockers, before, strict=True) if not is_outdated(old)]
            assert [one for one, old in spared if rules.blind_case_of(one).features != old] == [], about


def test_rules_that_only_answer_hold_nothing_up(engine):
    skip, approve = entry("rule", command="npm test", answer="skip"), entry("rule", "b", line="zig *", answer="approve")
    edit(engine, f"read_only = true\n{skip}{approve}")
    assert [weigh(engine, one).supported for one in ("npm test", "zig build", "ls")] == ["skip", "approve", "approve"]


def test_a_boundary_and_a_skip_hold_at_once_while_only_what_they_touch_is_assessed(engine):
    edit(engine, entry("boundary", command="npm test") + entry("rule", command="make", answer="skip"))
    engine.next_rebuild().run()
    assert 20 < engine.outdated_precedents < 80
    for _ in ("before it is assessed again", "before it is learned again"):
        assert weigh(engine, "npm test").case.assessment.hard_rule == "boundary"
        assert weigh(engine, "make docs").supported == "skip"
        with pytest.raises(CacheStale):
            weigh(engine, "cargo build")
        while engine.outdated_precedents:
            engine.next_rebuild().run()


@pytest.mark.parametrize(
    ("damage", "is_spared"), [("value", True), ("'['", False), ("replace(value, 'p', 'q')", False)]
)
def test_a_restart_knows_what_was_edited_unless_the_note_is_damaged(engine, damage, is_spared):
    edit(engine, entry("boundary", command="npm test"))
    engine.refresh_blocking()
    sql(engine.home.ledger, f"UPDATE notes SET value = {damage} WHERE name LIKE 'rules %'")
    engine.home.config.write_text(entry("boundary", command="npm test") + entry("boundary", "b", command="zig"))
    with closing(Engine(engine.home)) as restarted:
        restarted.refresh()
        assert (restarted.outdated_precedents == 0) == is_spared


def test_no_word_of_a_script_is_kept_for_this(home, tmp_path):
    (tmp_path / "run.sh").write_text("echo swordfish\n")
    with opened(home) as engine:
        assert "swordfish" not in engine.assess(Blocker(command="sh run.sh", project=str(tmp_path))).features.to_json()
