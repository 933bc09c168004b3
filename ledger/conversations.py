"""Each session's conversation in the ledger, so that its limits outlast a restart."""

from collections.abc import Callable
from typing import TypeVar

from sqlmodel import col, select

from ledger.database import Database
from ledger.tables import ConversationRow
from resolver.conversation.conversation import Conversation

Result = TypeVar("Result")


class Conversations:
    """Reads and writes the table of conversations. A session is named by its run: `AGENT/SESSION`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, run: str | None) -> Conversation:
        """An empty one if nothing is known."""
        state = run and self._database.value("SELECT state FROM conversations WHERE run = ?", run)
        return Conversation.model_validate_json(state) if state else Conversation()

    def log_of(self, run: str) -> str | None:
        """How far the agent's log had been read, as `change` last stored it."""
        with self._database.reading() as session:
            return session.exec(select(ConversationRow.log).where(ConversationRow.run == run)).first()

    def change(
        self, run: str, project: str | None, now: float, edit: Callable[[Conversation], Result], log: str | None = None
    ) -> Result:
        """Applies `edit` in one transaction, since the CLI may dismiss a limit while the daemon hears a message."""
        agent, _, name = run.partition("/")
        with self._database.writing() as session:
            row = session.get(ConversationRow, run)
            conversation = Conversation.model_validate_json(row.state) if row else Conversation()
            result = edit(conversation)
            if conversation.messages:
                row = row or ConversationRow(run=run, agent=agent or None, session=name, updated_at=now, state="")
                row.state, row.updated_at, row.project = conversation.model_dump_json(), now, project or row.project
                row.log = log or row.log
                session.add(row)
        return result

    def latest(self, limit: int) -> list[tuple[ConversationRow, Conversation]]:
        """Most recently changed first."""
        query = select(ConversationRow).order_by(col(ConversationRow.updated_at).desc()).limit(limit)
        with self._database.reading() as session:
            return [(row, Conversation.model_validate_json(row.state)) for row in session.exec(query)]
