"""How far an answer reaches, and what a refusal from a log was meant for."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("precedents", sa.Column("reach", sa.String))
    op.add_column("precedents", sa.Column("meant", sa.String))
