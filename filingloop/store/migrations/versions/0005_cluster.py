"""Workers' heartbeats, batches that are submitted a part at a time, and units that are claimed by stage."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("batch", sa.Column("unqueued", sa.Integer, nullable=False, server_default="0"))
    op.add_column("batch", sa.Column("is_cancelled", sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_index("unit_by_state")
    op.execute("UPDATE unit SET lease_until = 0 WHERE state = 'ready'")
    op.create_index("unit_by_state", "unit", ["state", "stage", "owner", "id"])
    op.create_index("unit_by_owner", "unit", ["owner", "state", "stage", "lease_until", "cells"])
    op.create_index("batch_filing_by_content", "batch_filing", ["content"])
    op.create_table("identity", sa.Column("id", sa.String, primary_key=True))
    op.create_table(
        "worker",
        sa.Column("name", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("machine", "queues", "trouble")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("process", "processes")),
        sa.Column("only", sa.String),
        sa.Column("alive_until", sa.Float, nullable=False),
    )
