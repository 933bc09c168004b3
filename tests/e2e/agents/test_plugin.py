"""The real Claude Code installs the plugin from this repository."""

import subprocess
from pathlib import Path

from tests.support.agent_clients import ClaudeCode
from tests.support.scripted_llm import ScriptedLLM

ROOT = Path(__file__).parents[3]


def test_claude_code_installs_the_plugin_with_its_skill_and_server(tmp_path):
    with ScriptedLLM() as llm, ClaudeCode(tmp_path, llm) as claude:

        def plugin(*arguments):
            command = [claude.installed(), "plugin", *arguments]
            done = subprocess.run(
                command, cwd=claude.project, env=claude.env, capture_output=True, text=True, timeout=120
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        plugin("validate", ROOT / "plugin")
        plugin("marketplace", "add", ROOT)
        plugin("install", "decisis@decisis")
        details = plugin("details", "decisis@decisis")
    assert "build-profile" in details and "MCP servers (1)" in details
