"""Erasing what came from one source or project."""


def is_within(path: str | None, folder: str) -> bool:
    folder = folder.replace("\\", "/").rstrip("/")
    return bool(path) and f"{path}/".replace("\\", "/").startswith(f"{folder}/")
