"""Batches, their work units and their answers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def _of_batch() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("batch_id", sa.String, sa.ForeignKey("batch.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
    ]


def upgrade() -> None:
    op.create_table(
        "batch",
        sa.Column("id", sa.String, primary_key=True),
        *_required(sa.Float, "submitted"),
        *_required(sa.String, "models", "parser"),
        *_required(sa.Integer, "filings", "cells"),
    )
    op.create_table("batch_filing", *_of_batch(), *_required(sa.String, "path", "content", "error"))
    op.create_table(
        "batch_question",
        *_of_batch(),
        *_required(sa.String, "question_id", "text", "type", "concept", "key"),
        sa.Column("filing", sa.Integer),
    )
    op.create_table(
        "filing_profile",
        *_required(sa.String, "content", "parser", "company", "cik", "form", "note"),
        sa.Column("period_end", sa.Date),
        sa.PrimaryKeyConstraint("content", "parser"),
    )
    op.create_table(
        "answer",
        *_required(sa.String, "content", "question_key", "answer"),
        sa.PrimaryKeyConstraint("content", "question_key"),
    )
    op.create_table(
        "unit",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("batch_id", sa.String, sa.ForeignKey("batch.id"), nullable=False),
        *_required(sa.String, "stage", "content", "state", "worker", "error"),
        *_required(sa.JSON, "questions"),
        *_required(sa.Integer, "cells", "size", "attempts"),
        *_required(sa.Float, "lease_until"),
        sa.Column("lease", sa.String),
    )
    op.create_index("unit_by_state", "unit", ["state", "batch_id", "stage", "id"])
    op.create_index("unit_by_lease", "unit", ["lease"])
