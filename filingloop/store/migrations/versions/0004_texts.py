"""Batches that classify, score or tag texts."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("batch", sa.Column("readings", sa.String, nullable=False, server_default=""))
    op.add_column("batch_filing", sa.Column("texts", sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "readings",
        sa.Column("content", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("readings", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "vector", sa.Column("key", sa.String, primary_key=True), sa.Column("vector", sa.LargeBinary, nullable=False)
    )
    op.create_table(
        "text_source",
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("content", sa.String, primary_key=True),
        sa.Column("split", sa.String, nullable=False),
        sa.Column("path", sa.String, nullable=False),
    )
