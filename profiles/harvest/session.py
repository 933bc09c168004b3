"""An agent's session in the common form that every log reader fills in. Nothing in it is masked yet."""

import json
import shlex
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from profiles.calls import call_fields, shell_command
from profiles.harvest.typed import own_words
from resolver.types.blocker import Answer

# A call that is still unanswered after this many later ones never will be.
_OPEN_CALLS = 500
_LONGEST_VALUE = 4000
# Seconds after a refusal within which a call is a second try.
SOON = 3600

# How much the agent asks, as far as its log says.
Mode = Literal["asks", "accepts edits", "plan", "never asks", "unknown"]


class LoggedCall(NamedTuple):
    """A tool call that an agent's log records."""

    id: str
    tool: str
    arguments: Any
    at: float
    cwd: str | None
    branch: str | None
    mode: Mode | None = None
    # The log says that a rule or the mode allowed it.
    was_let_through: bool = False

    @property
    def fields(self) -> dict[str, Any]:
        """As a blocker's fields. The whole text of a long file is no part of the question."""
        fields = call_fields(self.tool, self.arguments)
        if given := fields.get("input"):
            fields["input"] = {name: _brief(value) for name, value in given.items()}
        return fields

    @property
    def command(self) -> str | None:
        return shell_command(self.tool, self.arguments)

    @property
    def headline(self) -> str:
        fields = self.fields
        return str(fields.get("command") or f"{self.tool} {fields.get('target') or json.dumps(fields.get('input'))}")


class Decision(NamedTuple):
    """An answer that the log proves a person gave."""

    call: LoggedCall
    request: dict[str, Any]
    answer: Answer
    at: float
    # Which of a call's several questions.
    part: int = 0


class Typed(NamedTuple):
    """A message that the person typed, with what the agent had just proposed."""

    text: str
    proposed: "str | LoggedCall"
    at: float


class Counts(NamedTuple):
    """The lengths of a session's lists."""

    typed: int = 0
    decisions: int = 0
    ran: int = 0
    refused: int = 0


_START = Counts()


class Pause(NamedTuple):
    """A row before which no call is open. To read on from it, only these facts are needed."""

    offset: int
    now: float
    cwd: str | None
    branch: str | None
    mode: Mode | None
    folder: str | None
    is_automated: bool
    # Where the earlier rows start from which the reader gets its own state back.
    earlier: tuple[int, ...]
    counts: Counts


