"""What a limit or an instruction is about, read from the words that name it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from resolver.assess.rulebook.book import built_in
from resolver.conversation.sentences import unquoted
from resolver.conversation.vocabulary import Topic, paths_meant_by, pattern, topics

_MOST_ITEMS = 12


class Subject(NamedTuple):
    """A topic of topics.toml, perhaps narrowed to some files, branches, packages or commands."""

    topic: str
    names: tuple[str, ...] = ()
    # Everything in the topic except the names.
    excepting: bool = False

    @property
    def description(self) -> str:
        about, names = topics()[self.topic].about, ", ".join(self.names)
        if self.excepting:
            return f"{about} anything but {names}"
        if names:
            return f"{about} {names}" if topics()[self.topic].narrows in ("files", "words") else f"{about} ({names})"
        return f"{about} anything" if self.topic in ("change", "run", "delete") else about


UNREAD = Subject("unread")


def subjects_in(phrase: str, named: tuple[str, ...]) -> Iterator[Subject]:
    """The actions in a list such as "commit, push or touch a.py". `named` is what "it" may stand for."""
    items = [item for item in pattern("%list_joint").split(_listed(phrase)) if item]
    verb, beyond = "", items[_MOST_ITEMS - 1 :]
    # The files that end a long list are read as one item.
    is_whole = len(beyond) < 2 or all(map(pattern("%path").fullmatch, map(unquoted, beyond)))
    items[_MOST_ITEMS - 1 :] = [" ".join(beyond)] if beyond and is_whole else beyond[:1]
    for at, item in enumerate(items):
        # "Run the tests or the linter" repeats the verb, and "edit or delete a.py" the object.
        tried = (item, f"{verb} {item}") if pattern(r"%verb\b|\w+ing\b").match(item) else (f"{verb} {item}", item)
        found = next(filter(None, map(_topic_of, (*tried, f"run {item}" if _is_command(item) else ""))), None)
        if found is None or found[0].id == "format":
            yield from _object_of(item, named)
        if found is None:
            if at == 0 and not pattern("%other_choice").match(_listed(phrase)):
                return
            continue
        topic, match = found
        rest = match.string[match.end() :].strip()
        if topic.narrows == "files" and not rest and at + 1 < len(items) and (last := _topic_of(items[-1])):
            rest = last[1].string[last[1].end() :].strip() if last[0].narrows == "files" else ""
        verb = match[0] if topic.narrows in ("files", "words") else "run" if match[0].lower().startswith("run") else ""
        if subject := _narrowed(topic, match, rest, named):
            yield subject
    if not is_whole:
        yield UNREAD


def files_in(phrase: str, named: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The files, folders and kinds of file in a list such as "a.py, docs/ and the tests"."""
    names: list[str] = []
    for item in pattern("%list_joint").split(_listed(phrase)):
        if paths := paths_in(item):
            names += paths
        elif pattern("%it").fullmatch(item):
            names += _files_among(named)[-1:]
        elif (noun := pattern("%file_noun").fullmatch(item)) and not pattern(r"%verb |what|%anything$").match(item):
            words = noun["name"].lower()
            names.append(next((word for word in (words, *words.split()[::-1]) if paths_meant_by(word)), words))
    return tuple(names)


def left_alone(phrase: str, named: tuple[str, ...]) -> Iterator[Subject]:
    """The limit in "leave PHRASE alone", which may be about files, a command or everything."""
    listed = _listed(phrase)
    if pattern("everything else|%anything_else").match(listed):
        yield Subject("change", _files_among(named), excepting=bool(_files_among(named)))
    elif pattern("everything|%anything").fullmatch(listed) and not _points_to_a_file(listed, named):
        yield Subject("change")
    elif names := files_in(phrase, named):
        yield Subject("change", names)
    yield from commands_among(named_in(listed))
    if pattern("%bare_program").fullmatch(listed):
        yield Subject("run", (listed,))


def excepted(phrase: str, named: tuple[str, ...]) -> Iterator[Subject]:
    """The limit in "everything except PHRASE", where nothing tells whether that is done or changed."""
    yield from subjects_in(phrase, named)
    yield from (Subject("change", (path,)) for path in paths_in(_listed(phrase)))


def commands_among(named: tuple[str, ...]) -> Iterator[Subject]:
    for name in named:
        if " " in name or (_is_command(name) and not pattern("%path").fullmatch(name)):
            yield Subject("run", (name,))


def paths_in(words: str) -> tuple[str, ...]:
    return _files_among(_names_in(words))


