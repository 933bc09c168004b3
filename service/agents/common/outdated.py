"""How installed hooks differ from those that `connect` would write now, after an upgrade or a change of config."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from service.agents import connector_for
from service.agents.common.change import is_offered, wiring_for
from service.agents.common.connector import Connector, read_text
from service.base.errors import UserError
from service.base.home import Home


def differences(home: Home, agent: Connector, text: str | None) -> Iterator[str]:
    """A sentence for the events that have no hook, and one for each wrong time-out."""
    hooks = agent.installed(text)
    wanted = agent.events(wiring_for(home, guard=agent.has_guard(text), offer=is_offered(home, agent.name)))
    if missing := [event for event in wanted if all(hook.event != event for hook in hooks)]:
        yield f"There is no hook for {', '.join(missing)}."
    for hook in hooks:
        if hook.event in wanted and hook.seconds != wanted[hook.event]:
            found = "not set" if hook.seconds is None else f"{hook.seconds:g} s"
            yield f"The time-out of {hook.event} is {found}, and the config calls for {wanted[hook.event]} s."


def outdated_agents(home: Home) -> list[str]:
    """The names of the connected agents that need connecting again."""
    names = []
    for name, folder in home.every_connected_folder():
        with suppress(UserError):  # `doctor` names a file that cannot be read
            agent = connector_for(name).in_folder(Path(folder))
            text = read_text(agent.file)
            if agent.installed(text) and (agent.has_older_code(text) or any(differences(home, agent, text))):
                names.append(name)
    return list(dict.fromkeys(names))
