"""Taking Decisis out of everything that it was put into."""

import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from profiles import installing
from profiles.errors import ProfileError
from profiles.store import Store
from service.agents import connectors
from service.agents.common import change
from service.agents.common.connector import Connector
from service.base.errors import UserError
from service.base.home import Home
from service.base.terminal import say, warn
from service.install import login
from service.install.dialogue import agrees

# What Decisis makes in its folders. DECISIS_HOME may be a folder that holds other things too.
_OWN = (
    *("config.toml", "profile.md", "profile", "backups", "connections.json", "agent.token", "owner.token"),
    *(f"{name}.db{ending}" for name in ("ledger", "evidence") for ending in ("", "-wal", "-shm", "-journal")),
    *("away.json", "daemon.json", "daemon.log", "initialised", "evidence.lock", "*decisis*.previous", "restoring-*"),
    *("masking.key", "editor-sessions", "backups.lock", "cache"),
    *("phone.token", "phone-sent.token", "imported.json", "signed-out"),
)
_COMPLETIONS = (".bash_completions/decisis.sh", ".zfunc/_decisis", ".config/fish/completions/decisis.fish")


class _Step(NamedTuple):
    what: str
    # Returns anything more that there is to say.
    take: Callable[[], list[str]]


def uninstall(home: Home, *, yes: bool, delete_data: bool) -> None:
    """Removes Decisis from everywhere it was put.

    If a step fails the others still run, but the data is kept, since a second try needs it.
    """
    faults: list[str] = []
    steps = [*_agent_steps(home, faults), *_profile_steps(home, faults)]
    if login.state(home).installed:
        steps.append(_Step("Stop and remove the login service", partial(login.uninstall, home)))
    folders = [str(folder) for folder in dict.fromkeys((home.config_folder, home.data_folder)) if folder.exists()]
    plan = [step.what for step in steps]
    if delete_data and folders:
        plan.append(f"Delete the ledger, its backups, the profile and the config, for good, in {' and '.join(folders)}")
    say("\n".join(f"- {line}" for line in plan) or "No hook, installed profile or login service was found.")
    if plan and not (yes or agrees("Go ahead?", yes=False, recommended=not delete_data)):
        raise UserError("Nothing was changed.")
    for step in steps:
        try:
            say("\n".join([f"Done: {step.what}.", *(f"  {line}" for line in step.take())]))
        except (UserError, ProfileError) as error:
            faults.append(str(error))
    if delete_data and folders and not faults:
        try:
            _delete_data(home)
            say("Done: Delete the data.")
        except UserError as error:
            faults.append(str(error))
    say("\nWhat is left:")
    say("\n".join(f"- {line}" for line in _left(home, folders)))
    if faults:
        warn("\n".join(faults))
        raise UserError("Not everything was removed. Fix the above, and run this again.")


def _agent_steps(home: Home, faults: list[str]) -> Iterator[_Step]:
    for usual in connectors():
        recorded = change.recorded_folder(home, usual)
        for agent in {one.file: one for one in (usual, usual.in_folder(recorded) if recorded else usual)}.values():
            try:
                if change.plan_disconnect(home, agent).is_needed:
                    yield _Step(f"Disconnect {agent.title}, in {agent.file}", partial(_disconnect, home, agent))
            except UserError as error:
                # A broken config of an agent that was never connected is none of our business.
                with suppress(OSError):
                    if agent.folder != recorded and b"decisis" not in agent.file.read_bytes():
                        continue
                faults.append(str(error))


def _disconnect(home: Home, agent: Connector) -> list[str]:
    planned = change.plan_disconnect(home, agent)
    change.disconnect(home, planned)
    return [note] if (note := agent.parting_note(planned.before or "")) else []


def _profile_steps(home: Home, faults: list[str]) -> Iterator[_Step]:
    store, paths = Store(home.profile), list(installing.instruction_files().values())
    try:
        paths += map(Path, store.note(installing.INSTALLED, {}))
    except ProfileError as error:
        faults.append(str(error))
    for path in dict.fromkeys(path.resolve() for path in paths):
        with suppress(OSError):
            if installing.BEGIN.encode() in path.read_bytes():
                yield _Step(f"Take the profile out of {path}", partial(_remove_profile, store, path))


def _remove_profile(store: Store, path: Path) -> list[str]:
    installing.InstructionChange.plan(store, path, None).apply(store)
    return []


def _delete_data(home: Home) -> None:
    folders = {home.config_folder, home.data_folder}
    try:
        with home.exclusively("Stop it before the data is deleted."):
            for path in [path for folder in folders for pattern in _OWN for path in folder.glob(pattern)]:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
        home.lock.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{error.filename} cannot be deleted: {error.strerror}.") from error
    for folder in folders:
        with suppress(OSError):  # it holds something else too
            folder.rmdir()


def _left(home: Home, folders: list[str]) -> Iterator[str]:
    if port := home.running_port():
        yield f"A daemon that is still running, on port {port}. Stop it where you started it."
    if remaining := " and ".join(folder for folder in folders if Path(folder).exists()):
        is_ours = home.ledger.exists() or home.config.exists() or home.backups.exists()
        yield (
            f"Your data, in {remaining}. `decisis uninstall --delete-data` deletes it."
            if is_ours
            else f"Other files, in {remaining}."
        )
    for path in (Path.home() / name for name in _COMPLETIONS):
        if path.exists():
            yield f"Shell completion: {path}, and any line that loads it in your shell's start-up file."
    yield "Whatever you added yourself: an MCP entry, the plugin, a copied hook file, Ollama and its models."
    yield f"The program. Remove it with: {_removal()}"


def _removal() -> str:
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        return "pipx uninstall decisis"
    if (prefix / "uv-receipt.toml").exists():
        return "uv tool uninstall decisis"
    return f"{shlex.quote(sys.executable)} -m pip uninstall decisis"
