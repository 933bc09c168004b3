"""Acme, a made-up agent: its hook event, and its place in settings.json."""

from typing import Any

from profiles.agents.common import Folder
from service.agents.common.adapter import Adapter, Event, Json, Outcome, PermissionRequest, Report
from service.agents.common.agent import Agent
from service.agents.common.connector import Wiring
from service.agents.common.hook_table import HookTable


class AcmeHooks(Adapter):
    """Reads Acme's hook payloads, and words the replies."""

    def read(self, report: Report) -> Event | None:
        payload = report.payload
        if payload["hook_event_name"] != "AskToRun":
            return None
        request = {"tool": "shell", "command": payload["command"]}
        return PermissionRequest(payload["session_id"], payload["call_id"], [request], has_dialog=False)

    def reply(self, report: Report, outcome: Outcome) -> Json:
        return {"run": outcome.answer == "approve", "message": outcome.message}


class AcmeConfig(HookTable):
    """Puts Decisis into Acme's config."""

    file_name = "settings.json"
    reach = "Decisis can approve and skip at its prompts."

    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        return {"AskToRun": wiring.patience}

    def handler(self, event: str, seconds: int, wiring: Wiring) -> dict[str, Any]:
        return {"command": wiring.launcher.for_sh(self.name, seconds), "timeout": seconds}


AGENT = Agent(
    name="acme",
    title="Acme",
    program="acme",
    folder=Folder("ACME_HOME", ".acme"),
    protected=("settings.json",),
    resume="acme --resume",
    adapter=AcmeHooks,
    connector=AcmeConfig,
)
