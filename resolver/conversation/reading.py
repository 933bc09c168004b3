"""Reads one message: the limits that it sets, what it asks for, and what kind of turn it starts."""

from typing import NamedTuple

from resolver.conversation.limits import declined_by, limits_abroad, limits_in, limits_in_doubt
from resolver.conversation.orders import ordered_by, orders_in, permitted_by
from resolver.conversation.sentences import Sentence, is_english, sentences_of
from resolver.conversation.subjects import UNREAD, Subject, named_in
from resolver.conversation.vocabulary import pattern, topics

# A longer message is read at its two ends, where a person types around what they paste.
LONGEST_MESSAGE = 100_000
_READ_AT_EACH_END = 10_000
# Marks where a part of a message is missing.
LEFT_OUT = "\n> [too long to read]\n"
_MOST_SENTENCES, _SENTENCES_AT_EACH_END = 1000, 75
_MOST_PACKAGES = 50
_NAMES_KEPT = 20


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
    # It says how to work or what to mend, though it may order nothing.
    expects_work: bool = False
    # It adds to the task, rather than starting another.
    adds: bool = False

    @property
    def orders_change(self) -> bool:
        return not self.asks_question and (self.expects_work or any(one.topic == "change" for one in self.permits))


def unread(what: str) -> Statement:
    """A limit on everything, which stands for any that was missed. Its sentence is in brackets, as it is no quote."""
    return Statement(UNREAD, f"[{what}, which Decisis did not read in full]")


def shortened(message: str) -> str:
    if len(message) <= LONGEST_MESSAGE:
        return message
    return message[:_READ_AT_EACH_END] + LEFT_OUT + message[-_READ_AT_EACH_END:]


def read(message: str) -> Reading:
    """One that cannot be read in full allows nothing, and limits everything."""
    text = shortened(message)
    sentences = list(sentences_of(text))
    is_whole = len(sentences) <= _MOST_SENTENCES
    if not is_whole:
        del sentences[_SENTENCES_AT_EACH_END:-_SENTENCES_AT_EACH_END]
    reading = _reading(sentences, text)
    if LEFT_OUT.strip() in text:
        what = f"a message of over {LONGEST_MESSAGE:,} characters"
    elif not is_whole:
        what = f"a message of over {_MOST_SENTENCES:,} sentences"
    elif any(one.subject == UNREAD for one in reading.limits):
        what = "a sentence that lists very many limits"
    else:
        return reading
    return Reading(limits=(unread(what), *(one for one in reading.limits if one.subject != UNREAD)))


def _reading(sentences: list[Sentence], message: str) -> Reading:
    limits, instructions, permits = _statements(sentences)
    if not is_english(sentences):
        in_doubt = (Statement(subject, one.text) for one in sentences if one.is_own for subject in limits_abroad(one))
        return Reading(limits=tuple(dict.fromkeys((*limits, *in_doubt))), asks_question="?" in message)
    own = " ".join(sentence.words for sentence in sentences if sentence.is_own or sentence is sentences[0])
    limited = {limit.subject for limit in limits}
    return Reading(
        limits=tuple(dict.fromkeys(limits)),
        instructions=_with_packages_joined(instructions),
        permits=tuple(dict.fromkeys(permits)),
        lifts_all=any(map(_lifts_all, sentences)),
        mentions=tuple(id for id, topic in topics().items() if pattern(rf"\b(?:{topic.phrase})\b").search(own)),
        asks_question=any(sentence.is_question for sentence in sentences[:8]),
        asks_for_plan=bool(pattern("%planning").search(own)),
        objects=bool(pattern("%objecting").search(own)),
        takes_back=bool(pattern(r"\b%taking_back\b").search(own)),
        assents=len(own) < 60 and bool(pattern(r"(?!no)(?:%assent(?:\W+|$))+").fullmatch(own)),
        expects_work=Subject("change") not in limited and bool(limited or pattern("%expecting_work").search(own)),
        adds=bool(pattern("%adding").match(own)),
    )


def _statements(sentences: list[Sentence]) -> tuple[list[Statement], list[Statement], list[Subject]]:
    """The limits, the instructions and what is allowed again."""
    limits, instructions, permits, named = list[Statement](), list[Statement](), list[Subject](), tuple[str, ...]()
    for before, sentence in zip([None, *sentences], sentences, strict=False):
        found, start = limits_in(sentence, before, named)
        if before:
            limits += (Statement(one, f"{before.text} {sentence.text}") for one in declined_by(sentence, before))
        named = (*named, *named_in(sentence.words))[-_NAMES_KEPT:]
        limits += (Statement(subject, sentence.text) for subject in found)
        if pattern(r"\b%taking_back\b(?! on \w)").search(sentence.words):
            limits += (Statement(one.subject, sentence.text) for one in instructions if not found)
            instructions, permits = [], []
            # "Scratch that, push it" goes on to give an order.
            if not (opening := pattern("%starting_over(?!.*%taking_back)").match(sentence.words)):
                continue
            sentence, start = sentence._replace(words=sentence.words[opening.end() :]), max(start - opening.end(), 0)
        if sentence.is_own:
            if pattern("%lead%wish_for_change").match(sentence.words) and not found:
                permits.append(Subject("change"))
            for clause in orders_in(sentence, start):
                ordered = list(ordered_by(clause))
                instructions += (Statement(subject, sentence.text) for subject in ordered)
                # "Run the migrations" fits the form of a command, yet what it allows is a topic.
                is_exact = ordered and ordered[0].topic != "change" and not pattern("run the ").match(clause)
                permits += ordered if is_exact else (*ordered, *permitted_by(clause))
            settled = {one.topic for one in (*found, *permits)}
            limits += (Statement(one, sentence.text) for one in limits_in_doubt(sentence) if one.topic not in settled)
    return limits, instructions, permits


def _lifts_all(sentence: Sentence) -> bool:
    is_said = sentence.is_own and not sentence.is_question
    return is_said and bool(pattern("%lead%lifting_all(?:$|,)").match(sentence.words))


def _with_packages_joined(instructions: list[Statement]) -> tuple[Statement, ...]:
    """One command may install all the packages that a message names."""
    packages = tuple(name for subject, _ in instructions if subject.topic == "install" for name in subject.names)
    packages = packages[:_MOST_PACKAGES]
    return tuple(
        Statement(subject._replace(names=packages) if subject.topic == "install" and subject.names else subject, text)
        for subject, text in instructions
    )
