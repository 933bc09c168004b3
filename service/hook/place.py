"""Where the agent works, and whether anyone is at its terminal."""

from __future__ import annotations

import _socket
import os
import re

from .files import read_text
from .process import agent_process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# By agent: its program, and the flags with which it runs one prompt and ends.
_HEADLESS = {
    "copilot": ("copilot", "-p", "--prompt"),
    "cursor": ("cursor-agent", "-p", "--print"),
    "hermes": ("hermes", "-q", "--query", "-z", "--oneshot"),
}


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


def main_checkout(root: str) -> str:
    """The checkout that a worktree belongs to. Any other folder is its own."""
    common = _git_folders(root)[1]
    return os.path.dirname(common) if os.path.basename(common) == ".git" else root


def _git_folders(root: str) -> tuple[str, str]:
    """The worktree's own, and the one that all worktrees share."""
    own = os.path.join(root, ".git")
    if os.path.isfile(own):
        own = os.path.join(root, read_text(own).partition("gitdir:")[2].strip())
    return own, os.path.realpath(os.path.join(own, read_text(own, "commondir").strip()))


def _repository(root: str) -> dict[str, str]:
    """Read from `.git`, since running git would take longer than all the rest."""
    own, common = _git_folders(root)
    remotes, section = {}, ""
    for line in read_text(common, "config").splitlines():
        key, _, value = (part.strip() for part in line.partition("="))
        section = key if key.startswith("[") else section
        if key == "url" and section.startswith("[remote "):
            remotes[section] = value
    repo = remotes.get('[remote "origin"]') or next(iter(remotes.values()), "")
    if "://" in repo and "@" in repo:
        repo = re.sub(r"(?<=://)[^/]+@", "", repo)
    fields = {"repo": repo or (os.path.dirname(common) if os.path.basename(common) == ".git" else common)}
    _, is_branch, branch = read_text(own, "HEAD").strip().partition("ref: refs/heads/")
    return {**fields, "branch": branch} if is_branch else fields


def is_unattended(agent: str, payload: dict[str, Any]) -> bool:
    if os.environ.get("DECISIS_UNATTENDED"):
        return os.environ["DECISIS_UNATTENDED"] != "0"
    if agent == "codex":
        return '"source":"exec"' in read_text(payload.get("transcript_path") or "", limit=4000)
    if agent == "claude-code":
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
    process = agent_process(agent) if agent in ("gemini", "copilot") else None
    if process is None:
        return False
    if agent == "copilot":
        # A run that was given permissions is meant to go on by itself, and its hook sees the permitted calls too.
        return process.has("-p", "--prompt") and not has_permissions(agent)
    if process.has("-i", "--prompt-interactive", "--acp", "--experimental-acp"):
        return False
    in_ci = "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS"))
    return in_ci or process.has("-p", "--prompt") or not process.has_terminal


def has_permissions(agent: str) -> bool:
    """Whether it is a Copilot that was told to allow every tool, or runs headless with some allowed."""
    if agent != "copilot":
        return False
    process = agent_process(agent)
    if process and process.has("-p", "--prompt") and process.has("--allow-tool"):
        return True
    allows_all = process and process.has("--allow-all-tools", "--allow-all", "--yolo")
    return bool(allows_all or os.environ.get("COPILOT_ALLOW_ALL"))


def is_headless(agent: str) -> bool:
    """Whether a program drives the run, which `is_unattended` leaves out where that program answers the prompts."""
    if agent == "claude-code":
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    program, *flags = _HEADLESS.get(agent, ("",))
    process = agent_process(program) if program else None
    return process is not None and process.has(*flags)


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
