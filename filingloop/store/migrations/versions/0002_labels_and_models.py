"""Labels, reviews, jobs and trained versions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.add_column("batch", sa.Column("chances", sa.String, nullable=False, server_default=""))
    op.add_column("answer", sa.Column("chance", sa.Float))
    op.add_column("answer", sa.Column("rival", sa.Float))
    op.add_column("answer", sa.Column("leads", sa.String, nullable=False, server_default="[]"))
    if op.get_bind().dialect.name == "sqlite":  # no other database ever held the first version
        answer, candidate, confidence, status = (
            f"json_extract(answer, '$.{name}')" for name in ("answer", "candidate", "confidence", "status")
        )
        chance = f"abs(coalesce({confidence}, 0.5) - ({answer} IS NULL AND {candidate} IS NULL))"
        op.execute(f"UPDATE answer SET rival = 0, chance = {chance} WHERE {status} != 'failed'")
    op.drop_index("unit_by_state")
    with op.batch_alter_table("unit", naming_convention={"fk": "%(table_name)s_%(column_0_name)s_fkey"}) as unit:
        unit.drop_constraint("unit_batch_id_fkey", type_="foreignkey")
        unit.alter_column("batch_id", new_column_name="owner")
    op.create_index("unit_by_state", "unit", ["state", "owner", "stage", "id"])
    op.create_table(
        "job",
        *_required(sa.String, "id", "stage", "topic", "request", "progress"),
        *_required(sa.Float, "submitted"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "label",
        *_required(sa.String, "key", "origin", "task", "content", "question", "state", "reason"),
        *_required(sa.Integer, "reviewers"),
        *_required(sa.Float, "labelled", "stored"),
        *_required(sa.String, "label", "rows"),
        sa.PrimaryKeyConstraint("key", "origin"),
    )
    op.create_index("label_by_content", "label", ["content"])
    op.create_table(
        "review",
        *_required(sa.String, "key", "task", "content", "question", "project", "state", "excerpt"),
        *_required(sa.Boolean, "is_random", "is_pushed"),
        *_required(sa.Integer, "position"),
        *_required(sa.JSON, "task_ids"),
        *_required(sa.String, "card"),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "project",
        *_required(sa.String, "task", "marker", "url", "identity", "pulled_until"),
        sa.Column("project_id", sa.Integer),
        sa.PrimaryKeyConstraint("task"),
    )
    op.create_table(
        "version",
        *_required(sa.String, "id", "name", "task", "record"),
        *_required(sa.Integer, "number"),
        *_required(sa.Float, "created"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("version_by_name", "version", ["name", "number"], unique=True)
    op.create_table(
        "promotion",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.String, "task"),
        sa.Column("version_id", sa.String, sa.ForeignKey("version.id"), nullable=False),
        *_required(sa.Float, "promoted"),
        sa.Column("rolled_back", sa.Float),
    )