@dataclass
class Session:
    """One session from a log. A reader calls its methods, row by row, to say what happened."""

    id: str
    # The latest time, folder and branch that the log has given.
    now: float
    cwd: str | None = None
    branch: str | None = None
    mode: Mode | None = None
    # Where it began.
    folder: str | None = None
    # Headless, scheduled or a subagent's: nobody typed its prompts.
    is_automated: bool = False
    # Changes when the session does, for stores that hold many.
    stamp: str = ""
    typed: list[Typed] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    # Calls that ran, and those that someone or something refused, with no proof of a person.
    ran: list[LoggedCall] = field(default_factory=list)
    refused: list[LoggedCall] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    calls: dict[str, LoggedCall] = field(default_factory=dict)
    pauses: list[Pause] = field(default_factory=list)
    # The messages typed before the pause from which it is being read.
    typed_before: int = 0
    _proposed: "str | LoggedCall" = ""
    # It counts once the agent has spoken: until then, a message would answer something from before it.
    _next_pause: Pause | None = None

    def pause_at(self, offset: int | None, earlier: tuple[int, ...] = ()) -> None:
        """A reader that can go on from a bookmark calls this before it takes a row at which nothing is pending."""
        if offset is not None and not self.calls:
            counts = Counts(len(self.typed), len(self.decisions), len(self.ran), len(self.refused))
            facts = self.now, self.cwd, self.branch, self.mode, self.folder, self.is_automated
            self._next_pause = Pause(offset, *facts, earlier, counts)

    def drop_pauses(self) -> None:
        self.pauses, self._next_pause = [], None

    def place(self, *, at: Any = None, cwd: Any = None, branch: Any = None) -> None:
        """Takes whichever of these a row gives."""
        self.now = moment(at) or self.now
        if cwd and isinstance(cwd, str):
            self.cwd, self.folder = cwd, self.folder or cwd
        if branch and isinstance(branch, str):
            self.branch = branch

    def person_said(self, text: str) -> None:
        """Takes any text in the user's role, and keeps what a person typed."""
        if not text.strip():
            return
        if self.is_automated:
            self.dropped["prompts of automated runs"] += 1
        elif words := own_words(text):
            self.typed.append(Typed(words, self._proposed, self.now))
            self._next_pause = None
        else:
            self.machine_said()

    def machine_said(self, count: int = 1) -> None:
        """Counts text in the user's role that is no person's own words."""
        self.dropped["machine text and bare replies"] += count

    def agent_said(self, text: str) -> None:
        if text and not text.isspace():
            self._note_pause()
            self._proposed = text

    def agent_called(self, id: Any, tool: Any, arguments: Any) -> LoggedCall:
        self._note_pause()
        call = LoggedCall(
            str(id), str(tool or "tool"), _arguments(arguments), self.now, self.cwd, self.branch, self.mode
        )
        self.calls[call.id] = self._proposed = call
        if len(self.calls) > _OPEN_CALLS:
            del self.calls[next(iter(self.calls))]
        return call

    def take(self, id: Any) -> LoggedCall | None:
        """The call that a result belongs to. Each is settled once."""
        return self.calls.pop(str(id), None)

    def person_answered(self, call: LoggedCall, answer: Answer) -> None:
        self.decisions.append(Decision(call, call.fields, answer, self.now))
        self.person_remarked(call, answer.reason)

    def person_remarked(self, call: LoggedCall, reason: str | None) -> None:
        self._proposed = call
        self.person_said(reason or "")

    def went_ahead(self, since: Counts = _START) -> list[LoggedCall]:
        """The calls that ran, with or without the person's approval, oldest first."""
        decisions = self.decisions[since.decisions :]
        approved = (one.call for one in decisions if one.answer.answer == "approve" and not one.answer.choices)
        return sorted((*self.ran[since.ran :], *approved), key=attrgetter("at"))

    def outcomes(self, since: Counts = _START) -> list[tuple[LoggedCall, bool]]:
        """The calls that are tallied, each with whether it ran."""
        refused = [(call, False) for call in self.refused[since.refused :]]
        return [(call, True) for call in self.went_ahead(since)] + refused

    def merely_ran(self, call: LoggedCall) -> None:
        if not self.is_automated:
            self.ran.append(call)
        self.dropped["calls that merely ran"] += 1

    def not_by_a_person(self, call: LoggedCall, *, is_refusal: bool) -> None:
        if is_refusal:
            self.refused.append(call)
        self.dropped["answers with no proof of a person"] += 1

    def _note_pause(self) -> None:
        if self._next_pause:
            self.pauses.append(self._next_pause)
            self._next_pause = None


def moment(value: Any) -> float | None:
    """Seconds since the epoch, from ISO 8601 (local time unless it says), seconds or milliseconds."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
    if not isinstance(value, (int, float)):
        return None
    seconds = value / 1000 if value > 1e11 else value
    return float(seconds) if 1e9 < seconds < 1e10 else None


def _arguments(given: Any) -> Any:
    """Some agents log them as JSON in a string, and a command as a list of words."""
    if isinstance(given, str) and given.startswith("{"):
        try:
            given = json.loads(given)
        except ValueError:
            return given
    if isinstance(given, dict) and isinstance(words := given.get("command"), list):
        is_script = len(words) == 3 and words[1] in ("-c", "-lc")
        return given | {"command": words[2] if is_script else shlex.join(map(str, words))}
    return given


def _brief(value: Any) -> Any:
    size = len(value if isinstance(value, str) else json.dumps(value))
    return value if size <= _LONGEST_VALUE else f"[{size} characters left out]"
