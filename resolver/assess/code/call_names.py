"""Judges a call by its name alone, where the library behind it is not known call by call."""

import re
from collections.abc import Sequence
from itertools import pairwise

from resolver.assess.code.effects import Effects
from resolver.assess.code.tables import TABLES
from resolver.assess.tables import load

_NAMES = {name: re.compile(pattern) for name, pattern in TABLES["names"].items()}
_WORDS = {kind: frozenset(words.split()) for kind, words in load("code/words.toml").items()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SQL_START = re.compile(r"\s*(?:select|insert|update|delete|drop|truncate|alter|create|with|grant|replace)\s", re.I)


def judge_name(name: str, effects: Effects, *, uses_service: bool) -> None:
    """`uses_service` says that the code loads a client for a cloud, a store or a messaging service."""
    if _NAMES["data_loss"].match(name) or (uses_service and _NAMES["service_delete"].match(name)):
        effects.note("service-delete", name)
    elif uses_service and _NAMES["service_send"].match(name):
        effects.note("service-send", name)
    elif uses_service and _NAMES["service_secret"].match(name):
        effects.note("keyring")
    elif _NAMES["destructive"].match(name):
        effects.note("destructive-call", name)


def _words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def names_an_act(name: str) -> bool:
    """Whether a name has a verb that acts on the world, as `users:expire_all` has."""
    return not _WORDS["acts"].isdisjoint(_words_in(name))


def calls_its_argument(name: str) -> bool:
    return name.lower() in _WORDS["callers"]


def only_computes(library: str) -> bool:
    """Whether a library, or a language's built-in object, is known to keep to memory."""
    return library.lower() in _WORDS["computing_libraries"]


def judge_unseen(path: Sequence[str], effects: Effects, *, for_effect: bool = False) -> None:
    """Judges a call into code that is not shown. `path` is its module and owners, and then its own name.

    `for_effect` says that its result is unused or that it is given nothing, so it is hardly called to compute.
    """
    words = _words_in(path[-1])
    if not words:
        return
    owners = {word for part in path[:-1] for word in _words_in(part)}
    verbs = _WORDS["acts"] | _WORDS["changes"]
    has_second_verb = any(one in ("and", "or", "then") and two in verbs for one, two in pairwise(words))
    # `user.email` looks, and `email_users` does not.
    if words[0] in _WORDS["looks"] and not has_second_verb and not (words[1:] and words[0] in verbs):
        return
    is_class = path[-1][0].isupper() and len(words) > 1 and words[0] not in verbs
    if is_class or (words[-1] in _WORDS["looks"] and verbs.isdisjoint(words)):
        return
    name = ".".join(path[-3:])
    effects.unseen_calls.add(name)
    subjects = {word.removesuffix("s") for word in (*words, *owners)}
    changes = not _WORDS["changes"].isdisjoint(words)
    if (
        effects.console
        or names_an_act(path[-1])
        or (changes and not _WORDS["records"].isdisjoint(subjects))
        or (words[0] in _WORDS["parts_with"] and not _WORDS["stored"].isdisjoint(subjects))
        or ((changes or for_effect) and not _WORDS["acting_modules"].isdisjoint(owners))
    ):
        effects.note("acting-call", name)
    elif for_effect and words[0] not in _WORDS["prepares"]:
        effects.note("unseen-call", name)


def judge_loaded(module: str, effects: Effects) -> None:
    """Judges the loading of a module whose names are not kept. Loading a script runs it."""
    if names_an_act(module.rpartition("/")[2]) or not _WORDS["script_folders"].isdisjoint(_words_in(module)[:1]):
        effects.note("unseen-call", module)


def judge_statement(statement: str, effects: Effects) -> None:
    """Looks for an ORM call that deletes or updates a table with no condition."""
    if _NAMES["whole_table"].search(statement) and not _NAMES["condition"].search(statement):
        effects.note("whole-table")


def judge_shown(name: str, effects: Effects) -> None:
    """Judges the printing of an attribute or setting that belongs to code that is not shown."""
    if _NAMES["secret"].search("_".join(_words_in(name))):
        effects.note("secret-setting", name)
