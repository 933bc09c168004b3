"""Finds the limits in a sentence, by the forms in limits.toml."""

import re
from collections.abc import Iterator

from resolver.conversation.orders import ordered_by
from resolver.conversation.sentences import Sentence, unquoted
from resolver.conversation.subjects import (
    UNREAD,
    Subject,
    commands_among,
    excepted,
    files_in,
    is_well_known,
    left_alone,
    named_in,
    paths_in,
    subjects_in,
)
from resolver.conversation.vocabulary import LimitForm, limit_forms, pattern, table

# No typed sentence has more clauses than twice this. It bounds the work on text that is no prose.
_STARTS_AT_EACH_END = 8


def limits_in(sentence: Sentence, before: Sentence | None, named: tuple[str, ...]) -> tuple[list[Subject], int]:
    """The sentence's limits, and where the first of them starts. `named` is what "it" may stand for."""
    words = _with_noun_for_it(sentence.words, before.words if before else "")
    found, first = list[Subject](), len(sentence.words)
    starts, is_whole = _starts(words)
    if not is_whole:
        return [UNREAD, *_milestones_in(words)], 0
    for form in limit_forms():
        for match in _matches(form, words, starts):
            earlier = words[: match.start(match.lastgroup or 0)]
            if subjects := list(_limited(form, match, (*named, *named_in(earlier)))):
                found += subjects
                first = min(first, match.start())
    # "Docs only, no code" still allows the docs, and pasted plans are full of "no changes to the API".
    if any(one.topic == "change" and one.excepting for one in found) or (not sentence.is_own and first >= 12):
        found = [one for one in found if one != Subject("change")]
    return found, first


def limits_in_doubt(sentence: Sentence) -> Iterator[Subject]:
    """The milestones that a sentence speaks of with restraint, in a wording that no form knows."""
    for clause in pattern("%aside").split(sentence.words):
        if pattern("%restraint").search(clause) and not pattern("%no_restraint").search(clause):
            yield from _milestones_in(clause)


def declined_by(sentence: Sentence, before: Sentence) -> Iterator[Subject]:
    """What a bare "don't", or a "no" to the person's own question, forbids in the sentence before it."""
    refusal = "(?:%declining|%bare_dont)" if before.is_question else "%bare_dont"
    if pattern(f"%lead{refusal}(?:$|,)").match(sentence.words):
        yield from _milestones_in(before.words)
        yield from commands_among(named_in(before.words))


def limits_abroad(sentence: Sentence) -> Iterator[Subject]:
    """What a sentence in another language names, since that may be what it forbids."""
    paths = paths_in(" ".join(pattern("(?a)%quoted|%path").findall(sentence.words)))
    for topic, called in table("words")["abroad"].items():
        if pattern(called).search(sentence.words) and not (topic == "change" and paths):
            yield Subject(topic)
    if paths and pattern("%foreign_not").search(sentence.words):
        yield Subject("change", paths)
    yield from (
        Subject("run", (name,)) for name in map(unquoted, pattern("%quoted").findall(sentence.words)) if " " in name
    )


def _milestones_in(words: str) -> Iterator[Subject]:
    for milestone in pattern("%milestone_as_action").findall(words):
        yield from subjects_in(milestone, ())


def _with_noun_for_it(words: str, before: str) -> str:
    """Reads "write the migration but don't run it" as "... but don't run the migration"."""
    if not (it := pattern("%running_it").search(words)):
        return words
    earlier = f"{before} {words[: it.start()]}"
    nouns = list(pattern(r"\b%runnable\b").finditer(earlier))
    if not nouns or any(commands_among(named_in(earlier[nouns[-1].start() :]))):
        return words
    return f"{words[: it.start()]}run the {nouns[-1][0]}{words[it.end() :]}"


def _matches(form: LimitForm, words: str, starts: list[int]) -> Iterator[re.Match[str]]:
    wording = pattern(rf"(?<![\w'./-])(?!(?:why|what|how|which)\b)(?:{form.pattern})(?![\w-])")
    return wording.finditer(words) if form.anywhere else filter(None, (wording.match(words, at) for at in starts))


def _starts(words: str) -> tuple[list[int], bool]:
    """Where a limit can start: with a clause, or after its opening words. "Fix it don't push" needs no comma.

    Also whether these are all the places that look like the start of one.
    """
    clauses = [start.end() for start in pattern("%clause_start").finditer(words)]
    starts = set(clauses)
    for at in clauses:
        while (opener := pattern("%opener").match(words, at)) and (at := opener.end()) not in starts:
            starts.add(at)
    donts = [dont.start() for dont in pattern(r"\b%dont").finditer(words)]
    for at in _at_both_ends(donts):
        clause = words[max(start for start in clauses if start <= at) : at]
        if pattern("%before_dont").fullmatch(clause) and not pattern("%reporting_dont").search(clause):
            starts.add(at)
    likely = {at for at in starts if pattern("%sign_of_limit").match(words, at)}
    return sorted({*_at_both_ends(sorted(starts)), *likely}), len({*likely, *donts}) <= 2 * _STARTS_AT_EACH_END


def _at_both_ends(places: list[int]) -> list[int]:
    return (
        places
        if len(places) <= 2 * _STARTS_AT_EACH_END
        else places[:_STARTS_AT_EACH_END] + places[-_STARTS_AT_EACH_END:]
    )


def _limited(form: LimitForm, match: re.Match[str], named: tuple[str, ...]) -> Iterator[Subject]:
    if form.topic:
        yield Subject(form.topic)
    for group, phrase in match.groupdict().items():
        match group.partition("_")[0] if phrase else None:
            case "what":
                yield from subjects_in(phrase, named)
            case "instead":
                yield from _contrasted(match["verb"], phrase, named)
            case "others":
                yield from excepted(phrase, named)
            case "package" if not pattern("%plain_word").fullmatch(phrase):
                yield Subject("run", (unquoted(phrase),))
            case "runs":
                asked = ordered_by(f"run {pattern('%scope_end|,').split(phrase)[0].strip()}")
                yield from (Subject("run", one.names or (one.topic,), excepting=True) for one in asked)
            case "only" if names := files_in(phrase, named):
                yield Subject("change", names, excepting=True)
            case "files":
                yield from left_alone(phrase, named)


def _contrasted(verb: str, phrase: str, named: tuple[str, ...]) -> Iterator[Subject]:
    """Most contrasts are about the design, so only another action, a file or a known program counts."""
    is_action = bool(pattern(r"%verb\b|\w+ing\b").match(phrase))
    for subject in subjects_in(phrase if is_action else f"{verb} {phrase}", named):
        if (is_action or subject.names or pattern("%the%dependencies").match(phrase)) and all(
            map(is_well_known, subject.names)
        ):
            yield subject
