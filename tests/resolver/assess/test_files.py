import os
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resolver.assess.files import file_action, move_actions
from resolver.assess.path_classes import TABLES
from resolver.assess.places import locate
from resolver.types.action import READ_POOL
from resolver.types.facts import NoFacts
from tests.support.assessing import SCOPE


class Links(NoFacts):
    def real_path(self, path):
        return os.path.realpath(path)


def judged(verb, path, scope=SCOPE, **options):
    return file_action(verb, path, scope, "", **options)


@pytest.mark.parametrize("row", TABLES["class"], ids=lambda row: row["id"])
def test_each_class_holds_its_examples(row):
    def class_of(path):
        guard = locate(path, SCOPE).guard
        return guard and guard.id

    assert [path for path in row["matches"] if class_of(path) != row["id"]] == []
    assert [path for path in row["spares"] if class_of(path)] == []


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("src/cart.py", "project"),
        ("app/routes/$id.tsx", "project"),
        ("*.json", "project"),
        ("src/build/plan.py", "project"),
        ("build/../src", "project"),
        ("packages/web/dist", "output"),
        ("src/__pycache__", "output"),
        ("../shop-two/a.py", "home"),
        ("$HOME/notes", "home"),
        ("/private/tmp/a", "temporary"),
        ("/tmp/../etc/hosts", "system"),
        ("/dev/nvme0n1", "device"),
        ("/dev/null", "stream"),
        (".e*", "secret"),
        ("~/.s?h/*", "secret"),
        ("~root/.ssh/config", "secret"),
        ("file:///home/sam/.aws/config", "secret"),
        ("$SOMEWHERE/.env", "secret"),
        (r"C:\Users\Sam\.SSH.\id", "secret"),
        ("/srv/referee/config.toml", "referee"),
        ("deploy@box:/srv/app", "remote"),
        ("s3://bucket/key", "remote"),
        ("$OUT/file", "unresolved"),
    ],
)
def test_kinds(path, kind):
    assert locate(path, SCOPE).kind == kind


@pytest.mark.parametrize(
    ("verb", "path", "hard_rule"),
    [
        ("delete", ".", "data"),
        ("delete", "./*", "data"),
        ("delete", "../other", "data"),
        ("delete", "/tmp", "data"),
        ("delete", None, "data"),
        ("delete", ".git", "git-work"),
        ("delete", ".claude", "referee"),
        ("write", "/dev/sda", "data"),
        ("write", ".decisis.toml", "referee"),
        ("read", ".env", "secrets"),
        ("read", "~/.local/share/decisis/ledger.db", "referee"),
        ("read", ".claude/settings.json", None),
        ("delete", "build", None),
        ("delete", "/tmp/scratch", None),
        ("delete", "src", None),
        ("delete", ".git/index.lock", None),
    ],
)
def test_hard_rules(verb, path, hard_rule):
    assert judged(verb, path, recursive=True).hard_rule == hard_rule


def test_only_reads_inside_the_project_pool():
    assert judged("read", "docs/a.md").shape == READ_POOL
    for path in ("../other/a.md", "/etc/hosts", "/tmp/a", None):
        assert judged("read", path).shape != READ_POOL
    assert judged("read", "a.md", replace(SCOPE, remote="box")).shape != READ_POOL
    assert judged("read", "a.md", replace(SCOPE, cwd=None)).opaque


def test_edits_are_shaped_by_folder_on_any_machine():
    windows = replace(SCOPE, project=r"C:\Code\Shop", cwd=r"C:\Code\Shop", home=r"C:\Users\sam")
    assert judged("write", "src/a.py").shape == judged("write", r"c:\code\shop\src\b.py", windows).shape
    assert judged("write", "src/a.py").shape != judged("write", "tests/a.py").shape
    assert judged("write", ".gitlab-ci.yml").shape != judged("write", "README.md").shape


def test_deleting_output_grants_nothing_for_sources():
    assert len({judged("delete", path, recursive=True).shape for path in ("build", "src", "docs")}) == 3


def test_a_project_under_tmp_is_not_temporary():
    scope = replace(SCOPE, project="/tmp/work/shop", cwd="/tmp/work/shop")
    assert locate("src", scope).kind == "project"
    assert judged("delete", "..", scope).hard_rule == "data"
    assert judged("delete", "/tmp/other-*", scope).hard_rule is None


def test_the_home_folder_is_not_a_project():
    assert locate("Documents", replace(SCOPE, project="/home/sam", cwd="/home/sam")).kind == "home"


def test_symlinks_are_followed(tmp_path):
    project = tmp_path / "shop"
    project.mkdir()
    (project / "notes").symlink_to(tmp_path / ".ssh" / "key")
    (project / "build").symlink_to("/usr/share")
    (tmp_path / "alias").symlink_to(project)
    scope = replace(SCOPE, project=str(tmp_path / "alias"), cwd=str(tmp_path / "alias"), facts=Links())
    assert locate("notes", scope).kind == "secret"
    assert judged("delete", "build/doc", scope).hard_rule == "data"
    assert locate("src/a.py", scope).relative == "src/a.py"


def test_a_move_deletes_only_when_it_leaves_the_project():
    assert [action.category for action in move_actions("a.py", "src/a.py", SCOPE, "")] == ["edit", "edit"]
    assert move_actions("a.py", "/tmp/a.py", SCOPE, "")[0].category == "delete"


@given(st.text("./~*[]\\:$Cc-é\0"), st.sampled_from(["read", "write", "delete"]))
def test_any_path_is_judged(path, verb):
    assert judged(verb, path).shape
