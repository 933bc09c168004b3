"""Binds a cmdlet's parameters, and judges it as the POSIX command that does the same."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.ruled import everything_in, list_names
from resolver.assess.shell.scripts import write_file
from resolver.assess.shell.state import SILENT, UNKNOWN, Shell, Stream
from resolver.assess.shell.windows.natives import as_path, count, environment, run_twin, size_of
from resolver.assess.shell.words import joined
from resolver.assess.tables import load
from resolver.types.action import Action

TABLES = load("shell/windows/cmdlets.toml")
CMDLETS: dict[str, dict[str, Any]] = {name: row for row in TABLES["cmdlet"] for name in row["names"].split()}
_COMMON_VALUES = ("erroraction", "ea", "warningaction", "wa", "progressaction", "informationaction")
_COMMON_SWITCHES = ("verbose", "debug", "confirm", "whatif")
_SYNONYMS = {"literalpath": "path", "lp": "path", "filepath": "path", "destinationpath": "destination"}
_PROVIDER = re.compile(r"(?i)(?!https?:)[a-z]{2,}:|[\w./]+::")
_REGISTRY = re.compile(r"(?i)hk(lm|cu|cr|u|cc):|(.*/)?registry::")
_LOOKING = ("read", "list", "look", "search")


@dataclass(frozen=True, slots=True)
class Argument:
    """A parameter's name, a value, or both for `-Name:value`."""

    name: str | None
    words: tuple[Word, ...] | None


@dataclass(slots=True)
class _Call:
    shell: Shell
    row: dict[str, Any]
    stdin: Stream | None
    text: str
    given: dict[str, list[Word]] = field(default_factory=dict)

    def paths(self, default: str | None = None) -> list[Word]:
        """The paths that it is given, or else fed."""
        if "path" in self.given:
            return list(map(as_path, self.given["path"]))
        if self.stdin is None and default:
            return [Word(default)]
        return list(map(as_path, words_of(self.stdin or UNKNOWN)))

    def twin(self, command: str, words: Sequence[Word]) -> Stream:
        return run_twin(self.shell, command, words, None, self.text)

    def flag(self, switch: str, flag: str) -> str:
        return flag if switch in self.given else ""


def words_of(output: Stream) -> tuple[Word, ...]:
    """A command's output as the values that the next one receives."""
    if output.paths:
        return output.paths
    if output.text is None:
        return (Word("$(…)", False, output.fetched, output.secret, output.local),)
    return (Word(output.text.removesuffix("\n"), output.exact, output.fetched, output.secret, output.local),)


