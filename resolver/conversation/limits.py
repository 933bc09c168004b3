"""Finds the limits in a sentence, by the forms in limits.toml."""

import re
from collections.abc import Iterator

from resolver.conversation.orders import ordered_by
from resolver.conversation.sentences import Sentence, unquoted
from resolver.conversation.subjects import Subject, files_in, is_well_known, named_in, paths_in, subjects_in
from resolver.conversation.vocabulary import LimitForm, limit_forms, pattern, table


def limits_in(sentence: Sentence, named: tuple[str, ...]) -> tuple[list[Subject], int]:
    """The sentence's limits, and where the first of them starts. `named` is what "it" may stand for."""
    words, found, first = sentence.words, list[Subject](), len(sentence.words)
    for form in limit_forms():
        for match in _matches(form, words):
            before = words[: match.start(match.lastgroup or 0)]
            if subjects := list(_limited(form, match, (*named, *named_in(before)))):
                found += subjects
                first = min(first, match.start())
    # Pasted plans and reviews are full of "no changes to the API".
    return [one for one in found if sentence.is_own or one.names or one.topic != "change" or first < 12], first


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


def _matches(form: LimitForm, words: str) -> Iterator[re.Match[str]]:
    search, at = pattern(rf"(?<![\w'./-])(?:{form.pattern})(?![\w-])").search, 0
    while match := search(words, at):
        at = match.start() + 1
        is_question = pattern(r"(?:%filler )*(?:why|what|how|which)\b").match(match[0])
        if not is_question and (form.anywhere or _starts_clause(match)):
            yield match


def _starts_clause(match: re.Match[str]) -> bool:
    """A weak sign, such as "no" or "skip", must start its clause. "Fix it don't push" needs no comma."""
    before = match.string[: match.start()]
    clause = before[max(start.end() for start in pattern("%clause_start").finditer(before)) :]
    lead = "%before_dont" if pattern("%dont").match(match[0]) else "%lead"
    return bool(pattern(lead).fullmatch(clause)) and not pattern("%reporting_dont").search(clause)


def _limited(form: LimitForm, match: re.Match[str], named: tuple[str, ...]) -> Iterator[Subject]:
    if form.topic:
        yield Subject(form.topic)
    for group, phrase in match.groupdict().items():
        match group.partition("_")[0] if phrase else None:
            case "what":
                yield from subjects_in(phrase, named)
            case "instead":
                action = phrase if pattern(r"%verb\b|\w+ing\b").match(phrase) else f"{match['verb']} {phrase}"
                # Most contrasts are about the design, so only a file, a kind of file or a known program counts.
                yield from (one for one in subjects_in(action, named) if all(map(is_well_known, one.names)))
            case "runs":
                asked = ordered_by(f"run {pattern('%scope_end|,').split(phrase)[0].strip()}")
                yield from (Subject("run", one.names or (one.topic,), excepting=True) for one in asked)
            case "only" | "files" as kind if names := files_in(phrase, named):
                yield Subject("change", names, excepting=kind == "only")
            case "files" if pattern("everything|%anything").fullmatch(phrase):
                yield Subject("change")
