"""Each session's conversation, and the circumstances of each answer."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("precedents", sa.Column("circumstances", sa.String))
    op.create_table(
        "conversations",
        sa.Column("run", sa.String, primary_key=True),
        sa.Column("agent", sa.String),
        sa.Column("session", sa.String, nullable=False),
        sa.Column("project", sa.String),
        sa.Column("updated_at", sa.Float, nullable=False, index=True),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("log", sa.String),
    )