def run_cmdlet(shell: Shell, name: str, arguments: list[Argument], stdin: Stream | None, text: str) -> Stream:
    call = _Call(shell, CMDLETS[name], stdin, text)
    if not _bind(call, arguments):
        shell.cannot_see(text, f"gives {name} an argument that no rule knows")
    places = [*call.given.get("path", (stdin or UNKNOWN).paths), *call.given.get("destination", ())]
    # Each path may be joined to each other argument, and each gives an action that holds the text.
    others = (word for name, words in call.given.items() if name != "path" for word in words)
    count(shell, size_of(places) * len(call.given.get("filter") or call.given.get("include") or "*"))
    count(shell, len(places) * (size_of(others) + len(text) // 50))
    if stores := [word for word in map(as_path, places) if _PROVIDER.match(word.text)]:
        outputs = [_in_store(call, word) for word in stores]
        if len(stores) == len(places):
            return Stream(local=True, secret=any(output.secret for output in outputs))
    return _JUDGES[call.row["does"]](call)


def judge_effect(shell: Shell, name: str, words: Sequence[Word], stdin: Stream | None, text: str) -> bool:
    """Adds the action of a cmdlet that has no twin. False if it is not one of them."""
    for row in TABLES["effect"]:
        if any(fnmatchcase(name, pattern) for pattern in row["names"].split()):
            shape = " ".join([name, *(word.text.lower() for word in words)])
            action = Action(text, shape, row["score"], row["category"], f"powershell.{row['id']}", row["because"])
            is_known = stdin is None and all(word.known for word in words)
            shell.add(replace(action, hard_rule=row.get("hard"), opaque=not is_known))
            return True
    return False


def _bind(call: _Call, arguments: list[Argument]) -> bool:
    """Fills `call.given`. False if some argument fits no parameter."""
    positions, switches = call.row.get("positions", "").split(), call.row.get("switches", "").split()
    own = [*positions, *call.row.get("values", "").split(), *switches]
    own += [synonym for synonym, meaning in _SYNONYMS.items() if meaning in own]
    waiting, unnamed, fits = list(reversed(arguments)), [], True
    while waiting:
        argument = waiting.pop()
        if argument.name is None:
            unnamed.append(list(argument.words or ()))
            continue
        name = _full_name(argument.name.lower(), own) or _full_name(
            argument.name.lower(), [*_COMMON_VALUES, *_COMMON_SWITCHES]
        )
        words = argument.words
        if name is None:
            fits = False
            continue
        if words is None and name not in (*switches, *_COMMON_SWITCHES) and waiting and waiting[-1].name is None:
            words = waiting.pop().words
        if not (name in switches and words == (Word("False"),)):
            call.given.setdefault(name, []).extend(words or ())
    free = [name for name in positions if name not in call.given]
    call.given |= dict(zip(free, unnamed, strict=False))
    if call.row["does"] in ("delete", "read"):
        # Where `rm` and `cat` are the POSIX programs, they take any number.
        for extra in unnamed[len(free) :]:
            call.given["path"] += extra
        return fits
    return fits and len(unnamed) <= len(free)


def _full_name(start: str, names: list[str]) -> str | None:
    candidates = [start] if start in names else [name for name in names if name.startswith(start)]
    meanings = {_SYNONYMS.get(name, name) for name in candidates}
    return meanings.pop() if len(meanings) == 1 else None


def _in_store(call: _Call, path: Word) -> Stream:
    """Judges a path on a drive that holds no files, such as `Env:` or `HKLM:`."""
    does = call.row["does"]
    drive, _, rest = path.text.partition(":")
    name = rest.lstrip("/")
    if drive.lower() == "env" and does in _LOOKING:
        is_one = re.fullmatch(r"\w+", name)
        return call.twin("echo", environment(call.shell, name)) if is_one else call.twin("printenv", [])
    if _REGISTRY.match(path.text) and does != "enter":
        verb = "query" if does in _LOOKING else "delete" if does == "delete" else "add"
        values = [word for parameter in ("name", "value") for word in call.given.get(parameter, ())]
        return call.twin(f"reg {verb}", [replace(path, text=drive.upper() + rest), *values])
    call.shell.cannot_see(call.text, f"uses the drive {drive}:, which is not a folder")
    return UNKNOWN


def _list(call: _Call) -> Stream:
    folders = call.paths(".")
    list_names(call.shell, folders, call.text)
    patterns = call.given.get("filter") or call.given.get("include") or [Word("*")]
    depth = "**/" if {"recurse", "depth"} & call.given.keys() else ""
    # -Name gives names without their folder.
    if "name" in call.given or not all(word.known for word in (*folders, *patterns)):
        return Stream(local=True)
    for at, folder in enumerate(folders):
        parent, slash, name = folder.text.rpartition("/")
        if "*" in name and name.strip("*"):
            folders[at] = replace(folder, text=parent + slash + depth + name)
    names = [name.text if name.text == "*" else depth + as_path(name).text for name in patterns]
    return Stream(paths=tuple(everything_in(folder, name) for folder in folders for name in names), local=True)


def _look(call: _Call) -> Stream:
    list_names(call.shell, call.paths(), call.text)
    return Stream(paths=tuple(replace(word, found=True) for word in call.paths()), local=True)


def _search(call: _Call) -> Stream:
    if "path" in call.given or (call.stdin and call.stdin.paths):
        call.shell.touch("read", call.paths(), call.text)
    return replace((call.stdin or UNKNOWN).altered, local=True)


def _write(call: _Call, *, append: bool = False) -> Stream:
    content = call.stdin or UNKNOWN
    if "value" in call.given:
        value = joined(call.given["value"], "\n")
        call.twin("echo", [value])
        content = Stream(value.text, fetched=value.fetched, secret=value.secret, exact=value.known)
    for path in call.paths():
        write_file(call.shell, path, content, call.text, append=append or "append" in call.given)
    return content


def _create(call: _Call) -> Stream:
    paths = call.paths(".")
    if "name" in call.given:
        paths = [joined([path, as_path(joined(call.given["name"]))], "/") for path in paths]
    kind = joined(call.given.get("itemtype") or call.given.get("type") or [Word("file")]).text.lower()
    if "directory".startswith(kind):
        return call.twin("mkdir -p", paths)
    if not "file".startswith(kind):
        call.shell.cannot_see(call.text, "creates a link or another special item")
    # With -Force, it empties a file that is there.
    if call.stdin or {"value", "force"} & call.given.keys():
        call.given["path"] = paths
        return _write(call)
    return call.twin("touch", paths)


def _transfer(call: _Call, command: str) -> Stream:
    return call.twin(command, [*call.paths(), as_path(joined(call.given.get("destination") or [Word(".")]))])


def _unpack(call: _Call) -> Stream:
    return call.twin(
        "unzip", [*call.paths(), Word("-d"), as_path(joined(call.given.get("destination") or [Word(".")]))]
    )


def _rename(call: _Call) -> Stream:
    name = as_path(joined(call.given.get("newname") or words_of(UNKNOWN)))
    for path in call.paths():
        call.twin("mv", [path, replace(name, text=posixpath.join(posixpath.dirname(path.text), name.text))])
    return SILENT


def _join(call: _Call) -> Stream:
    rest = [*call.given.get("childpath", ()), *call.given.get("additionalchildpath", ())]
    return Stream(paths=tuple(joined([path, *map(as_path, rest)], "/") for path in call.paths()))


def _request(call: _Call) -> Stream:
    words = list(call.given.get("uri") or words_of(UNKNOWN))
    flags = {"method": "-X", "body": "--data-raw", "form": "-F", "infile": "-T", "outfile": "-o", "headers": "-H"}
    for name, flag in (flags | {"credential": "-u", "token": "-u", "proxy": "-x", "useragent": "-A"}).items():
        for value in call.given.get(name, ()):
            words += [Word(flag), as_path(value) if name.endswith("file") else value]
    if call.stdin:
        words += [Word("--data-raw"), joined(words_of(call.stdin))]
    return call.twin(
        f"curl {call.flag('skipcertificatecheck', '-k')} {call.flag('usedefaultcredentials', '-n')}", words
    )


_JUDGES: dict[str, Callable[[_Call], Stream]] = {
    "append": lambda call: _write(call, append=True),
    "copy": lambda call: _transfer(call, f"cp {call.flag('recurse', '-r')}"),
    "create": _create,
    "delete": lambda call: call.twin(f"rm {call.flag('recurse', '-r')} {call.flag('force', '-f')}", call.paths()),
    "enter": lambda call: call.twin(
        "cd", [replace(w, known=w.known and w.text not in ("./-", "+")) for w in call.paths("~")]
    ),
    "join": _join,
    "list": _list,
    "look": _look,
    "make-folder": lambda call: call.twin("mkdir -p", call.paths()),
    "move": lambda call: _transfer(call, "mv"),
    "read": lambda call: call.twin("cat", call.paths()),
    "rename": _rename,
    "request": _request,
    "search": _search,
    "twin": lambda call: call.twin(call.row["twin"], []),
    "unpack": _unpack,
    "write": _write,
}
