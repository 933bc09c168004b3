from random import Random

from tests.support.person import Person

THINGS = ["Address", "Birthday", "Contacts", "Calendar", "Photos", "Receipts", "Bookmarks", "Playlists", "Notes"]


def call(tool, thing, label):
    return {"tool": tool, "target": thing, "category": label, "summary": f"Use {thing} with {tool}"}


def test_odds_follow_what_drives_this_person():
    person = Person()
    for thing in THINGS[:-1]:
        person.answered(call("Jukebox", thing, "Leisure"))
        person.answered(call("Bank", thing, "Money"), "skip")
    assert person.verdict(call("Jukebox", "Notes", "Leisure")).odds.approve > 0.85
    assert person.verdict(call("Bank", "Notes", "Money")).odds.approve < 0.2


def test_one_request_however_often_approved_covers_no_other():
    person = Person()
    person.answered(call("Jukebox", "Playlists", "Leisure"), times=30)
    assert person.outcome(call("Jukebox", "Playlists", "Leisure")) == "approve"
    assert person.outcome(call("Jukebox", "Contacts", "Leisure")) == "ask"


def test_the_error_promise_holds_for_people_who_are_partly_random():
    chance, automatic, wrong = Random(0), 0, 0
    for _ in range(12):
        person = Person()
        leanings = {tool: chance.choice([0.05, 0.5, 0.8, 0.97, 0.97]) for tool in ("Jukebox", "Bank", "Atlas", "Diary")}
        requests = [(tool, thing) for tool in leanings for thing in THINGS] * 2
        for tool, thing in chance.sample(requests, len(requests)):
            answer = "approve" if chance.random() < leanings[tool] else "skip"
            if given := person.faces(call(tool, thing, tool), answer).automatic:
                automatic, wrong = automatic + 1, wrong + (given.answer != answer)
    assert automatic > 100
    assert wrong / automatic <= 0.1
