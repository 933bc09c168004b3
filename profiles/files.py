"""Replaces a file in one step. It imports next to nothing, since `decisis status` loads it."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes, mode: int = 0o600, *, ignore_umask: bool = False) -> None:
    """Replaces the file, so that neither a reader nor a crash ever finds half of it. Raises `OSError`.

    A symlink is replaced too: resolve the path first to write through it.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if ignore_umask:
            # Some file systems have no modes to set.
            with suppress(OSError):
                partial.chmod(mode)
        partial.replace(path)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise
