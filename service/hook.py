#!/usr/bin/env python3
"""Decisis's hook: hands an agent's payload to the daemon, and prints the daemon's reply.

usage: decisis hook AGENT [--event NAME] [--timeout SECONDS] [--home FOLDER]

It is on every prompt's path, so it imports little, and only the standard library. It also works as one copied file,
on Python 3.8 or later, with DECISIS_URL and DECISIS_TOKEN. On any failure it prints {}, and the agent does what it
would have done without Decisis. Set DECISIS_DEBUG=1 to see why.
"""

from __future__ import annotations

import _socket
import json
import os
import re
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A daemon that holds a request sends a space every second.
_SILENCE = 5.0
# How long to look for a daemon that stopped while it held the request.
_RESTART, _UNATTENDED_RESTART = 3.0, 60.0
_BULKY = ("tool_response", "toolResult", "tool_calls", "last_assistant_message", "prompt")


def workplace(folder: str) -> dict[str, str]:
    """A blocker's `host`, `home`, `cwd`, and, inside a repository, its `project`, `repo` and `branch`."""
    home = os.path.expanduser("~")
    fields, root = {"host": _socket.gethostname(), "home": home, "cwd": folder}, os.path.normpath(folder)
    while root != os.path.dirname(root):
        # A home folder kept under git does not make one project of everything in it.
        if os.path.lexists(os.path.join(root, ".git")) and root != home:
            return {**fields, "project": root, **_repository(root)}
        root = os.path.dirname(root)
    return fields


def _repository(root: str) -> dict[str, str]:
    """Read from `.git`, since running git would take longer than all the rest."""
    own = os.path.join(root, ".git")
    if os.path.isfile(own):
        own = os.path.join(root, _text(own).partition("gitdir:")[2].strip())
    common = os.path.realpath(os.path.join(own, _text(own, "commondir").strip()))
    remotes, section = {}, ""
    for line in _text(common, "config").splitlines():
        key, _, value = (part.strip() for part in line.partition("="))
        section = key if key.startswith("[") else section
        if key == "url" and section.startswith("[remote "):
            remotes[section] = value
    repo = remotes.get('[remote "origin"]') or next(iter(remotes.values()), "")
    if "://" in repo and "@" in repo:
        repo = re.sub(r"(?<=://)[^/]+@", "", repo)
    fields = {"repo": repo or (os.path.dirname(common) if os.path.basename(common) == ".git" else common)}
    _, is_branch, branch = _text(own, "HEAD").strip().partition("ref: refs/heads/")
    return {**fields, "branch": branch} if is_branch else fields


def _text(*path: str, limit: int = 1 << 20) -> str:
    try:
        with open(os.path.join(*path), encoding="utf-8-sig", errors="replace") as file:
            return file.read(limit)
    except (OSError, ValueError):
        return ""


def _folder(variable: str, usual: str) -> str:
    return os.environ.get(variable) or os.path.expanduser(usual)


def data_folder(chosen: str | None = None) -> str:
    chosen = chosen or os.environ.get("DECISIS_HOME")
    if chosen:
        return os.path.expanduser(chosen)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.join(_folder("LOCALAPPDATA" if os.name == "nt" else "XDG_DATA_HOME", usual), "decisis")


def _daemon(home: str | None) -> tuple[str, int, str]:
    """Its host and port, and the agent token."""
    folder, url = data_folder(home), os.environ.get("DECISIS_URL")
    token = (os.environ.get("DECISIS_TOKEN") or _text(folder, "agent.token")).strip()
    if url:
        # The token travels in the clear, so it never leaves loopback.
        found = re.fullmatch(r"(?:http://)?(127\.0\.0\.1|localhost|\[::1\]):(\d+)/?", url.strip())
        if not found:
            raise ValueError("DECISIS_URL must be like http://127.0.0.1:7347")
        return "::1" if found[1] == "[::1]" else "127.0.0.1", int(found[2]), token
    address = json.loads(_text(folder, "daemon.json") or "null")
    if address is None:
        raise ConnectionRefusedError("the daemon is not running")
    if os.name == "posix":
        # If it has gone, whoever has its port now must not get the token.
        os.kill(address["pid"], 0)
    return "127.0.0.1", address["port"], token


def _post(agent: str, body: bytes, home: str | None, deadline: float) -> Any:
    """The daemon's response, or None if it stopped while it held the request."""
    host, port, token = _daemon(home)
    connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    try:
        connection.settimeout(_SILENCE)
        connection.connect((host.encode(), port))
        head = f"POST /v1/hooks/{agent} HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        received = b""
        while True:
            connection.settimeout(max(min(_SILENCE, deadline - time.monotonic()), 0.01))
            part = connection.recv(1 << 16)
            received += part
            if not part or time.monotonic() > deadline:
                break
    finally:
        connection.close()
    status, _, content = received.partition(b"\r\n\r\n")
    if status[8:13] != b" 200 ":
        raise ValueError(f"the daemon said {received[9:12]!r}: {content[:300]!r}")
    return json.loads(content) if content.strip() else None


