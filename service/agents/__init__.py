"""One adapter per agent's hooks. To add an agent, write an `Adapter` and list it here."""

from service.agents.claude_code import ClaudeCode
from service.agents.codex import Codex
from service.agents.common.adapter import Adapter
from service.agents.copilot import Copilot
from service.agents.guards import Cursor, Gemini, Hermes
from service.agents.opencode import OpenCode

ADAPTERS: dict[str, Adapter] = {
    adapter.name: adapter for adapter in (ClaudeCode(), Codex(), OpenCode(), Copilot(), Gemini(), Cursor(), Hermes())
}
