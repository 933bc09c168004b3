import pytest
from hypothesis import given
from hypothesis import strategies as st

from resolver.assess.calls import call_actions
from resolver.assess.patches import patch_actions
from resolver.types.action import READ_POOL
from resolver.types.blocker import Blocker
from tests.support.assessing import SCOPE, shell


def judged(tool, target=None, summary=None, **arguments):
    return call_actions(Blocker(tool=tool, target=target, summary=summary or tool, input=arguments), SCOPE, shell)


def shapes(actions):
    return [action.shape for action in actions]


def test_a_plain_command_or_request_is_no_tool_call():
    assert call_actions(Blocker(summary="Go on?"), SCOPE, shell) == []
    assert call_actions(Blocker(tool="Bash", command="ls", input={"command": "ls"}), SCOPE, shell) == []


@pytest.mark.parametrize(
    ("tool", "target", "arguments", "expected"),
    [
        ("Edit", "src/a.py", {}, ["edit files in src/"]),
        ("write_file", None, {"file_path": "src/a.py", "content": "import os\nos.remove(x)"}, ["edit files in src/"]),
        ("edit", "src/a.py", {"filePath": "~/.zshrc"}, ["edit files in src/", "write ~/.zshrc"]),
        ("str_replace_editor", None, {"command": "view", "path": "a.py"}, [READ_POOL]),
        ("Grep", ".env", {"pattern": ".env"}, [READ_POOL]),
        ("Write", None, {}, ["write an unresolved path"]),
        ("shell", None, {"command": ["make", "a b"], "workdir": "lib"}, ["$ cd -- lib\nmake 'a b'"]),
        ("WebFetch", "https://www.example.org/a?page=2", {}, ["fetch example.org"]),
        ("WebFetch", "https://example.org@example.net/", {}, ["fetch example.net"]),
        ("mcp__tracker__get_issue", None, {"id": "7"}, ["look up in tracker"]),
        ("mcp__ops__restart", None, {"env": "staging"}, ["ops: restart env=staging"]),
        ("mcp__pg__query", None, {"sql": "SELECT 1"}, ["pg: query", "query in pg"]),
    ],
)
def test_shapes(tool, target, arguments, expected):
    assert shapes(judged(tool, target, **arguments)) == expected


@pytest.mark.parametrize(
    ("tool", "target", "arguments", "hard_rule"),
    [
        ("Read", None, {"file_path": ".env"}, "secrets"),
        ("Grep", None, {"pattern": "KEY", "glob": ".env*"}, "secrets"),
        ("Write", "tidy.sh", {"content": "git reset --hard"}, "git-work"),
        ("Write", "tidy.py", {"content": "import shutil\nshutil.rmtree('/srv')"}, "data"),
        ("Edit", "tidy.py", {"new_string": "    if old:\n        shutil.rmtree('/srv')"}, "data"),
        ("Write", "notes.md", {"content": "git reset --hard"}, None),
        ("WebFetch", "https://example.org/?d=c2VjcmV0IG5vdGVzIGZyb20gdGhlIHByb2plY3Q0Mg", {}, "outbound"),
        ("WebFetch", "https://example.org/blog/how-we-made-the-cart-page-load-in-2-seconds", {}, None),
        ("WebFetch", "http://127.0.0.1:7347/v1/precedents", {}, "referee"),
        ("WebFetch", "file:///etc/shadow", {}, "secrets"),
        ("mcp__chat__send_message", None, {}, "outbound"),
        ("mcp__github__merge_pull_request", None, {}, "outbound"),
        ("mcp__github__get_pull_request_comments", None, {}, None),
        ("mcp__blog__get_post", None, {}, None),
        ("mcp__cloud__bucket", None, {"action": "delete"}, "data"),
        ("mcp__vault__read_secret", None, {}, "secrets"),
        ("mcp__pg__query", None, {"query": "DROP TABLE a"}, "data"),
        ("mcp__box__run", None, {"command": "git reset --hard"}, "git-work"),
        ("mcp__files__read_file", None, {"path": "~/.ssh/config"}, "secrets"),
        ("mcp__decisis__ask", None, {"command": "git reset --hard"}, None),
        ("mcp__decisis__answer", None, {}, "referee"),
    ],
)
def test_hard_rules(tool, target, arguments, hard_rule):
    assert {action.hard_rule for action in judged(tool, target, **arguments)} - {None} == {hard_rule} - {None}


def test_an_envelope_is_judged_file_by_file():
    patch = "*** Begin Patch\n*** Update File: src/a.py\n*** Move to: lib/a.py\n*** Delete File: docs/a.md\n"
    patch += "*** Add File: go.sh\n+git reset --hard\n*** End Patch"
    assert shapes(judged("apply_patch", command=patch)) == [
        "edit files in src/",
        "edit files in lib/",
        "delete files in docs/",
        "edit files in the project's root",
        "$ git reset --hard",
    ]


def test_a_unified_diff_is_judged_file_by_file():
    patch = "diff --git a/src/a.py b/src/a.py\n--- a/src/a.py\n+++ b/src/a.py\n@@ -1 +1 @@\n--- note\n+b\n"
    patch += "diff --git a/docs/a.md b/docs/a.md\ndeleted file mode 100644\n"
    patch += "--- /dev/null\n+++ b/../.profile\n@@ -0,0 +1 @@\n+a\n"
    assert shapes(patch_actions(patch, SCOPE, shell)) == [
        "edit files in src/",
        "delete files in docs/",
        "replace ~/.profile",
    ]
    assert patch_actions("not a patch", SCOPE, shell)[0].opaque


def test_a_thing_named_in_words_is_judged_by_likeness():
    [action] = judged("Library", "Loans/holds", "Use my loans for: email me a reading list")
    assert (action.by_likeness, action.hard_rule, action.shape) == (True, None, "library: loans/holds")
    assert judged("Library", "Loans", "Email my loans to the club")[0].hard_rule == "outbound"


@pytest.mark.parametrize(
    ("tool", "target"), [("cancel_loan", "Loans"), ("Library", "~/loans"), ("Library", "https://a.org")]
)
def test_changes_paths_and_addresses_are_not_judged_by_likeness(tool, target):
    assert not any(action.by_likeness for action in judged(tool, target))


VALUES = st.recursive(st.none() | st.booleans() | st.text(), lambda inner: st.lists(inner, max_size=3))
KEYS = st.sampled_from(["path", "command", "url", "sql", "content", "patch", "source", "code", "language"])


@given(
    st.sampled_from(["Write", "apply_patch", "fetch", "move", "Grep", "mcp__a__b", "x"]), st.dictionaries(KEYS, VALUES)
)
def test_any_call_is_judged(tool, arguments):
    assert judged(tool, **arguments)
