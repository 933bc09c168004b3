"""The script that `--install-completion` writes, in a real bash."""

import os
import subprocess
import sysconfig
from pathlib import Path

from tests.support.processes import bare_environment, require

LINES = {
    "rest": "restore",
    "service ins": "install",
    "connect co": "codex copilot",
    "disconnect cla": "claude-code",
    "init --agent gem": "gemini",
}
SCRIPT = """
decisis --install-completion >/dev/null
source ~/.bashrc
read -r _ _ _ _ completer _ < <(complete -p decisis)
for line; do
    COMP_WORDS=(decisis $line)
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    $completer decisis
    echo "${COMPREPLY[@]}"
done
"""


def test_commands_and_agents_complete():
    require("bash")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = bare_environment(HOME=Path.home(), PATH=path)
    done = subprocess.run(["bash", "-c", SCRIPT, "bash", *LINES], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == list(LINES.values()), done.stderr
