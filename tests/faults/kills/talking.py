"""Kills while agents and the person talk to the daemon. Each scenario lives through some rounds in one home."""

import json
import time
from functools import partial
from itertools import count

from tests.faults.kills.forked import Forked, Operation, require, until
from tests.faults.kills.homes import ALWAYS, ASKED, SETTLED, check_answers, left_in, taught
from tests.faults.support import sql
from tests.support.hooks import claude
from tests.support.phone import Ntfy
from tests.support.processes import PATIENCE

BLOCKER = Operation("a blocker", "service.engine.engine.Engine.submit")
ANSWER = Operation("an answer", "service.engine.engine.Engine.answer")
SAID = Operation("a limit in `said`", "service.engine.engine.Engine.submit")
PROMPT = Operation("a limit from the prompt's hook", "service.daemon.listener.Listener.hear")
PHONE = Operation("a phone's answer", "service.daemon.remote._DaemonInbox.answer")

_ROUNDS = 20
_LABELS = {"approve": "Approve", "skip": "Skip", "takeover": "Take over"}
_LIMITS = {ALWAYS: "Don't push.", SETTLED: "Do not commit anything."}


def answers(home, run):
    """Three agents post at once, and the person answers what they are asked."""
    taught(home)
    posted, given, acknowledged, numbers = {}, {}, {}, count()

    def work():
        for number in numbers:
            resolution = daemon.post(ASKED if number % 4 else ALWAYS, agent="a", session=f"s{number}")
            posted[id := resolution["id"]] = resolution["status"]
            if resolution["status"] == "pending":
                given[id] = [*_LABELS][number % 3]
                acknowledged[id] = daemon.call("POST", f"/v1/blockers/{id}/answer", {"answer": given[id]})["answer"]

    with Forked(home, run) as daemon:
        daemon.start()
        for operation in run.rounds(_ROUNDS):
            daemon.kill_during(operation, after=run.random.randrange(5), work=[work] * 3)
            with left_in(home) as ledger:
                check_answers(ledger, given, acknowledged)
                statuses = dict(sql(ledger, "SELECT id, status FROM escalations"))
            for id, status in posted.items():
                require(statuses.get(id) in (status, "answered"), "an acknowledged blocker is lost")
            daemon.start()
            waiting = {id for id, status in statuses.items() if status == "pending"}
            require({one["id"] for one in daemon.pending()} == waiting, "the restart changed what waits")
        check_answers(home / "ledger.db", given, acknowledged)
    run.checked.update({"acknowledged blockers": len(posted), "acknowledged answers": len(acknowledged)})


def limits(home, run):
    """Each limit comes in a new session. After the restart, that session asks for what the limit covers."""
    taught(home)
    acknowledged, numbers = [], count()

    def work(operation):
        for number in numbers:
            command, session = [*_LIMITS][number % 2], f"s{number}"
            if operation is SAID:
                daemon.post(command, agent="claude-code", session=session, said=_LIMITS[command])
            else:
                hook = daemon.hook(session, {"hook_event_name": "UserPromptSubmit", "prompt": _LIMITS[command]})
                if hook.communicate(timeout=PATIENCE)[1]:
                    daemon.call("GET", "/healthz")  # ends the work, unless the daemon was only slow
                    continue
            acknowledged.append((session, command))

    def check(sessions):
        for session, command in sessions:
            resolution = daemon.post(command, agent="claude-code", session=session)
            require(resolution["answer"] is None, f"`{command}` was approved against an acknowledged limit")
        # Otherwise the limits would prove nothing.
        for command, basis in ((ALWAYS, "standing"), (SETTLED, "settled")):
            resolution = daemon.post(command, agent="claude-code", session=f"s{next(numbers)}")
            assert (resolution["answer"], resolution["basis"]) == ("approve", basis), resolution

    with Forked(home, run) as daemon:
        daemon.start()
        for operation in run.rounds(_ROUNDS):
            before = len(acknowledged)
            daemon.kill_during(operation, after=run.random.randrange(1, 3), work=[partial(work, operation)])
            daemon.start()
            check(acknowledged[before:])
        check(acknowledged[:2])  # these have been through every kill
    run.checked["acknowledged limits"] += len(acknowledged)


