"""Whether an agent's hooks are there, can run, and match the config."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from service.agents.common.change import as_connected, recorded_folder
from service.agents.common.connector import Connector, Installed, read_text
from service.agents.common.launcher import Launcher
from service.agents.common.outdated import differences
from service.base.errors import ConfigError
from service.base.home import Home
from service.install.setup.finding import CheckResult, Level

_PATIENCE = 20


def check_agent(home: Home, agent: Connector) -> Iterator[CheckResult]:
    agent = as_connected(home, agent)
    again = f"Run `decisis connect {agent.name}`."
    text = read_text(agent.file)
    if not (hooks := agent.installed(text)):
        if recorded_folder(home, agent) == agent.folder:
            yield CheckResult(
                agent.name, "fault", f"It was connected, but the hooks are gone from {agent.file}.", again
            )
        elif agent.is_present:
            yield CheckResult(agent.name, "note", "Found, but not connected.", again)
        else:
            yield CheckResult(agent.name, "ok", "Not found on this machine.")
        return
    faults = list(dict.fromkeys([*_command_faults(home, agent, hooks), *_event_faults(home, agent, text)]))
    remarks = list(agent.remarks(text))
    yield from (CheckResult(agent.name, "fault", fault, again) for fault in faults)
    if not faults and not any(remark.is_fault for remark in remarks):
        yield CheckResult(agent.name, "ok", f"Connected, in {agent.file}. {agent.reach}")
    for remark in remarks:
        level: Level = "fault" if remark.is_fault else "note"
        yield CheckResult(agent.name, level, remark.text, remark.mend)


def _command_faults(home: Home, agent: Connector, hooks: list[Installed]) -> Iterator[str]:
    starts = cache(_starts)
    for hook in hooks:
        if (launcher := Launcher.within(hook.words)) is None:
            yield "A hook's command cannot be made out."
            continue
        program, *script = (os.path.expandvars(Path(word).expanduser()) for word in launcher.program)
        if not shutil.which(program) or not all(map(os.path.isfile, script)):
            yield f"The hooks run {' '.join(launcher.program)}, which is gone."
        elif not starts(*_trial(agent, hook)):
            yield f"The hooks run {' '.join(launcher.program)}, which does not start when run as {agent.title} runs it."
        if launcher.home is None:
            if os.environ.get("DECISIS_HOME"):
                yield f"The hooks use the default home, not {home.data_folder}."
        elif Path(launcher.home).resolve() != home.data_folder.resolve():
            yield f"The hooks use the home {launcher.home}, not {home.data_folder}."


def _trial(agent: Connector, hook: Installed) -> list[str]:
    """Starts the hook as the agent would, but asks for its usage text.

    A normal reply would prove nothing, since the hook prints one even when it fails.
    """
    if hook.command is None:
        return [*hook.words[: hook.words.index("hook", 1)], "hook", "--help"]
    return agent.shell.invocation(hook.command.replace(f" hook {agent.name}", " hook --help"))


def _starts(*invocation: str) -> bool:
    try:
        ran = subprocess.run(invocation, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return ran.returncode == 0 and b"usage: decisis hook" in ran.stdout


def _event_faults(home: Home, agent: Connector, text: str | None) -> Iterator[str]:
    try:
        found = dict.fromkeys(differences(home, agent, text))
    except ConfigError:  # reported under its own link
        return
    if found:
        yield " ".join(["Its hooks are out of date, as after an upgrade or a change to the config.", *found])
    if recorded_folder(home, agent) is None:
        yield f"{home.connections} does not list it, so answers in its terminal may not be learned."
