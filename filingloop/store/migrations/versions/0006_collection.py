"""The collection that is searched, and batches that add to it."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("batch", sa.Column("stage", sa.String, nullable=False, server_default="answer"))
    op.execute("UPDATE batch SET stage = 'predict' WHERE readings != ''")
    op.create_table(
        "collected",
        sa.Column("content", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("source", "record")),
        sa.Column("size", sa.Integer, nullable=False),
    )
    op.create_index("collected_by_source", "collected", ["source"])
