import pytest

from tests.support.cli import row


@pytest.fixture
def statuses(cli, history):
    def replay(*rows, flags=()):
        return [line["status"] for line in cli("replay", history(*rows), "--rows", "--model", "off", *flags).lines]

    return replay


def test_an_answer_is_learned_only_if_the_person_was_asked(statuses):
    assert statuses(row(), row(), row(), row(answer="skip"), row()) == ["pending"] * 3 + ["auto"] * 2


def test_known_rows_are_history_and_probes_teach_nothing(statuses):
    assert statuses(*[row(known=True)] * 3, row(answer=None)) == ["known"] * 3 + ["auto"]
    assert statuses(*[row(answer=None)] * 5) == ["pending"] * 5


def test_each_person_has_a_ledger_of_their_own(statuses):
    assert statuses(*[row(person="a", known=True)] * 3, row(person="b"), row(person="a"))[3:] == ["pending", "auto"]


def test_a_group_is_resolved_before_any_of_it_is_learned(statuses):
    assert statuses(*[row(group="g")] * 5, row()) == ["pending"] * 5 + ["auto"]


def test_a_retracted_row_is_no_evidence(statuses):
    known = [row(id=id, known=True) for id in "abc"]
    assert statuses(*known, row(id="a", known=True, retracted=True), row())[-1] == "pending"


def test_the_bar_can_be_set(statuses):
    assert statuses(*[row()] * 5, flags=["--bar", "0.999"]) == ["pending"] * 5


def test_spot_checks_follow_the_seed_and_spare_probes_and_unattended_agents(statuses, home):
    home.mkdir()
    (home / "config.toml").write_text("[checks]\nspot_rate = 0.5")
    rows = [row(known=True)] * 3 + [row()] * 30
    assert statuses(*rows) == statuses(*rows) != statuses(*rows, flags=["--seed", "1"])
    assert "pending" not in statuses(*rows[:3], *[row(answer=None), row(unattended=True)] * 15)


def test_replay_leaves_the_real_ledger_alone(statuses, home):
    statuses(row(), row())
    assert not home.exists()


def test_continue_starts_from_a_copy_of_the_own_ledger(statuses, cli, history):
    cli("import", history(*[row(id=id) for id in "abc"]))
    before, other = cli("export").out, row(command="make docs")
    assert statuses(row(), other, flags=["--continue"]) == ["auto", "pending"]
    assert statuses(row(id="a", known=True, retracted=True), row(), flags=["--continue"])[-1] == "pending"
    assert (statuses(row()), cli("export").out) == (["pending"], before)
    assert "needs a FILE" in cli("replay", "--continue").err
