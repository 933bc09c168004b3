"""Where Decisis keeps its files."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from profiles.files import write_atomically
from service.base.errors import UserError

Role = Literal["agent", "owner"]
DEFAULT_PORT = 7347
SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Home:
    """The config and data folders, and the path of each file in them."""

    config_folder: Path
    data_folder: Path

    @classmethod
    def find(cls) -> "Home":
        if chosen := os.environ.get("DECISIS_HOME"):
            folder = Path(chosen).expanduser().absolute()
            return cls(folder, folder)
        import platformdirs

        folders = platformdirs.PlatformDirs("decisis", appauthor=False)
        return cls(folders.user_config_path, folders.user_data_path)

    @property
    def config(self) -> Path:
        return self.config_folder / "config.toml"

    @property
    def profile(self) -> Path:
        return self.config_folder / "profile.md"

    @property
    def ledger(self) -> Path:
        return self.data_folder / "ledger.db"

    @property
    def evidence(self) -> Path:
        """What the harvest keeps besides precedents."""
        return self.data_folder / "evidence.db"

    @property
    def backups(self) -> Path:
        return self.data_folder / "backups"

    @property
    def cache(self) -> Path:
        """Derived from the ledger. Losing it costs only time."""
        return self.data_folder / "cache"

    @property
    def signed_out(self) -> Path:
        """Names the page's sessions that were ended early."""
        return self.data_folder / "signed-out"

    @property
    def absence(self) -> Path:
        """Says whether the person is away."""
        return self.data_folder / "away.json"

    @property
    def editor_sessions(self) -> Path:
        """Names each session that ran through `decisis acp`, whether or not a daemon was running."""
        return self.data_folder / "editor-sessions"

    @property
    def phone_pairing(self) -> Path:
        """Holds the paired phone's server, topics and token."""
        return self.data_folder / "phone.token"

    @property
    def phone_sent(self) -> Path:
        """Holds the secrets of the requests that are on the phone."""
        return self.data_folder / "phone-sent.token"

    @property
    def lock(self) -> Path:
        return self.data_folder / "daemon.lock"

    @property
    def address(self) -> Path:
        """Holds the running daemon's port and process id."""
        return self.data_folder / "daemon.json"

    @property
    def connections(self) -> Path:
        """Each connected agent's own folder."""
        return self.data_folder / "connections.json"

    @property
    def imported(self) -> Path:
        """Names the entries of the agents' lists that were imported or declined."""
        return self.data_folder / "imported.json"

    def connected_folders(self) -> dict[str, Path]:
        """The folder in which each agent was connected, by its name. Empty if the file is missing or broken."""
        try:
            return {agent: Path(one["folder"]) for agent, one in json.loads(self.connections.read_text()).items()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return {}

    def every_connected_folder(self) -> list[tuple[str, str]]:
        """Every connected folder, with its agent's name. An agent can have several, one per account."""
        try:
            table = json.loads(self.connections.read_bytes())
            return [
                (agent, str(folder))
                for agent, one in table.items()
                for folder in (*one.get("others", ()), one["folder"])
            ]
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return []

    @property
    def mask_key_file(self) -> Path:
        """Holds the key of the digests in masks."""
        return self.data_folder / "masking.key"

    def token_file(self, role: Role) -> Path:
        return self.data_folder / f"{role}.token"

    def prepare(self) -> None:
        for folder in (self.config_folder, self.data_folder):
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder.chmod(0o700)
            except OSError as error:
                raise UserError(f"{folder} cannot be used as Decisis's folder: {error.strerror}.") from error

    @contextmanager
    def exclusively(self, advice: str = "") -> Iterator[None]:
        """Holds the daemon's lock: no daemon runs on this home meanwhile, and none can start."""
        from filelock import FileLock, Timeout

        self.prepare()
        try:
            lock = FileLock(self.lock, mode=0o600).acquire(blocking=False)
        except Timeout:
            where = f", on port {port}" if (port := self.running_port()) else ""
            message = f"A Decisis daemon is already running for {self.data_folder}{where}. {advice}"
            raise UserError(message.strip()) from None
        except OSError as error:
            raise UserError(f"{self.lock} cannot be made: {error.strerror}.") from error
        with lock:
            # An address file left by a crash names a process id that another program may have by now.
            self.address.unlink(missing_ok=True)
            yield

    def ensure_token(self, role: Role) -> str:
        return _ensure_secret(self.token_file(role), "token")

    def ensure_mask_key(self) -> bytes:
        return _ensure_secret(self.mask_key_file, "key").encode()

    def mask_key(self) -> bytes:
        """The home's key, or a throwaway one if it has none: a replay or a dry run writes nothing."""
        return self.ensure_mask_key() if self.mask_key_file.exists() else secrets.token_bytes(32)

    def publish(self, port: int, model: str | None) -> None:
        write_privately(self.address, json.dumps({"port": port, "pid": os.getpid(), "model": model}))

    def running_port(self) -> int | None:
        return self._running().get("port")

    def running_model(self) -> str | None:
        """The `--model` that the daemon was started with."""
        return self._running().get("model")

    def _running(self) -> dict[str, Any]:
        """Empty if the daemon that wrote the address is gone: whoever has its port now must not get a token."""
        try:
            address: dict[str, Any] = json.loads(self.address.read_text())
            if os.name == "posix":
                os.kill(address["pid"], 0)
            return address
        except (OSError, ValueError, KeyError, TypeError):
            return {}


def _ensure_secret(path: Path, what: str) -> str:
    """The random text in a private file, which is made if it is missing."""
    if not path.exists():
        write_privately(path, secrets.token_urlsafe(32) + "\n")
    try:
        path.chmod(0o600)
        secret = path.read_text(errors="replace").strip()
    except OSError as error:
        raise UserError(f"{path} cannot be used: {error.strerror}.") from error
    if len(secret) < SHORTEST_TOKEN or not secret.isascii():
        raise UserError(f"{path} holds no usable {what}. Delete it, and a new one will be made.")
    return secret


def write_privately(path: Path, text: str, mode: int = 0o600) -> None:
    """Replaces a file in one step, so that a reader never sees half of it. A symlink stays a symlink."""
    path = path.resolve()
    try:
        write_atomically(path, text.encode(), mode)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error
