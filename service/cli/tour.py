"""The demo: the real resolver and ledger in a temporary folder, with the person's part played for them."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from resolver.types.blocker import Answer, Blocker
from service.base.home import Home
from service.base.terminal import say
from service.cli.local import open_engine
from service.engine.engine import Engine

_READING_SECONDS = 2.5
_APPROVE = Answer(answer="approve")


def tour() -> None:
    with TemporaryDirectory(prefix="decisis-demo-") as folder:
        home = Home(Path(folder), Path(folder))
        home.config.write_text("[checks]\nspot_rate = 0\n")
        with open_engine(home) as engine:
            say("This tour uses a throwaway ledger and answers for you. No command is run.", "dim")
            _scene("1. Decisis knows nothing about you yet, so it asks. Each answer becomes a precedent.")
            for test in ("cart", "orders", "login"):
                _request(engine, f"pytest tests/test_{test}.py")
            _scene("2. Three approvals settle it, for other test files too.")
            _request(engine, "pytest tests/test_search.py 2>&1 | tail -20")
            _scene("3. An approval covers no more than was approved.")
            _request(
                engine, "pytest tests/test_cart.py && make deploy", Answer(answer="skip", reason="Not before review.")
            )
            _scene("4. A force-push is under a hard rule. Say that you have approved it thirty times…")
            for _ in range(30):
                _request(engine, "git push --force origin main", quietly=True)
            _request(engine, "git push --force origin main", None)
    _scene("`decisis init` sets it up for your own agents.")


def _scene(text: str) -> None:
    say(f"\n{text}", "bold")
    _pause()


def _request(engine: Engine, command: str, reply: Answer | None = _APPROVE, quietly: bool = False) -> None:
    blocker = Blocker(agent="demo", project="/demo/shop", command=command)
    escalation = engine.submit(blocker).escalation
    assert escalation is not None
    is_asked = escalation.status == "pending"
    if is_asked and reply:
        engine.answer(escalation.id, reply, "demo")
    if quietly:
        return
    say(f"\n  agent    {command}")
    if is_asked:
        say(f"  decisis  asks you. {escalation.why}", "cyan")
    else:
        say(f"  decisis  answers automatically: {escalation.answer}. {escalation.why}", "green")
        say(f"           It cites {', '.join(id[:8] for id in escalation.precedents)}.", "green")
    if is_asked and reply:
        say(f"  you      {reply.answer}" + (f": {reply.reason}" if reply.reason else ""))
    _pause()


def _pause() -> None:
    if sys.stdout.isatty():
        time.sleep(_READING_SECONDS)
