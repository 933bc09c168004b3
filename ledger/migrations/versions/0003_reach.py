"""How far an answer reaches, what a refusal from a log was meant for, and what the person has taken back."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("precedents", sa.Column("reach", sa.String))
    op.add_column("precedents", sa.Column("meant", sa.String))
    op.add_column("precedents", sa.Column("taken_back", sa.String))
