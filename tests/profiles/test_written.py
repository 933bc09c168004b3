import pytest

from profiles.store import Store


@pytest.fixture
def rules_of(tmp_path):
    def read(text):
        (tmp_path / "rules.md").write_text(text)
        return tuple(claim.do for claim in Store(tmp_path / "rules.md").load().values())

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
