"""The globs of a person's rule: `line` for a command's words, and `reads` and `changes` for files."""

import posixpath
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from resolver.assess.rulebook.book import ProgramCall
from resolver.types.action import Action
from resolver.types.blocker import Blocker

# An action on a guarded file has that guard's category, so only its shape says that it reads.
_READING = re.compile(r"(?:sudo |on [^:]+: )*read ")


def _selects(globs: Sequence[str], fits: Callable[[str], bool]) -> bool:
    """A glob that starts with `!` is an exception to the others."""
    return any(fits(glob) for glob in globs if glob[0] != "!") and not any(
        fits(glob[1:]) for glob in globs if glob[0] == "!"
    )


def fits_line(globs: Sequence[str], calls: Sequence[ProgramCall], *, loosens: bool) -> bool:
    """`calls` led to an action, outermost first. What loosens must fit word for word, and name all that is run."""
    for at, call in enumerate(calls):
        words = [word.text for word in call.words]
        lines = [" ".join((call.written, *words))]
        if loosens:
            inner = {posixpath.basename(one.written) for one in calls[at + 1 :]}
            usable = [glob for glob in globs if glob[0] == "!" or inner <= set(map(posixpath.basename, glob.split()))]
        else:
            # Also without the program's folder, and without flags before the subcommand, as in `git -C app push`.
            name, start = posixpath.basename(call.written), next(iter(call.arguments().positions), 0)
            usable, lines = list(globs), [*lines, " ".join((name, *words)), " ".join((name, *words[start:]))]
        if _selects(usable, lambda glob: any(line_fits(line, glob) for line in lines)):  # noqa: B023 (called at once)
            return True
    return False


def line_fits(line: str, glob: str) -> bool:
    """`*` is the only wildcard. A final ` *` also stands for no more words."""
    glob = glob.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(line, glob) or fnmatchcase(line, glob.removesuffix(" *"))


def fits_file(globs: Sequence[str], action: Action, blocker: Blocker, *, reading: bool, loosens: bool) -> bool:
    if not (action.rule.startswith("files.") and (path := action.detail)):
        return False
    if reading != (action.category == "read" or bool(_READING.match(action.shape))):
        return False
    is_inside = not path.startswith(("/", "~", "../"))
    root = blocker.project or blocker.cwd
    whole = posixpath.normpath(posixpath.join(root, path)) if is_inside and root else path
    removes_folder = action.rule in ("files.delete-tree", "files.delete-project", "files.delete-output")
    # Leave to edit is no leave to delete.
    if loosens and "delete" in action.rule:
        return False

    def fits(glob: str) -> bool:
        if glob.startswith(("/", "~/")):
            return any(file_fits(one, glob) for one in (path, whole))
        if not is_inside:
            return not loosens and glob.startswith("**/") and file_fits(path, glob)
        return file_fits(path, glob) or (removes_folder and glob.startswith(f"{path}/"))

    return _selects(globs, fits)


def file_fits(path: str, glob: str) -> bool:
    """As in gitignore: `*` stays within one name, `**` crosses folders, and a folder covers what is in it."""
    return _file_fits(tuple(path.split("/")), tuple(glob.removeprefix("./").rstrip("/").split("/")))


@lru_cache(maxsize=4096)
def _file_fits(names: tuple[str, ...], globs: tuple[str, ...]) -> bool:
    if not globs:
        return True
    if globs[0] == "**":
        return any(_file_fits(names[at:], globs[1:]) for at in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], globs[0]) and _file_fits(names[1:], globs[1:])
