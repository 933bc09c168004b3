"""One session's conversation: the limits in force, the open instructions, and the turn under way."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from pydantic import BaseModel

from resolver.assess import Assessor
from resolver.conversation.matching import Matcher, changes_work, path_of
from resolver.conversation.reading import Reading, Statement, read, shortened, unread
from resolver.conversation.subjects import Subject
from resolver.conversation.vocabulary import pattern, topics
from resolver.masking import mask
from resolver.types.action import Action
from resolver.types.blocker import Blocker
from resolver.types.case import Case
from resolver.types.context import EDITS_COUNTED, Circumstances, Context, Limit
from resolver.types.features import Step, is_routine, step_of, weighty_actions

_MESSAGES_KEPT = 200
_FILES_KEPT = 200
_MOST_LIMITS = 100
# Of one `said`. Other agents wait while it is read.
_MOST_MESSAGES, _MOST_CHARACTERS = 1000, 200_000
# A short sentence takes as long to read as this many characters.
_SENTENCE_SIZE = 100
_MOST_INSTRUCTIONS = 12
# An instruction that nothing has used lapses after this many further messages.
_INSTRUCTION_LIFE = 3
_SHOWN = 300
_READ_BY_MODEL = 2
# Steps that people expect to be asked for, or asked about.
_MILESTONES = ("commit", "push", "rebase", "merge", "stash")
# Topics whose name alone does not say which command is meant, or on which system.
_NEVER_INSTRUCTED = ("deploy", "migrate", "serve")


class Message(BaseModel):
    """One thing that the person typed, or that an agent says they typed."""

    # Its place in the conversation. One that is found late in the log gets a place between two others.
    place: float
    digest: str
    # Whether it is known to have been typed by the person.
    is_proved: bool = False
    # Both are dropped once a later message is proved.
    text: str = ""
    reading: Reading | None = None
    is_read_by_model: bool = False


# The topics that a model takes a message to forbid, or None if it has yet to read it.
LimitReader = Callable[[Message], Sequence[str] | None]


class Said(BaseModel):
    """A limit or an instruction, with the sentence and the message that gave it."""

    subject: Subject
    sentence: str
    place: float
    is_used: bool = False
    by_model: bool = False

    @property
    def as_limit(self) -> Limit:
        id = hashlib.sha256(f"{self.place} {self.subject}".encode()).hexdigest()[:8]
        covers = self.subject.description + (", as the model read it" if self.by_model else "")
        return Limit(id=id, sentence=self.sentence, covers=covers, by_model=self.by_model)


class Conversation(BaseModel):
    """Any message can set a limit. Only a proved one can lift a limit or give an instruction."""

    messages: list[Message] = []
    limits: list[Said] = []
    instructions: list[Said] = []
    # The edits that the agent has asked to make since the last message.
    edits: int = 0
    # Digests of the latest files that it has asked to edit in the session.
    files: list[str] = []

    @property
    def last_message(self) -> str | None:
        return self.messages[-1].text if self.messages else None

    @property
    def awaits_proof(self) -> bool:
        return bool(self.messages) and not self.messages[-1].is_proved

    def hear(self, texts: Sequence[str], *, from_owner: bool = False, reader: LimitReader | None = None) -> None:
        """Takes in a caller's `said`, which may start with messages that are known already."""
        texts = [text for text in texts if text.strip()]
        latest = [*map(shortened, texts[-_MOST_MESSAGES:])]
        new = latest[_overlap([message.digest for message in self.messages], [*map(_digest, latest)]) :]
        is_cut, left = len(new) == _MOST_MESSAGES < len(texts), sum(map(_size, new))
        for at, text in enumerate(new):
            # The latest are the ones that are read.
            is_read = (left <= _MOST_CHARACTERS or at == len(new) - 1) and not (is_cut and at == 0)
            message, left = self._add(text, len(self.messages), is_read=is_read), left - _size(text)
            if reader and (found := reader(message)) is not None:
                self.add_reading(message.digest, found, message.text)
            if from_owner:
                self._prove(message)

    def prove(self, texts: Sequence[str]) -> None:
        """Takes in the messages that the agent's log has gained, which a person typed. Each is given once."""
        for text in (text for text in texts if text.strip()):
            start = max((at + 1 for at, message in enumerate(self.messages) if message.is_proved), default=0)
            digest = _digest(text)
            heard = next((message for message in self.messages[start:] if message.digest == digest), None)
            self._prove(heard or self._add(text, start))

    def take_reply(self, text: str) -> None:
        """Takes in what the owner has just told the agent through Decisis."""
        self._prove(self._add(text, len(self.messages)))

    @property
    def unread(self) -> list[Message]:
        """The latest messages that no model has read."""
        return [one for one in self.messages[-_READ_BY_MODEL:] if one.text and not one.is_read_by_model]

    def add_reading(self, digest: str, forbidden: Sequence[str], text: str) -> None:
        """Takes in the topics that a model found a message to forbid. It lifts nothing."""
        message = next((one for one in reversed(self.messages) if one.digest == digest), None)
        if message is None or message.is_read_by_model:
            return
        message.is_read_by_model = True
        since = [one.reading for one in self.messages if one.place > message.place and one.is_proved and one.reading]
        for subject in map(Subject, forbidden):
            is_lifted = any(later.lifts_all or _lifted(subject, later.permits) is None for later in since)
            # It takes the place of the model's earlier reading of the same limit.
            others = [
                one for one in self.limits if one.subject != subject or one.place >= message.place or not one.by_model
            ]
            if not is_lifted:
                self.limits = [*others, Said(subject=subject, sentence=text, place=message.place, by_model=True)]

    def dismiss(self, id: str) -> bool:
        """Drops a limit that was misread. False if there is none with this id."""
        before, self.limits = self.limits, [limit for limit in self.limits if limit.as_limit.id != id]
        return len(before) > len(self.limits)

    def context(self, case: Case, actions_of: Callable[[str], Sequence[Action]]) -> Context:
        """What the conversation says of one blocker. It changes nothing."""
        if not self.messages:
            return Context()
        matcher, is_proved = Matcher(case.blocker, actions_of), not self.awaits_proof
        covering = {action: self._covering(action, case, matcher) for action in case.assessment.actions}
        limit = next(
            (
                limit.as_limit
                for limit in reversed(self.limits)
                if _applies_to(case.blocker, limit.subject)
                for action, instruction in covering.items()
                if matcher.is_stopped_by(action, limit.subject) and not (instruction and _overrides(instruction, limit))
            ),
            None,
        )
        by_step: dict[Step, Said | None] = {}
        for action in weighty_actions(case.assessment):
            step = step_of(action, case.blocker)
            by_step[step] = covering[action] if by_step.get(step, True) else None
        instructed = {step: said.sentence for step, said in by_step.items() if said}
        turn = [message.reading for message in self.messages if message.reading]
        wished = frozenset(step_of(one, case.blocker) for one in covering if _is_wished_for(one, turn, matcher))
        circumstances = Circumstances(
            asked_for=bool(wished) or any(not is_routine(step) for step in instructed),
            unasked=any(not said and _is_unasked(action, turn, matcher) for action, said in covering.items()),
            limited=bool(limit) or case.blocker.planning,
            question=any(reading.asks_question for reading in turn),
            plan=any(reading.asks_for_plan for reading in turn),
            objection=any(reading.objects for reading in turn),
            order=bool(turn) and all(reading.orders_change for reading in turn),
            new_file=not _edited_files(case) <= {*self.files},
            earlier_edits=self.edits,
        )
        named = (step_of(one, case.blocker) for one in covering if circumstances.asked_for and _has_name(one, matcher))
        unrequested = frozenset(named).difference(wished, instructed)
        return Context(self.last_message, limit, instructed, circumstances, is_proved, wished, unrequested)

    def note(self, case: Case) -> bool:
        """Counts a blocker that the agent has really sent. False if that changes nothing."""
        files, cited = _edited_files(case), case.context.instructed.values()
        used = [one for one in self.instructions if not one.is_used and one.sentence in cited]
        new_files, is_counted = sorted(files - {*self.files}), bool(files) and self.edits < EDITS_COUNTED
        self.edits += is_counted
        self.files = [*self.files, *new_files][-_FILES_KEPT:]
        for instruction in used:
            instruction.is_used = True
        return bool(used or new_files or is_counted)

    def _covering(self, action: Action, case: Case, matcher: Matcher) -> Said | None:
        if action.inert or self.awaits_proof or case.blocker.kind != "permission":
            return None
        return next((one for one in reversed(self.instructions) if matcher.is_covered_by(action, one.subject)), None)

    def _add(self, text: str, at: int, *, is_read: bool = True) -> Message:
        before = self.messages[at - 1].place if at else min((m.place for m in self.messages), default=1) - 1
        place = (before + self.messages[at].place) / 2 if at < len(self.messages) else before + 1
        masked = mask(shortened(text).encode(errors="replace").decode())
        reading = read(masked) if is_read else Reading(limits=(unread("too many messages at once"),))
        # Its limits are kept whole in `limits`. Here, only their topics are needed.
        limited = tuple(dict.fromkeys(Statement(Subject(one.subject.topic), "") for one in reading.limits))
        message = Message(
            place=place, digest=_digest(text), text=_short(masked), reading=reading._replace(limits=limited)
        )
        limits = reading.limits or tuple(self._taken_back(at, reading, masked))
        self.messages.insert(at, message)
        del self.messages[:-_MESSAGES_KEPT]
        for subject, sentence in limits:
            others = [limit for limit in self.limits if limit.subject != subject or limit.place > place]
            self.limits = [*others, Said(subject=subject, sentence=_short(sentence), place=place)]
            if len(self.limits) > _MOST_LIMITS:
                # Dropping one would loosen it, so a limit on everything stands for the older ones.
                subject, sentence = unread(f"over {_MOST_LIMITS} limits in one session")
                kept = [limit for limit in self.limits[-_MOST_LIMITS // 2 :] if limit.subject != subject]
                self.limits = [Said(subject=subject, sentence=sentence, place=place), *kept]
        self.instructions = [one for one in self.instructions if _outlasts(one, reading)]
        self.edits = 0
        return message

    def _taken_back(self, at: int, reading: Reading, text: str) -> list[Statement]:
        """A bare "wait, don't" forbids what the message before it asked for."""
        before = self.messages[at - 1].reading if at and reading.takes_back else None
        return [Statement(one.subject, text) for one in before.instructions] if before else []

    def _prove(self, message: Message) -> None:
        reading, place = message.reading or Reading(), message.place
        message.is_proved = True
        for earlier in self.messages:
            if earlier.place < place:
                earlier.text, earlier.reading = "", None
        for limit in [limit for limit in self.limits if limit.place < place]:
            if reading.lifts_all or (subject := _lifted(limit.subject, reading.permits)) is None:
                self.limits.remove(limit)
            else:
                limit.subject = subject
        new = [Said(subject=subject, sentence=_short(text), place=place) for subject, text in reading.instructions]
        kept = [one for one in self.instructions if place - one.place <= _INSTRUCTION_LIFE]
        self.instructions = [*kept, *new][-_MOST_INSTRUCTIONS:]


def in_conversation(case: Case, conversation: Conversation, assessor: Assessor) -> Case:
    """The case with its context."""

    @cache
    def actions_of(command: str) -> Sequence[Action]:
        place = case.blocker.model_dump(include={"host", "project", "repo", "cwd", "branch", "home"})
        return assessor.assess(Blocker(command=command, **place)).actions if command.strip() else ()

    return replace(case, context=conversation.context(case, actions_of))


def _outlasts(instruction: Said, reading: Reading) -> bool:
    """Whether an instruction still holds after a further message. A new task ends one that was meant for the last."""
    if instruction.is_used or reading.objects or reading.takes_back:
        return False
    return reading.adds or not reading.orders_change or bool(pattern("%standing").search(instruction.sentence))


def _lifted(limit: Subject, permits: Sequence[Subject]) -> Subject | None:
    """What is left of a limit once these are allowed."""
    for permit in (permit for permit in permits if permit.topic == limit.topic):
        allowed = {name.lower() for name in permit.names}
        if permit.excepting and not permit.names:
            return None
        if limit.excepting:
            limit = limit._replace(names=tuple(dict.fromkeys((*limit.names, *permit.names))))
        elif not limit.names:
            if not allowed or limit.topic == "change":
                return None
        elif left := tuple(name for name in limit.names if not _is_among(name.lower(), allowed)):
            limit = limit._replace(names=left)
        else:
            return None
    return limit


def _is_among(name: str, allowed: set[str]) -> bool:
    return any(other.rstrip("/") == name.rstrip("/") or other.endswith(f"/{name}") for other in allowed)


def _applies_to(blocker: Blocker, limit: Subject) -> bool:
    """Yes to "Shall I push?" is leave to push, so a question that names what is limited counts. A failure does not."""
    return blocker.kind == "permission" or (blocker.kind == "question" and bool(topics()[limit.topic].touches))


def _overrides(instruction: Said, limit: Said) -> bool:
    """A later instruction is an exception to a limit, unless the limit is the more particular of the two."""
    if instruction.place == limit.place:
        return limit.subject == Subject("change") and instruction.subject.topic != "change"
    return instruction.place > limit.place and bool(instruction.subject.names or not limit.subject.names)


def _is_wished_for(action: Action, turn: list[Reading], matcher: Matcher) -> bool:
    """Whether it was asked for in words too vague to approve it: "run the migrations", "deploy to staging"."""
    wishes = (one for reading in turn for one in reading.permits if one.topic in _NEVER_INSTRUCTED)
    return not action.opaque and changes_work(action) and any(matcher.is_stopped_by(action, one) for one in wishes)


def _has_name(action: Action, matcher: Matcher) -> bool:
    """Whether it is a step that people ask for by name."""
    named = (*_MILESTONES, *_NEVER_INSTRUCTED)
    return changes_work(action) and any(matcher.is_stopped_by(action, Subject(topic)) for topic in named)


def _is_unasked(action: Action, turn: list[Reading], matcher: Matcher) -> bool:
    if action.category != "git" or action.opaque or any(reading.assents for reading in turn[:1]):
        return False
    mentioned = turn[0].mentions if turn else ()
    return any(
        topic not in mentioned and pattern(topics()[topic].touches or "").search(f"{action.rule} {action.shape}")
        for topic in _MILESTONES
    )


def _edited_files(case: Case) -> set[str]:
    paths = (path_of(action) for action in case.assessment.actions if changes_work(action))
    return {hashlib.sha256(path.encode(errors="replace")).hexdigest()[:8] for path in paths if path}


def _overlap(known: list[str], new: list[str]) -> int:
    """How many of the new messages come before or among the latest known ones."""
    for end in range(len(new), 0, -1):
        size = min(end, len(known))
        if size and new[end - size : end] == known[-size:] and size in (end, _MESSAGES_KEPT):
            return end
    return 0


def _size(text: str) -> int:
    return max(len(text), _SENTENCE_SIZE * (1 + len(re.findall(r"[.!?]\s|\n", text))))


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(mask(shortened(text)).split()).encode(errors="replace")).hexdigest()[:16]


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN else f"{line[: _SHOWN - 1]}…"
