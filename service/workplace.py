"""Which working tree, repository and branch a folder belongs to, read from `.git` without running git."""

import os
import re
import socket
from pathlib import Path

_REMOTE = re.compile(r'^\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*(\S+)', re.MULTILINE)
_CREDENTIALS = re.compile(r"(?<=://)[^/@]+@")


def workplace(folder: str) -> dict[str, str]:
    """A blocker's `host`, `home`, `cwd`, and, inside a repository, its `project`, `repo` and `branch`."""
    fields = {"host": socket.gethostname(), "home": str(Path.home()), "cwd": folder}
    for root in (Path(folder), *Path(folder).parents):
        # A home folder kept under git does not make one project of everything in it.
        if os.path.lexists(root / ".git") and root != Path.home():
            return fields | {"project": str(root)} | _repository(root)
    return fields


def _repository(root: Path) -> dict[str, str]:
    own = root / ".git"
    if own.is_file():
        own = root / _text(own).removeprefix("gitdir:").strip()
    common = (own / _text(own / "commondir").strip()).resolve()
    remotes = dict(_REMOTE.findall(_text(common / "config")))
    remote = remotes.get("origin") or next(iter(remotes.values()), None)
    fields = {
        "repo": _CREDENTIALS.sub("", remote) if remote else str(common.parent if common.name == ".git" else common)
    }
    if (head := _text(own / "HEAD").strip()).startswith("ref: refs/heads/"):
        fields["branch"] = head.removeprefix("ref: refs/heads/")
    return fields


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
