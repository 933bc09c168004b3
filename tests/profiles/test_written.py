import pytest

from profiles.written import applicable, read_rules


@pytest.fixture
def rules_of(tmp_path):
    def read(text):
        (tmp_path / "rules.md").write_text(text)
        return read_rules(tmp_path / "rules.md")

    return read


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("- One\n* Two\n  goes on\n1. Three\n", ("One", "Two goes on", "Three")),
        ("One line\nand the next.\n\n---\n\nAnother.", ("One line and the next.", "Another.")),
        ("# My rules\n- One\n## Never\n- Push\n- Deploy", ("One", "Never: Push", "Never: Deploy")),
        ("Never do these:\n\n- push\n- deploy\n\nTests.", ("Never do these: push", "Never do these: deploy", "Tests.")),
        ("- Installs are fine\n  - unless global\n- Two", ("Installs are fine (unless global)", "Two")),
        ("  - One\n  - Two\n    - mostly", ("One", "Two (mostly)")),
        ("<!-- - Example\n- more -->\n- Real\n<!-- open", ("Real",)),
        ("Skip this:\n```sh\n# all of it\nmake deploy\n```", ("Skip this: # all of it make deploy",)),
        ("## Never deploy on Fridays\n## Git\n- Rebase", ("Never deploy on Fridays", "Git: Rebase")),
        ("# Rules\n\n## Git\n\n-\n", ()),
        ("- Use PGPASSWORD=hunter2 locally", ("Use PGPASSWORD=[masked] locally",)),
    ],
)
def test_markdown_becomes_rules(rules_of, text, rules):
    assert rules_of(text) == rules


def test_a_missing_or_unreadable_file_has_no_rules(tmp_path):
    assert read_rules(tmp_path / "missing.md") == read_rules(tmp_path) == ()


def test_an_edit_counts_at_once(rules_of):
    assert rules_of("- Before") == ("Before",)
    assert rules_of("- Afterwards") == ("Afterwards",)


def test_a_few_rules_all_apply():
    assert applicable(("Tests are fine", "Never deploy"), "ls") == ("Tests are fine", "Never deploy")


def test_of_many_rules_the_relevant_fit_the_budget_in_their_order():
    rules = (*(f"Topic {number} is fine with me" for number in range(300)), "Deployments wait for me")
    chosen = applicable(rules, "npm run deploy", budget=100)
    assert chosen[-1] == "Deployments wait for me"
    assert sum(map(len, chosen)) <= 100
