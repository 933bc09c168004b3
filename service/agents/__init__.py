"""The agents that Decisis can connect to: one file each, which exports `AGENT` and is found by itself.

An agent's file is imported only when it is needed, so that `--help` and `status` stay quick.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from profiles.agents import names_in
from service.base.errors import UserError

if TYPE_CHECKING:
    from service.agents.common.adapter import Adapter
    from service.agents.common.agent import Agent
    from service.agents.common.connector import Connector


@cache
def agent_names() -> tuple[str, ...]:
    return tuple(names_in(__path__))


def agent_named(name: str) -> "Agent":
    """`name` is one of `agent_names()`."""
    agent: Agent = import_module(f"{__name__}.{name.replace('-', '_')}").AGENT
    return agent


def all_agents() -> list["Agent"]:
    return [agent_named(name) for name in agent_names()]


@cache
def adapters() -> dict[str, "Adapter"]:
    """By the agent's name."""
    return {agent.name: agent.adapter(agent.name, agent.folder) for agent in all_agents()}


def connectors() -> list["Connector"]:
    """One for each agent, in the folder that this process's variables give it."""
    return [agent.connector(agent) for agent in all_agents()]


def connector_for(name: str) -> "Connector":
    """By the name of the agent or of its program, as the person typed it."""
    for agent in all_agents():
        if name.lower() in (agent.name, agent.program):
            return agent.connector(agent)
    raise UserError(f"There is no agent {name!r}. Choose from {', '.join(agent_names())}.")
