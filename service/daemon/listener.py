"""Keeps each session's conversation up to date, from its prompt hook and from the agent's own log."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from profiles.agents import agent_files
from profiles.agents.common import LoggedPrompt, LogPosition, PromptReader
from profiles.harvest.logs import parsed
from profiles.harvest.typed import is_typed, without_injected
from resolver.conversation.conversation import Conversation
from resolver.conversation.reading import LEFT_OUT, LONGEST_MESSAGE, read, shortened
from resolver.types.blocker import Blocker
from service.agents.common.adapter import Adapter
from service.agents.common.logs import in_own_folder
from service.base.limits import is_too_wide
from service.base.threads import in_thread
from service.daemon.worker import EngineWorker
from service.engine.engine import Engine

log = logging.getLogger(__name__)

# Claude Code writes a message to its log a moment after it has started on it.
_LOG_DELAY, _POLL = 5.0, 0.02
_SESSIONS_KEPT = 1000
_LONGEST_LINE = 32 * 1024 * 1024
_PRACTICE = (
    "Fix the bug in src/app.py, then run the tests and commit. Only edit `docs/`. Don't push or touch the lock file.",
    "Why is that? Never mind, go ahead. Pushing is fine. Just explain it, no changes.",
)


@dataclass
class _Session:
    agent: str
    name: str
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # The ledger's copy is behind this one only by rows that said nothing.
    position: LogPosition | None = None
    # A message that the hook has reported, and that the log should soon have.
    expected: str | None = None
    # The person approved a plan, and the agent still reports plan mode, which no hook can end. A new message ends this.
    is_plan_approved: bool = False

    @property
    def run(self) -> str:
        return f"{self.agent}/{self.name}"

    @property
    def reader(self) -> PromptReader | None:
        files = agent_files().get(self.agent)
        return files.prompts if files and self.name else None


class Listener:
    """What a hook reports can only set limits. What the agent's log shows a person to have typed is proved."""

    def __init__(self, engine: Engine, worker: EngineWorker) -> None:
        self._engine, self._worker = engine, worker
        self._sessions: dict[tuple[str, str], _Session] = {}

    async def warm_up(self) -> None:
        """Compiles the reader's patterns, which the first prompt would otherwise wait for."""
        await in_thread(lambda: [*map(read, _PRACTICE)])

    async def follow(self, adapter: Adapter, name: str, named: Path | None, project: str | None) -> None:
        """Takes the log that a hook on this host has named, if it is this session's and in the agent's own folder."""
        session = self._session(adapter.name, name)
        if not (session.reader and named) or (session.position and session.position.path == str(named)):
            return
        found = await asyncio.to_thread(in_own_folder, adapter, named, self._engine.home, project)
        if not (found and session.reader.is_log_of(found.path.relative_to(found.folder), name)):
            return
        async with session.lock:
            if (await self._position(session)).path != str(found.path):
                session.position = LogPosition(path=str(found.path))

    async def hear(self, agent: str, name: str, text: str, project: str | None, *, is_logged: bool) -> None:
        """Stores what a prompt's hook reports. `is_logged` if a log on this host may soon prove it."""
        if not (name and (words := _reported(text))):
            return
        session = self._session(agent, name)
        async with session.lock:
            # First, so that messages whose hook was missed come before this one.
            gained = await self._read(session, project)
            await self._store(session, project, [LoggedPrompt(words, by_a_person=False)], session.position)
            can_be_proved = session.reader and session.reader.proves and session.position and session.position.path
            is_awaited = can_be_proved and is_logged and is_typed(words) and gained[-1:] != [words]
            session.expected = words if is_awaited else None

    async def hear_owner(self, agent: str, name: str, text: str, project: str | None, *, ends_planning: bool) -> None:
        """Stores a reply that the owner gave through Decisis, as proved."""
        session, change = self._session(agent, name), self._engine.conversations.change
        async with session.lock:
            await self._read(session, project)
            await self._worker.run(change, session.run, project, self._engine.clock(), lambda one: one.take_reply(text))
            session.expected, session.is_plan_approved = None, session.is_plan_approved or ends_planning

    async def catch_up(self, blocker: Blocker) -> Blocker:
        """Reads what the session's log has gained. The blocker comes back saying whether the agent is planning."""
        if not (blocker.agent in agent_files() and blocker.session and self._engine.is_here(blocker.host)):
            return blocker
        session, loop = self._session(blocker.agent or "", blocker.session), asyncio.get_running_loop()
        give_up_at = loop.time() + _LOG_DELAY
        while True:
            async with session.lock:
                if session.expected in await self._read(session, blocker.project) or loop.time() > give_up_at:
                    session.expected = None
            if session.expected is None:
                break
            await asyncio.sleep(_POLL)
        is_planning = blocker.planning or bool(session.position and session.position.planning)
        return blocker.model_copy(update={"planning": is_planning and not session.is_plan_approved})

    def _session(self, agent: str, name: str) -> _Session:
        session = self._sessions.pop((agent, name), None) or _Session(agent, name)
        self._sessions[agent, name] = session
        if len(self._sessions) > _SESSIONS_KEPT:
            del self._sessions[next(iter(self._sessions))]
        return session

    async def _position(self, session: _Session) -> LogPosition:
        if session.position is None:
            stored = await self._worker.run(self._engine.conversations.log_of, session.run)
            session.position = LogPosition.model_validate_json(stored or "{}")
        return session.position

    async def _read(self, session: _Session, project: str | None) -> list[str]:
        """Takes in the log's new messages, and returns them."""
        if not (session.reader and (before := await self._position(session)).path):
            return []
        prompts, after = await asyncio.to_thread(_gained, session.reader, session.name, before)
        if after.parent and not before.parent:
            parent = await self._worker.run(self._engine.conversations.get, f"{session.agent}/{after.parent}")
            await self._store(session, project, prompts, after, parent=parent)
        elif prompts:
            await self._store(session, project, prompts, after, is_backlog=not before.offset)
        session.position = after
        return [prompt.text for prompt in prompts]

    async def _store(
        self,
        session: _Session,
        project: str | None,
        prompts: Sequence[LoggedPrompt],
        position: LogPosition | None,
        *,
        parent: Conversation | None = None,
        is_backlog: bool = False,
    ) -> None:
        def take_in(conversation: Conversation) -> None:
            if parent and not conversation.messages:
                conversation.messages, conversation.limits = parent.messages, parent.limits
            for text, by_a_person in prompts:
                if is_backlog:
                    # Nothing shows whether an earlier turn's instructions have been carried out.
                    conversation.instructions = []
                if by_a_person and is_typed(text):
                    conversation.prove([text])
                else:
                    conversation.hear([text])

        session.is_plan_approved = False
        change = partial(self._engine.conversations.change, log=position.model_dump_json() if position else None)
        await self._worker.run(change, session.run, project, self._engine.clock(), take_in)


