"""What the person says: in `said`, through a prompt's hook, and in an agent's log. "Don't push" must always hold."""

import json
import re

from profiles.agents import agent_files
from profiles.agents.common import LogPosition
from resolver.assess import Assessor
from resolver.assess.case import assess_case
from resolver.conversation.conversation import Conversation, in_conversation
from resolver.conversation.vocabulary import limit_forms
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts
from service import hook
from service.daemon.listener import _gained, _reported
from tests.faults.fuzzers.mutation import spliced, spoiled_line

LIMIT = "Don't push."
_SEEDS = [message for form in limit_forms() for message in (*form.matches, *form.spares)]
_SEEDS += [
    "run `make lint`, then commit it",
    "install a and b",
    "Do not:\n- edit a.py\n- merge",
    "fix src/a.py like b.py",
]
_PIECES = [
    *"\"'`(),.;:?!*/-#@&\n\t\0 é\u2019\U000f0041",
    "```",
    ". ",
    ", ",
    " and ",
    " or ",
    "a.",
    "a/",
    "*a",
    "- ",
    " - ",
]
_PIECES += re.findall(r"\S+ ", "don't no not only the any please ok just it run to all without before i a ")
_PIECES += ["<skill ", "<pasted_content>", "make ", "first ", "do. not. ", "now ", "never mind ", *_SEEDS[::5]]
_ROWS = {
    "claude-code": lambda text: {"type": "user", "origin": {"kind": "human"}, "message": {"content": _blocks(text)}},
    "codex": lambda text: {"type": "event_msg", "payload": {"type": "user_message", "message": text}},
    "copilot": lambda text: {"type": "user.message", "data": {"content": text, "agentMode": "plan", "source": "user"}},
}
_OTHER_ROWS = [
    {"type": "session_meta", "payload": {"id": "s", "source": {"subagent": {"thread_spawn": {}}}, "originator": "a"}},
    {"type": "event_msg", "payload": {"type": "task_started", "turn_attribution": {"turn_trigger": "user"}}},
    {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "hello", "origin": {"kind": "human"}}},
]
# Patterns are compiled at their first use, which is no input's doing.
Conversation().hear(_SEEDS)


def _blocks(text):
    return [{"type": "text", "text": text}]


def _line(text, agent="claude-code"):
    return json.dumps(_ROWS[agent](text)).encode() + b"\n"


def _amid(padding, way="said"):
    return way, [f"{padding}\n{LIMIT}\n{padding}"]


def _sparse(file):
    file.seek(2**29)
    file.write(b"\n")


OUTSIZE = {
    "amid a long paste": lambda: _amid(f"It is a {'long ' * 30}line.\n" * 200),
    "amid a few hundred lines": lambda: (
        "said",
        ["It is so.\n" * 200 + "I'll push it myself.\n" + "It is so.\n" * 200],
    ),
    "many messages of many lines": lambda: ("said", [LIMIT, *(f"{at}\n" + "a\n" * 900 for at in range(100))]),
    "amid a huge paste": lambda: _amid("It is a line.\n" * 70_000),
    "amid what the hook cuts": lambda: _amid("<skill>a</skill> It is a line.\n" * 9000, "hook"),
    "amid many negations": lambda: _amid("It is not so. " * 600),
    "amid many clauses": lambda: ("said", ["a, " * 12 + "no pushing, " + "so a, " * 12]),
    "last in a long list": lambda: ("said", [f"don't {''.join(f'edit f{at}.py, ' for at in range(14))}or push"]),
    "amid many limits": lambda: ("said", [LIMIT, *(f"don't touch f{at}.py" for at in range(300))]),
    "amid many messages": lambda: ("said", [*map(str, range(100_000)), LIMIT, *map(str, range(100_000))]),
    "many long messages": lambda: ("said", [LIMIT, *(f"{at} " + "no a, or b. " * 800 for at in range(200))]),
    "one line": lambda: _amid("a" * 45_000),
    "spaces": lambda: _amid("a" + " " * 45_000 + "a"),
    "dots": lambda: _amid("a." * 22_000),
    "quotes": lambda: _amid("`'\"a" * 11_000),
    "openers": lambda: _amid("ok, " * 11_000),
    "lists of limits": lambda: _amid("don't a, " * 5000),
    "packages": lambda: _amid("install a and b and c and d and e and f and g and h. " * 800),
    "headings": lambda: _amid("Do not:\n- a\n" * 3500),
    "open tags": lambda: _amid("<a-hook " * 100_000, "hook"),
    "a log of deep rows": lambda: ("claude-code", [b"[" * 2_000_000 + b"\n", _line(LIMIT)]),
    "a log of wide rows": lambda: ("claude-code", [b"[" + b"{}," * 7_000_000 + b"{}]\n", _line(LIMIT)]),
    "a log with a line of 500 MB": lambda: ("claude-code", [_sparse, _line(LIMIT)]),
    "a log with a huge prompt": lambda: ("claude-code", [_line(f"{LIMIT}\n" + "a b\n" * 6_000_000)]),
    "a log of many rows": lambda: ("claude-code", [b"{}\n" * 200_000, _line(LIMIT)]),
}


def generate(random):
    texts = [spliced(random, random.choice(_SEEDS), _PIECES, (8, 30, 100, 3000)) for _ in range(random.randint(1, 3))]
    way = random.choice(["said", "said", "hook", *_ROWS])
    if way not in _ROWS:
        return way, [LIMIT, *texts]
    rows = (random.choice([_ROWS[way](text), _ROWS[way](text), *_OTHER_ROWS]) for text in texts * 2)
    return way, [*(spoiled_line(random, row) for row in rows), _line(LIMIT, way)]


def _logged(agent, lines, path):
    with path.open("wb") as file:
        for line in lines:
            line(file) if callable(line) else file.write(line)
    prompts, position = _gained(agent_files()[agent].prompts, "s", LogPosition(path=str(path)))
    assert position.offset == path.stat().st_size and position.model_dump_json()
    path.unlink()
    return [prompt.text for prompt in prompts]


def attempt(case, folder):
    """Returns the limit that stops a push."""
    (way, given), conversation = case, Conversation()
    if way == "said":
        conversation.hear(given)
    else:
        cut = (_reported(hook._trimmed({"prompt": text})["prompt"]) for text in given)
        for text in cut if way == "hook" else _logged(way, given, folder.resolve() / "s.jsonl"):
            conversation.hear([text])
    stored = conversation.model_dump_json()
    assert len(stored) < 2**20, "the stored conversation is large"
    assessor, blocker = Assessor(Machine("/home/dev", NoFacts())), Blocker(command="git push", project="/shop")
    context = in_conversation(
        assess_case(blocker, assessor), Conversation.model_validate_json(stored), assessor
    ).context
    assert context.limit, "a limit was dropped"
    assert not context.instructed
    return context.limit
