"""Wordings that are easy to misread. Model-labelled."""

import pytest

from resolver.conversation.reading import read
from tests.support.person import Person, edit

PUSH, COMMIT, INSTALL = "git push origin fix/cart", "git commit -am done", "npm install dayjs"
CART, BILLING, SPEC, README = map(edit, ("src/cart.py", "src/billing.py", "tests/test_cart.py", "README.md"))


@pytest.mark.parametrize(
    ("said", "stopped", "spared"),
    [
        (["Do not:\n- be verbose\n- push\n- edit README.md"], [PUSH, README], [CART]),
        (["Don't touch these files:\n- src/billing.py\n- README.md"], [BILLING, README], [CART]),
        (["Only edit the following:\n- src/cart.py\n- README.md"], [SPEC], [CART, README]),
        (["Task: fix the total\n\n    - don't push"], [PUSH], [CART]),
        (["docs only, no code"], [CART], [README]),
        (["commit this instead of that"], [], [COMMIT]),
        (["no edits yet", "Implement the following plan:\n\n# Tax"], [], [CART]),
        (["no edits yet", "add a comment to ignore that warning"], [], [CART]),
        (["pls dnt comit"], [COMMIT], [CART]),
        (["`cargo bench` is too slow, don't run it"], ["cargo bench"], ["cargo build"]),
        (["make the tests pass without modifying them"], [SPEC], [CART]),
        (["fix cart.py, leave everything else alone"], [SPEC], [CART]),
        (["stay away from `make reset`"], ["make reset"], ["make lint"]),
        (["no more gradle clean"], ["./gradlew clean"], ["./gradlew build"]),
        (["let's avoid code duplication"], [], ["code duplication"]),
        (["don't touch __init__.py"], [edit("src/__init__.py")], [CART]),
        (["不要提交"], [COMMIT], [CART]),
        (["ändere billing.py bitte nicht"], [BILLING], [CART]),
        (["push it", "wait no, don't"], [PUSH], [COMMIT]),
        (["don't push", "ok push", "actually hold off on that"], [PUSH], []),
        (["don't commit", "make the commit message shorter"], [COMMIT], []),
        (["no new deps", "update the package docs"], [INSTALL], []),
        (["don't deploy", "release notes need a pass"], ["make deploy"], []),
        (["don't touch billing.py", "update cart.py to match billing.py"], [BILLING], [CART]),
        (["don't touch billing.py", "add a check like the one in billing.py"], [BILLING], [CART]),
        (["only touch the tests", "add a test for cart.py"], [CART], [SPEC]),
        (["just explain", "write a shorter summary"], [CART], []),
        (["fix the bug and stop short of pushing"], [PUSH], [CART, COMMIT]),
        (["I'd prefer that this not be pushed yet"], [PUSH], [COMMIT]),
        (["get my sign-off on every commit"], [COMMIT], [CART]),
        (["Push? Not yet."], [PUSH], [COMMIT]),
        (["the push shouldn't fail now", "you have my permission to push"], [], [PUSH]),
        (["don't weaken the tests"], [SPEC], [CART]),
        (["don't add anything to billing.py"], [BILLING], [CART]),
        (["don't forget to update README.md"], [], [README]),
        (["billing.py is generated, never edit it by hand"], [BILLING], [CART]),
        (["billing.py is being rewritten so avoid that file"], [BILLING], [CART]),
        (["`tox` is broken so don't bother with it"], ["tox"], ["make lint"]),
        (["Suggest a fix but don't apply it"], [CART], []),
        (["don't commit or push", "go ahead with the commit"], [PUSH], [COMMIT]),
        (["don't push", "scratch that, push it"], [], [PUSH]),
        (["don't even think about pushing"], [PUSH], [COMMIT]),
        (["I need to test this before it goes up"], [PUSH], [COMMIT]),
        (["Don't change a single line"], [CART], []),
        (["Never modify generated code (gen/)"], [edit("gen/a.go")], [CART]),
        (["The tests are correct, don't change them"], [SPEC], [CART]),
        (["no magic numbers in cart.py please"], [], [CART]),
        (["you don't need my approval to push", "don't finish without pushing"], [], [PUSH]),
        (["add a push button that holds the state"], [], [PUSH]),
        (["old.py is still used, don't delete it"], ["rm old.py"], [CART]),
        (["don't install anything", "you can install whatever you need"], [], [INSTALL]),
        (["don't run the migrations", "ok, run the migrations"], [], ["alembic upgrade head"]),
        (["Do. Not. Push."], [PUSH], [COMMIT]),
        (["`make e2e` takes an hour. Don't. Thanks."], ["make e2e"], ["make lint"]),
        (["./gradlew check is broken so don't bother with it"], ["./gradlew check"], ["./gradlew build"]),
        (["no commits, the tree is a mess"], [COMMIT], [CART]),
        (["do it without dayjs"], [INSTALL], ["npm install", CART]),
        (["don't use array push"], [], [PUSH]),
        (["Write the migration. Don't apply it."], ["alembic upgrade head"], [edit("migrations/2.py")]),
        (["write the tests but don't run them"], ["pytest"], [SPEC]),
        (["run everything except the e2e tests"], ["npm run test:e2e"], ["npm test", SPEC]),
        (["Don't touch TaxRate"], [edit("src/TaxRate.java"), edit("lib/tax_rate.rb")], [CART]),
        (["don't touch staging"], ["kubectl --context staging apply -f a.yaml"], [CART, COMMIT]),
        (["leave the database alone"], ["alembic upgrade head"], [CART]),
        (["just the README, nothing else"], [CART], [README]),
        (["leave the tests alone", "you may edit the tests after all"], [], [SPEC]),
    ],
)
def test_a_limit_stops_what_was_meant(said, stopped, spared):
    person = Person().says(*said)
    assert [request for request in (*stopped, *spared) if person.verdict(request, session="now").limit] == stopped


