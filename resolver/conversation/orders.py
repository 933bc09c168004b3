"""Finds what a sentence tells the agent to do, and what it allows again."""

from collections.abc import Iterator

from resolver.conversation.sentences import Sentence, shown, unquoted
from resolver.conversation.subjects import Subject, command_in, paths_in, subjects_in
from resolver.conversation.vocabulary import pattern, topics

_MOST_CLAUSES = 12
_REPEATED_VERBS = {"run ": "%also_run", "install ": "%also_install"}


def orders_in(sentence: Sentence, limit_start: int) -> Iterator[str]:
    """The clauses that are orders to the agent, without their opening words. None is taken from inside a limit."""
    words = sentence.words
    if limit_start < len(words):
        after = pattern("%after_limit").search(words, limit_start + 1)
        words = f"{words[:limit_start]}, {words[after.end() :] if after else ''}"
    if sentence.is_question or _has_condition(words):
        return
    is_governed, has_subject = False, False
    # A message that is nothing but a command in backticks means "run it".
    verb = "run " if pattern("%lead%quoted").fullmatch(words) and shown(words).endswith("`") else ""
    parts = pattern("%joint").split(words)[: 2 * _MOST_CLAUSES - 1]
    for joined_by_and, clause in zip([None, *parts[1::2]], parts[::2], strict=True):
        if not (order := pattern("^%lead").sub("", clause, count=1)):
            continue
        is_request = pattern(r"\b%request\b").search(clause.removesuffix(order))
        # "Run the tests and the linter" and "install a and b" leave the second verb out.
        if verb and pattern(_REPEATED_VERBS[verb]).fullmatch(order):
            order = verb + order
        if is_request or not (is_governed or (has_subject and joined_by_and)):
            yield order
        verb = next((one for one in _REPEATED_VERBS if order.lower().startswith(one)), "")
        is_governed |= bool(pattern(r"\b%governing\b").search(order))
        has_subject = not pattern(r"%verb\b").match(order) or (has_subject and bool(joined_by_and))


def ordered_by(clause: str) -> Iterator[Subject]:
    """The subject of an order, if every word of the clause is accounted for."""
    for topic in topics().values():
        if topic.order and (match := pattern(f"(?:{topic.order})%tail").fullmatch(clause)):
            yield Subject(topic.id, tuple(unquoted(name).lstrip("@") for name in match.groupdict().values() if name))
            if clause.lower().startswith("ship"):
                yield Subject("commit")
            return


def permitted_by(clause: str) -> Iterator[Subject]:
    """What a clause allows again, though it is too vague to be an instruction."""
    if match := pattern("%withdrawing").fullmatch(clause) or pattern("%allowing").fullmatch(clause):
        yield from _actions_allowed(match["what"])
        yield from (Subject("change", (path,)) for path in _paths_to_change(match["what"]))
    elif pattern(r"%go_ahead%tail(?: with .*)?").fullmatch(clause):
        yield Subject("change")
    elif pattern(r"(?!%only_talk)%work\b").match(clause):
        yield Subject("change", _paths_to_change(clause))
        allowed = _actions_allowed(pattern("%tail$").sub("", clause))
        yield from (one for one in allowed if one.topic != "run" or command_in(clause))
        if pattern(r"%edit (?:any ?thing|any files?|other files|whatever)").match(clause):
            yield Subject("change", excepting=True)
    elif pattern(r"%other_action\b").match(clause):
        yield from _actions_allowed(clause)


def _has_condition(words: str) -> bool:
    return bool(pattern(r"\b%condition\b").search(pattern("%when_done|after that|after all").sub("", words)))


def _paths_to_change(clause: str) -> tuple[str, ...]:
    return paths_in(pattern("%referring").split(clause)[0])


def _actions_allowed(clause: str) -> Iterator[Subject]:
    """A topic's name must be all of the clause: "release notes are next" allows no release."""
    for subject in subjects_in(pattern("(?<=\\w )%referring(?= .*(?:%path|%quoted))").split(clause)[0].strip(), ()):
        topic = topics()[subject.topic]
        whole = pattern(rf"(?:^|\b(?:and|or) )%the(?:{topic.phrase})%whole_action(?:$| and | or )")
        if topic.narrows in ("files", "words") or whole.search(clause):
            yield subject
