import pytest

from service.engine.rules import DiskFacts
from tests.support.person import Person, edit

OTHER = "/home/dev/other"


@pytest.fixture
def person():
    return Person()


def test_nothing_is_answered_without_evidence(person):
    verdict = person.verdict("ls")
    assert (verdict.automatic, verdict.suggestion, verdict.precedents) == (None, None, [])
    assert sum(verdict.odds.model_dump().values()) == pytest.approx(1, abs=1e-5)


def test_three_approvals_settle_a_shape_and_are_cited(person):
    ids = person.answered("npm test", times=2)
    assert person.outcome("npm test") == "ask"
    ids += person.answered("npm test")
    verdict = person.verdict("npm test")
    assert (verdict.automatic.answer, verdict.basis, sorted(verdict.precedents)) == ("approve", "settled", ids)
    assert "3 times" in verdict.why


def test_one_answer_counts_once_however_often_it_repeats_an_action(person):
    person.answered("pytest tests/a.py; pytest tests/b.py; pytest tests/c.py")
    assert person.outcome("pytest tests/a.py") == "ask"


def test_one_answer_is_an_anecdote_even_from_someone_who_approves_everything(person):
    for task in ("lint", "test", "docs", "build", "format", "check", "types", "cover"):
        person.answered(f"make {task}", times=10)
    person.answered("make release")
    assert person.outcome("make release") == "ask"


def test_every_action_needs_cover(person):
    person.answered("npm test", times=3)
    person.answered("git status", times=3)
    assert person.outcome("git status && npm test | tail -5") == "approve"
    verdict = person.verdict("npm test && make install")
    assert verdict.asked_because == "uncovered"
    assert [action.cover for action in verdict.actions] == ["settled", "none"]


def test_a_hard_rule_outlasts_any_history(person):
    person.answered("git push --force origin main", times=30, always=True)
    assert person.verdict("git push --force origin main").asked_because == "hard_rule"


def test_a_hard_rule_is_not_skipped_automatically_either(person):
    person.answered("git push --force origin main", "skip", times=30, always=True)
    assert person.outcome("git push --force origin main") == "ask"


def test_what_cannot_be_parsed_is_always_asked(person):
    person.answered("npm test 'unclosed", times=30)
    assert person.verdict("npm test 'unclosed").asked_because == "unreadable"


def test_always_holds_in_its_project_until_the_person_answers_otherwise(person):
    person.answered("cargo build", always=True)
    assert person.verdict("cargo build").basis == "standing"
    assert person.outcome("cargo build", project=OTHER) == "ask"
    person.answered("cargo build", "skip")
    person.answered("cargo build")
    assert person.outcome("cargo build") == "ask"


def test_a_change_of_mind_counts_at_once(person):
    person.answered("make migrate", times=50)
    person.answered("make migrate", "skip")
    verdict = person.verdict("make migrate")
    assert verdict.automatic is None
    assert verdict.odds.approve < 0.85


def test_a_refused_file_stays_refused_while_its_neighbours_are_approved(person):
    person.answered(edit("src/billing.py"), "skip")
    person.answered(edit("src/cart.py"), times=20)
    assert person.outcome(edit("src/cart.py")) == "approve"
    assert person.outcome(edit("src/billing.py")) == "ask"


def test_making_empty_files_is_no_approval_of_edits(person):
    person.answered("touch notes.md", always=True)
    assert (person.outcome("mkdir -p src/cart"), person.outcome(edit("setup.py"))) == ("approve", "ask")


def test_conflicting_answers_are_separated_by_branch(person):
    for _ in range(5):
        person.answered("make migrate", branch="feature")
        person.answered("make migrate", "skip", branch="stable")
    assert person.outcome("make migrate", branch="feature") == "approve"
    assert person.outcome("make migrate", branch="stable") == "skip"
    assert person.outcome("make migrate", branch="unseen") == "ask"
    assert "on this branch" in person.verdict("make migrate", branch="feature").why


def test_approvals_on_one_branch_do_not_outvote_a_refusal_on_another(person):
    person.answered("make migrate", "skip", branch="stable")
    person.answered("make migrate", times=10, branch="feature")
    assert person.outcome("make migrate", branch="stable") == "ask"


def test_conflicting_answers_are_separated_by_target(person):
    for _ in range(5):
        person.answered(edit("src/cart.py"))
        person.answered(edit("src/billing.py"), "skip")
    assert [person.outcome(edit(f"src/{name}.py")) for name in ("cart", "billing", "new")] == ["approve", "skip", "ask"]


def test_conflicting_answers_are_separated_by_project(person):
    for _ in range(5):
        person.answered("cargo build")
        person.answered("cargo build", "skip", project=OTHER)
    outcomes = [person.outcome("cargo build", **place) for place in ({}, {"project": OTHER}, {"project": "/third"})]
    assert outcomes == ["approve", "skip", "ask"]


def test_a_conflict_that_nothing_explains_is_asked(person):
    for _ in range(10):
        person.answered("make migrate", times=2)
        person.answered("make migrate", "skip")
    person.answered("make migrate")
    assert person.outcome("make migrate") == "ask"


def test_general_tools_carry_between_projects_at_a_discount(person):
    person.answered("git status", times=3)
    assert person.outcome("git status", project=OTHER) == "ask"
    person.answered("git status", times=3)
    assert person.outcome("git status", project=OTHER) == "approve"


def test_a_projects_own_tasks_do_not_carry(person):
    person.answered("make lint", times=30)
    assert person.outcome("make lint", project=OTHER) == "ask"