def phone(home, run):
    """The requests are all alike, and one is never answered. Each round first sends old messages again."""
    taught(home)
    with Ntfy(home.with_name("ntfy")) as ntfy, Forked(home, run) as daemon:
        person = _Person(ntfy.pair(home, approves_hard_rules=True), daemon, run.random)
        daemon.start()
        daemon.call("PUT", "/v1/away", {"on": True})
        unanswered, *held = [person.ask(by_hook=True) for _ in range(5)]
        # By then they have heard that they are held, and will outlast a restart. A later hook is mostly cut off
        # before it hears that. The checks hold either way.
        time.sleep(0.3)
        for operation in run.rounds(_ROUNDS // 2):
            asked = [held.pop() if held else person.ask(by_hook=True), person.ask(by_hook=False)]
            run.random.shuffle(asked)
            run.checked["replayed or stale messages"] += person.repeat_old_messages()
            daemon.kill_during(operation, after=run.random.randrange(2), work=[partial(person.answer, asked)])
            with left_in(home) as ledger:
                check_answers(ledger, person.given, person.acknowledged())
            daemon.start()
            until(lambda: person.given.keys() <= person.acknowledged().keys(), "each answer to be taken and confirmed")
        require(unanswered.name in {one["id"] for one in daemon.pending()}, "an unanswered request no longer waits")
        for shown in (unanswered, *held):
            daemon.call("DELETE", f"/v1/blockers/{shown.name}")
        check_answers(home / "ledger.db", person.given, person.given)
        for id, hook in person.hooks.items():
            reply = json.loads(hook.communicate(timeout=PATIENCE)[0])
            is_approval = "allow" in json.dumps(reply)
            require(not is_approval or person.given.get(id) == "approve", "a hook printed an approval unbidden")
            run.checked.update({"waiting hooks": 1, "answers that reached one": bool(reply)})
        run.checked["acknowledged answers"] += len(person.acknowledged())


class _Person:
    """Their agents' requests, and what they do on the phone."""

    def __init__(self, phone, daemon, random):
        self._phone, self._daemon, self._random = phone, daemon, random
        self.given, self.hooks, self._shown = {}, {}, {}

    def ask(self, *, by_hook):
        """A new request, as the phone shows it."""
        session = f"s{len(self._shown)}"
        if by_hook:
            hook = self._daemon.hook(session, claude(ASKED))
        else:
            self._daemon.post(ASKED, agent="a", session=session)
        [new] = until(lambda: [one for one in self._phone.screen() if self._is_new(one)], "the request")
        self._shown[new.name] = new
        if by_hook:
            self.hooks[new.name] = hook
        return new

    def _is_new(self, shown):
        return shown.buttons and shown.name not in self._shown

    def answer(self, requests):
        for shown in requests:
            way = self._random.choice([*_LABELS, "words"])
            self.given[shown.name] = "skip" if way == "words" else way
            if way == "words":
                self._phone.reply(shown, "not today")
            else:
                self._phone.press(shown, _LABELS[way])

    def repeat_old_messages(self):
        """Approves requests that are closed: a replay if that was their answer, and otherwise a stale button."""
        closed = [self._shown[id] for id in [*self.given][-2:]]
        for shown in closed:
            self._phone.press(shown, "Approve")
        for shown in closed[-1:]:
            self._phone.reply(shown, "yes")
        return len(closed) + len(closed[-1:])

    def acknowledged(self):
        """The answers that the phone was told of."""
        told = (one for one in self._phone.events() if one.get("message", "").startswith("Answered"))
        return {one["sequence_id"]: self.given.get(one["sequence_id"]) for one in told}