def named_in(words: str) -> tuple[str, ...]:
    """The files and commands that a later "it" may stand for. The tests count if there is nothing else."""
    return _names_in(words) or tuple(pattern(r"\b(?:make %the|^the )(tests) (?:pass|are)").findall(words))


def _names_in(words: str) -> tuple[str, ...]:
    found = (
        unquoted(name).lstrip("@") for name in pattern(r"(?<![^\s(])(?:%quoted|%bare_command|%path)").findall(words)
    )
    return tuple(name.removeprefix("./") for name in found if name.strip() and "://" not in name)


def command_in(words: str) -> str | None:
    if quoted := pattern("%quoted").search(words):
        return unquoted(quoted[0])
    noun = pattern("%command_noun").fullmatch(words)
    return noun["name"] if noun and not pattern(r"%it\b").fullmatch(noun["name"]) else None


def is_well_known(name: str) -> bool:
    """Whether the name is a path, a kind of file, or a command of a program that the risk rules know."""
    return bool(pattern(r"\S*\.\w+|\S+/").fullmatch(name) or paths_meant_by(name)) or _is_program(name.split()[0])


def _is_program(word: str) -> bool:
    return built_in().knows(built_in().call(word, ()))


def _listed(phrase: str) -> str:
    """Up to where the list ends. A comma ends it unless "or" or "and" follows: "don't push, run the tests"."""
    phrase = pattern("%scope_end").split(phrase, maxsplit=1)[0].strip(" ,")
    first, _, rest = phrase.partition(",")
    return phrase if pattern("%list_goes_on").match(rest) else first


def _object_of(item: str, named: tuple[str, ...]) -> Iterator[Subject]:
    """Whatever the verb, the file or command that it must not be done to is in doubt: "don't weaken the tests"."""
    if pattern("%it(?: again)?").fullmatch(item):
        yield from commands_among(named[-1:])
    elif (match := pattern("%any_verb_on_files").match(item)) and (names := files_in(match["files"])):
        yield Subject("change", names)


def _is_command(item: str) -> bool:
    return bool(pattern("%the(?:%quoted|%bare_command$)").match(item)) or (len(item) > 2 and _is_program(item))


def _topic_of(item: str) -> tuple[Topic, re.Match[str]] | None:
    for topic in topics().values():
        if match := pattern(rf"(?:the |any |more |an? )?(?:{topic.phrase})(?![\w-])").match(item.strip()):
            return topic, match
    return None


def _narrowed(topic: Topic, match: re.Match[str], rest: str, named: tuple[str, ...]) -> Subject | None:
    """None if the words that follow show that something else is meant: "don't move the button"."""
    if topic.narrows is None:
        return Subject(topic.id, tuple(filter(None, [match.groupdict().get("names")])))
    if topic.narrows == "branch":
        branch = pattern("%to_branch").match(rest)
        is_name = branch and not pattern("%the").fullmatch(f"{branch[1]} ")
        return Subject(topic.id, (unquoted(branch[1]),) if branch and is_name else ())
    if pattern("%in_general").fullmatch(rest) and not _points_to_a_file(rest, named):
        is_meant = topic.id != "read" and (rest != "" or topic.id in ("change", "delete"))
        return Subject(topic.id) if is_meant else None
    if topic.narrows == "words":
        command = named[-1] if named and pattern(r"%it(?: again)?").fullmatch(rest) else command_in(rest)
        return Subject(topic.id, (command,)) if command else None
    return _narrowed_to_files(topic.id, rest, named)


def _narrowed_to_files(topic: str, rest: str, named: tuple[str, ...]) -> Subject | None:
    if others := pattern(r"\b%except\b(.+)").search(rest):
        names = files_in(others[1], named)
        return Subject(topic, names, excepting=bool(names))
    if pattern("%anything_else").match(rest):
        return Subject(topic, _files_among(named), excepting=True) if _files_among(named) else None
    if names := files_in(rest, named):
        is_file = paths_in(rest) or pattern("%it$|.*file").match(rest) or any(map(paths_meant_by, names))
        is_meant = topic == "change" or bool(is_file)
        return Subject(topic, names) if is_meant else None
    # Nobody can tell which file "it" is, so every one is in doubt.
    return Subject(topic) if topic in ("change", "delete") and pattern("%it").fullmatch(rest) else None


def _points_to_a_file(words: str, named: tuple[str, ...]) -> bool:
    return bool(pattern("th(?:at|is) file").fullmatch(words) and _files_among(named))


def _files_among(named: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in named if " " not in name)
