"""A batch's precision, and the route by which each answer was reached. An answer with none keeps its status."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("batch", sa.Column("precision", sa.Float, nullable=False, server_default="0.97"))
    op.add_column("answer", sa.Column("route", sa.String, nullable=False, server_default=""))