def ask_rules_of(agent: str, project: str) -> list[str]:
    """What the person has told this agent always to ask about, in Claude Code's `Tool(pattern)` form."""
    rules: list[str] = []
    if agent == "claude-code":
        root = os.environ.get("CLAUDE_PROJECT_DIR") or project
        managed = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
        files = [(_folder("CLAUDE_CONFIG_DIR", "~/.claude"), "settings.json")]
        files += [(folder, f".claude/settings{kind}.json") for folder in {root, project} for kind in ("", ".local")]
        for path in (*files, *((folder, "managed-settings.json") for folder in managed)):
            rules += _setting(_text(*path), "permissions").get("ask") or []
    elif agent == "codex":
        for folder in (os.path.join(_folder("CODEX_HOME", "~/.codex"), "rules"), os.path.join(project, ".codex/rules")):
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                for rule in _text(folder, name).split("prefix_rule(")[1:]:
                    # The words before the first choice of several are enough: asking too often is the safe side.
                    words = re.search(r"""pattern\s*=\s*\[((?:\s*["'][^"']*["']\s*,?)*)""", rule)
                    if words and re.search(r"""decision\s*=\s*["']prompt""", rule):
                        rules.append("Bash({}*)".format(" ".join(re.findall(r"""["']([^"']*)["']""", words[1]))))
    elif agent == "opencode":
        for folder in (os.path.join(_folder("XDG_CONFIG_HOME", "~/.config"), "opencode"), project):
            text = _text(folder, "opencode.json") or _text(folder, "opencode.jsonc")
            for tool, patterns in _setting(text, "permission").items():
                # `"*": "ask"` is how prompts are switched on at all.
                pairs = patterns.items() if isinstance(patterns, dict) else ()
                rules += [f"{tool}({pattern})" for pattern, verdict in pairs if verdict == "ask" and pattern != "*"]
    return rules


def _setting(text: str, key: str) -> dict[str, Any]:
    """Raises if the file cannot be parsed, because it might hold a rule."""
    try:
        settings = json.loads(text.strip() or "{}")
    except ValueError:
        for noise in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
            text = re.sub(rf'("(?:\\.|[^"\\])*")|{noise}', r"\1", text, flags=re.S)
        settings = json.loads(text)
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def _is_unattended(agent: str, payload: dict[str, Any]) -> bool:
    if os.environ.get("DECISIS_UNATTENDED"):
        return os.environ["DECISIS_UNATTENDED"] != "0"
    if agent == "codex":
        return '"source":"exec"' in _text(payload.get("transcript_path") or "", limit=4000)
    return agent == "claude-code" and os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"


def terminal_pane() -> str | None:
    if os.environ.get("TMUX_PANE"):
        return f"tmux {os.environ['TMUX_PANE']} {os.environ.get('TMUX', '').partition(',')[0]}".strip()
    for name in (
        "ZELLIJ_PANE_ID",
        "WEZTERM_PANE",
        "KITTY_WINDOW_ID",
        "ITERM_SESSION_ID",
        "STY",
        "WT_SESSION",
        "SSH_TTY",
    ):
        if os.environ.get(name):
            return f"{name}={os.environ[name]}"
    return None


def _reply(arguments: list[str], payload: dict[str, Any]) -> Any:
    agent, options = arguments[0], dict(zip(arguments[1::2], arguments[2::2]))  # noqa: B905 (Python 3.8)
    if not agent.replace("-", "").isalnum():
        raise ValueError("the first argument must name an agent")
    folder = payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), None) or os.getcwd()
    place, unattended = workplace(folder), _is_unattended(agent, payload)
    if agent == "claude-code" and "project" not in place and os.environ.get("CLAUDE_PROJECT_DIR"):
        place["project"] = os.environ["CLAUDE_PROJECT_DIR"]
    # With no time-out named, the shortest of the agents' own defaults that could apply.
    timeout = float(options.get("--timeout", 30 if agent in ("copilot", "cursor", "gemini", "hermes") else 600))
    deadline = time.monotonic() + timeout - min(2, timeout / 4)
    report = {
        "payload": {key: value for key, value in payload.items() if key not in _BULKY},
        "event": options.get("--event"),
        "place": place,
        "terminal": terminal_pane(),
        "unattended": unattended,
        "ask_rules": ask_rules_of(agent, place.get("project", folder)),
        "attempt": os.urandom(12).hex(),
    }
    give_up_at = None
    while True:
        body = json.dumps({**report, "patience": max(deadline - time.monotonic() - 1, 0)}).encode()
        try:
            response = _post(agent, body, options.get("--home"), deadline)
        except (OSError, ValueError):
            if give_up_at is None or time.monotonic() > give_up_at:
                raise
        else:
            if response is not None:
                return response["reply"]
            give_up_at = min(time.monotonic() + (_UNATTENDED_RESTART if unattended else _RESTART), deadline)
        if time.monotonic() > deadline:
            raise TimeoutError("no reply in time")
        time.sleep(0.25)


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        return print(__doc__)
    try:
        reply = json.dumps(_reply(arguments, json.loads(sys.stdin.buffer.read())))
    except (Exception, KeyboardInterrupt) as error:
        reply = "{}"
        if os.environ.get("DECISIS_DEBUG"):
            print(f"decisis hook: {type(error).__name__}: {error}", file=sys.stderr)
    print(reply)


if __name__ == "__main__":
    main(sys.argv[1:])
