"""Copying, moving, linking, archiving and changing permissions."""

import posixpath
import re
from dataclasses import replace

from resolver.assess.edits import losing, on_disk, overwriting, replacing
from resolver.assess.path_classes import GLOB
from resolver.assess.places import locate
from resolver.assess.rulebook.arguments import Syntax, Word, read_arguments
from resolver.assess.shell.ruled import is_recursive
from resolver.assess.shell.scripts import run_source, write_file
from resolver.assess.shell.state import SILENT, UNKNOWN, Stream
from resolver.assess.shell.step import MatchedCommand

_TAR_VALUES = frozenset({
    "-f", "--file", "-C", "--directory", "-T", "--files-from", "-X", "--exclude", "-I", "--use-compress-program",
    "--to-command", "--strip-components", "--transform", "-F", "--info-script", "--checkpoint-action",
})  # fmt: skip
_TAR_RUNS = "-I|--use-comp*|--to-com*|--checkpoint-a*|--rsh-c*|--rmt-c*|-F|--info-s*|--new-volume-s*"


def _transfers(step: MatchedCommand) -> list[tuple[Word, Word]]:
    """Each source with the path at which it lands."""
    operands = step.arguments.operands
    folders = step.arguments.values("-t|--target-directory")
    if not folders and len(operands) < 2:
        return [(source, Word(posixpath.basename(source.text), source.known)) for source in operands]
    sources, target = (operands, folders[0]) if folders else (operands[:-1], operands[-1])
    is_folder = bool(folders) or len(sources) > 1 or target.text.endswith(("/", ".", "~")) or target.text == "/tmp"
    if not is_folder or target.text.startswith("/dev/"):
        return [(source, target) for source in sources]
    names = [posixpath.basename(source.text.rstrip("/")) if source.known else "file" for source in sources]
    return [(s, replace(target, text=f"{target.text.rstrip('/')}/{n}")) for s, n in zip(sources, names, strict=True)]


def _collides(step: MatchedCommand, source: Word, target: Word) -> bool:
    """Whether several files land on one name that is not a folder's, so that each replaces the one before."""
    shell, path = step.shell, step.shell.absolute(target)
    if path is None or target.found or GLOB.search(target.text) or "{}" in target.text:
        return False
    if target.text != step.arguments.operands[-1].text or step.arguments.has("-t|--target-directory"):
        return False
    name, facts = locate(target.text, shell.scope).name, shell.scope.facts
    earlier = [action for action in shell.found if action.detail == name and action.category == "edit"]
    is_repeated = path in shell.reading.written and (
        step.rule.id == "files.move" or any(action.text == step.text for action in earlier)
    )
    if not (source.found or GLOB.search(source.text) or is_repeated):
        return False
    if any(action.text.startswith("mkdir") for action in shell.found) and not posixpath.splitext(path)[1]:
        return False
    if facts.exists(path):
        return on_disk(target.text, shell.scope) is not None
    return bool(posixpath.splitext(path)[1]) or facts.exists(posixpath.dirname(path))


def _land(step: MatchedCommand, source: Word, target: Word) -> None:
    shell = step.shell
    place = locate(target.text, shell.scope)
    # Copying a template to `.env` is how a project is set up, but it would overwrite real credentials all the same.
    write = shell.file_action("write", target, step.text, recursive=is_recursive(step) and not place.relative)
    if write and target.known and not step.arguments.has("-n|--no-clobber|-b|--backup"):
        before = on_disk(target.text, shell.scope)
        if not write.hard_rule and place.kind not in ("temporary", "output") and _collides(step, source, target):
            write = losing(
                write, f"put many files onto {place.name}", f"leaves only the last of many files at {place.name}"
            )
        else:
            write = replacing(write, before, shell.content_of(source).text if before else None)
            write = overwriting(write, source.text) if before else write
    if write:
        shell.add(write)
    if not target.text.startswith("/dev/"):
        shell.note_written(target, shell.content_of(source))


def copy(step: MatchedCommand) -> Stream:
    for source, target in _transfers(step):
        step.shell.touch("read", [source], step.text, recursive=is_recursive(step))
        if source.text == "/dev/null":
            step.shell.touch("delete", [target], step.text)
        _land(step, source, target)
    step.add()
    return SILENT


