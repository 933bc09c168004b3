from contextlib import ExitStack

import pytest

from tests.e2e.agents.scene import Scene
from tests.support.daemon import QUIET_CONFIG, Daemon
from tests.support.scripted_llm import ScriptedLLM


@pytest.fixture
def connected(tmp_path, home):
    """`connected(Codex, hold=1)` starts a daemon with those `[agents]` settings, and connects a new Codex to it."""
    with ExitStack() as stack:

        def connect(kind, *flags, **settings):
            client = stack.enter_context(kind(tmp_path, stack.enter_context(ScriptedLLM())))
            # The long hold keeps a slow machine from handing back before the test has answered.
            agents = "".join(f"{name} = {value!r}\n" for name, value in {"hold": 120, **settings}.items())
            daemon = Daemon(home, config=f"{QUIET_CONFIG}\n[agents]\n{agents}")
            daemon.env = {**client.env, "DECISIS_HOME": str(home)}
            stack.enter_context(daemon)
            stack.callback(daemon.kill)  # quicker than an orderly stop
            stack.callback(lambda: print(daemon.output))
            done = daemon.cli("connect", client.name, "--yes", *flags)
            assert done.returncode == 0, done.stdout + done.stderr
            return Scene(client, daemon)

        yield connect
