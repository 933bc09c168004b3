"""Escalations, precedents and notes."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "escalations",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True, index=True),
        sa.Column("created_at", sa.Float, nullable=False),
        sa.Column("status", sa.String, nullable=False, index=True),
        sa.Column("blocker", sa.String, nullable=False),
        sa.Column("verdict", sa.String, nullable=False),
        sa.Column("request", sa.String, nullable=False),
        sa.Column("rules", sa.String, nullable=False),
        sa.Column("attempt", sa.String, index=True),
        sa.Column("body_digest", sa.String),
        sa.Column("closed_at", sa.Float),
        sa.Column("reply", sa.String),
        sa.Column("replied_at", sa.Float, index=True),
        sa.Column("replied_via", sa.String),
        sa.Column("precedent_id", sa.String),
    )
    op.create_table(
        "precedents",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True, index=True),
        sa.Column("change", sa.Integer, nullable=False, index=True),
        sa.Column("at", sa.Float, nullable=False, index=True),
        sa.Column("blocker", sa.String, nullable=False),
        sa.Column("answer", sa.String, nullable=False),
        sa.Column("reason", sa.String),
        sa.Column("choices", sa.String),
        sa.Column("always", sa.Boolean, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("retracted", sa.Boolean, nullable=False),
        sa.Column("corrects", sa.String),
        sa.Column("definitions", sa.String),
        sa.Column("escalation_id", sa.String),
        sa.Column("request", sa.String, nullable=False),
        sa.Column("rules", sa.String, nullable=False),
    )
    op.create_index(
        "ix_precedents_corrected", "precedents", ["at"], sqlite_where=sa.text("retracted = 1 OR corrects IS NOT NULL")
    )
    op.create_table(
        "notes",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("value", sa.String, nullable=False),
    )
