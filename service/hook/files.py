"""Finding and reading small files."""

from __future__ import annotations

import os
import sys


def read_text(*path: str, limit: int = 1 << 20) -> str:
    try:
        with open(os.path.join(*path), encoding="utf-8-sig", errors="replace") as file:
            return file.read(limit)
    except (OSError, ValueError):
        return ""


def folder_from(variable: str, usual: str) -> str:
    return os.environ.get(variable) or os.path.expanduser(usual)


def data_folder(chosen: str | None = None) -> str:
    chosen = chosen or os.environ.get("DECISIS_HOME")
    if chosen:
        return os.path.expanduser(chosen)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.join(folder_from("LOCALAPPDATA" if os.name == "nt" else "XDG_DATA_HOME", usual), "decisis")