def move(step: MatchedCommand) -> Stream:
    shell = step.shell
    into_nothing = any(word.text == "/dev/null" for word in step.arguments.operands)
    for source, target in _transfers(step):
        origin, landing = locate(source.text, shell.scope), locate(target.text, shell.scope)
        stays = source.known and origin.relative and landing.relative and not origin.holds_work
        # Moving something out of the project, or from outside it, takes it from where it was.
        is_tree = origin.holds_work or not posixpath.splitext(source.text)[1]
        removal = shell.file_action("delete", source, step.text, recursive=is_tree)
        if stays and origin.kind in ("project", "output"):
            shell.touch("write", [source], step.text)
        elif removal and removal.rule == "files.delete-outside" and origin.kind == "home" and not is_tree:
            reason = f"moves {origin.name}, which is outside the project"
            shell.add(replace(removal, shape=f"move {origin.name}", score=0.6, hard_rule=None, reason=reason))
        elif removal:
            shell.add(removal)
        _land(step, source, target)
    action = step.plain_action()
    if into_nothing:
        reason = "moves files onto /dev/null, which destroys them or the device"
        action = replace(action, score=0.85, category="delete", hard_rule="data", reason=reason, inert=False)
    step.add(action)
    return SILENT


def link(step: MatchedCommand) -> Stream:
    """A link gives its target a second name, so it counts as reading the target."""
    for source, target in _transfers(step):
        step.shell.touch("read", [source], step.text)
        _land(step, source, target)
        place = locate(source.text, step.shell.scope)
        if not place.relative or place.guard:
            step.add(replace(step.plain_action("to", place.name), inert=False, score=0.5, category="edit"))
            if any(word.text.startswith(f"{target.text}/") for word in step.call.words) or place.guard:
                step.shell.touch("write", [source], step.text)
    return SILENT


def tee(step: MatchedCommand) -> Stream:
    for word in step.arguments.operands:
        write_file(step.shell, word, step.stdin or UNKNOWN, step.text, append=step.arguments.has("-a|--append"))
    step.add()
    return step.stdin or UNKNOWN


def permissions(step: MatchedCommand) -> Stream:
    arguments = step.arguments
    operands = arguments.operands
    has_mode = len(operands) > 1 and not arguments.has("--reference|-x|-w|-r")
    mode, paths = (operands[0].text, operands[1:]) if has_mode else ("", operands)
    recursive = bool(arguments.find("-R|--recursive", abbreviated=True))
    is_everyday = step.call.program == "chmod" and re.fullmatch(r"[ugoa]*\+r?x|u\+r?wx?|0?[67][045][045]", mode)
    action = step.plain_action("to an everyday mode" if is_everyday else mode, "-R" * recursive)
    if not is_everyday:
        opens_up = re.fullmatch(r"0?[0-7]{2}[2367]|[2467][0-7]{3}|0+|.*\+\w*s\w*|[ao]+[+=]\w*w\w*", mode)
        action = replace(action, score=0.75 if recursive else 0.7 if opens_up else 0.5)
    step.add(action, handled=paths)
    for word in paths:
        change = step.shell.file_action("write", word, step.text, recursive=recursive)
        if change and (recursive or change.score > 0.3):
            step.shell.add(change)
    return SILENT


def tar(step: MatchedCommand) -> Stream:
    shell, words = step.shell, list(step.call.words)
    if words and re.fullmatch(r"[A-Za-z]+", words[0].text):
        letters = words[0].text
        words[0] = Word("-" + letters.replace("f", "") + "f" * ("f" in letters))
    arguments = read_arguments(words, Syntax(_TAR_VALUES))
    archives = arguments.values("-f|--file")
    for command in arguments.values(_TAR_RUNS):
        run_source(shell.fork(), replace(command, text=command.text.removeprefix("exec=")), step.text)
        step.add(replace(step.plain_action("running", command.text), inert=False, score=0.4, category="run"))
    inside = shell.fork()
    for folder in arguments.values("-C|--directory"):
        inside.move_to(folder)
    if arguments.has("-x|--extract|--get"):
        shell.touch("read", archives, step.text)
        if not arguments.has("-O|--to-stdout"):
            inside.touch(
                "write", [Word("/" if arguments.has("-P|--absolute-names") else ".")], step.text, recursive=True
            )
        if step.passed_on.fetched or any(shell.content_of(archive).fetched for archive in archives):
            inside.note_written(Word("."), Stream(fetched=True))
    elif arguments.has("-c|--create|-r|--append|-u|--update|--delete|-A"):
        shell.touch("write", archives, step.text)
        inside.touch("read", [*arguments.operands, *arguments.values("-T|--files-from")], step.text, recursive=True)
        if arguments.has("--remove-files"):
            inside.touch("delete", arguments.operands, step.text, recursive=True)
    else:
        shell.touch("read", archives, step.text)
    step.add()
    return replace(step.passed_on, local=True)
