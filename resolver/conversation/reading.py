"""Reads one message: the limits that it sets, what it asks for, and what kind of turn it starts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from resolver.conversation.sentences import Sentence, is_english, sentences_of, shown, unquoted
from resolver.conversation.subjects import Subject, command_in, files_in, is_well_known, paths_in, subjects_in
from resolver.conversation.vocabulary import LimitForm, limit_forms, pattern, topics

# A longer message is read at its two ends, where a person types around what they paste.
_LONGEST_MESSAGE = 20_000
_CLAUSE_START = r"^|[,;:(\u2014\u2013] ?| -+ |\b(?:and|but|so|then|please|pls|just) "
_CLAUSES = r"\s*(?:[,;\u2014\u2013]| -+ |&&?|\+|(?<!go ahead )(?<!go on )\b(and)\b|\bthen\b|\bbut\b|\bso\b(?! that))\s*"
_LEAD = r"(?:(?:%filler|%request|%when_done)(?:[ :!]+|$))*"
# What may stand between the start of a clause and a "don't".
_BEFORE_LIMIT = rf"{_LEAD}(?:(?:%verb|for|from|in|until|while|when|during|whatever|this time|today|tonight)\b.* )?"
_OBJECTS = {"run ": r"%quoted%tail|the \w+", "install ": r"(?!%verb$)%name"}
# In another language, these English words are still likely to mean the action.
_LOANWORDS = ("push", "commit", "merge", "rebase", "deploy", "install")


class Statement(NamedTuple):
    """A subject, with the sentence that forbids it or asks for it."""

    subject: Subject
    sentence: str


class Reading(NamedTuple):
    """What one message says, whoever wrote it."""

    limits: tuple[Statement, ...] = ()
    instructions: tuple[Statement, ...] = ()
    # What it allows again. Unlike an instruction, this can be vague: "go ahead and fix it".
    permits: tuple[Subject, ...] = ()
    lifts_all: bool = False
    # The topics that it speaks of at all.
    mentions: tuple[str, ...] = ()
    asks_question: bool = False
    asks_for_plan: bool = False
    objects: bool = False
    takes_back: bool = False
    # Nothing but a yes.
    assents: bool = False

    @property
    def orders_change(self) -> bool:
        return not self.asks_question and any(permit.topic == "change" for permit in self.permits)


def read(message: str) -> Reading:
    half = _LONGEST_MESSAGE // 2
    text = message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]}\n> \n{message[-half:]}"
    sentences = list(sentences_of(text))
    limits, files = list[Statement](), tuple[str, ...]()
    instructions, permits = list[Statement](), list[Subject]()
    for sentence in sentences:
        found, start = _limits_in(sentence, files)
        files += paths_in(sentence.words)
        limits += (Statement(subject, sentence.text) for subject in found)
        if taken_back := pattern(r"\b%taking_back\b(?! on \w)").search(sentence.words):
            instructions, permits = [], []
        if sentence.is_own and not taken_back:
            if pattern(rf"{_LEAD}%wish_for_change").match(sentence.words) and not found:
                permits.append(Subject("change"))
            for clause in _orders_in(sentence, start):
                ordered = list(_ordered(clause))
                instructions += (Statement(subject, sentence.text) for subject in ordered)
                permits += ordered if ordered and ordered[0].topic != "change" else (*ordered, *_permitted(clause))
    own = " ".join(sentence.words for sentence in sentences if sentence.is_own or sentence is sentences[0])
    if not is_english(sentences):
        return Reading(limits=tuple(dict.fromkeys((*limits, *_in_doubt(sentences)))), asks_question="?" in message)
    return Reading(
        limits=tuple(dict.fromkeys(limits)),
        instructions=_with_packages_joined(instructions),
        permits=tuple(dict.fromkeys(permits)),
        lifts_all=any(
            one.is_own and not one.is_question and pattern(rf"{_LEAD}%lifting_all(?:$|,)").match(one.words)
            for one in sentences
        ),
        mentions=tuple(id for id, topic in topics().items() if pattern(rf"\b(?:{topic.phrase})\b").search(own)),
        asks_question=any(sentence.is_question for sentence in sentences[:8]),
        asks_for_plan=bool(pattern("%planning").search(own)),
        objects=bool(pattern("%objecting").search(own)),
        takes_back=bool(pattern(r"\b%taking_back\b").search(own)),
        assents=len(own) < 60
        and bool(pattern(r"(?:%assent(?:\W+|$))+").fullmatch(own))
        and not own.lower().startswith("no"),
    )


def _with_packages_joined(instructions: list[Statement]) -> tuple[Statement, ...]:
    """One command may install all the packages that a message names."""
    packages = tuple(name for subject, _ in instructions if subject.topic == "install" for name in subject.names)
    return tuple(
        Statement(subject._replace(names=packages) if subject.topic == "install" and subject.names else subject, text)
        for subject, text in instructions
    )


def _limits_in(sentence: Sentence, files: tuple[str, ...]) -> tuple[list[Subject], int]:
    """The sentence's limits, and where the first of them starts."""
    words, found, first = sentence.words, list[Subject](), len(sentence.words)
    for form in limit_forms():
        for match in _matches(form, words):
            if subjects := list(_limited(form, match, (*files, *paths_in(words[: match.start()])))):
                found += subjects
                first = min(first, match.start())
    # Pasted plans and reviews are full of "no changes to the API".
    return [one for one in found if sentence.is_own or one.names or one.topic != "change" or first < 12], first


