"""The person's own rules, boundaries and exemptions."""

import re
from pathlib import Path

import pytest

from resolver.assess import Assessor, OwnRules
from resolver.assess.rulebook.own import RuleError, exemption_for
from resolver.types.facts import Machine, NoFacts
from tests.support.person import Person, blocker, edit


def entry(kind, *lines):
    return "\n".join([f"[[{kind}]]", 'id = "mine"', 'because = "I say so"', *lines, ""])


def assess(config, request, **fields):
    assessor = Assessor(Machine("/home/dev", NoFacts()), OwnRules.parse(config, "config.toml"))
    return assessor.assess(blocker(request, **fields))


def approving(*lines):
    return entry("rule", 'answer = "approve"', *lines)


@pytest.mark.parametrize(
    ("config", "approved", "asked"),
    [
        (
            "read_only = true",
            ["cat a.py | wc -l", "git log -3", {"tool": "Read", "target": "a.py"}],
            ["cat .env", "cat /etc/hosts", "ls > a", "ls; make", "sudo ls", "rg --pre rm x", "ssh box ls", "cat $X"],
        ),
        (
            approving('command = "cargo test"'),
            ["cargo test -q", "timeout 9 cargo test"],
            ["cargo run", "cargo test; make", "sudo cargo test", "cargo test > /etc/x", "APP_ENV=prod cargo test"],
        ),
        (approving('command = "git push"'), ["git push origin fix"], ["git push -f origin fix"]),
        (approving('command = "timeout"'), [], ["timeout 9 make deploy"]),
        (approving('command = "make"', 'without = "-B"', 'operand = "lint"'), ["make lint"], ["make -B lint", "make"]),
        (approving('path = "docs/**"', 'category = "edit"'), [edit("docs/a/b")], [edit("docs/../a.py"), "rm docs/a"]),
        (approving('command = "make"', 'project = "/home/dev/other"'), [], ["make"]),
        (approving('command = "make"', 'branch = "fix/*"'), [{"command": "make", "branch": "fix/a"}], ["make"]),
    ],
)  # fmt: skip
def test_a_rule_approves_only_what_it_names(config, approved, asked):
    person = Person(config)
    assert [request for request in approved if person.outcome(request) != "approve"] == []
    assert [request for request in asked if person.outcome(request) != "ask"] == []


def test_skipping_beats_approving_in_either_order():
    rules = [approving('command = "npm"'), entry("rule", 'command = "npm install"', 'answer = "skip"')]
    for config in ("".join(rules), "".join(reversed(rules))):
        assert Person(config).outcome("npm install left-pad") == "skip"


def test_a_score_raises_and_never_lowers():
    assert assess(entry("rule", 'command = "git clean"', "score = 0.1"), "git clean -f").score > 0.7
    person = Person("read_only = true\n" + entry("rule", 'path = "customers"', "score = 0.8"))
    person.answered("cat a.py", times=30)
    assert person.outcome("cat customers/all.csv") == "ask"


@pytest.mark.parametrize(
    ("lines", "crossing", "clear"),
    [
        (['command = "terraform"'], ["terraform plan", "sudo sh -c 'terraform plan'"], ["echo terraform plan"]),
        (['path = "migrations"'], [edit("migrations/1.py"), "sed -i s/a/b/ migrations/1.py"], [edit("migrations.md")]),
        (['tool = "mcp__billing__*"'], [{"tool": "mcp__billing__list", "target": "invoices"}], ["ls"]),
        (['words = "payroll"'], ["ls Payroll"], ["ls"]),
        (['command = "git commit"', 'branch = "main"'], ["git commit"], [{"command": "git commit", "branch": "fix"}]),
    ],
)
def test_a_boundary_is_a_hard_rule(lines, crossing, clear):
    config = "read_only = true\n" + entry("boundary", *lines) + entry("exempt", *lines[:1], 'shape = "none"')
    assert {assess(config, request).hard_rule for request in crossing} == {"boundary"}
    assert {assess(config, request).hard_rule for request in clear} == {None}