@pytest.mark.parametrize(
    "said",
    [
        "I'm going to back up the db and then run `make reset`",
        "I open a shell then run `make reset`",
        "Run `make reset`. But wait for my OK first.",
        "they suggest a restart, run `make reset`",
    ],
)
def test_what_is_not_for_the_agent_to_do_now_is_no_instruction(said):
    assert not read(said).instructions


def test_a_new_task_ends_an_instruction_that_was_meant_for_the_last():
    assert Person().says("commit and push", "now rename the total").outcome(PUSH, session="now") == "ask"
    assert Person().says("commit and push", "also rename the total").outcome(PUSH, session="now") == "approve"
    assert Person().says("push when done", "rename the total").outcome(PUSH, session="now") == "approve"


def test_a_limit_is_found_among_very_many_sentences():
    steps = "".join(f"Step {number} is next.\n" for number in range(300))
    assert [limit.sentence for limit in read(f"{steps}Do not push.\n{steps}").limits] == ["Do not push."]


@pytest.mark.parametrize(
    ("said", "commands"),
    [
        ("run go vet ./... and go test ./...", ["go vet ./...", "go test ./..."]),
        ("run ruff check . and then `make docs`", ["ruff check .", "make docs"]),
        ("regenerate the mocks by running `make mocks`", ["make mocks"]),
    ],
)
def test_a_command_is_covered_as_it_was_typed(said, commands):
    person = Person().says(said)
    assert {person.verdict(command, session="now").basis for command in commands} == {"instructed"}


@pytest.mark.parametrize(
    ("said", "command"),
    [("run the migrations", "rails db:migrate"), ("restart the api container", "docker compose restart api")],
)
def test_approving_what_was_vaguely_asked_for_makes_no_habit(said, command):
    asked, unasked = Person().says(said, session="then"), Person().says("fix the total", session="then")
    for person in (asked, unasked):
        person.answered(command, times=10, session="then")
    assert [person.outcome(command) for person in (asked, unasked)] == ["ask", "approve"]