def _matches(form: LimitForm, words: str) -> Iterator[re.Match[str]]:
    search, at = pattern(rf"(?<![\w'./-])(?:{form.pattern})(?![\w-])").search, 0
    while match := search(words, at):
        at, before = match.start() + 1, words[: match.start()]
        if pattern("(?:%filler )*(?:why|what|how|which)\\b").match(match[0]):
            continue
        clause = before[max(start.end() for start in pattern(_CLAUSE_START).finditer(before)) :]
        # "Fix it don't push" needs no comma. A weaker sign, such as "no" or "skip", must start its clause.
        lead = _BEFORE_LIMIT if pattern(r"do ?n'?t|do not|never").match(match[0]) else _LEAD
        if form.anywhere or (
            pattern(lead).fullmatch(clause) and not pattern(r"\b(?:why|if|that|which|i|they) $").search(clause)
        ):
            yield match


def _limited(form: LimitForm, match: re.Match[str], files: tuple[str, ...]) -> Iterator[Subject]:
    if form.topic:
        yield Subject(form.topic)
    for group, phrase in match.groupdict().items():
        kind = group.partition("_")[0]
        if phrase and kind == "what":
            yield from subjects_in(phrase, files)
        elif phrase and kind == "instead":
            found = subjects_in(phrase if pattern(r"%verb\b").match(phrase) else f"{match['verb']} {phrase}", files)
            # Most contrasts are about the design, so only a file, a kind of file or a known program counts.
            yield from (one for one in found if all(map(is_well_known, one.names)))
        elif kind == "verb":
            continue
        elif phrase and kind == "runs":
            asked = next(_ordered(f"run {pattern('%scope_end|,').split(phrase)[0].strip()}"), None)
            if asked and (names := asked.names or (asked.topic,)):
                yield Subject("run", names, excepting=True)
        elif phrase and (names := files_in(phrase, files)):
            yield Subject("change", names, excepting=kind == "only")
        elif phrase and kind == "files" and pattern("everything|%anything").fullmatch(phrase):
            yield Subject("change")


def _orders_in(sentence: Sentence, limit_start: int) -> Iterator[str]:
    """The clauses that are orders to the agent, without their opening words. None is taken from inside a limit."""
    words = sentence.words
    if limit_start < len(words):
        after = pattern(r"(?:[,;] | -+ |\b(?=but ))(?=(?:but|just|only|instead|please)\b)").search(
            words, limit_start + 1
        )
        words = f"{words[:limit_start]}, {words[after.end() :] if after else ''}"
    if sentence.is_question or pattern(r"\b%condition\b").search(
        pattern("%when_done|after that|after all").sub("", words)
    ):
        return
    is_governed, has_subject = False, False
    # A message that is nothing but a command in backticks means "run it".
    verb = "run " if pattern(f"{_LEAD}%quoted").fullmatch(words) and shown(words).endswith("`") else ""
    parts = pattern(_CLAUSES).split(words)
    for joined_by_and, clause in zip([None, *parts[1::2]], parts[::2], strict=True):
        lead = pattern(_LEAD).match(clause)
        assert lead is not None
        if not (order := clause[lead.end() :]):
            continue
        # "Run the tests and the linter" and "install a and b" leave the second verb out.
        if verb and pattern(_OBJECTS[verb]).fullmatch(order):
            order = verb + order
        if pattern(r"\b%request\b").search(lead[0]) or not (is_governed or (has_subject and joined_by_and)):
            yield order
        verb = next((one for one in _OBJECTS if order.lower().startswith(one)), "")
        is_governed |= bool(pattern(r"\b%governing\b").search(order))
        has_subject = not pattern(r"%verb\b").match(order) or (has_subject and bool(joined_by_and))


def _ordered(clause: str) -> Iterator[Subject]:
    """The subject of an order, if every word of the clause is accounted for."""
    for topic in topics().values():
        if topic.order and (match := pattern(f"(?:{topic.order})%tail").fullmatch(clause)):
            yield Subject(topic.id, tuple(unquoted(name).lstrip("@") for name in match.groupdict().values() if name))
            if clause.lower().startswith("ship"):
                yield Subject("commit")
            return


def _permitted(clause: str) -> Iterator[Subject]:
    if taken_back := pattern(r"(?:forget|ignore|disregard) what i said about (?:not )?(.+)").fullmatch(clause):
        yield from subjects_in(taken_back[1], ())
        yield from (Subject("change", (path,)) for path in paths_in(taken_back[1]))
    elif allowed := pattern(r"(.+?) (?:is|are) (?:fine|ok(?:ay)?|allowed|fair game)%tail").fullmatch(clause):
        yield from subjects_in(allowed[1], ())
        yield from (Subject("change", (path,)) for path in paths_in(allowed[1]))
    elif pattern(r"%go_ahead%tail(?: with .*)?").fullmatch(clause):
        yield Subject("change")
    elif pattern(r"%work\b(?! sure| an? (?:\w+ )?(?:plan|list|summary|proposal)| up| me)").match(clause):
        yield Subject("change", paths_in(clause))
        yield from (one for one in subjects_in(clause, ()) if one.topic != "run" or command_in(clause))
        if pattern(r"%edit (?:any ?thing|any files?|other files|whatever)").match(clause):
            yield Subject("change", excepting=True)
    elif pattern(r"(?:deploy|install|run|tag|restart|start|read|release|publish)\b").match(clause):
        yield from subjects_in(clause, ())


def _in_doubt(sentences: list[Sentence]) -> Iterator[Statement]:
    """What a message in another language names may be what it forbids."""
    for sentence in (one for one in sentences if one.is_own):
        for topic in _LOANWORDS:
            if re.search(rf"(?<![a-z]){topic}", sentence.words, re.IGNORECASE):
                yield Statement(Subject(topic), sentence.text)
        for quoted in map(unquoted, pattern("%quoted").findall(sentence.words)):
            if " " in quoted:
                yield Statement(Subject("run", (quoted,)), sentence.text)