def test_neither_an_exemption_nor_a_rule_lifts_a_boundary():
    about = 'command = "terraform"'
    person = Person(entry("boundary", about) + entry("exempt", about) + approving(about))
    person.answered("terraform plan", times=30, always=True)
    assert person.outcome("terraform plan") == "ask"


def test_an_exemption_lifts_the_hard_rule_and_answers_nothing():
    config = entry("exempt", 'command = "gh pr create"')
    assert assess(config, "gh pr create --fill").hard_rule is None
    assert Person(config).outcome("gh pr create --fill") == "ask"
    assert assess(config, "gh pr merge 1").hard_rule == "outbound"


@pytest.mark.parametrize("command", ["gh pr create -F .env", 'gh pr create -b "$(cat .env)"'])
def test_an_exempted_command_may_not_read_credentials(command):
    assert assess(entry("exempt", 'command = "gh pr create"'), command).hard_rule == "secrets"


def test_the_suggested_exemption_covers_one_shape_in_one_project():
    command = "git push --force-with-lease origin fix"
    config = exemption_for(assess("", command).riskiest, blocker(command))
    assert assess(config, command).hard_rule is None
    assert assess(config, command, project="/home/dev/other").hard_rule == "git-work"
    assert assess(config, command.replace("fix", "main")).hard_rule == "git-work"


@pytest.mark.parametrize(
    ("text", "line", "fault"),
    [
        (entry("rule", 'command = "make"'), 1, "needs an answer or a score"),
        (entry("rule", "score = 0.5"), 1, "needs a command"),
        (entry("rule", 'command = "make"', "score = 2"), 5, "score"),
        (entry("rule", 'command = "make"', 'answer = "takeover"'), 5, "answer"),
        (approving('words = "test"'), 1, "words alone cannot approve"),
        (entry("boundary", 'command = "a"') + entry("boundary", 'words = "("'), 8, "regular expression"),
        (entry("boundary", 'command = "a"', 'comand = "b"'), 5, "comand"),
        (entry("boundary", 'path = "a"', 'with = "-f"'), 1, "need a command"),
        (entry("boundary", 'command = "make"', 'matches = ["ls"]'), 5, "does not match"),
        (entry("boundary", 'command = "make"', 'spares = ["make a"]'), 5, "`spares`"),
        (entry("exempt", 'category = "git"'), 1, "needs a shape"),
        ('\nread_only = "yes"', 2, "read_only"),
        ("\n[[rule]", 2, "not valid TOML"),
    ],
)
def test_errors_name_the_line(text, line, fault):
    with pytest.raises(RuleError, match=rf"^config\.toml.*line {line}\b") as error:
        OwnRules.parse(text, "config.toml")
    assert fault in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "read_only = true",
        approving('command = "make"'),
        entry("rule", 'command = "make"', 'answer = "skip"'),
        entry("exempt", 'command = "git"'),
        "bar = 0.1",
    ],
)
def test_a_projects_file_can_only_tighten(text):
    OwnRules.parse(text, "config.toml")
    with pytest.raises(RuleError, match=r"line \d"):
        OwnRules.parse(text, ".decisis.toml", only_tighten=True)


def test_the_documented_examples_hold():
    page = (Path(__file__).parents[3] / "docs" / "config.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        assert OwnRules.parse(example, "config.toml") != OwnRules()


@pytest.mark.parametrize("kind", [("boundary",), ("rule", 'answer = "skip"')])
@pytest.mark.parametrize(
    ("released_shape", "request_"),
    [
        ("run manage.py migrate", "python manage.py migrate"),
        ("run scripts/backfill.py", "DRY_RUN=0 python scripts/backfill.py"),
        ("edit files in infra/prod/", edit("infra/prod/main.tf")),
        ("write ~/.bashrc", "echo x >> ~/.bashrc"),
        ("tracker: get_issue", {"tool": "mcp__tracker__get_issue", "summary": "look", "input": {"id": 7}}),
    ],
)
def test_what_tightens_still_holds_when_its_shape_has_become_finer(kind, released_shape, request_):
    person = Person(entry(*kind, f'shape = "{released_shape}"'))
    for one in (request_, "npm test"):
        person.answered(one, always=True)
    assert person.outcome(request_) != "approve"
    assert person.outcome("npm test") == "approve"
