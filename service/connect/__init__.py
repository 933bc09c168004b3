"""Putting Decisis's hooks into each agent's config, and taking them out again."""

from service.agents.common.connector import Connector
from service.base.errors import UserError
from service.connect.claude_code import ClaudeCode
from service.connect.codex import Codex
from service.connect.copilot import Copilot
from service.connect.cursor import Cursor
from service.connect.gemini import Gemini
from service.connect.hermes import Hermes
from service.connect.opencode import OpenCode

CONNECTORS: tuple[type[Connector], ...] = (ClaudeCode, Codex, OpenCode, Copilot, Gemini, Cursor, Hermes)


def connector_for(name: str) -> Connector:
    for kind in CONNECTORS:
        if name.lower() in (kind.name, kind.program):
            return kind()
    raise UserError(f"There is no agent {name!r}. Choose from {', '.join(kind.name for kind in CONNECTORS)}.")
