"""An agent's tool call as a blocker's fields. Hooks and logs share it, so that both give the same shapes."""

import hashlib
import json
import re
from typing import Any

_SHELLS = frozenset(
    {
        "bash",
        "shell",
        "run_shell_command",
        "terminal",
        "exec_command",
        "shell_command",
        "powershell",
        "run_terminal_cmd",
        "run_terminal_command",
        "run_terminal_command_v2",
    }
)
_TARGETS = ("file_path", "filePath", "filepath", "notebook_path", "path", "fileName", "url")
# Each tool's own name for the folder that it runs in. A tool ignores another's, so that one must not be believed.
_FOLDER = {"run_shell_command": "dir_path"} | dict.fromkeys(
    ("bash", "shell", "terminal", "exec_command", "shell_command"), "workdir"
)
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def shell_command(tool: str, arguments: Any) -> str | None:
    if tool.lower() not in _SHELLS or not isinstance(arguments, dict):
        return None
    command = arguments.get("command") or arguments.get("cmd")
    return command if isinstance(command, str) else None


def call_fields(tool: str, arguments: Any) -> dict[str, Any]:
    arguments = arguments if isinstance(arguments, dict) else {"input": arguments} if arguments else {}
    patch = next((v for v in arguments.values() if isinstance(v, str) and v.startswith("*** Begin Patch")), None)
    if patch and tool.lower() not in _SHELLS and (files := _PATCHED.findall(patch)) and "patch" in tool.lower():
        return {"tool": "apply_patch", "target": files, "input": {"patch": patch}}
    if (command := shell_command(tool, arguments)) is not None:
        said = arguments.get("description") or arguments.get("justification")
        names = (_FOLDER.get(tool), "dangerouslyDisableSandbox")
        setting = {name: arguments[name] for name in names if arguments.get(name)}
        more = {"summary": said if isinstance(said, str) else None, "input": setting}
        return {"tool": tool, "command": command} | {name: value for name, value in more.items() if value}
    target = next((arguments[key] for key in _TARGETS if isinstance(arguments.get(key), str) and arguments[key]), None)
    return {"tool": tool, "input": arguments or None} | ({"target": target} if target else {"summary": tool})


def lacks_its_command(fields: dict[str, Any]) -> bool:
    return fields["tool"].lower() in _SHELLS and not fields.get("command")


def question_fields(question: dict[str, Any]) -> dict[str, Any]:
    options = [option["label"] for option in question.get("options") or ()]
    return {"kind": "question", "summary": question["question"], "options": options or None}


def fingerprint(tool: str, arguments: Any) -> str:
    """The same for one call in each of its hook events and in the log, which differ in what they say about it."""
    fields = call_fields(tool, arguments)
    given = fields.get("input") or {}
    asked = [question.get("question") for question in given.get("questions") or () if isinstance(question, dict)]
    identity = fields.get("command") or asked or [tool, fields.get("target") or given]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]


def precedent_id(agent: str, session: str, call_id: str, part: int = 0) -> str:
    """One answer has one id, whether it is seen as it happens or harvested later."""
    return hashlib.sha256(f"{agent}\0{session}\0{call_id}\0{part}".encode(errors="replace")).hexdigest()[:16]
