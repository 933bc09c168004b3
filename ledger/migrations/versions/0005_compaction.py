"""What is left of compacted automatic answers."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "compacted_totals",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("facts", sa.String, primary_key=True),
        sa.Column("last_at", sa.Float, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("waits", sa.Integer, nullable=False),
        sa.Column("seconds_waited", sa.Float, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "compacted_answers",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("agent", sa.String),
        sa.Column("session", sa.String, nullable=False, index=True),
        sa.Column("is_approval", sa.Boolean, nullable=False),
        sa.Column("in_editor", sa.Boolean, nullable=False),
        sa.Column("answers", sa.LargeBinary, nullable=False),
    )
    # These were stored under the promise that no blocker is dropped unasked.
    op.execute(
        "INSERT INTO notes (name, value)"
        " SELECT 'last_blocker_before_compaction', number FROM escalations ORDER BY number DESC LIMIT 1"
    )
