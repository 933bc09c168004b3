"""Aider: a Markdown history in each repository."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from profiles.agents.common import AgentFiles, LogReader
from profiles.harvest.logs import Log, Places, UnknownFormat, open_text
from profiles.harvest.session import Decision, Session
from resolver.types.blocker import Answer

NAME = "aider"
_FILE = ".aider.chat.history.md"
_START = "# aider chat started at "
_ASKED = re.compile(r"> (?P<question>[^?]+\?)(?P<form> [(\[].*[)\]]:?)? (?P<letter>[ynasd])(?:es|o)?", re.IGNORECASE)
_EDIT = re.compile(
    r"(?:Create new file|Allow creation of new file|Allow edits to)(?: file that .*| (\S+?)(?: which .*)?)?\?"
)
_LAUNCH = re.compile(r"> \S*(?:aider|main\.py)(?:\.exe)? (.*)")
_HEADLESS = re.compile(r"(?:^| )(?:-m|-f|--msg|--message|--message-file)\b")
_DEPTH, _MOST_FOLDERS = 3, 5000
# Looking into the last three makes macOS ask for access.
_SHUNNED = {"node_modules", "Library", "AppData", *(("Desktop", "Documents", "Downloads") * (sys.platform == "darwin"))}


def find(places: Places) -> Iterator[Path]:
    if named := places.environment.get("AIDER_CHAT_HISTORY_FILE"):
        yield Path(named).expanduser()
    yield from (project / _FILE for project in places.projects)
    queue = deque([(places.home, 0)])
    for _ in range(_MOST_FOLDERS):
        if not queue:
            return
        folder, depth = queue.popleft()
        yield folder / _FILE
        if depth < _DEPTH:
            with suppress(OSError), os.scandir(folder) as entries:
                below = (one for one in entries if one.name[0] != "." and one.name not in _SHUNNED)
                queue.extend((Path(one), depth + 1) for one in below if one.is_dir(follow_symlinks=False))


def read(log: Log) -> Iterator[Session]:
    run, starts, has_text = None, dict[str, int](), False
    with open_text(log.path) as file:
        for line in map(str.rstrip, file):
            has_text = has_text or bool(line)
            if line.startswith(_START):
                yield from [run.finished()] if run else ()
                began = line.removeprefix(_START)
                starts[began] = starts.get(began, 0) + 1
                run = _Run(log.session(f"{log.path.parent.name} {began} {starts[began]}"))
                run.session.place(at=began, cwd=str(log.path.parent))
            elif run:
                with log.row():
                    run.take(line)
    if run:
        yield run.finished()
    elif has_text:
        raise UnknownFormat


@dataclass
class _Run:
    """`--yes-always` logs its answers like a person's, and a config file can set it unseen.

    It says yes to all but shell commands, so a run counts only if it holds an answer that it could not have given.
    """

    session: Session
    typed: list[str] = field(default_factory=list)
    reply: list[str] = field(default_factory=list)
    # The last tool message. Only its first line is marked.
    subject: list[str] = field(default_factory=list)
    answers: list[Decision] = field(default_factory=list)
    shell_answers: set[bool] = field(default_factory=set)
    has_person: bool = False
    has_auto_yes: bool = False

    def take(self, line: str) -> None:
        if line.startswith("####") and line[4:5] in ("", " "):
            self.session.agent_said("\n".join(self.reply).strip())
            self.typed.append(line[5:])
            self.reply, self.subject = [], []
            return
        self._end_message()
        if asked := _ASKED.fullmatch(line):
            self._answered(asked["question"], asked["letter"].lower() in "ya", "(Y)es" in (asked["form"] or ""))
            self.subject = []
        elif line.startswith(">"):
            self.subject = [line[2:]]
            if launch := _LAUNCH.fullmatch(line):
                self.has_auto_yes |= "--yes" in launch[1]
                self.session.is_automated |= bool(_HEADLESS.search(launch[1]))
        else:
            self.reply.append(line)
            self.subject += [line] * bool(self.subject)

    def _end_message(self) -> None:
        if self.typed:
            self.session.person_said(re.sub(r"^/(?:ask|code|architect) ", "", "\n".join(self.typed)))
            self.typed = []

    def _answered(self, question: str, is_yes: bool, is_recent: bool) -> None:
        subject, id = "\n".join(self.subject).strip(), len(self.answers)
        if question.startswith("Run shell command"):
            # Early versions said yes to these too.
            self.shell_answers.add(is_yes)
            self.has_person |= (is_yes and is_recent) or len(self.shell_answers) == 2
            call = self.session.agent_called(id, "shell", {"command": subject}) if subject else None
        else:
            self.has_person |= not is_yes
            path = (edit[1] or subject) if (edit := _EDIT.fullmatch(question)) else None
            call = self.session.agent_called(id, "edit", {"path": path}) if path else None
        if call:
            answer = Answer(answer="approve" if is_yes else "skip")
            # Only the run's start has a time, and the order of answers matters.
            self.answers.append(Decision(call, call.fields, answer, self.session.now + id / 1000))

    def finished(self) -> Session:
        self._end_message()
        for decision in self.answers:
            if self.has_person and not self.has_auto_yes:
                self.session.decisions.append(decision)
            else:
                self.session.not_by_a_person(decision.call, is_refusal=decision.answer.answer == "skip")
        return self.session


FILES = AgentFiles(
    logs=LogReader(NAME, find, read),
    project_memory=("CONVENTIONS.md",),
)