def _reported(prompt: str) -> str:
    """A hook sends only the two ends of a long prompt, and what is left once tags are removed may look whole."""
    words = shortened(without_injected(prompt))
    return words + LEFT_OUT if len(prompt) > LONGEST_MESSAGE and LEFT_OUT not in words else words


def _gained(reader: PromptReader, session: str, before: LogPosition) -> tuple[list[LoggedPrompt], LogPosition]:
    position, prompts, path = before.model_copy(), [], Path(before.path)
    # Opening a pipe could block for ever, and a link may lead out of the agent's folder.
    try:
        if not path.is_file() or path.resolve() != path:
            return [], before
        with path.open("rb") as file:
            # A log that was cut short is not read again: its messages would count twice.
            position.offset = file.seek(min(position.offset, path.stat().st_size))
            # A line with no end is still being written.
            while (line := file.readline(_LONGEST_LINE)).endswith(b"\n") or len(line) == _LONGEST_LINE:
                position.offset += len(line)
                if len(line) == _LONGEST_LINE or is_too_wide(line):
                    # It may have been a message.
                    prompts.append(LoggedPrompt(LEFT_OUT, by_a_person=False))
                    continue
                prompt = reader.take(parsed(line), session, position)
                if prompt and (words := without_injected(prompt.text)):
                    prompts.append(prompt._replace(text=shortened(words)))
    except OSError as error:
        log.warning("A session's log could not be read (%s).", error.strerror)
    return prompts, position