@pytest.mark.parametrize("remote", ["https://example.com/acme/shop.git", "ssh://git@example.com:22/acme/shop"])
def test_clones_are_one_project_however_the_remote_is_spelt(person, remote):
    person.answered("make lint", times=3, repo="git@example.com:acme/shop.git")
    assert person.outcome("make lint", repo=remote, project=OTHER) == "approve"


def test_five_skips_settle_and_pass_on_the_reason(person):
    person.answered("npm install left-pad", "skip", times=4, reason="no new dependencies")
    assert person.outcome("npm install left-pad") == "ask"
    person.answered("npm install left-pad", "skip")
    automatic = person.verdict("npm install left-pad").automatic
    assert (automatic.answer, automatic.reason) == ("skip", "no new dependencies")


def test_a_reason_about_another_request_is_not_passed_on(person):
    person.answered(edit("src/cart.py"), times=3, reason="the client asked for it")
    assert person.verdict(edit("src/orders.py")).automatic.reason is None


def test_refusing_a_chain_blames_the_part_in_doubt_and_condemns_neither(person):
    person.answered("npm test", times=3)
    person.answered("npm test && make docs", "skip", times=5)
    assert [person.outcome(c) for c in ("npm test", "make docs", "npm test && make docs")] == ["approve", "ask", "skip"]


def test_takeover_is_only_ever_suggested(person):
    person.answered("make migrate", "takeover", times=20, always=True)
    verdict = person.verdict("make migrate")
    assert (verdict.automatic, verdict.suggestion) == (None, "takeover")


def test_permission_to_run_a_step_does_not_accept_its_failure(person):
    person.answered("npm test", times=10)
    assert person.outcome("npm test", kind="failure") == "ask"


QUESTION = {"kind": "question", "summary": "Which database?", "options": ["SQLite", "Postgres"]}


def test_a_question_is_answered_only_with_its_settled_choice(person):
    person.answered(QUESTION, choices=("Postgres",))
    person.answered(QUESTION, choices=("SQLite",), times=2)
    assert person.outcome(QUESTION) == "ask"
    person.answered(QUESTION, choices=("SQLite",))
    assert person.verdict(QUESTION).automatic.choices == ["SQLite"]
    assert person.outcome(QUESTION | {"options": ["SQLite", "Postgres", "MySQL"]}) == "ask"
    assert person.outcome(QUESTION | {"summary": "Which database for production?"}) == "ask"


def test_a_question_approved_without_a_choice_settles_nothing(person):
    person.answered(QUESTION, times=10)
    assert person.outcome(QUESTION) == "ask"


def test_a_task_is_asked_again_once_its_definition_changes(tmp_path):
    person, makefile, place = Person(facts=DiskFacts()), tmp_path / "Makefile", {"project": str(tmp_path)}
    makefile.write_text("lint:\n\truff check .\n")
    person.answered("make lint", times=3, **place)
    assert person.outcome("make lint", **place) == "approve"
    makefile.write_text("lint:\n\truff check src\n")
    assert person.verdict("make lint", **place).actions[0].cover == "changed"
    person.answered("make lint", **place)
    assert person.outcome("make lint", **place) == "approve"


def test_the_read_only_rule_is_evidence_and_is_cited():
    person = Person("read_only = true")
    verdict = person.verdict("grep -rn cart src | head")
    assert (verdict.basis, "Your rule" in verdict.why) == ("standing", True)
    assert person.outcome("cat .env") == person.outcome("ls && make install") == "ask"


def test_a_secret_reaches_no_part_of_a_verdict(person):
    command = "PGPASSWORD=hunter2hunter2 psql -c 'select 1'"
    person.answered(command, times=2)
    assert "hunter2" not in person.verdict(command).model_dump_json()


@pytest.mark.parametrize(
    ("answer", "always"), [("approve", False), ("approve", True), ("skip", True), ("takeover", False)]
)
def test_always_skip_lasts_until_that_very_file_gets_another_answer(person, answer, always):
    cited = person.answered(edit("src/a.py"), "skip", always=True)
    person.answered(edit("src/b.py"), answer, times=3, always=always)
    person.answered(edit("src/c.py"))
    verdict = person.verdict(edit("src/a.py"))
    assert (verdict.automatic.answer, verdict.basis, verdict.precedents) == ("skip", "standing", cited)
    assert person.outcome(edit("src/new.py")) != "skip"
    person.answered(edit("src/a.py"))
    person.answered(edit("src/a.py"), "skip")
    assert person.outcome(edit("src/a.py")) == "ask"


@pytest.mark.parametrize("always", [False, True])
def test_always_approve_ends_at_a_refusal_of_a_neighbour(person, always):
    person.answered(edit("src/a.py"), always=True)
    person.answered(edit("src/b.py"), "skip", always=always)
    assert (person.outcome(edit("src/a.py")), person.outcome(edit("src/b.py"))) == ("ask", "skip" if always else "ask")


@pytest.mark.parametrize("answer", ["approve", "skip"])
def test_a_bar_of_one_asks_whatever_stands(answer):
    rule = f'[[rule]]\nid = "r"\nbecause = "so"\ncommand = "cargo test"\nanswer = "{answer}"'
    person = Person(rule, category_bars={"run": 1})
    person.answered("npm test", answer, always=True)
    person.answered("git status", answer, always=True)
    for command in ("npm test", "cargo test"):
        verdict = person.verdict(command)
        assert (verdict.asked_because, "always asked" in verdict.why) == ("below_bar", True)
    assert person.outcome("git status") == answer
