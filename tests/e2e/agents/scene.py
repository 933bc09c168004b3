"""A real client, connected to a real daemon, and the person between them."""

from dataclasses import dataclass

import pytest

from tests.support.agent_clients import Client
from tests.support.daemon import Daemon
from tests.support.processes import eventually
from tests.support.scripted_llm import Turn

REASON = "Not on a Friday, use the staging copy"
_OPTIONS = [{"label": "SQLite", "description": "a file"}, {"label": "Postgres", "description": "a server"}]
QUESTIONS = {"questions": [{"question": "Which database?", "header": "DB", "multiSelect": False, "options": _OPTIONS}]}


def each(*clients: type[Client]):
    return pytest.mark.parametrize("kind", clients, ids=lambda client: client.name)


@dataclass
class Scene:
    client: Client
    daemon: Daemon

    def escalations(self, **query: str) -> list[dict]:
        """The newest comes first."""
        return self.daemon.owner.get("/v1/escalations", params=query).raise_for_status().json()["items"]

    def asked(self) -> dict:
        """Waits for the one blocker that needs the person."""
        [escalation] = eventually(lambda: self.escalations(status="pending"), "Decisis to ask")
        return escalation

    def answer(self, answer: str, **more: object) -> dict:
        escalation = self.asked()
        self.daemon.answer(escalation["id"], answer, **more)
        return escalation

    def raised(self, command: str) -> None:
        eventually(lambda: any(one["blocker"]["command"] == command for one in self.escalations()), "the blocker")

    def learned(self, command: str) -> dict:
        def precedents() -> list[dict]:
            return [precedent for precedent in self.daemon.precedents() if precedent["command"] == command]

        [precedent] = eventually(precedents, f"a precedent for `{command}`")
        return precedent

    def told(self, turn: Turn) -> str:
        """Waits for what the model hears about its call, and for the turn to end."""
        eventually(lambda: turn.result, "the model to hear the result")
        if self.client.terminal:
            self.client.finish(turn)
        return turn.result

    def made(self, name: str = "made") -> bool:
        return (self.client.project / name).exists()

    def unmake(self, name: str = "made") -> None:
        """Fails unless the command ran."""
        (self.client.project / name).unlink()
