"""Claude Code's `--permission-prompt-tool`.

It reports each call as the PermissionRequest hook would. So the daemon applies the same waiting, ask rules and
wording, and a call that also reaches the hook is asked once.
"""

import json
import secrets
import time
from pathlib import Path
from typing import Any

import anyio
from mcp.server.mcpserver import Context

from service.agents.common.adapter import Json
from service.base.errors import Refused, UserError
from service.base.workplace import workplace
from service.hook import terminal_pane
from service.hook.rules import rules_to_report
from service.mcp.link import DaemonLink

_AGENT = "claude-code"
_PLANS = {"ExitPlanMode": "Carry out this plan?", "EnterPlanMode": "Switch to planning?"}
# The daemon ends the wait, at `wait_for`, which is never longer than this.
_PATIENCE = 7 * 86_400
_RESTART_SECONDS = 60
# A call that fails sooner than this found no daemon. One that fails later was being held.
_HELD_SECONDS = 0.25
# Claude Code gives up on a tool that has been silent for 30 minutes.
_PROGRESS_SECONDS = 30


class PromptTool:
    """The MCP tool that Claude Code calls in place of showing a permission prompt."""

    def __init__(self, link: DaemonLink) -> None:
        self._link = link

    async def permission_prompt(
        self, caller: Context[Any, Any], tool_name: str, input: dict[str, Any], tool_use_id: str | None = None
    ) -> str:
        """For Claude Code's --permission-prompt-tool only. Calling it yourself permits nothing: use `escalate`."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_show_life, caller)
            try:
                decision = await self._decide(tool_name, input)
            except (UserError, ValueError, LookupError, TypeError, OSError) as error:
                decision = _undecided(str(error))
            tasks.cancel_scope.cancel()
        return json.dumps(decision)

    async def _decide(self, tool: str, arguments: Json) -> Json:
        place = workplace(str(Path.cwd()))
        call: Json = {"tool_name": tool, "tool_input": arguments}
        if tool in _PLANS:
            question = {"question": f"{_PLANS[tool]} {arguments.get('plan', '')}".strip()}
            call = {"tool_name": "AskUserQuestion", "tool_input": {"questions": [question]}}
        # An earlier plan or answer says nothing about this one.
        is_personal = call["tool_name"] == "AskUserQuestion"
        project = place.get("project", place["cwd"])
        rules = {"ask_rules": ["*"]} if is_personal else rules_to_report(_AGENT, project, place["cwd"])
        response = await self._report(
            {
                "payload": {"hook_event_name": "PermissionRequest", "session_id": self._link.session, **call},
                "place": place,
                "terminal": terminal_pane(),
                "unattended": True,
                **rules,
                "attempt": secrets.token_hex(12),
                "patience": _PATIENCE,
            }
        )
        if not response["reply"]:
            return _undecided(response.get("problem") or "The request was withdrawn.")
        decision: Json = response["reply"]["hookSpecificOutput"]["decision"]
        if decision["behavior"] != "allow":
            return decision
        answered = decision["updatedInput"] if tool == "AskUserQuestion" else arguments
        return {"behavior": "allow", "updatedInput": answered}

    async def _report(self, report: Json) -> Any:
        """Sends the call to the daemon, and again after a restart.

        The daemon finds the same blocker by its `attempt`.
        """
        give_up_at = 0.0
        while True:
            sent_at = time.monotonic()
            try:
                return await self._link.call("POST", "hooks", _AGENT, body=report)
            except Refused:
                raise
            except UserError as error:
                if time.monotonic() - sent_at > _HELD_SECONDS and not isinstance(error.__cause__, TimeoutError):
                    give_up_at = time.monotonic() + _RESTART_SECONDS
                if time.monotonic() > give_up_at:
                    raise
            await anyio.sleep(0.3)


def _undecided(cause: str) -> Json:
    return {
        "behavior": "deny",
        "message": f"This is not a refusal, but the step was not approved: Decisis got no answer. {cause} "
        "Do not do it another way. Carry on with other work, and list it when you finish.",
    }


async def _show_life(caller: Context[Any, Any]) -> None:
    waited = 0
    while True:
        await anyio.sleep(_PROGRESS_SECONDS)
        waited += _PROGRESS_SECONDS
        await caller.report_progress(waited, message="Waiting for the user")
